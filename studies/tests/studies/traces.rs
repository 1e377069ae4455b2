//! Accel-Sim traces, written here in each form that the tracer has had.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use warptick_studies::instruction::{Instruction, Op};
use warptick_studies::metrics::AppSummary;
use warptick_studies::{App, Arrivals, Kernel, Scenario, Workload};

use crate::{LAB, measure};

const VERSION_5: &str = "-accelsim tracer version = 5\n-enable lineinfo = 0";

/// Blocks of one warp; `None` is a block that is left out. With two lines of `version`, the first instruction is at line 17.
fn text(version: &str, blocks: &[Option<&str>]) -> String {
    let mut text = format!(
        "-kernel name = _Z1kv\n-grid dim = ({},1,1)\n-block dim = (32,1,1)\n-shmem = 0\n-nregs = 16\n\
         -shmem base_addr = 0x00007f5e00000000\n-local mem base_addr = 0x00007f5ddd000000\n{version}\n\n#traces format = PC mask\n\n",
        blocks.len()
    );
    for (block, lines) in blocks.iter().enumerate() {
        let Some(lines) = lines else { continue };
        let body: String = lines.lines().map(|line| format!("{} \n", line.trim())).collect();
        text += &format!(
            "#BEGIN_TB\nthread block = {block},0,0\nwarp = 0\ninsts = {}\n{body}\n#END_TB\n",
            lines.lines().count()
        );
    }
    text
}

fn save(bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel-1.traceg");
    std::fs::write(&path, bytes).unwrap();
    (folder, path)
}

fn alone(path: &Path) -> Scenario {
    Scenario::new("tiny", vec![App::of_trace(path)])
}

fn run(text: &str) -> AppSummary {
    measure(&alone(&save(text).1)).summary.apps.remove(0)
}

fn counts(app: &AppSummary) -> [u64; 4] {
    [app.blocks, app.warp_instructions, app.load_lines, app.store_lines]
}

fn import(text: &str) -> warptick_studies::Result<Workload> {
    LAB.workload(&alone(&save(text).1))
}

fn decode(lines: &str) -> Vec<(Instruction, Vec<u32>)> {
    let mut decoded = Vec::new();
    let visit = |instruction, lines: &[u32]| {
        decoded.push((instruction, lines.to_vec()));
        true
    };
    import(&text(VERSION_5, &[Some(lines)])).unwrap().apps[0].grids[0].walk(0, 0, visit).unwrap();
    decoded
}

#[test]
fn each_address_mode_gives_its_lines() {
    for (access, lines) in [
        ("00000007 1 R7 LDG.E 1 R4 4 0 0x7f0000001000 0x7f0000001004 0x7e0000001000 0", 2),
        ("ffffffff 1 R7 LDG.E 1 R4 4 1 0x7f0000001000 4 0", 1),
        ("ffffffff 1 R7 LDG.E 1 R4 4 1 0x7f0000001040 4 0", 2),
        ("ffffffff 1 R7 LDG.E 1 R4 4 1 0x7f0000001000 0 0", 1),
        ("0000ff00 1 R7 LDG.E 1 R4 4 1 0x7f0000001000 -256 0", 8),
        ("ffffffff 1 R8 LDG.E.128 1 R4 16 1 0x7f0000001000 16 0", 4),
        ("ffffffff 1 R7 LDG.E 1 R4 4 1 0x7f0000001000 16777216 0", 32),
        ("00000001 1 R8 LDG.E.64 1 R4 8 2 0x7f000000107c 4096", 2),
        ("00108100 1 R7 LDG.E 1 R4 4 2 0x7f0000001020 28 20 4096", 1),
        ("0000000f 1 R7 LDG.E 1 R4 4 2 0x7f0000001000 -549755813888 549755813888 640 0", 3),
        ("00000000 1 R7 LDG.E 1 R4 4 1 0x0 0 0", 0),
    ] {
        assert_eq!(
            counts(&run(&text(VERSION_5, &[Some(&format!("0000 {access}"))]))),
            [1, 1, lines, 0],
            "{access}"
        );
    }
}

