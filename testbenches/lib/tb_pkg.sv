// What every testbench shares: a random generator that gives the same numbers on any simulator,
// which $urandom does not.
//
// Each process keeps its own rng_t, so the numbers do not depend on the order of processes. Draw
// one number in a statement, and never behind && or ?: , where simulators evaluate differently.
//
// A generator declared at a module's level needs the `public_flat_rd` comment that mshr_tb gives
// its own: version 5.052 of Verilator wrongly makes it a local otherwise.
package tb_pkg;
  typedef logic [63:0] rng_t;

  // SplitMix64's finaliser: every input bit affects every output bit.
  function automatic logic [63:0] scramble(logic [63:0] value);
    logic [63:0] x;
    x = (value ^ (value >> 30)) * 64'hbf58_476d_1ce4_e5b9;
    x = (x ^ (x >> 27)) * 64'h94d0_49bb_1331_11eb;
    return x ^ (x >> 31);
  endfunction

  // The value of +name=N on the command line, or the fallback.
  function automatic int unsigned plusarg(string name, int unsigned fallback);
    int unsigned value;
    if ($value$plusargs({name, "=%d"}, value)) return value;
    return fallback;
  endfunction

  // A generator for one stream of the run that +seed=N selects.
  function automatic rng_t rng_new(int unsigned stream);
    return scramble({plusarg("seed", 1), stream});
  endfunction

  function automatic logic [63:0] rng_bits(inout rng_t rng);
    rng += 64'h9e37_79b9_7f4a_7c15;
    return scramble(rng);
  endfunction

  // Uniform in 0 .. bound - 1.
  function automatic int unsigned rng_below(inout rng_t rng, input int unsigned bound);
    return 32'(rng_bits(rng) % 64'(bound));
  endfunction

  function automatic bit rng_chance(inout rng_t rng, input int unsigned percent);
    return rng_below(rng, 100) < percent;
  endfunction
endpackage
