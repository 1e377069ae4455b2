// Drives the clock of a testbench that Verilator built with EXTERNAL_CLOCK defined.
// A build with tracing writes every signal to the file named by +wave=PATH.
#include "Vtb.h"
#include "verilated.h"

#if VM_TRACE_FST
#include "verilated_fst_c.h"
using Wave = VerilatedFstC;
#elif VM_TRACE
#include "verilated_vcd_c.h"
using Wave = VerilatedVcdC;
#endif

int main(int argc, char** argv) {
    VerilatedContext context;
    context.commandArgs(argc, argv);
#if VM_TRACE
    context.traceEverOn(true);
#endif
    Vtb top{&context};
#if VM_TRACE
    Wave wave;
    top.trace(&wave, 99);
    wave.open(context.commandArgsPlusMatch("wave=") + strlen("+wave="));
#endif
    for (top.clk = 0; !context.gotFinish(); top.clk = !top.clk) {
        top.eval();
#if VM_TRACE
        wave.dump(context.time());
        context.timeInc(5);
#endif
    }
    top.final();
#if VM_TRACE
    wave.close();
#endif
    return context.gotError();
}
