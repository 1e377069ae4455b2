//! `warptick sweep`: killed and resumed, with a failing point, after an edit, and on Slurm.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::Project;
use crate::gpu::{SCENARIO, json, project};

const SWEEP: &str =
    "version = 1\nmixes = ['mix.toml']\npolicies = ['fcfs', 'ppq:switch', 'dss:drain']\nseeds = [1, 2]\n";

/// Each stored result, and when it was written.
fn stored(project: &Project) -> BTreeMap<PathBuf, SystemTime> {
    let files = fs::read_dir(project.0.path().join("out/points"))
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let results = files.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    results.map(|path| (path.clone(), path.metadata().unwrap().modified().unwrap())).collect()
}

#[test]
fn a_killed_sweep_resumes_with_nothing_lost_repeated_or_stale() {
    let long = SWEEP.replace("[1, 2]", "[1, 2, 3, 4, 5, 6, 7, 8]");
    let project = project(&[("sweep.toml", &long)]);
    let mut child = project
        .command("sweep sweep.toml --out out")
        .env("TMPDIR", project.0.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while stored(&project).is_empty() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let before = stored(&project);
    project
        .warptick("sweep sweep.toml --out out")
        .exits(0)
        .says(&format!("24 points, {} run now, 0 failed", 24 - before.len()));
    let after = stored(&project);
    assert!(after.len() == 24 && before.iter().all(|(path, written)| after[path] == *written));

    let results: Value = serde_json::from_str(&project.read("out/results.json")).unwrap();
    assert_eq!(
        results["points"][9]["result"],
        json(project.warptick("gpu mix.toml --policy ppq --seed 2 --json"))
    );
    let csv = project.read("out/results.csv");
    assert!(
        csv.starts_with(
            "version,mix,preset,policy,mechanism,seed,parameters.num_sms,settings.epoch,cycles,antt,"
        ),
        "{csv}"
    );
    assert_eq!(csv.lines().count(), 1 + 24 * 2);
    assert!(csv.contains(r#","'=urgent, ""traced""","#));

    // A comment in a scenario changes no result. An edit to a trace or to the RTL changes them all.
    let write = |name: &str, text: &str| fs::write(project.0.path().join(name), text).unwrap();
    write("sweep.toml", "version = 1\nmixes = ['mix.toml']\n");
    write("mix.toml", &format!("# a comment\n{SCENARIO}"));
    project.warptick("init copy").exits(0);
    project.warptick("sweep sweep.toml --out out --hw copy").exits(0).says("1 points, 0 run now");
    write("copy/hw/sm/sm.sv", &(project.read("copy/hw/sm/sm.sv") + "// edited\n"));
    project.warptick("sweep sweep.toml --out out --hw copy").exits(0).says("1 points, 1 run now");
    write(
        "my traces/kernel-1.traceg",
        &project.read("my traces/kernel-1.traceg").replace("512 128", "512 4"),
    );
    project.warptick("sweep sweep.toml --out out").exits(0).says("1 points, 1 run now");
}

#[test]
fn a_failed_point_does_not_stop_the_rest() {
    let sweep = "version = 1\nmixes = [['short']]\npresets = ['tiny']\npolicies = ['dsss', 'fcfs']\n[parameters]\nnum_warps = [2, 4]\n";
    let project = Project::new(&[("sweep.toml", sweep)]);
    let answer = project.warptick("sweep sweep.toml --out out").exits(1);
    answer
        .says("3 of 4 points failed")
        .says("sweep.toml:4:13: unknown policy `dsss`")
        .says("a block needs 4 warps, but an SM has 2");
    let results: Value = serde_json::from_str(&project.read("out/results.json")).unwrap();
    assert_eq!(results["points"][3]["result"]["apps"][0]["blocks"], 8);
    assert_eq!(project.read("out/results.csv").lines().count(), 5);
}

mod outside {
    use std::net::{TcpListener, ToSocketAddrs};
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    use std::process::{Child, Command};

    use super::*;

    struct Daemon(Child);

    impl Drop for Daemon {
        fn drop(&mut self) {
            if let Ok(None) = self.0.try_wait() {
                let _ = Command::new("kill").arg(self.0.id().to_string()).status();
                let _ = self.0.wait();
            }
        }
    }

    fn output(program: &str, argument: &str) -> String {
        String::from_utf8(Command::new(program).arg(argument).output().unwrap().stdout)
            .unwrap()
            .trim()
            .to_owned()
    }

    fn wait_until(what: &str, folder: &Path, mut ready: impl FnMut() -> bool) {
        for _ in 0..600 {
            if ready() {
                return;
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        let logs = ["munged", "slurmctld", "slurmd"]
            .map(|name| fs::read_to_string(folder.join(name).with_extension("log")).unwrap_or_default());
        panic!("{what} did not start:\n{}", logs.concat());
    }

    /// Starts a cluster of one node on loopback, with all its files in `folder`.
    fn cluster(folder: &Path) -> [Daemon; 3] {
        let (host, user, at) = (output("hostname", "-s"), output("id", "-un"), folder.display());
        // Slurm can be told to listen on the address of the host's name, but on no other.
        let mut addresses = (output("uname", "-n"), 0).to_socket_addrs().unwrap();
        assert!(
            addresses.all(|address| address.ip().is_loopback()),
            "this machine's name must resolve to loopback"
        );
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [controller_port, node_port] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let configuration = format!(
            "ClusterName=test\nSlurmctldHost={host}\nSlurmctldPort={controller_port}\nSlurmdPort={node_port}\n\
             CommunicationParameters=NoInAddrAny,NoCtldInAddrAny\nSlurmUser={user}\nSlurmdUser={user}\n\
             AuthType=auth/munge\nAuthInfo=socket={at}/munge.socket\nMailProg=/bin/true\nMpiDefault=none\n\
             StateSaveLocation={at}/state\nSlurmdSpoolDir={at}/spool\nSlurmctldPidFile={at}/slurmctld.pid\nSlurmdPidFile={at}/slurmd.pid\n\
             ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nJobAcctGatherType=jobacct_gather/none\n\
             SelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\nSlurmdParameters=config_overrides\nReturnToService=2\n\
             SchedulerParameters=batch_sched_delay=0\nNodeName={host} CPUs=2\nPartitionName=all Nodes={host} Default=YES State=UP\n"
        );
        fs::write(folder.join("slurm.conf"), configuration).unwrap();
        let start = |name: &str, arguments: String| {
            let log = fs::File::create(folder.join(name).with_extension("log")).unwrap();
            let mut command = Command::new(Path::new("/usr/sbin").join(name));
            command
                .args(arguments.split(' '))
                .env("SLURM_CONF", folder.join("slurm.conf"))
                .stdout(Stdio::null())
                .stderr(log);
            Daemon(command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}")))
        };
        start("mungekey", format!("--create --keyfile={at}/munge.key")).0.wait().unwrap();
        let munge = start(
            "munged",
            format!(
                "--foreground --key-file={at}/munge.key --socket={at}/munge.socket --pid-file={at}/munge.pid --seed-file={at}/munge.seed"
            ),
        );
        wait_until("munged", folder, || folder.join("munge.socket").exists());
        let daemons = [start("slurmd", "-D".to_owned()), start("slurmctld", "-D".to_owned()), munge];
        wait_until("Slurm", folder, || {
            let state = Command::new("sinfo")
                .args(["-h", "-o", "%t"])
                .env("SLURM_CONF", folder.join("slurm.conf"))
                .output()
                .unwrap();
            state.stdout.trim_ascii() == b"idle"
        });
        daemons
    }

    #[test]
    #[ignore = "needs slurmctld, slurmd, slurm-client and munge"]
    fn a_slurm_job_array_gathers_identical_results() {
        let folder =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempdir().unwrap();
        let _cluster = cluster(folder.path());
        let project = project(&[("sweep.toml", &SWEEP.replace("'fcfs'", "'nonsense'"))]);
        let on_slurm = || {
            project
                .command("sweep sweep.toml --out \"on slurm's $node\" --slurm")
                .env("SLURM_CONF", folder.path().join("slurm.conf"))
                .output()
                .unwrap()
        };

        project.warptick("sweep sweep.toml --out out").exits(1).says("6 points, 6 run now, 2 failed");
        for expected in ["6 points, 6 run now, 2 failed", "6 points, 2 run now, 2 failed"] {
            let output = on_slurm();
            assert!(String::from_utf8_lossy(&output.stdout).starts_with(expected), "{output:?}");
            for name in ["results.csv", "results.json"] {
                assert_eq!(
                    project.read(&format!("on slurm's $node/{name}")),
                    project.read(&format!("out/{name}"))
                );
            }
        }
        let logs = fs::read_dir(project.0.path().join("on slurm's $node/slurm")).unwrap();
        assert_eq!(
            logs.filter(|entry| entry.as_ref().unwrap().path().extension().unwrap() == "log").count(),
            6 + 2
        );
    }
}
