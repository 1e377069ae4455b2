//! Sources on disk: folders, includes and libraries.

use std::fs;
use std::path::Path;

use warptick_dsl::{Sources, parse};

use crate::{accepted, messages, modules};

fn write(root: &Path, files: &[(&str, &[u8])]) {
    for (name, bytes) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), bytes).unwrap();
    }
}

fn names(sources: &Sources) -> Vec<String> {
    modules(&accepted(parse(sources))).iter().map(|module| module.name.name.clone()).collect()
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let root = tempfile::tempdir().unwrap();
    write(
        root.path(),
        &[("my dir/a b.sv", b"\xef\xbb\xbf`define N \\\r\n top // caf\xe9\r\nmodule `N;\r\nendmodule")],
    );
    assert_eq!(names(Sources::default().add_path(root.path())), ["top"]);
}

#[test]
fn a_folder_gives_its_sources_once_and_its_headers_by_name() {
    let root = tempfile::tempdir().unwrap();
    write(
        root.path(),
        &[
            ("b.v", b"module b; endmodule"),
            ("a/a.sv", b"`include \"name.svh\"\nmodule `NAME; endmodule"),
            ("inc/name.svh", b"`define NAME a"),
            (".hidden/c.sv", b"not Verilog"),
        ],
    );
    assert_eq!(names(Sources::default().add_path(root.path()).add_path(root.path().join("b.v"))), ["a", "b"]);
}

#[test]
fn a_library_folder_supplies_only_what_is_missing() {
    let root = tempfile::tempdir().unwrap();
    write(
        root.path(),
        &[
            ("leaf.v", b"module leaf; endmodule"),
            ("middle.sv", b"module middle; leaf u(); localparam N = p::N; endmodule"),
            ("p.sv", b"package p; endpackage"),
            ("own.sv", b"not Verilog"),
        ],
    );
    let top = "module top; middle m(); own o(); endmodule module own; endmodule";
    let found = names(Sources::default().add_text("top.sv", top).add_library_dir(root.path()));
    assert_eq!(found, ["top", "own", "middle", "leaf", "p"]);
}

#[test]
fn a_verilog_file_may_use_later_keywords_as_names() {
    let text = "module m(input bit, output logic); assign logic = bit; endmodule";
    assert_eq!(names(Sources::default().add_text("old.v", text)), ["m"]);
    assert!(parse(Sources::default().add_text("new.sv", text)).has_errors());
}

#[test]
fn each_file_reports_its_own_error() {
    let mut sources = Sources::default();
    sources.add_path("no-such-file.sv").add_text("a.sv", "module").add_text("b.sv", "`NOPE");
    let text = messages(&parse(&sources));
    assert!(
        ["cannot read no-such-file.sv", "a.sv:1:", "b.sv:1:1"].iter().all(|part| text.contains(part)),
        "{text}"
    );
}
