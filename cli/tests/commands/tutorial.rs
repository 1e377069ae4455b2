//! Follows `docs/tutorial.md`: writes its files, applies its edits and runs its commands.

use std::fs;

use crate::Project;
use crate::gpu::json;

const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");

/// Applies a block of `--- FILE` lines, each followed by context, `-` and `+` lines that match in one place.
fn apply(project: &Project, diff: &str) {
    for hunk in diff.split("--- ").skip(1) {
        let (name, lines) = hunk.split_once('\n').unwrap();
        let side = |other: char| {
            lines
                .lines()
                .filter(|line| !line.starts_with(other))
                .flat_map(|line| [&line[1..], "\n"])
                .collect::<String>()
        };
        let text = project.read(name);
        assert_eq!(
            text.matches(&side('+')).count(),
            1,
            "{name} does not have these lines once:\n{}",
            side('+')
        );
        fs::write(project.0.path().join(name), text.replace(&side('+'), &side('-'))).unwrap();
    }
}

#[test]
fn the_tutorial_works_as_it_says() {
    let project = Project::new(&[]);
    let mut results = Vec::new();
    for block in TUTORIAL.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        let commands = body.lines().filter_map(|line| line.strip_prefix("warptick "));
        match language {
            "systemverilog" | "toml" => {
                let name = body.lines().next().unwrap().trim_start_matches(['/', '#', ' ']);
                fs::write(project.0.path().join(name), body).unwrap();
            }
            "diff" => apply(&project, body),
            "sh" => commands.for_each(|command| match command.starts_with("gpu") {
                true => {
                    results.push(json(project.warptick(&format!("{} --json", command.replace("--json", "")))))
                }
                false => drop(project.warptick(command).exits(0)),
            }),
            _ => {}
        }
    }

    let [_, compared, compressed] = &results[..] else { panic!("the tutorial has three runs") };
    let (dss, own) = (&compared["runs"][0], &compared["runs"][1]);
    let figure = |run: &serde_json::Value, path: &str| {
        run.pointer(path).and_then(serde_json::Value::as_f64).unwrap_or_else(|| panic!("no {path}"))
    };
    assert_eq!([&dss["policy"], &own["policy"]], ["dss", "shortest"]);
    assert!(figure(own, "/apps/1/cycles") < figure(dss, "/apps/1/cycles"));
    assert!(figure(own, "/apps/0/cycles") > figure(dss, "/apps/0/cycles"));
    assert!(
        figure(compressed, "/apps/0/preemption_latency/mean")
            < 0.7 * figure(own, "/apps/0/preemption_latency/mean")
    );
    assert_eq!(
        figure(compressed, "/apps/0/counters/compressed_saves"),
        figure(compressed, "/apps/0/saved_blocks")
    );
    assert!(project.read("results/results.csv").contains("app.counters.compressed_saves"));
}
