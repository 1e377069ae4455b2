//! The reserved words, and the names under which those outside the subset are refused.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// The language whose words are reserved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dialect {
    Verilog,
    SystemVerilog,
}

const VERILOG: &str = "always and assign automatic begin buf bufif0 bufif1 case casex casez cmos \
    deassign default defparam disable edge else end endcase endfunction endgenerate endmodule \
    endprimitive endspecify endtable endtask event for force forever fork function generate genvar \
    highz0 highz1 if initial inout input integer join large localparam macromodule medium module nand \
    negedge nmos nor not notif0 notif1 or output parameter pmos posedge primitive pull0 pull1 pulldown \
    pullup rcmos real realtime reg release repeat rnmos rpmos rtran rtranif0 rtranif1 scalared signed \
    small specify specparam strong0 strong1 supply0 supply1 table task time tran tranif0 tranif1 tri \
    tri0 tri1 triand trior trireg unsigned uwire vectored wait wand weak0 weak1 while wire wor xnor xor";

/// Words that mean something only inside a construct that is skipped whole (`bins`, `solve`) are
/// left free for use as names.
const SYSTEM_VERILOG: &str = "accept_on alias always_comb always_ff always_latch assert assume bind bit \
    break byte chandle checker class clocking config const constraint continue cover covergroup dist do \
    endchecker endclass endclocking endconfig endgroup endinterface endpackage endprogram endproperty \
    endsequence enum eventually expect export extern final first_match foreach global iff implies import \
    inside int interconnect interface intersect join_any join_none let logic longint matches modport \
    nettype new nexttime null package packed priority program property rand randc randcase randsequence \
    ref reject_on restrict return s_always s_eventually s_nexttime s_until s_until_with sequence \
    shortint shortreal soft static string strong struct super sync_accept_on sync_reject_on tagged this \
    throughout timeprecision timeunit type typedef union unique unique0 until until_with untyped var \
    virtual void wait_order weak with within";

pub(crate) fn is_reserved(word: &str, dialect: Dialect) -> bool {
    static WORDS: LazyLock<FxHashMap<&str, Dialect>> = LazyLock::new(|| {
        let words = |list: &'static str, dialect| list.split(' ').map(move |word| (word, dialect));
        words(VERILOG, Dialect::Verilog).chain(words(SYSTEM_VERILOG, Dialect::SystemVerilog)).collect()
    });
    WORDS.get(word).is_some_and(|&since| since <= dialect)
}

/// Names the unsupported construct that starts with these tokens.
pub(crate) fn construct_name(tokens: &str) -> String {
    let mut words = tokens.split(' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    match (first, second) {
        ("class", _) | (_, "class") => "a class".into(),
        ("clocking", _) | (_, "clocking") => "a clocking block".into(),
        ("covergroup" | "program" | "checker" | "constraint", _) => format!("a {first}"),
        ("ID", _) => "an instance without a name, as of a user-defined primitive,".into(),
        ("primitive", _) => "a user-defined primitive".into(),
        ("import" | "export", _) => format!("a DPI {first}"),
        ("assign", _) => "a procedural continuous `assign`".into(),
        ("##", _) => "a cycle delay `##` outside an assertion".into(),
        ("->>", _) => "a delayed `->>`".into(),
        ("new" | "null" | "this" | "super", _) => format!("a class handle (`{first}`)"),
        ("tagged" | "matches", _) => format!("a tagged union or pattern match (`{first}`)"),
        ("bufif0" | "bufif1" | "notif0" | "notif1" | "pullup" | "pulldown", _) => {
            format!("a tri-state gate (`{first}`)")
        }
        ("[", _) => format!("the repetition `[{second}n]`"),
        _ => format!("`{first}`"),
    }
}
