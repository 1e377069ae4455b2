//! Runs scenarios. A [`Lab`] compiles each configuration, imports each trace and makes each run alone only once,
//! however many threads ask for them.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use warptick_hw::Rtl;
use warptick_sim::{Engine, Program};

use crate::gpu::{Gpu, Options};
use crate::metrics::{self, Measurement};
use crate::record::Run;
use crate::trace::Trace;
use crate::workload::{Goal, Image, Process, Workload};
use crate::{App, Error, Result, Scenario, host};

/// How the RTL is simulated. None of these changes a result.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub engine: Engine,
    pub assertions: bool,
    /// Start uninitialised state from the scenario's seed, to expose a missing reset.
    pub random_init: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { engine: Engine::default(), assertions: true, random_init: false }
    }
}

/// How far a lab's work has got, for another thread to show or to end.
#[derive(Debug, Default)]
pub struct Progress {
    /// Cycles simulated, in all runs.
    pub cycles: AtomicU64,
    /// Instructions imported, from all traces.
    pub imported: AtomicU64,
    /// Set it to end all work with an error.
    pub interrupted: AtomicBool,
}

impl Progress {
    pub(crate) fn check(&self) -> Result<()> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Error::failed("interrupted")) } else { Ok(()) }
    }
}

/// One version of the RTL, and all that has been built from it. Share it between threads.
pub struct Lab {
    rtl: Rtl,
    sources_hash: OnceLock<Sha256>,
    settings: Settings,
    progress: Arc<Progress>,
    scratch: TempDir,
    gpus: Slots<(Configuration, bool), Result<Arc<Gpu>>>,
    traces: Slots<PathBuf, Result<Arc<Trace>>>,
    alone: Slots<(Configuration, String), Arc<Run>>,
}

/// A preset and its overrides.
pub(crate) type Configuration = (String, BTreeMap<String, u32>);

impl Lab {
    /// On the built-in RTL.
    pub fn new() -> Result<Self> {
        Self::with(Rtl::embedded(), Settings::default())
    }

    /// On the user's copy of the RTL in `folder`, or else on the built-in one.
    pub fn open(folder: Option<&Path>, settings: Settings) -> Result<Self> {
        Self::with(folder.map_or_else(|| Ok(Rtl::embedded()), Rtl::read).map_err(Error::refused)?, settings)
    }

    /// On any RTL.
    pub fn with(rtl: Rtl, settings: Settings) -> Result<Self> {
        let scratch =
            TempDir::with_prefix("warptick-").map_err(Error::file("write in", &std::env::temp_dir()))?;
        let (gpus, traces, alone) = Default::default();
        Ok(Self {
            rtl,
            sources_hash: OnceLock::new(),
            settings,
            progress: Arc::default(),
            scratch,
            gpus,
            traces,
            alone,
        })
    }

    /// The RTL.
    pub fn rtl(&self) -> &Rtl {
        &self.rtl
    }

    /// The progress of all its work.
    pub fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    /// Checks a scenario against its GPU and makes it ready to run or to walk. Nothing is compiled.
    pub fn workload(&self, scenario: &Scenario) -> Result<Workload> {
        Workload::new(scenario, &self.rtl, &|path| self.import(path))
    }

    /// Runs the applications together, and checks every block against the functional model.
    pub fn run(&self, scenario: &Scenario, options: &Options) -> Result<Run> {
        self.simulate(&Arc::new(self.workload(scenario)?), None, options)
    }

