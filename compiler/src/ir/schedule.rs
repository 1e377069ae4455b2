//! What lowered processes ask of the scheduler.
//!
//! A thread is a state machine. After an operation with a `next` state it returns at once, and the scheduler
//! runs it again when it is due. A thread that returns without one has ended.

use super::Join;

/// How many threads, and so how many frames of one kind, can be alive at once.
pub const MAX_THREADS: u64 = 1 << 17;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ScheduleOp {
    /// Outs: the state to run, then the thread's slot in each kind of frame.
    Resume,
    /// Gives the thread a slot of this kind that no other thread has. Out: the slot.
    NewFrame(u32),
    /// Arg: the ticks.
    Delay {
        next: u32,
    },
    /// Suspends until the `Wake` with this `site`.
    Wait {
        site: u32,
        next: u32,
    },
    Wake {
        site: u32,
    },
    /// Suspends until anything has happened. A `retry` says that the thread itself did nothing.
    Poll {
        retry: bool,
        next: u32,
    },
    /// Starts a thread at each of the states.
    Fork {
        entries: Vec<u32>,
        join: Join,
        next: u32,
    },
    WaitFork {
        next: u32,
    },
    DisableFork,
    /// The thread is now in a named block, after which comes the state `exit`.
    Enter {
        name: u32,
        exit: u32,
    },
    Leave,
    Disable {
        name: u32,
        next: u32,
    },
    /// Queues a non-blocking assignment. Args: the delay, then what the applier will `Fetch`. Those of clocked
    /// logic land before those of threads.
    Defer {
        applier: u32,
        clocked: bool,
    },
    Fetch,
    /// Out: whether there has been a clock edge.
    SeenEdge,
    /// Arg: whether this run of the cell depends on its polled variables of this class. Engines execute it.
    Arm(Polled),
    /// A variable has left the value that a specialised netlist assumes. Engines execute it.
    Misguess,
    /// Adds 1 to one of `Netlist::counters`, or with `once` sets it to 1. Engines execute it.
    Count {
        counter: u32,
        once: bool,
    },
}

/// Why a variable wakes a cell only if the cell's last run used its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Polled {
    /// It changes in nearly every cycle.
    Restless,
    /// It is a payload, which means nothing most of the time.
    Payload,
}
