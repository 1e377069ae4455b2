//! Reads the host's log as it is printed, and checks each completed block against the functional model.
//!
//! A run passes only if every block of every completed kernel finished exactly once, with the model's signature and counts.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::Description;
use crate::model::{self, BlockWork};
use crate::record::{AppRun, Counts, Epoch, Phase, Preemption, Request, Run, Stay};
use crate::workload::{Grid, Process, Workload};
use crate::{Error, Result};

/// The design's own output is kept up to this size, to show with a failure.
const MAX_OTHER_BYTES: usize = 1 << 16;

pub(crate) struct Log {
    workload: Arc<Workload>,
    host: Arc<Description>,
    run: Run,
    cursors: Vec<Cursor>,
    keeps_timeline: bool,
    ended: bool,
    /// Lines that are not the host's events.
    pub other: String,
}

/// Where an application is in its kernels.
#[derive(Default)]
struct Cursor {
    grid: usize,
    launches: u32,
    done: Vec<bool>,
    resident: BTreeMap<u32, Placement>,
    /// Saved blocks, with the SM that they left.
    saved: HashMap<u32, u32>,
    /// For each SM, its latest entry in the application's preemptions.
    last_preemption: HashMap<u32, usize>,
}

/// A block on an SM.
#[derive(Clone, Copy)]
struct Placement {
    sm: u32,
    launched: u64,
    restored: bool,
}

/// `block_exit_t`, as the host prints it.
struct Exit {
    cycle: u64,
    block: u32,
    outcome: Outcome,
    running_at: u64,
    preempted_at: Option<u64>,
    work: BlockWork,
}

#[derive(PartialEq)]
enum Outcome {
    Done,
    Saved,
    Flushed,
}

impl Log {
    pub fn new(workload: Arc<Workload>, host: Arc<Description>, keeps_timeline: bool) -> Self {
        let run = Run { apps: vec![AppRun::default(); workload.apps.len()], ..Run::default() };
        let cursor = |process: &Process| Cursor {
            done: vec![false; process.grids[0].blocks as usize],
            ..Cursor::default()
        };
        Self {
            cursors: workload.apps.iter().map(cursor).collect(),
            workload,
            host,
            run,
            keeps_timeline,
            ended: false,
            other: String::new(),
        }
    }

    /// The latest cycle heard of.
    pub fn cycle(&self) -> u64 {
        self.run.cycles
    }

    pub fn line(&mut self, line: &str) -> Result<()> {
        if let Some(event) = line.strip_prefix('@') {
            return self.event(event).unwrap_or_else(|| {
                Err(Error::failed(format!("the host printed `{line}`, which is no event")))
            });
        } else if line.starts_with("RESULT ") {
            self.run.result_line = line.to_owned();
        } else if self.other.len() < MAX_OTHER_BYTES {
            self.other.extend([line, "\n"]);
        }
        Ok(())
    }

    /// The run, if the host brought it to its end.
    pub fn finish(&mut self) -> Option<Run> {
        let mut run = Some(std::mem::take(&mut self.run)).filter(|run| !run.result_line.is_empty())?;
        for record in &mut run.apps {
            // The counters are read a few cycles after the end, in which an application that has work issues more.
            let least = record.work.warp_instructions + record.wasted_by(run.cycles);
            if let Some(readings) = record.counters.get_mut("issued") {
                let (before, late) =
                    readings.split_at(readings.partition_point(|&(cycle, _)| cycle <= run.cycles));
                let (from, to) = (before.last().copied().unwrap_or_default(), *late.first()?);
                let share = (run.cycles - from.0) as f64 / (to.0 - from.0) as f64;
                let at_end = from.1 + ((to.1 - from.1) as f64 * share) as u64;
                readings.truncate(before.len());
                readings.push((run.cycles, at_end.max(least)));
            }
        }
        Some(run)
    }