    /// Runs the applications together and each alone, in parallel, and judges the one by the other.
    pub fn measure(&self, scenario: &Scenario, options: &Options) -> Result<Measurement> {
        let workload = Arc::new(self.workload(scenario)?);
        if let [_] = workload.apps[..]
            && scenario.policy == "fcfs"
        {
            let shared = Arc::new(self.simulate(&workload, None, options)?);
            return Ok(Measurement::new(workload, shared.clone(), vec![shared]));
        }
        Image::new(&workload, &self.gpu(&workload, options.wave.is_some())?.host, None)?;
        // How far each run alone must go is known only afterwards, but what an application owes is most often enough.
        let ahead = |process: &Process| {
            drop(self.run_alone(&workload, process, Goal { requests: process.owed(), instructions: 0 }))
        };
        let (shared, ()) = rayon::join(
            || self.simulate(&workload, None, options),
            || workload.apps.par_iter().filter(|process| !process.is_endless()).for_each(ahead),
        );
        let shared = Arc::new(shared?);
        let alone =
            |(process, record)| self.run_alone(&workload, process, metrics::goal_alone(process, record));
        let alone = workload.apps.par_iter().zip(&shared.apps).map(alone).collect::<Result<_>>()?;
        Ok(Measurement::new(workload, shared, alone))
    }

    /// Writes the shared run as a folder that any simulator can run. The folder must be new or empty.
    pub fn export(&self, scenario: &Scenario, folder: &Path) -> Result<()> {
        let workload = self.workload(scenario)?;
        let image = Image::new(&workload, &self.gpu(&workload, false)?.host, None)?;
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(
                Error::refused(format!("{} is not empty", folder.display())).help("export into a new folder")
            );
        }
        let rtl = self.configure(&workload)?;
        let sources = host::sources(&rtl);
        let list: String = sources.iter().flat_map(|(name, _)| [name, "\n"]).collect();
        for (name, text) in sources.into_iter().chain([("files.f", list.as_str())]) {
            let path = folder.join(name);
            let written =
                fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(&path, text));
            written.map_err(Error::file("write", &path))?;
        }
        image.write(folder)
    }

    /// A hash of all that determines the scenario's result: this release, the RTL, and the workload with its traces.
    pub fn key(&self, scenario: &Scenario) -> Result<String> {
        let workload = self.workload(scenario)?;
        let sources = || {
            Sha256::new().chain_update(format!("{:?}", (env!("CARGO_PKG_VERSION"), host::sources(&self.rtl))))
        };
        let mut hasher = self.sources_hash.get_or_init(sources).clone();
        let names: Vec<_> = scenario.apps.iter().map(|app| &app.name).collect();
        hasher.update(format!(
            "{:?}",
            (&scenario.name, names, scenario.seed, &scenario.preset, &workload.parameters)
        ));
        // Names stand in for their codes, which would need the RTL compiled.
        let Scenario { policy, mechanism, settings, .. } = scenario.clone();
        hasher.update(format!("{mechanism:?} {settings:?}"));
        let host = host::Description {
            policies: vec![policy],
            mechanisms: vec![mechanism],
            knobs: settings.into_keys().collect(),
            counters: Vec::new(),
        };
        Image::new(&workload, &host, None)?.hash(&mut hasher)?;
        Ok(hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// Fails if the scenario would be refused, without running it.
    pub fn check(&self, scenario: &Scenario) -> Result<()> {
        let workload = self.workload(scenario)?;
        Image::new(&workload, &self.gpu(&workload, false)?.host, None).map(drop)
    }

    /// The scenario's GPU and its host, compiled so that every signal can be traced.
    pub fn traceable(&self, scenario: &Scenario) -> Result<Program> {
        Ok(self.gpu(&self.workload(scenario)?, true)?.program.clone())
    }

    /// Frees what was compiled and run alone for the scenario's GPU.
    pub fn forget(&self, scenario: &Scenario) {
        let done = configuration(scenario);
        lock(&self.gpus.0).retain(|(configuration, _), _| *configuration != done);
        lock(&self.alone.0).retain(|(configuration, _), _| *configuration != done);
    }

    /// The application under FCFS on the whole GPU, from cycle 0, at least as far as `goal`.
    fn run_alone(&self, workload: &Workload, process: &Process, goal: Goal) -> Result<Arc<Run>> {
        let App { arrivals, requests, .. } = process.app;
        let app = App { arrivals, requests, ..App::new(&process.app.name, []) };
        let scenario = workload.scenario.with_policy("fcfs:drain");
        let apps = vec![Process { app, ..process.clone() }];
        let workload = Arc::new(Workload { scenario, apps, ..workload.clone() });

        let image = Image::new(&workload, &self.gpu(&workload, false)?.host, Some(Goal::default()))?;
        let slot = self.alone.slot((configuration(&workload.scenario), image.identity()));
        let mut known = lock(&slot);
        match &*known {
            Some(run) if metrics::reaches(run, goal) => Ok(run.clone()),
            _ => {
                Ok(known.insert(Arc::new(self.simulate(&workload, Some(goal), &Options::default())?)).clone())
            }
        }
    }

    fn simulate(&self, workload: &Arc<Workload>, goal: Option<Goal>, options: &Options) -> Result<Run> {
        self.progress.check()?;
        let gpu = self.gpu(workload, options.wave.is_some())?;
        gpu.run(
            workload,
            &Image::new(workload, &gpu.host, goal)?,
            options,
            self.scratch.path(),
            &self.progress,
        )
    }

    fn configure(&self, workload: &Workload) -> Result<Rtl> {
        let overrides =
            workload.scenario.parameters.iter().map(|(name, &value)| (name.clone(), value.into())).collect();
        self.rtl.configure(&workload.scenario.preset, &overrides).map_err(Error::refused)
    }

    fn gpu(&self, workload: &Workload, observable: bool) -> Result<Arc<Gpu>> {
        let compile = || Gpu::compile(&self.configure(workload)?, &self.settings, observable).map(Arc::new);
        let gpu = lock(&self.gpus.slot((configuration(&workload.scenario), observable)))
            .get_or_insert_with(|| in_own_pool(compile))
            .clone();
        gpu.map_err(|error| blame_overrides(&workload.scenario, error))
    }

    fn import(&self, path: &Path) -> Result<Arc<Trace>> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let import = || {
            let file =
                self.scratch.path().join(format!("trace-{}.bin", COUNT.fetch_add(1, Ordering::Relaxed)));
            let progress = |instructions| {
                self.progress.imported.fetch_add(instructions, Ordering::Relaxed);
                self.progress.check()
            };
            Trace::import(path, file, &progress).map(Arc::new)
        };
        lock(&self.traces.slot(path.to_owned())).get_or_insert_with(import).clone()
    }
}