#[test]
fn every_version_of_the_format_gives_the_same_run() {
    let lines = [
        "0000 ffffffff 1 R2 S2R 0 0",
        "0010 00000003 1 R4 LDG.E 1 R2 4 2 0x7f0000001000 512",
        "0020 ffffffff 0 STG.E 2 R2 R4 4 1 0x7f0000008000 4",
    ];
    let body = |before: &str, after: &str| lines.map(|line| format!("{before}{line}{after}")).join("\n");
    let expected = run(&text(VERSION_5, &[Some(&body("", " 0"))]));
    assert_eq!(counts(&expected), [1, 3, 2, 1]);
    for (version, body) in [
        ("", body("0 0 0 0 ", "")),
        ("-accelsim tracer version = 1.2", body("0 0 0 0 ", "")),
        ("-accelsim tracer version = 3", body("", "")),
        ("-accelsim tracer version = 4\n-enable lineinfo = 1", body("117 ", "")),
        ("-accelsim tracer version = 4\n-enable lineinfo = 1", body("117 ", " -8")),
        ("-accelsim tracer version = 6", body("", " 0 0 NoVal").replace("E 1 R2", "E 2 UR4 R2")),
        ("-accelsim tracer version = 6", body("", " 4 0 Val 0x1 0x2")),
    ] {
        let text = format!("\u{feff}{}", text(version, &[Some(&body)]).replace('\n', "\r\n"));
        assert_eq!(AppSummary { name: expected.name.clone(), ..run(&text) }, expected, "{version}: {body}");
    }
}

#[test]
fn each_opcode_goes_to_its_unit() {
    let cases = [
        ("1 R1 LDG.E.STRONG.GPU 1 R2 4 1 0x7f0000001000 4", Op::LoadUncached),
        ("0 LDGSTS.E.128 2 R2 R4 16 1 0x7f0000001000 16", Op::Load),
        ("1 R1 ATOMG.E.ADD 2 R2 R4 4 1 0x7f0000001000 0", Op::Atomic),
        ("0 RED.E.ADD 2 R2 R4 4 1 0x7f0000001000 0", Op::Atomic),
        ("1 R1 ATOMS.ADD 2 R2 R4 4 1 0x10 0", Op::Shared),
        ("1 R1 LD.E 1 R2 4 1 0x7f0000001000 4", Op::Load),
        ("1 R1 LD.E 1 R2 4 1 0x7f5e00000100 4", Op::Shared),
        ("1 R1 LD.E 1 R2 4 1 0x7f5ddd000010 0", Op::LocalLoad),
        ("0 ST.E 2 R2 R1 4 1 0x7f5e80000000 4", Op::Store),
        ("0 ST.E 2 R2 R1 4 1 0x7f5e00000100 4", Op::Shared),
        ("0 STL.64 2 R1 R2 8 1 0xfffc28 0", Op::LocalStore),
        ("1 R1 HMMA.1688.F32 5 R2 R4 R6 R8 R255 0", Op::Double),
        ("1 R1 HFMA2.MMA 2 R255 R255 0", Op::Alu),
        ("1 R1 MUFU.RCP 1 R2 0", Op::Sfu),
        ("1 R1 VIADD 1 R2 0", Op::Alu),
        ("0 BAR.SYNC 0 0", Op::Barrier),
        ("0 BSYNC 0 0", Op::Alu),
        ("0 MEMBAR.SC.GPU 0 0", Op::Fence),
        ("0 EXIT 0 0", Op::Alu),
    ];
    let lines = cases.map(|(line, _)| format!("0000 ffffffff {line} 0")).join("\n");
    assert_eq!(
        decode(&lines).iter().map(|(instruction, _)| instruction.op()).collect::<Vec<_>>(),
        cases.map(|(_, op)| op)
    );
    assert_eq!(counts(&run(&text(VERSION_5, &[Some(&lines)]))), [1, 19, 6, 3]);
}

