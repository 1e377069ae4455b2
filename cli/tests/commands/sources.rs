//! Source flags and file lists.

use crate::Project;

const TOP: &str = r#"`include "a.svh"
module top #(parameter int N = 1);
  int plus;
  leaf u();
  initial if ($value$plusargs("p=%d", plus)) $display("%0d %0d %0d %s %0d", `A, `B, N, `S, plus);
endmodule
module spare; endmodule"#;

fn project(lists: &[(&str, &str)]) -> Project {
    let design =
        [("my rtl/top.sv", TOP), ("inc/a.svh", "`define A 4"), ("lib/leaf.v", "module leaf; endmodule")];
    Project::new(&[&design, lists].concat())
}

#[test]
fn flags_in_either_spelling() {
    for flags in [
        r#"-Iinc -DB=5 -D 'S="x+y"' -GN=2*3 --top top"#,
        r#"+incdir+none+inc '+define+B=5+S="x+y"' -G N=1 -G "N='h6" --top-module top"#,
    ] {
        project(&[]).warptick(&format!("run +p=7 'my rtl' -y lib {flags}")).exits(0).prints("4 5 6 x+y 7\n");
    }
}

#[test]
fn lists_nest_and_have_comments_quotes_and_variables() {
    let lists = [
        (
            "all.f",
            "\u{feff}// comment\r\n-F lists/inner.f # another\r\n/* gone.sv\n */ \"${PROJECT}/my rtl/top.sv\" -y $PROJECT/lib\r\n",
        ),
        ("lists/inner.f", "+incdir+../inc\n+define+B=5+S=\"x y\" \\\n--top-module top +p=7"),
    ];
    project(&lists).warptick("run -f all.f").exits(0).prints("4 5 1 x y 7\n");
}

#[test]
fn files_and_lists_are_read_in_the_order_given() {
    let project = Project::new(&[
        ("one.sv", "`define N 1"),
        ("two.sv", "`define N 2"),
        ("two.f", "two.sv"),
        ("top.sv", "module top; initial $display(\"%0d\", `N); endmodule"),
    ]);
    project.warptick("run one.sv -f two.f top.sv").prints("2\n");
    project.warptick("run -f two.f one.sv top.sv").prints("1\n");
}

#[test]
fn a_bad_list_is_refused_with_its_name() {
    for (text, cause) in [
        ("-f bad.f", "reads itself"),
        ("a.sv\n$NO_SUCH_VARIABLE/b.sv", "line 2: the variable $NO_SUCH_VARIABLE is not set"),
        ("--lint-only", "--lint-only"),
        ("-f missing.f", "cannot read the list missing.f"),
        ("\"open", "never closed"),
    ] {
        Project::new(&[("bad.f", text)]).warptick("check -f bad.f").exits(2).says("in bad.f").says(cause);
    }
}

#[test]
fn missing_sources_are_refused() {
    let project = Project::new(&[]);
    project.warptick("run").exits(2).says("no sources");
    project.warptick("run gone.sv").exits(2).says("cannot read gone.sv");
    project.warptick("run .").exits(2).says("no .sv or .v file");
}
