//! The testbench's threads: who is ready, who waits for what, and which frames each holds.
//!
//! Threads that become ready together run in the order in which they began to wait.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use smallvec::SmallVec;
use warptick_compiler::ir::{Join, MAX_THREADS, ScheduleOp};

/// One instance's copy of a routine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Routine {
    pub unit: u32,
    pub instance: u32,
    pub cell: u32,
}

/// A thread in one particular wait. It goes stale if the thread is disabled meanwhile.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ticket {
    serial: u64,
    thread: u32,
}

#[derive(Default)]
struct Thread {
    routine: Routine,
    state: u32,
    /// That of its valid ticket.
    serial: u64,
    ended: bool,
    /// Its parent, its place among the parent's children, and the fork that started it.
    parent: Option<(u32, usize, u64)>,
    /// Those that run, or have descendants that do.
    children: Vec<u32>,
    running_children: usize,
    /// The fork that it waits for, or none for all its children, and how many of them must still end.
    joining: Option<(Option<u64>, usize)>,
    frames: SmallVec<[u32; 4]>,
    /// The named blocks that it is in, with the state after each; none for one that an ancestor entered.
    blocks: Vec<(u32, Option<u32>)>,
}

/// For one kind of frame, how many threads hold each slot. Slot 0 stands for none.
#[derive(Default)]
struct Slots {
    holders: Vec<u32>,
    free: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Threads {
    threads: Vec<Thread>,
    unused: Vec<u32>,
    slots: Vec<Slots>,
    serial: u64,
    /// The one that runs, until it suspends.
    current: Option<u32>,
    ready: VecDeque<Ticket>,
    after_zero_delay: Vec<Ticket>,
    timers: BinaryHeap<Reverse<(u64, Ticket)>>,
    waiting: Vec<Vec<Ticket>>,
    polling: Vec<Ticket>,
    /// Whether anything has happened since the polling threads last looked.
    pub stirred: bool,
}

/// The limit of `MAX_THREADS` was passed.
pub(crate) struct TooMany;

impl Threads {
    pub fn start(&mut self, routine: Routine) {
        self.spawn(Thread { routine, ..Thread::default() });
    }

    fn spawn(&mut self, thread: Thread) -> u32 {
        let id = self.unused.pop().unwrap_or(self.threads.len() as u32);
        self.threads.resize_with(self.threads.len().max(id as usize + 1), Thread::default);
        self.threads[id as usize] = thread;
        let ticket = self.ticket(id);
        self.ready.push_back(ticket);
        id
    }

    fn ticket(&mut self, thread: u32) -> Ticket {
        self.serial += 1;
        self.threads[thread as usize].serial = self.serial;
        Ticket { serial: self.serial, thread }
    }

    fn is_valid(&self, ticket: Ticket) -> bool {
        self.threads[ticket.thread as usize].serial == ticket.serial
    }