#[test]
fn dependences_survive_wide_loads_async_copies_and_many_registers() {
    let reads = |decoded: &[(Instruction, Vec<u32>)], reader: usize, writer: usize| {
        decoded[reader].0.sources().any(|name| Some(name) == decoded[writer].0.destination())
    };
    let wide = decode(
        "0 ffffffff 1 R4 LDG.E.128 0 16 1 0x1000 16\n0 ffffffff 1 R1 FADD 1 R7 0\n0 ffffffff 1 R2 FADD 1 R8 0",
    );
    assert!(reads(&wide, 1, 0) && !reads(&wide, 2, 0));

    let group = "0 ffffffff 0 LDGSTS.E 0 4 1 0x1000 4 0\n0 ffffffff 0 LDGDEPBAR 0 0 0\n";
    let copies = decode(&format!("{group}{group}0 ffffffff 0 DEPBAR.LE 0 0 1\n0 ffffffff 0 DEPBAR.LE 0 0 0"));
    assert!(reads(&copies, 4, 0) && !reads(&copies, 4, 2) && reads(&copies, 5, 2));

    let chain = decode(
        &(0..254).map(|from| format!("0 ffffffff 1 R{} IADD3 1 R{from} 0\n", from + 1)).collect::<String>(),
    );
    assert!((1..254).all(|index| reads(&chain, index, index - 1)));
}

#[test]
fn a_dependent_chain_takes_the_alu_latency_for_each_instruction() {
    let cycles = |length| {
        run(&text(VERSION_5, &[Some(&"0080 ffffffff 1 R3 FFMA 2 R3 R0 0 0\n".repeat(length))])).cycles
    };
    assert_eq!(cycles(700) - cycles(200), 4 * 500);
}

#[test]
fn blocks_and_warps_may_be_empty() {
    let line = Some("0000 ffffffff 0 NOP 0 0 0");
    let gaps = text(VERSION_5, &[None, line, Some(""), line]);
    assert_eq!(counts(&run(&gaps)), [4, 2, 0, 0]);
    assert!(import(&gaps).unwrap().warnings.is_empty());
    for blocks in [&[line, line, None][..], &[None, line, None, None]] {
        assert!(import(&text(VERSION_5, blocks)).unwrap().warnings[0].contains("may be truncated"));
    }
    let cut = import(&text(VERSION_5, &[line, None, None])).unwrap_err().to_string();
    assert!(cut.ends_with(":19: the trace is truncated: it ends before the last 2 of its 3 blocks"), "{cut}");
}

#[test]
fn the_host_reads_beyond_four_gib() {
    // The index of this grid is a hole of 4 GiB in the imported file, and the streams lie after it.
    let warps: String = (0..32)
        .map(|warp| format!("warp = {warp}\ninsts = 1\n0 ffffffff 0 STG.E 0 4 1 0x1000 8\n"))
        .collect();
    let header = format!("-grid dim = (4096,4096,1)\n-block dim = (1024,1,1)\n{VERSION_5}");
    let blocks =
        ["0,0,0", "4095,4095,0"].map(|id| format!("#BEGIN_TB\nthread block = {id}\n{warps}#END_TB\n"));
    let (_folder, path) = save(format!("{header}\n{}", blocks.concat()));
    let app = measure(&Scenario { max_cycles: Some(1000), ..alone(&path) }).summary.apps.remove(0);
    assert_eq!((app.warp_instructions, app.store_lines), (32, 64));
}

