//! The curated views fit the hardware, and `warptick view` starts GTKWave on a view.

use std::fs;

use warptick_waveforms::view::Curated;

use super::{finish, repository};
use crate::Project;

/// The first cycles of the tiny GPU as `NAME.fst`, with the curated view of that name.
pub fn trace_gpu(project: &Project, name: &str) {
    let view = repository().join("waveforms/views").join(name).with_extension("toml");
    let mut command = project.command(&format!("run -f files.f +cycles=20 --wave {name}.fst --wave-view"));
    finish(command.arg(view), 0);
}

const EARLY_PREEMPTION: &str = r#"
version = 1
preset = "tiny"
policy = "ppq"
settings.epoch = 700
app = [
  { name = "batch", kernels = [{ kernel = "inference", blocks = 40 }], restart = false },
  { name = "urgent", kernels = [{ kernel = "gather", blocks = 2 }], priority = 1, start = 200, restart = false },
]"#;

pub fn exported_gpu() -> Project {
    let (scenario, project) = (Project::new(&[("early.toml", EARLY_PREEMPTION)]), Project::new(&[]));
    finish(scenario.command("gpu early.toml --export").arg(project.path("")), 0);
    project
}

#[test]
fn every_signal_that_a_view_names_exists() {
    let project = exported_gpu();
    let views: Vec<_> = Curated::built_in().collect();
    assert_eq!(views.len(), fs::read_dir(repository().join("waveforms/views")).unwrap().count());
    views.iter().for_each(|view| trace_gpu(&project, view.name()));
}

#[test]
#[cfg(unix)]
fn view_hands_gtkwave_the_save_file_or_says_how_to_get_it() {
    let project = Project::with("module tb; logic clk = 0; endmodule");
    project.run("run tb.sv --wave w.vcd", 0);
    let view = || {
        let mut command = project.command("view w.vcd");
        command.env("PATH", project.path(""));
        command
    };
    assert!(finish(&mut view(), 2).stderr.contains("apt install gtkwave"));
    std::os::unix::fs::symlink("/bin/echo", project.path("gtkwave")).unwrap();
    let arguments = finish(&mut view(), 0).stdout;
    assert!(arguments.contains("/w.vcd /") && arguments.ends_with("/w.gtkw\n"), "{arguments}");
    assert!(project.run("view missing.vcd", 2).stderr.contains("cannot read missing.vcd"));
}
