//! The operations of the run-time library.
//!
//! A string, queue, dynamic or associative array, or a struct or array that holds one, is an *object*. A
//! variable holds the 64-bit handle of an object that it alone owns, or 0 for an empty one. An expression on
//! objects is a `Term`, evaluated inside one call, so it leaves no temporary behind.

use std::sync::Arc;

use super::ScheduleOp;
use crate::eval::{Format, Kind, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SystemOp {
    /// The scheduler executes it.
    Schedule(ScheduleOp),
    /// Counts one hit of this entry of `Design::cover_points`. It is lowered to `ScheduleOp::Count`.
    Cover(u32),
    /// Ends the run as failed, with this message at the call's span.
    Fatal(String),
    /// One 64-bit out: a hash of the run's seed, the call's instance and scope, and the name.
    InitialSeed {
        name: String,
    },
    /// One 64-bit out: the time in ticks.
    Time,
    /// One out: the term's value, which is a number.
    Evaluate {
        term: Term,
        width: u32,
    },
    /// Changes a part of the object that the first arg names. The terms are an index for each step of the
    /// path, then the edit's operands. The first out is the handle, with a new version if anything changed.
    ///
    /// A `deferred` edit takes effect once its second out is written to the `EPOCH` bits of the handle.
    Edit {
        path: Vec<Step>,
        edit: Edit,
        terms: Vec<Term>,
        deferred: bool,
    },
    /// Ends the lives of the objects that the args name.
    Free,
    Task(Task, Vec<Term>),
}

/// The offset and width of the bits of a handle that make deferred edits visible.
pub const EPOCH: (u32, u32) = (24, 12);

/// Where one of a call's args lies among their words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arg {
    pub offset: u32,
    pub words: u32,
}

/// An expression whose leaves are of type `A`: the args of a call, or the expressions that will become those.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term<A = Arg> {
    Number(A),
    /// The object that this handle names.
    Object(A),
    Const(Value),
    Apply(Method, Vec<Term<A>>),
}

impl<A> Term<A> {
    pub fn map<B>(&self, leaf: &mut impl FnMut(&A) -> B) -> Term<B> {
        match self {
            Term::Number(a) => Term::Number(leaf(a)),
            Term::Object(a) => Term::Object(leaf(a)),
            Term::Const(value) => Term::Const(value.clone()),
            Term::Apply(method, terms) => {
                Term::Apply(method.clone(), terms.iter().map(|term| term.map(leaf)).collect())
            }
        }
    }

    pub fn for_each_object(&self, visit: &mut impl FnMut(&A)) {
        match self {
            Term::Object(a) => visit(a),
            Term::Apply(_, terms) => terms.iter().for_each(|term| term.for_each_object(visit)),
            Term::Number(_) | Term::Const(_) => {}
        }
    }
}

/// A pure function of values, with its operands in brackets. Positions and counts are signed, in 64 bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// (condition, if set, if not)
    Choose,
    /// (a, b)
    Equal,
    /// (string, list or map)
    Size,
    /// (string, list or record, position): the default value if there is none.
    Index,
    /// (map, key)
    Lookup,
    /// (map, key)
    Exists,
    /// (map, key): the next key in this direction. Without a key, the first in this direction.
    Neighbour {
        forward: bool,
    },
    /// As `Neighbour`: whether there is one.
    HasNeighbour {
        forward: bool,
    },

    /// (strings...)
    Join,
    /// (string, count)
    Repeat,
    /// (string, first, last)
    Substring,
    Upper,
    Lower,
    /// (string, string): -1, 0 or 1.
    Compare,
    /// (string): the number that it starts with.
    ParseInteger {
        radix: u8,
    },
    ParseReal,
    /// (number): its bytes, without the zeros.
    TextFromNumber,
    NumberFromText,
    /// (the format's operands...)
    Format(Arc<Format>),
    /// (format string, operands of these kinds...), with times in this unit.
    FormatWith {
        kinds: Vec<Kind>,
        unit: i8,
    },

    /// (list or string): the binary digits of its elements, which have this width, as one string.
    Digits {
        width: u32,
    },
    /// (digits): a list of numbers of this width, the last one filled up with zeros; or with `text`, a string.
    FromDigits {
        width: u32,
        text: bool,
    },
    /// (digits): cut into slices from the right, in the opposite order; or with `undo`, cut from the left.
    ReverseSlices {
        size: u32,
        undo: bool,
    },

    /// (elements...)
    List,
    /// (members...)
    Record,
    /// (default, key, value, key, value...)
    Map,
    /// (lists or records...): a list.
    Concatenate,
    /// (list, first, last)
    Slice,
    /// (list or record, size, filler): a list.
    Resize,
    /// (list, list of as many keys): the first list in the order of the keys.
    Sorted {
        descending: bool,
    },
}

/// One step from an object to a part of it. If the part cannot exist, the edit does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Into a record of this many values.
    Member(u64),
    /// Into a dynamic array.
    Element,
    /// Into a queue, which grows if the position is its size.
    QueueElement,
    /// Into an associative array, which gains the key.
    Key,
}

