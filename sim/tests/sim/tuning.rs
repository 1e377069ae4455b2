//! A design that is specialised for steady signals must notice, in time, each way in which one can change.

use warptick_compiler::{ElabOptions, Sources};
use warptick_sim::{BuildOptions, Engine, Outcome, Program, RunOptions, Simulation};

/// A cycle takes ten ticks.
const HEAD: &str =
    "logic clk = 0; always #5 clk = ~clk; int cycle = 0; always @(posedge clk) cycle <= cycle + 1;";

fn start(ports: &str, body: &str, engine: Engine) -> Simulation {
    let mut sources = Sources::default();
    sources.add_text("tuning.sv", format!("module tb {ports}; {HEAD}\n{body}\nendmodule"));
    let elab = ElabOptions { coverage: true, ..ElabOptions::default() };
    let program = Program::compile(&sources, &elab, &BuildOptions { engine, ..BuildOptions::default() });
    program.unwrap().start(RunOptions::default())
}

/// Runs tuned code of a specialised design from cycle 30 on.
fn specialise(sim: &mut Simulation) {
    for _ in 0..3 {
        sim.run_for(100);
        sim.tune_now();
    }
}

fn check(body: &str, expected: &str) {
    let [ours, reference] = Engine::ALL.map(|engine| -> Outcome {
        let mut sim = start("", body, engine);
        specialise(&mut sim);
        sim.run_for(700);
        sim.finish()
    });
    assert_eq!([&ours.output, &reference.output], [expected; 2]);
    assert_eq!(ours.cover, reference.cover);
}

#[test]
fn a_register_changes() {
    check(
        "logic trap = 0; int sum = 0, held = 0;
         always @(posedge clk) trap <= cycle == 50;
         always @(posedge clk) begin sum <= trap ? held : sum + 1; held <= cycle * 3; end
         final $display(\"%0d\", sum);",
        "198\n",
    );
}

#[test]
fn logic_that_was_left_out_is_needed() {
    check(
        "logic rare; int square, a = 0, b = 0;
         assign rare = cycle == 60;
         assign square = cycle * cycle;
         always @(posedge clk) if (rare) a <= square;
         always @(negedge clk) if (rare) b <= square + 1;
         final $display(\"%0d %0d\", a, b);",
        "3600 3601\n",
    );
}

#[test]
fn a_thread_changes_a_setting() {
    check(
        "logic fast = 0; int sum = 0;
         initial begin #502 fast = 1; #100 fast <= 0; end
         always @(posedge clk) sum <= sum + (fast ? 100 : 1);
         final $display(\"%0d\", sum);",
        "1090\n",
    );
}

#[test]
fn a_latch_sees_no_wrong_value() {
    for latch in ["always_latch if (open) kept = cycle;", "always @* kept = open ? cycle : kept;"] {
        let logic = "logic rare, open; int kept = 0;
            assign rare = cycle == 70;
            assign open = cycle >= 70 && cycle < 71 && !rare;
            always @(negedge clk) if (rare) $display(\"%0d\", kept);";
        check(&format!("{logic}\n{latch}"), "0\n");
    }
}

#[test]
fn a_gated_clock_stops() {
    check(
        "logic runs = 1, open; int ticks = 0;
         always @(posedge clk) runs <= cycle < 59;
         always_latch if (!clk) open = runs;
         wire gated = clk & open;
         always @(posedge gated) ticks <= ticks + 1;
         final $display(\"%0d\", ticks);",
        "60\n",
    );
}

#[test]
fn a_cover_statement_counts_every_edge_of_an_idle_design() {
    check("logic high = 1; initial #900 high = 0; cover property (@(posedge clk) high);", "");
}

#[test]
fn an_input_is_poked() {
    let body = "always @(posedge clk) sum <= sum + (fast ? 100 : 1);";
    let mut sim = start("(input fast, output int sum)", body, Engine::Jit);
    let [fast, sum] = ["fast", "sum"].map(|name| sim.signal(name).unwrap());
    specialise(&mut sim);
    sim.poke(fast, 1);
    sim.run_for(20);
    assert_eq!(sim.peek(sum), 230);
}
