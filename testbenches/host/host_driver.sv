// Reads workload.txt and plays the applications: requests arrive, and each one's kernels are
// submitted in order, with the host's gaps between them. It wakes only when something is due.
//
// With +describe it prints the names that a scenario may use, and stops.
module host_driver
  import gpu_pkg::*;
  import event_pkg::*;
  import estimate_pkg::*;
  import partition_pkg::*;
  import host_pkg::*;
(
    input logic   clk_i,
    input logic   running_i,
    input cycle_t now_i,

    output policy_name_t      policy_o,
    output mechanism_choice_e mechanism_o,
    output knob_t             knobs_o  [NumKnobs],
    output app_settings_t     apps_o   [ MaxApps],
    output source_t           sources_o[ MaxApps],

    output logic      command_valid_o,
    input  logic      command_ready_i,
    output command_t  command_o,
    input  app_mask_t kernel_done_i,

    output plan_t     plan_o,
    output total_t    owed_instructions_o[MaxApps],
    output cycle_t    arrival_o          [MaxApps],  // of the first request that is not complete
    output app_mask_t owing_o,                       // has yet to complete the requests that it owes
    output app_mask_t submitted_o,                   // has a kernel in the GPU
    output app_mask_t completed_o                    // a pulse: a request has completed
);
  localparam cycle_t Never = '1;

  typedef struct packed {
    u32_t    gap;
    u32_t    repeats;
    source_t source;
    kernel_t kernel;
  } job_t;

  typedef struct packed {
    app_settings_t settings;
    cycle_t        start;
    u32_t          request_limit;  // 0: none
    u32_t          owed_requests;
    int            first_gap;
    int            gaps;           // 0: each request arrives as the last completes
    int            first_job;
    int            last_job;
  } process_t;

  process_t processes[MaxApps];
  job_t jobs[$];
  u32_t gaps[$];

  // ---------------------------------------------------------------- Reading the workload

  int workload;
  int traces[$];

  function automatic int open(string name);
    int file = $fopen(workload_file(name), "rb");
    if (file == 0) $fatal(1, "cannot open %s; name its folder with +workload=DIR", workload_file(name));
    return file;
  endfunction

  function automatic logic [63:0] field(string name);
    string found;
    logic [63:0] value;
    int fields = $fscanf(workload, "%s %d", found, value);
    if (fields != 2 || found != name) $fatal(1, "workload.txt lacks the field `%s`", name);
    return value;
  endfunction

  function automatic job_t read_job();
    job_t job;
    int   trace;
    job.gap = u32_t'(field("gap"));
    job.repeats = u32_t'(field("repeat"));
    trace = int'(field("trace"));
    job.source.file = trace == 0 ? 0 : traces[trace-1];
    job.source.entry = field("entry");
    job.kernel.grid_blocks = 25'(field("blocks"));
    job.source.warps = u32_t'(field("warps"));
    job.kernel.needs.blocks = 1;
    job.kernel.needs.warps = 7'(job.source.warps);
    job.kernel.needs.registers = 20'(field("registers"));
    job.kernel.needs.shared_bytes = 20'(field("shared_bytes"));
    job.kernel.context_lines = 12'(field("context_lines"));
    return job;
  endfunction

  task automatic read_process(int app);
    process_t entry = '0;
    int entries;
    entry.settings.prio = 8'(field("priority"));
    entry.settings.weight = 8'(field("weight"));
    entry.settings.target = fraction_t'(field("target"));
    entry.settings.sms = sm_count_t'(field("sms"));
    entry.settings.blocks = block_count_t'(field("yield_blocks"));
    entry.settings.deadline = u32_t'(field("deadline"));
    entry.start = cycle_t'(field("start"));
    entry.request_limit = u32_t'(field("request_limit"));
    entry.owed_requests = u32_t'(field("owed_requests"));
    owed_instructions_o[app] = total_t'(field("owed_instructions"));
    entry.first_gap = gaps.size();
    entry.gaps = int'(field("arrival_gaps"));
    repeat (entry.gaps) begin
      u32_t gap = u32_t'(field("gap"));
      gaps.push_back(gap);
    end
    entry.first_job = jobs.size();
    entries = int'(field("kernels"));
    repeat (entries) begin
      job_t job = read_job();
      jobs.push_back(job);
    end
    entry.last_job = jobs.size() - 1;
    processes[app] = entry;
  endtask

  task automatic read_workload();
    int entries;
    cycle_t limit;
    workload = open("workload.txt");
    if (field("version") != 1) $fatal(1, "workload.txt has a format version that this host does not read");
    policy_o = '0;
    entries = int'(field("policy_letters"));
    repeat (entries) begin
      logic [7:0] letter = 8'(field("letter"));
      policy_o = policy_o << 8 | policy_name_t'(letter);
    end
    mechanism_o = mechanism_choice_e'(field("mechanism"));
    plan_o.max_cycles = cycle_t'(field("max_cycles"));
    if ($value$plusargs("cycles=%d", limit)) plan_o.max_cycles = limit;
    plan_o.stuck_cycles = cycle_t'(field("stuck_cycles"));
    plan_o.ends_early = field("ends_early") != 0;
    entries = int'(field("knobs"));
    repeat (entries) begin
      int knob = int'(field("knob"));
      knobs_o[knob] = knob_t'(field("value"));
    end
    entries = int'(field("traces"));
    for (int trace = 1; trace <= entries; trace++) begin
      int file = open($sformatf("trace%0d.bin", trace));
      traces.push_back(file);
    end
    plan_o.apps = int'(field("apps"));
    for (int app = 0; app < plan_o.apps; app++) read_process(app);
    $fclose(workload);
  endtask

  task automatic describe();
    mechanism_choice_e mechanism = mechanism.first();
    repeat (mechanism.num()) begin
      $display("@mechanism %s", mechanism.name());
      mechanism = mechanism.next();
    end
    for (knob_e knob = knob.first(); knob != KnobNone; knob = knob.next()) $display("@knob %s", knob.name());
    for (counter_e counter = counter.first(); counter != CountNone; counter = counter.next())
      $display("@counter %s", counter.name());
  endtask

  initial begin
    plan_o = '0;
    for (int knob = 0; knob < NumKnobs; knob++) knobs_o[knob] = knob_default(knob_e'(knob));
    for (int app = 0; app < MaxApps; app++) begin
      processes[app] = '0;
      owed_instructions_o[app] = '0;
    end
    if ($test$plusargs("describe")) begin
      describe();
      $finish;
    end else read_workload();
  end

  // ---------------------------------------------------------------- Playing it

  typedef struct packed {
    cycle_t due;       // when its next kernel is to be submitted
    cycle_t arrival;
    u32_t   requests;  // completed
    int     job;
    u32_t   launches;  // of that job, completed
  } place_t;

  place_t places_q[MaxApps];
  cycle_t wake_q;
  logic started_q = 1'b0;

  function automatic logic is_last(int app, place_t place);
    return place.job == processes[app].last_job && place.launches + 1 == jobs[place.job].repeats;
  endfunction

  function automatic place_t first_place(int app, cycle_t arrival, u32_t requests, cycle_t now);
    int job = processes[app].first_job;
    cycle_t due = (arrival > now ? arrival : now) + cycle_t'(jobs[job].gap);
    return '{due: due, arrival: arrival, requests: requests, job: job, launches: 0};
  endfunction

  // Where an application is once its kernel has ended.
  function automatic place_t advance(int app, place_t place);
    process_t entry = processes[app];
    place_t next = place;
    if (is_last(app, place)) begin
      cycle_t arrival = now_i;
      if (entry.gaps != 0) arrival = place.arrival + cycle_t'(gaps[entry.first_gap+place.requests%entry.gaps]);
      next = first_place(app, arrival, place.requests + 1, now_i);
      if (next.requests == entry.request_limit) next.due = Never;
      return next;
    end
    next.launches = (place.launches + 1) % jobs[place.job].repeats;
    if (next.launches == 0) next.job = place.job + 1;
    next.due = now_i + cycle_t'(jobs[next.job].gap);
    return next;
  endfunction

  task automatic start();
    for (int app = 0; app < MaxApps; app++) begin
      if (app < plan_o.apps) places_q[app] <= first_place(app, processes[app].start, 0, '0);
      apps_o[app] <= processes[app].settings;
      sources_o[app] <= '0;
      owing_o[app] <= processes[app].owed_requests != 0;
    end
    {command_valid_o, command_o, submitted_o, completed_o, wake_q} <= '0;
    started_q <= 1'b1;
  endtask

  task automatic serve();
    logic free = !command_valid_o || command_ready_i;
    cycle_t wake = Never;
    if (free) command_valid_o <= 1'b0;
    completed_o <= '0;
    for (int app = 0; app < plan_o.apps; app++) begin
      place_t place = places_q[app];
      logic present = now_i >= processes[app].start;
      if (kernel_done_i[app]) begin
        place = advance(app, place);
        submitted_o[app] <= 1'b0;
        completed_o[app] <= place.requests != places_q[app].requests;
        if (place.requests >= processes[app].owed_requests) owing_o[app] <= 1'b0;
        if (place.due == Never) present = 1'b0;
        wake = now_i;
      end else if (free && now_i >= place.due) begin
        job_t job = jobs[place.job];
        command_valid_o <= 1'b1;
        command_o <= '{app: app_t'(app), kernel: job.kernel, arrival: place.arrival, last: is_last(app, place)};
        sources_o[app] <= job.source;
        submitted_o[app] <= 1'b1;
        place.due = Never;
        free = 1'b0;
      end else if (place.due == Never && !submitted_o[app]) present = 1'b0;
      places_q[app] <= place;
      apps_o[app].present <= present;
      if (place.due < wake) wake = place.due;
      if (processes[app].start > now_i && processes[app].start < wake) wake = processes[app].start;
    end
    wake_q <= wake;
  endtask

  always @(posedge clk_i)
    if (!started_q) start();
    else if (running_i && (now_i >= wake_q || kernel_done_i != '0 || command_valid_o)) serve();

  for (genvar app = 0; app < MaxApps; app++) begin : g_arrival
    assign arrival_o[app] = places_q[app].arrival;
  end

endmodule