/// A change to a value, with its operands in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    /// (value)
    Set,
    /// (offset, number): replaces `width` bits of a number of `whole` bits.
    SetBits { whole: u32, width: u32 },
    /// (position, byte)
    SetByte,
    /// (value)
    Push { back: bool },
    /// A second out, if there is one, gets the element, which is then a number.
    Pop { back: bool },
    /// (position, value)
    Insert,
    /// (position)
    Remove,
    /// (key)
    RemoveKey,
    /// Removes every element, or every key.
    Clear,
    /// (size): drops the elements beyond it.
    Truncate,
}

/// Something that only a running simulation can do: its operands in brackets, then its outs. An out that is a
/// string is the handle of a new object, which the caller must free.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// (text)
    Print,
    /// (descriptor, text)
    FilePrint,
    /// (text)
    Report(Level),
    Finish,
    /// Whether the run has met a fatal error.
    HasFailed,
    /// (unit, digits, suffix, width)
    TimeFormat,
    /// Gives the number of a `$monitor` that replaces the one before.
    MonitorStart,
    MonitorSwitch {
        on: bool,
    },
    /// (number, whether an argument changed): whether to print.
    MonitorDue,

    /// (path, mode): a descriptor, or 0. Without a mode, a multichannel descriptor.
    Open,
    /// (descriptor)
    Close,
    /// (descriptor), or none for all.
    Flush,
    /// (descriptor): whether a read has met the end.
    AtEnd,
    /// (descriptor): a byte, or -1.
    GetByte,
    /// (descriptor, byte): 0, or -1.
    UngetByte,
    /// (descriptor, most bytes): their count, and the string.
    GetLine,
    /// (descriptor): the count of bytes read, and a number of this width, from its highest byte down.
    Read {
        width: u32,
    },
    /// (descriptor, offset, whence): 0, or -1.
    Seek,
    /// (descriptor): the position, or -1.
    Tell,
    /// The code and the text of the last error of a file task.
    LastError,
    /// (descriptor or string, format): the count of conversions or -1, and a value of each kind.
    Scan {
        from_file: bool,
        kinds: Vec<Kind>,
    },
    /// (path, lowest address, highest address, start, finish), the last two optional. An address has `row` words.
    LoadStart {
        radix: u8,
        row: u64,
    },
    /// Whether the file that is being loaded has another word, its place (address times row, and on), and the word.
    LoadNext {
        width: u32,
    },

    /// (prefix): whether a plusarg starts with it.
    TestPlusarg,
    /// (prefix and format): whether a plusarg starts with the prefix, and its value.
    ValuePlusarg(Kind),
    /// (bound, bound): a number between the two, from the run's seed.
    Uniform,
    /// (seed): starts the numbers of `Uniform` anew.
    Reseed,
    /// (seed): `$random` and the next seed. Without a seed, only the number.
    Random,

    /// (path)
    DumpFile,
    /// (depth). The scopes are hierarchical names as they were written.
    DumpVars {
        scopes: Vec<String>,
    },
    DumpSwitch {
        on: bool,
    },
    DumpAll,
    DumpFlush,
    /// (bytes)
    DumpLimit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Info,
    Warning,
    Error,
    Fatal,
}

impl SystemOp {
    /// Whether the outs depend only on the args and the objects they name, and nothing else happens, so that
    /// the call may be skipped or dropped.
    pub fn is_pure(&self) -> bool {
        matches!(
            self,
            SystemOp::InitialSeed { .. } | SystemOp::Evaluate { .. } | SystemOp::Task(Task::TestPlusarg, _)
        )
    }

    pub fn name(&self) -> &str {
        match self {
            SystemOp::Schedule(_) => "schedule",
            SystemOp::Cover(_) => "cover",
            SystemOp::Fatal(_) => "fatal",
            SystemOp::InitialSeed { .. } => "initial_seed",
            SystemOp::Time => "time",
            SystemOp::Evaluate { .. } => "evaluate",
            SystemOp::Edit { .. } => "edit",
            SystemOp::Free => "free",
            SystemOp::Task(task, _) => match task {
                Task::Print | Task::FilePrint => "print",
                Task::Report(_) => "report",
                Task::Finish | Task::HasFailed => "finish",
                Task::TimeFormat => "timeformat",
                Task::MonitorStart | Task::MonitorSwitch { .. } | Task::MonitorDue => "monitor",
                Task::Scan { .. } => "scan",
                Task::LoadStart { .. } | Task::LoadNext { .. } => "readmem",
                Task::TestPlusarg | Task::ValuePlusarg(_) => "plusargs",
                Task::Uniform | Task::Reseed | Task::Random => "random",
                _ if self.is_dump() => "dump",
                _ => "file",
            },
        }
    }

    /// Whether it is one of the `$dump` tasks.
    pub fn is_dump(&self) -> bool {
        use Task::*;
        matches!(
            self,
            SystemOp::Task(
                DumpFile | DumpVars { .. } | DumpSwitch { .. } | DumpAll | DumpFlush | DumpLimit,
                _
            )
        )
    }
}
