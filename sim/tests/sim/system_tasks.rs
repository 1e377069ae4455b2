//! What the system tasks do outside the printed output: files, failures to write, and the lives of objects.

use std::io::{self, Write};
use std::path::Path;

use warptick_compiler::{ElabOptions, Sources};
use warptick_sim::{BuildOptions, End, Engine, Outcome, Output, Program, RunOptions};

fn run_with(engine: Engine, items: &str, options: RunOptions) -> Outcome {
    let mut sources = Sources::default();
    sources.add_text("tb.sv", format!("module tb;\n{items}\nendmodule\n"));
    let build = BuildOptions { engine, ..BuildOptions::default() };
    Program::compile(&sources, &ElabOptions::default(), &build).unwrap().run(options)
}

fn run_in(directory: &Path, items: &str) -> Outcome {
    run_with(Engine::Jit, items, RunOptions { directory: Some(directory.into()), ..RunOptions::default() })
}

#[test]
fn file_tasks_give_what_icarus_gives() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = run_in(folder.path(), include_str!("system_tasks/files.svh"));
    assert_eq!(outcome.output, include_str!("system_tasks/files.out"));
    assert_eq!(std::fs::read_to_string(folder.path().join("channel.txt")).unwrap(), "to both\n");
}

#[test]
fn a_memory_file_may_have_a_byte_order_mark_but_no_stray_word() {
    let folder = tempfile::tempdir().unwrap();
    let load = |text: &str| {
        std::fs::write(folder.path().join("a b.hex"), text).unwrap();
        run_in(
            folder.path(),
            r#"byte m[1:2][2]; initial begin $readmemh("a b.hex", m); $display("%p", m); end"#,
        )
    };
    assert_eq!(load("\u{feff}1\r\n@2 3 4\r\n").output, "'{'{1, 0}, '{3, 4}}\n");
    assert!(load("1 2 3 4 5").output.contains("a b.hex:1: the words from here on do not fit"));
    for (text, cause) in
        [("1\n2g", ":2: `2g` is not a hex"), ("@3 0", "`@3` is no address"), ("/* 1", "never ends")]
    {
        let outcome = load(text);
        assert!(outcome.failures[0].message.contains(cause), "{:?}", outcome.failures);
        assert_eq!((outcome.end, &*outcome.output), (End::Fatal, ""));
    }
}

struct Failing(io::ErrorKind);

impl Write for Failing {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(self.0.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_full_disk_fails_the_run_and_a_closed_pipe_only_ends_it() {
    let run = |kind, items| {
        let output = Output::Writer(Box::new(Failing(kind)));
        run_with(Engine::Jit, items, RunOptions { output, ..RunOptions::default() })
    };
    let full = run(io::ErrorKind::StorageFull, r#"initial begin $display("lost"); $finish; end"#);
    assert!(!full.passed() && full.failures[0].message.contains("cannot write the output"));
    let closed = run(io::ErrorKind::BrokenPipe, r#"initial forever #1 $display("more");"#);
    assert_eq!((closed.end, closed.failures.len()), (End::Stopped, 0));
}

#[test]
fn a_negative_size_is_a_failure_and_no_allocation() {
    let outcome = run_in(".".as_ref(), "int a[], n = -1; initial a = new[n];");
    assert!(outcome.failures[0].message.contains("negative size"));
}

#[test]
fn temporaries_arguments_and_automatic_variables_are_freed() {
    let items = r#"
        string names[$], last;
        function automatic string longer(string s, int depth);
          string more = {s, "+"};
          if (depth == 0) return more;
          return longer(more, depth - 1);
        endfunction
        function string fixed(string s); return s; endfunction
        task automatic slowly(input string s, output string t); #1 t = s; endtask
        initial repeat (500) begin
          automatic string mine = $sformatf("%0d", $time);
          names.push_back(longer(mine, 3));
          slowly(fixed(names.pop_front()), last);
          names = names.unique();
          if ($sscanf(last, "%s", mine) != 1) $error;
          fork slowly(mine, last); join
        end"#;
    for engine in Engine::ALL {
        let outcome = run_with(engine, items, RunOptions::default());
        assert!(outcome.failures.is_empty() && outcome.live_objects < 10, "{}", outcome.live_objects);
    }
}

#[test]
fn urandom_follows_the_seed_and_keeps_to_its_range() {
    let items = r#"initial repeat (200) $write("%0d", $urandom_range(3, 7));"#;
    let digits = |engine, seed| run_with(engine, items, RunOptions { seed, ..RunOptions::default() }).output;
    assert_eq!(digits(Engine::Jit, 1), digits(Engine::Reference, 1));
    assert_ne!(digits(Engine::Jit, 1), digits(Engine::Jit, 2));
    let seen: std::collections::BTreeSet<char> = digits(Engine::Jit, 1).chars().collect();
    assert_eq!(String::from_iter(seen), "34567");
}