    /// An event is `KIND CYCLE APP FIELD...`. `None` if it is malformed.
    fn event(&mut self, event: &str) -> Option<Result<()>> {
        let mut words = event.split(' ');
        let (kind, cycle, app) =
            (words.next()?, words.next()?.parse::<u64>().ok()?, words.next()?.parse::<usize>().ok()?);
        let record = self.run.apps.get_mut(app)?;
        if kind == "epoch" {
            let mut epoch = Epoch {
                cycles: cycle.saturating_sub(words.next()?.parse().ok()?)..cycle,
                ..Epoch::default()
            };
            for counter in &self.host.counters {
                epoch.counts.insert(counter.clone(), words.next()?.parse().ok()?);
            }
            for word in words {
                let (name, value) = word.split_once('=')?;
                match name.strip_prefix("estimate_") {
                    Some(name) => {
                        epoch.estimates.insert(name.to_owned(), value.parse::<f64>().ok()? / 65536.0);
                    }
                    None => _ = epoch.counts.insert(name.to_owned(), value.parse().ok()?),
                }
            }
            record.epochs.push(epoch);
            return Some(Ok(()));
        }
        let fields: Vec<u64> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        match (kind, &fields[..]) {
            ("count", &[counter, total]) => {
                record
                    .counters
                    .entry(self.host.counters.get(counter as usize)?.clone())
                    .or_default()
                    .push((cycle, total));
                if !self.ended {
                    self.run.cycles = cycle;
                }
            }
            ("request", &[arrival]) => {
                record.requests.push(Request { arrival, finish: cycle, work_so_far: record.work })
            }
            ("launch", &[sm, block]) => return Some(self.launch(cycle, app, sm as u32, block as u32)),
            (
                "exit",
                &[
                    block,
                    outcome,
                    running_at,
                    preempted,
                    preempted_at,
                    signature,
                    instructions,
                    load_lines,
                    store_lines,
                ],
            ) => {
                let [block, signature, instructions, load_lines, store_lines] =
                    [block, signature, instructions, load_lines, store_lines].map(|field| field as u32);
                let outcome =
                    [Outcome::Done, Outcome::Saved, Outcome::Flushed].into_iter().nth(outcome as usize)?;
                let work = BlockWork { signature, instructions, load_lines, store_lines };
                return Some(self.exit(
                    app,
                    &Exit {
                        cycle,
                        block,
                        outcome,
                        running_at,
                        preempted_at: (preempted != 0).then_some(preempted_at),
                        work,
                    },
                ));
            }
            ("kernel", []) => return Some(self.kernel_done(cycle, app)),
            ("end", &[hit_limit, next_arrival]) => self.end(cycle, app, hit_limit != 0, next_arrival),
            _ => return None,
        }
        Some(Ok(()))
    }

    fn grid(&self, app: usize) -> &Grid {
        &self.workload.apps[app].grids[self.cursors[app].grid]
    }

    fn fault(&self, cycle: u64, app: usize, block: u32, what: impl std::fmt::Display) -> Error {
        let (name, kernel) = (&self.workload.apps[app].app.name, &self.grid(app).name);
        Error::failed(format!(
            "cycle {cycle}: block {block} of kernel `{kernel}` in application `{name}` {what}"
        ))
    }

    fn launch(&mut self, cycle: u64, app: usize, sm: u32, block: u32) -> Result<()> {
        let cursor = &mut self.cursors[app];
        let what = match cursor.done.get(block as usize) {
            None => "was launched, but is not in the grid",
            Some(true) => "was launched again after it had completed",
            Some(false) if cursor.resident.contains_key(&block) => "was launched while it was running",
            Some(false) => {
                let saved_on = cursor.saved.remove(&block);
                cursor
                    .resident
                    .insert(block, Placement { sm, launched: cycle, restored: saved_on.is_some() });
                self.run.apps[app].migrated_blocks += u64::from(saved_on.is_some_and(|from| from != sm));
                return Ok(());
            }
        };
        Err(self.fault(cycle, app, block, what))
    }

