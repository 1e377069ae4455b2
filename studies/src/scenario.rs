//! A scenario: a GPU, a policy, and the applications that share it.
//!
//! The fields are plain data, so code may build or change a scenario. They are checked when it is run.

mod file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::{Error, Kernel, Place, Result};

/// What to simulate.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// Names the results.
    pub name: String,
    /// The GPU to start from.
    pub preset: String,
    /// Overrides of the preset's parameters, by their names in the RTL.
    pub parameters: BTreeMap<String, u32>,
    /// The name of a file in `hw/policies`.
    pub policy: String,
    /// How the policy takes an SM away.
    pub mechanism: String,
    /// Run-time settings of the controller, by the names of `knob_e`.
    pub settings: BTreeMap<String, u32>,
    /// Decides gathers, block lengths and Poisson arrivals.
    pub seed: u64,
    /// The run stops here; an application that has not completed by then is unfinished. The default is generous.
    pub max_cycles: Option<u64>,
    /// Divides the bytes that a context switch moves, for experiments that scale block lengths down as much.
    pub context_scale: u32,
    /// The applications.
    pub apps: Vec<App>,
    /// Where this was written.
    pub place: Place,
}

/// One process. A request runs its kernels in order, and requests are served one at a time.
#[derive(Clone, Debug)]
pub struct App {
    /// Names it in results.
    pub name: String,
    /// The kernels of one request.
    pub kernels: Vec<Launch>,
    /// Higher wins.
    pub priority: u32,
    /// Its share under a weighted policy.
    pub weight: u32,
    /// The normalized progress that a QoS policy must give it; 0 is best effort.
    pub target: f64,
    /// The SMs it asks for under `fixed` and `flare`; 0 leaves that to the policy.
    pub sms: u32,
    /// Under `flare`, the blocks that others give up on each of those SMs.
    pub yield_blocks: u32,
    /// Cycles from a request's arrival.
    pub deadline: Option<u32>,
    /// The cycle of the first arrival.
    pub start: u64,
    /// When the later requests arrive.
    pub arrivals: Arrivals,
    /// The requests it must complete. Open arrivals stop after that many; with `None` they go on to the end, and one is enough.
    pub requests: Option<u32>,
    /// Where this was written.
    pub place: Place,
}

/// When an application's requests arrive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrivals {
    /// Each as the last completes, until every application has completed.
    Restart,
    /// Each as the last completes, until this application has completed.
    Once,
    /// This many cycles apart.
    Periodic(u32),
    /// At random, this many cycles apart on average.
    Poisson(u32),
}

/// One step of a request.
#[derive(Clone, Debug)]
pub struct Launch {
    /// What runs.
    pub work: Work,
    /// Cycles that the host spends before each kernel.
    pub gap: u32,
    /// How many times in a row it runs.
    pub repeat: u32,
    /// Where this was written.
    pub place: Place,
}

/// The two kinds of kernel.
#[derive(Clone, Debug)]
pub enum Work {
    /// A described kernel.
    Kernel(Kernel),
    /// An Accel-Sim `kernelslist.g` or `.traceg`.
    Trace(PathBuf),
}

impl Default for Scenario {
    fn default() -> Self {
        Self::new("k20", Vec::new())
    }
}

impl Scenario {
    /// The applications under FCFS on `preset`.
    pub fn new(preset: &str, apps: Vec<App>) -> Self {
        Self {
            name: "scenario".to_owned(),
            preset: preset.to_owned(),
            parameters: BTreeMap::new(),
            policy: "fcfs".to_owned(),
            mechanism: "switch".to_owned(),
            settings: BTreeMap::new(),
            seed: 1,
            max_cycles: None,
            context_scale: 1,
            apps,
            place: Place::default(),
        }
    }

    /// The same scenario under `POLICY` or `POLICY:MECHANISM`.
    pub fn with_policy(&self, policy: &str) -> Self {
        let mut scenario = self.clone();
        scenario.set_policy(policy, Place::default());
        scenario
    }

    pub(crate) fn set_policy(&mut self, policy: &str, from: Place) {
        self.policy = policy.to_owned();
        if let Some((policy, mechanism)) = policy.split_once(':') {
            (self.policy, self.mechanism) = (policy.to_owned(), mechanism.to_owned());
            self.place.overridden(&["mechanism"], from.clone());
        }
        self.place.overridden(&["policy"], from);
    }

    /// Adds an application, with a number after its name if the name is taken.
    pub fn add(&mut self, mut app: App) {
        let stem = app.name.clone();
        for number in 2.. {
            if self.apps.iter().all(|other| other.name != app.name) {
                break;
            }
            app.name = format!("{stem}-{number}");
        }
        self.apps.push(app);
    }
}

impl App {
    /// An application that arrives at cycle 0 and restarts until every other has completed.
    pub fn new(name: &str, work: impl IntoIterator<Item = Work>) -> Self {
        let launch = |work| Launch { work, gap: 0, repeat: 1, place: Place::default() };
        Self {
            name: name.to_owned(),
            kernels: work.into_iter().map(launch).collect(),
            priority: 0,
            weight: 1,
            target: 0.0,
            sms: 0,
            yield_blocks: 0,
            deadline: None,
            start: 0,
            arrivals: Arrivals::Restart,
            requests: None,
            place: Place::default(),
        }
    }

    /// An application of one described kernel, named after it.
    pub fn of_kernel(kernel: Kernel) -> Self {
        Self::new(&kernel.name.clone(), [Work::Kernel(kernel)])
    }

    /// An application of one trace. Accel-Sim's own file names say little, so it takes its folder's name.
    pub fn of_trace(path: &Path) -> Self {
        Self::new(&trace_name(path), [Work::Trace(path.to_owned())])
    }

    pub(crate) fn check(&self) -> Result<()> {
        let place = &self.place;
        if self.kernels.is_empty() {
            return Err(place.locate(
                Error::refused("this application has no kernel").help("add `kernels = [\"stream\"]`"),
            ));
        }
        place.check("priority", self.priority, 0..=255)?;
        place.check("weight", self.weight, 1..=255)?;
        place.check("target", self.target, 0.0..=1.0)?;
        place.check("deadline", self.deadline.unwrap_or(1), 1..=1 << 30)?;
        place.check("requests", self.requests.unwrap_or(1), 1..=1 << 20)?;
        match self.arrivals {
            Arrivals::Periodic(period) => place.check("period", period, 1..=1 << 30)?,
            Arrivals::Poisson(mean) => place.check("poisson", mean, 1..=1 << 30)?,
            Arrivals::Restart | Arrivals::Once => {}
        }
        self.kernels.iter().try_for_each(|launch| launch.place.check("repeat", launch.repeat, 1..=1 << 16))
    }
}

fn trace_name(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut names = path.iter().rev().map(|name| name.to_string_lossy());
    let telling = names.find(|name| {
        !["kernel-", "kernelslist"].iter().any(|start| name.starts_with(start)) && name != "traces"
    });
    telling.map_or("trace".into(), |name| name.trim_end_matches(".xz").trim_end_matches(".traceg").to_owned())
}
