//! The examples in docs/language.md do what the page says.

use crate::Project;

const PAGE: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/language.md"));

#[test]
fn each_example_gives_the_text_that_follows_it() {
    let blocks: Vec<_> = PAGE.split("```").skip(1).step_by(2).collect();
    assert!(blocks.len() >= 2);
    for pair in blocks.chunks(2) {
        let source = pair[0].strip_prefix("systemverilog\n").unwrap();
        let expected = pair[1].strip_prefix("text\n").unwrap();
        let answer = Project::new(&[("example.sv", source)]).warptick("run example.sv");
        if expected.starts_with("error") {
            answer.exits(2).says(expected);
        } else {
            answer.exits(0).prints(expected);
        }
    }
}
