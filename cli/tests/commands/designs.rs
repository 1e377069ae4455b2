//! The benchmark's designs, unmodified, print what Verilator does.

mod outside {
    use std::path::Path;

    use crate::{Answer, Project};

    const CYCLES: &str = "20000";

    #[test]
    #[ignore = "needs DESIGNS"]
    fn each_short_run_prints_its_result() {
        let designs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bench/designs");
        let table: toml::Table = std::fs::read_to_string(designs.join("rows.toml")).unwrap().parse().unwrap();
        for row in table["row"].as_array().unwrap() {
            let (name, project) = (row["name"].as_str().unwrap(), Project::new(&[]));
            let plusargs = row.get("plusargs").and_then(|list| list.as_array()).into_iter().flatten();
            let mut command = project.command(&format!("run --no-failure-wave -f {name}.f +cycles={CYCLES}"));
            command.current_dir(&designs).args(plusargs.filter_map(|plusarg| plusarg.as_str()));
            command.arg(format!("+scratch={}/scratch", project.0.path().display()));
            let answer = Answer::of(&mut command).exits(0);
            assert_eq!(answer.stdout.lines().last(), row["results"][CYCLES].as_str(), "{name}");
        }
    }
}