#[test]
fn a_trace_cut_anywhere_in_a_block_is_refused_at_its_last_line() {
    let whole = text(
        VERSION_5,
        &[Some("0000 ffffffff 1 R2 S2R 0 0 0\n0010 00000007 1 R4 LDG.E 1 R2 4 2 0x7f0000001000 512 4 0")],
    );
    for end in 1..whole.len() - 1 {
        let (_folder, path) = save(&whole[..end]);
        let error = LAB.workload(&alone(&path)).expect_err(&whole[..end]);
        let place = format!("{}:{}: ", path.display(), whole[..end].lines().count());
        assert!(
            error.is_refusal() && error.to_string().starts_with(&place),
            "{error} after {:?}",
            &whole[..end]
        );
    }
}

#[test]
fn a_malformed_trace_names_the_line_and_the_cause() {
    let good = text(VERSION_5, &[Some("0000 00000003 1 R4 LDG.E 1 R2 4 2 0x1000 512"), Some("")]);
    for (right, wrong, expected) in [
        ("insts = 1", "insts = 2", ":19: the warp has fewer instructions"),
        ("insts = 1", "insts = 0", ":17: expected `warp = N` or `#END_TB`"),
        (" 512", "", ":17: the instruction is cut short or malformed: expected a delta"),
        ("R4", "R999", ":17: the instruction is cut short or malformed: expected a register"),
        ("block = 1,0,0", "block = 0,0,0", ":21: this block is listed twice"),
        ("block = 1,0,0", "block = 2,0,0", ":21: this block lies outside the grid"),
        ("(32,1,1)", "(33,1,1)", ":19: this block lacks warp 1"),
        ("(2,1,1)", "(65535,65535,65535)", ":13: a grid may have at most"),
    ] {
        let error = import(&good.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_list_runs_its_kernels_in_order_plain_or_compressed() {
    let (folder, plain) =
        save(text(VERSION_5, &[Some("0000 ffffffff 0 STG.E 2 R2 R4 4 1 0x7f0000008000 4 0")]));
    // `xz` of a trace of one block with one load of that line.
    let compressed = include_bytes!("load.traceg.xz");
    std::fs::write(folder.path().join("kernel-2.traceg.xz"), compressed).unwrap();
    let list = plain.with_file_name("kernelslist.g");
    std::fs::write(
        &list,
        "MemcpyHtoD,0x7f0000008000,128\r\nkernel-2.traceg.xz\r\n\r\nkernel-1.traceg\r\nkernel-2.traceg\r\n",
    )
    .unwrap();
    assert_eq!(counts(&measure(&alone(&list)).summary.apps[0]), [3, 3, 2, 1]);

    let cut = folder.path().join("cut.traceg.xz");
    std::fs::write(&cut, &compressed[..compressed.len() - 40]).unwrap();
    assert!(
        LAB.workload(&alone(&cut)).unwrap_err().to_string().contains("the trace is truncated or damaged")
    );
}

/// The trace under PPQ, with a short kernel that arrives again and again.
fn preempted(path: &Path, period: u32) -> AppSummary {
    let trace = App { arrivals: Arrivals::Once, ..App::of_trace(path) };
    let urgent = App::of_kernel(Kernel::named("short").unwrap());
    let urgent =
        App { priority: 1, start: 100, arrivals: Arrivals::Periodic(period), requests: Some(3), ..urgent };
    measure(&Scenario::new("tiny", vec![trace, urgent]).with_policy("ppq:switch")).summary.apps.remove(0)
}

#[test]
fn a_trace_longer_than_the_host_buffers_survives_context_switches() {
    let gather = |line: u64| {
        format!(
            "0 0000001f 1 R4 LDG.E 1 R4 4 2 {:#x} 128 384 -4096 8192 0\n0 ffffffff 0 BAR.SYNC 0 0 0\n",
            0x7f00_0001_0000 + 128 * (line % 7)
        )
    };
    let (_folder, path) =
        save(text(VERSION_5, &[Some((0..150).map(gather).collect::<String>().as_str()); 6]));
    let app = preempted(&path, 1500);
    assert!(app.saved_blocks >= 12, "{}", app.saved_blocks);
    assert_eq!(counts(&app), [6, 6 * 300, 6 * 150 * 5, 0]);
}

/// Public traces that are not ours to ship; `docs/traces.md` says where they are from.
#[test]
#[ignore = "needs TRACES, a folder with a folder for each sample trace"]
fn real_traces_have_their_counts_alone_and_under_a_context_switch() {
    let folder = PathBuf::from(std::env::var_os("TRACES").expect("TRACES is not set"));
    let mut cycles = std::collections::HashMap::new();
    for (name, expected) in [
        ("bfs", [8, 39422, 20243, 9069]),
        ("btree", [8, 21832, 102926, 32]),
        ("backprop", [128, 8064, 512, 256]),
        ("vectoradd-sm80", [196, 26601, 3126, 1563]),
        ("ffma-10", [1, 1328, 0, 0]),
        ("ffma-40", [1, 5288, 0, 0]),
        ("matrixmul", [1, 4416, 64, 32]),
        ("vectoradd-sm61", [1, 344, 8, 4]),
        ("vectoradd-fp64", [98, 46941, 12500, 6250]),
        ("cublas-dot", [160, 55880, 20, 160]),
        ("torch-randn", [1, 2562, 0, 1]),
    ] {
        let mut files = std::fs::read_dir(folder.join(name)).unwrap().map(|entry| entry.unwrap().path());
        let path = files.find(|path| path.to_string_lossy().contains(".traceg")).unwrap();
        let (whole, switched) = (measure(&alone(&path)).summary.apps.remove(0), preempted(&path, 20_000));
        assert_eq!((counts(&whole), counts(&switched)), (expected, expected), "{name}");
        assert!(switched.saved_blocks > 0, "{name} was never switched");
        cycles.insert(name, whole.cycles);
    }
    let slope = (cycles["ffma-40"] - cycles["ffma-10"]) as f64 / f64::from(5288 - 1328);
    assert!((3.85..=4.1).contains(&slope), "{slope}");
}

/// Run it alone: the peak is that of the whole process.
#[test]
#[ignore = "writes 2 GB, and takes minutes"]
fn a_trace_of_two_gigabytes_runs_in_little_memory() {
    const BLOCKS: u64 = 2500;
    const ROUNDS: u64 = 4000;
    let header = text(VERSION_5, &[]).replace("(0,1,1)", &format!("({BLOCKS},1,1)"));
    let (_folder, path) = save(header);
    let mut file = BufWriter::new(File::options().append(true).open(&path).unwrap());
    let deltas = " 4".repeat(31);
    for block in 0..BLOCKS {
        write!(file, "#BEGIN_TB\nthread block = {block},0,0\nwarp = 0\ninsts = {}\n", 4 * ROUNDS).unwrap();
        for round in 0..ROUNDS {
            let address = 0x7f00_0000_0000 + (block * ROUNDS + round) / 8 * 128;
            writeln!(file, "0000 ffffffff 1 R4 LDG.E 1 R2 4 2 {address:#x}{deltas} 0").unwrap();
            file.write_all(&b"0010 ffffffff 1 R5 FFMA 3 R4 R5 R6 0 0\n".repeat(3)).unwrap();
        }
        writeln!(file, "#END_TB").unwrap();
    }
    assert!(file.into_inner().unwrap().metadata().unwrap().len() > 2 << 30);

    let app = measure(&Scenario::new("k20", vec![App::of_trace(&path)])).summary.apps.remove(0);
    assert_eq!(counts(&app), [BLOCKS, 4 * BLOCKS * ROUNDS, BLOCKS * ROUNDS, 0]);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    let megabytes = peak.unwrap().parse::<u64>().unwrap() * 1024 / 1_000_000;
    println!("peak resident size: {megabytes} MB");
    assert!(megabytes < 500);
}