    /// Whether some thread is ready, or polls and so would be after any change.
    #[inline]
    pub fn may_run(&self) -> bool {
        self.has_ready() || !self.polling.is_empty()
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    /// Makes the next ready thread the current one. `ran` must follow its run.
    #[inline]
    pub fn next(&mut self) -> Option<Routine> {
        loop {
            let ticket = self.ready.pop_front()?;
            if self.is_valid(ticket) {
                self.current = Some(ticket.thread);
                return Some(self.threads[ticket.thread as usize].routine);
            }
        }
    }

    /// A thread that returned without suspending has ended.
    #[inline]
    pub fn ran(&mut self) {
        if let Some(id) = self.current.take() {
            self.stirred = true;
            self.end(id);
        }
    }

    /// Readies the threads that wait for `#0`. Gives whether there were any.
    #[inline]
    pub fn release_zero_delays(&mut self) -> bool {
        if !self.after_zero_delay.is_empty() {
            self.ready.extend(self.after_zero_delay.drain(..));
        }
        self.has_ready()
    }

    pub fn release_pollers(&mut self) -> bool {
        if std::mem::take(&mut self.stirred) && !self.polling.is_empty() {
            self.ready.extend(self.polling.drain(..));
        }
        self.has_ready()
    }

    #[inline]
    pub fn next_timer(&mut self) -> Option<u64> {
        loop {
            let &Reverse((time, ticket)) = self.timers.peek()?;
            if self.is_valid(ticket) {
                return Some(time);
            }
            self.timers.pop();
        }
    }

    #[inline]
    pub fn release_timers(&mut self, now: u64) {
        while self.next_timer() == Some(now) {
            let Reverse((_, ticket)) = self.timers.pop().expect("just seen");
            self.ready.push_back(ticket);
        }
    }

    /// The routine and state of the thread with the next timer, unless some thread polls.
    pub fn first_sleeper(&self) -> Option<(Routine, u32)> {
        let thread =
            &self.threads[self.timers.peek().filter(|_| self.polling.is_empty())?.0.1.thread as usize];
        Some((thread.routine, thread.state))
    }

    /// Takes that thread's timer away, for `sleep_until` to set again.
    pub fn take_first_sleeper(&mut self) -> u32 {
        self.timers.pop().expect("a thread sleeps").0.1.thread
    }

    /// With `renewed`, it takes the last place among the threads that wake at that time.
    pub fn sleep_until(&mut self, thread: u32, time: u64, renewed: bool) {
        let ticket = if renewed {
            self.ticket(thread)
        } else {
            Ticket { serial: self.threads[thread as usize].serial, thread }
        };
        self.timers.push(Reverse((time, ticket)));
    }

    #[inline]
    fn suspend(&mut self, next: u32) -> Ticket {
        let id = self.current.take().expect("only a thread suspends");
        self.threads[id as usize].state = next;
        self.ticket(id)
    }

    #[inline]
    pub fn call(&mut self, op: &ScheduleOp, now: u64, args: &[u64], outs: &mut [u64]) -> Result<(), TooMany> {
        let id = self.current.unwrap_or(0);
        self.stirred |= !matches!(op, ScheduleOp::Resume | ScheduleOp::Poll { retry: true, .. });
        match *op {
            ScheduleOp::Resume => {
                let thread = &mut self.threads[id as usize];
                outs[0] = thread.state.into();
                if outs.len() > 1 {
                    thread.frames.resize(outs.len() - 1, 0);
                    outs[1..].iter_mut().zip(&thread.frames).for_each(|(out, &slot)| *out = slot.into());
                }
            }
            ScheduleOp::NewFrame(kind) => outs[0] = self.new_frame(id, kind as usize)?.into(),
            ScheduleOp::Delay { next } => match (self.suspend(next), args[0]) {
                (ticket, 0) => self.after_zero_delay.push(ticket),
                // A delay past the end of time never ends.
                (ticket, ticks) => {
                    self.timers.extend(now.checked_add(ticks).map(|time| Reverse((time, ticket))))
                }
            },
            ScheduleOp::Wait { site, next } => {
                let ticket = self.suspend(next);
                self.waiting.resize_with(self.waiting.len().max(site as usize + 1), Vec::new);
                let waiting = &mut self.waiting[site as usize];
                if waiting.len() == waiting.capacity() {
                    waiting.retain(|ticket| self.threads[ticket.thread as usize].serial == ticket.serial);
                }
                waiting.push(ticket);
            }
            ScheduleOp::Wake { site } => {
                self.waiting[site as usize].drain(..).for_each(|ticket| self.ready.push_back(ticket))
            }
            ScheduleOp::Poll { next, .. } => {
                let ticket = self.suspend(next);
                self.polling.push(ticket);
            }
            ScheduleOp::Fork { ref entries, join, next } => {
                let fork = self.suspend(next);
                entries.iter().try_for_each(|&entry| self.fork(fork, entry))?;
                let count = if join == Join::All {
                    entries.len()
                } else {
                    entries.len().min(usize::from(join == Join::Any))
                };
                self.join(fork, Some(fork.serial), count);
            }
            ScheduleOp::WaitFork { next } => {
                let ticket = self.suspend(next);
                self.join(ticket, None, self.threads[id as usize].running_children);
            }
            ScheduleOp::DisableFork => {
                let mut doomed = self.threads[id as usize].children.clone();
                while let Some(victim) = doomed.pop() {
                    doomed.extend(&self.threads[victim as usize].children);
                    self.end(victim);
                }
            }
            ScheduleOp::Enter { name, exit } => self.threads[id as usize].blocks.push((name, Some(exit))),
            ScheduleOp::Leave => _ = self.threads[id as usize].blocks.pop(),
            ScheduleOp::Disable { name, next } => {
                let ticket = self.suspend(next);
                self.ready.push_front(ticket);
                self.disable(name);
            }
            ScheduleOp::Defer { .. }
            | ScheduleOp::Fetch
            | ScheduleOp::SeenEdge
            | ScheduleOp::Arm(_)
            | ScheduleOp::Misguess
            | ScheduleOp::Count { .. } => {
                unreachable!("{op:?} is not about threads")
            }
        }
        Ok(())
    }

    fn fork(&mut self, fork: Ticket, state: u32) -> Result<(), TooMany> {
        if (self.threads.len() - self.unused.len()) as u64 >= MAX_THREADS {
            return Err(TooMany);
        }
        let parent = &self.threads[fork.thread as usize];
        let held = parent.frames.iter().enumerate().filter(|frame| *frame.1 > 0);
        held.for_each(|(kind, &slot)| self.slots[kind].holders[slot as usize] += 1);
        let child = self.spawn(Thread {
            routine: parent.routine,
            state,
            parent: Some((fork.thread, parent.children.len(), fork.serial)),
            frames: parent.frames.clone(),
            blocks: parent.blocks.iter().map(|&(name, _)| (name, None)).collect(),
            ..Thread::default()
        });
        let parent = &mut self.threads[fork.thread as usize];
        parent.children.push(child);
        parent.running_children += 1;
        Ok(())
    }

    fn join(&mut self, ticket: Ticket, fork: Option<u64>, count: usize) {
        match count {
            0 => self.ready.push_front(ticket),
            _ => self.threads[ticket.thread as usize].joining = Some((fork, count)),
        }
    }

    fn disable(&mut self, name: u32) {
        for id in 0..self.threads.len() as u32 {
            let thread = &mut self.threads[id as usize];
            let Some(depth) = thread.blocks.iter().position(|block| block.0 == name) else { continue };
            let Some(exit) = thread.blocks[depth].1 else {
                self.end(id);
                continue;
            };
            thread.blocks.truncate(depth);
            (thread.state, thread.joining) = (exit, None);
            let ticket = self.ticket(id);
            self.ready.push_back(ticket);
        }
    }

    fn new_frame(&mut self, id: u32, kind: usize) -> Result<u32, TooMany> {
        self.slots
            .resize_with(self.slots.len().max(kind + 1), || Slots { holders: vec![0], free: Vec::new() });
        let (slots, held) = (&mut self.slots[kind], &mut self.threads[id as usize].frames[kind]);
        slots.release(*held);
        *held = slots.free.pop().unwrap_or(slots.holders.len() as u32);
        slots.holders.resize(slots.holders.len().max(*held as usize + 1), 0);
        slots.holders[*held as usize] = 1;
        if u64::from(*held) > MAX_THREADS { Err(TooMany) } else { Ok(*held) }
    }

    fn end(&mut self, mut id: u32) {
        let thread = &mut self.threads[id as usize];
        if std::mem::replace(&mut thread.ended, true) {
            return;
        }
        (thread.serial, thread.joining) = (0, None);
        thread.blocks.clear();
        self.slots.iter_mut().zip(thread.frames.drain(..)).for_each(|(slots, slot)| slots.release(slot));
        if let Some((waiter, _, fork)) = thread.parent {
            let parent = &mut self.threads[waiter as usize];
            parent.running_children -= 1;
            if let Some((_, left)) =
                parent.joining.as_mut().filter(|joining| joining.0.is_none_or(|awaited| awaited == fork))
            {
                *left -= 1;
                if *left == 0 {
                    parent.joining = None;
                    self.ready.push_back(Ticket { serial: parent.serial, thread: waiter });
                }
            }
        }
        // An ended thread stays in the tree while `disable fork` may need it to find its descendants.
        while self.threads[id as usize].ended && self.threads[id as usize].children.is_empty() {
            self.unused.push(id);
            let Some((parent, place, _)) = self.threads[id as usize].parent.take() else { return };
            let siblings = &mut self.threads[parent as usize].children;
            siblings.swap_remove(place);
            if let Some(moved) = siblings.get(place).copied()
                && let Some(link) = &mut self.threads[moved as usize].parent
            {
                link.1 = place;
            }
            id = parent;
        }
    }
}

impl Slots {
    fn release(&mut self, slot: u32) {
        if slot > 0 {
            self.holders[slot as usize] -= 1;
            self.free.extend((self.holders[slot as usize] == 0).then_some(slot));
        }
    }
}