pub(crate) fn configuration(scenario: &Scenario) -> Configuration {
    (scenario.preset.clone(), scenario.parameters.clone())
}

/// The RTL knows which values it can be built with. This points at the override that its refusal names, or else at the first.
fn blame_overrides(scenario: &Scenario, error: Error) -> Error {
    let names = || scenario.parameters.keys();
    let Some(name) = names().find(|&name| error.printed().contains(name)).or(names().next()) else {
        return error;
    };
    let given: Vec<_> = scenario.parameters.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    scenario
        .place
        .key("parameters")
        .key(name)
        .locate(error.help(format!("it was given {}", given.join(", "))))
}

/// A rayon worker that waits for parallel work takes up other jobs meanwhile, and one of those could want the lock it holds.
fn in_own_pool<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(warptick_dsl::limits::STACK_BYTES)
        .build()
        .map_err(Error::failed)?;
    let joined = std::thread::scope(|scope| scope.spawn(|| pool.install(work)).join());
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A cache with a lock for each entry, so that only those who want the same entry wait for it.
struct Slots<K, V>(Mutex<HashMap<K, Slot<V>>>);

type Slot<V> = Arc<Mutex<Option<V>>>;

impl<K, V> Default for Slots<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Slots<K, V> {
    fn slot(&self, key: K) -> Slot<V> {
        lock(&self.0).entry(key).or_default().clone()
    }
}