    fn exit(&mut self, app: usize, exit: &Exit) -> Result<()> {
        let &Exit { cycle, block, work, .. } = exit;
        let Some(placement @ Placement { sm, .. }) = self.cursors[app].resident.remove(&block) else {
            return Err(self.fault(cycle, app, block, "left an SM that it was not on"));
        };
        self.check_work(app, exit)?;
        self.stay(app, placement, exit);
        let (record, cursor) = (&mut self.run.apps[app], &mut self.cursors[app]);
        match exit.outcome {
            Outcome::Done => {
                cursor.done[block as usize] = true;
                let (warp_instructions, load_lines, store_lines) =
                    (work.instructions.into(), work.load_lines.into(), work.store_lines.into());
                record.work += Counts { blocks: 1, warp_instructions, load_lines, store_lines };
            }
            Outcome::Saved => {
                cursor.saved.insert(block, sm);
                record.saved_blocks += 1;
            }
            Outcome::Flushed => {
                record.wasted.push((cycle, record.wasted_by(cycle) + u64::from(work.instructions)))
            }
        }
        if let Some(ordered) = exit.preempted_at {
            let preemption = Preemption { sm, ordered, latency: cycle - ordered };
            match cursor.last_preemption.get(&sm).map(|&index| &mut record.preemptions[index]) {
                Some(last) if last.ordered == ordered => *last = preemption,
                _ => {
                    cursor.last_preemption.insert(sm, record.preemptions.len());
                    record.preemptions.push(preemption);
                }
            }
        }
        Ok(())
    }

    fn check_work(&self, app: usize, exit: &Exit) -> Result<()> {
        let (grid, got) = (self.grid(app), exit.work);
        let what = match exit.outcome {
            Outcome::Flushed if got.store_lines > 0 => {
                format!("was flushed after it had stored {} lines", got.store_lines)
            }
            Outcome::Done if grid.is_endless() => "completed, but its kernel is endless".to_owned(),
            Outcome::Done => match model::execute(grid, exit.block)? {
                expected if expected == got => return Ok(()),
                expected => {
                    format!("does not match the functional model\nhardware: {got:?}\nmodel:    {expected:?}")
                }
            },
            Outcome::Saved | Outcome::Flushed => return Ok(()),
        };
        Err(self.fault(exit.cycle, app, exit.block, what))
    }

    fn stay(&mut self, app: usize, Placement { sm, launched, restored }: Placement, exit: &Exit) {
        self.run.apps[app].warp_cycles += u64::from(self.grid(app).warps) * (exit.cycle - launched);
        if self.keeps_timeline {
            let running = if restored { exit.running_at.clamp(launched, exit.cycle) } else { launched };
            let leaving = exit.preempted_at.unwrap_or(exit.cycle).clamp(running, exit.cycle);
            let last = if exit.outcome == Outcome::Saved { Phase::Saving } else { Phase::Draining };
            let phases = [
                (Phase::Restoring, launched..running),
                (Phase::Running, running..leaving),
                (last, leaving..exit.cycle),
            ];
            let stays = phases
                .into_iter()
                .filter(|(_, cycles)| !cycles.is_empty())
                .map(|(phase, cycles)| Stay { sm, app, phase, cycles });
            self.run.timeline.extend(stays);
        }
    }

    fn kernel_done(&mut self, cycle: u64, app: usize) -> Result<()> {
        if let Some(block) = self.cursors[app].done.iter().position(|done| !done) {
            return Err(self.fault(
                cycle,
                app,
                block as u32,
                "had not completed when its kernel was reported done",
            ));
        }
        let (grids, cursor) = (&self.workload.apps[app].grids, &mut self.cursors[app]);
        cursor.launches = (cursor.launches + 1) % grids[cursor.grid].repeat;
        if cursor.launches == 0 {
            cursor.grid = (cursor.grid + 1) % grids.len();
        }
        cursor.done = vec![false; grids[cursor.grid].blocks as usize];
        Ok(())
    }

    /// `next_arrival` is that of the application's first incomplete request, if there is to be one.
    fn end(&mut self, cycle: u64, app: usize, hit_limit: bool, next_arrival: u64) {
        (self.run.cycles, self.run.hit_limit, self.ended) = (cycle, hit_limit, true);
        for (block, placement) in std::mem::take(&mut self.cursors[app].resident) {
            let work = BlockWork::default();
            self.stay(
                app,
                placement,
                &Exit { cycle, block, outcome: Outcome::Done, running_at: 0, preempted_at: None, work },
            );
        }
        let (process, record) = (&self.workload.apps[app], &mut self.run.apps[app]);
        let mut arrival = next_arrival;
        for request in
            record.requests.len()..process.request_limit().map_or(usize::MAX, |limit| limit as usize)
        {
            if arrival >= cycle {
                break;
            }
            record.outstanding.push(arrival);
            arrival = request
                .checked_rem(process.gaps.len())
                .map_or(cycle, |index| arrival + u64::from(process.gaps[index]));
        }
    }
}
