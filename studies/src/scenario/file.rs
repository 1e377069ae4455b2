//! The TOML form of a scenario. Parsing resolves kernel names and paths, and refuses any key it does not know.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{App, Arrivals, Launch, Scenario, Work};
use crate::kernel::{self, Kernels};
use crate::{Error, Kernel, Place, Result, place};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScenarioFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    preset: Option<String>,
    policy: Option<String>,
    mechanism: Option<String>,
    seed: Option<u64>,
    max_cycles: Option<u64>,
    context_scale: Option<u32>,
    #[serde(default)]
    include: Vec<PathBuf>,
    #[serde(default)]
    parameters: BTreeMap<String, u32>,
    #[serde(default)]
    settings: BTreeMap<String, u32>,
    #[serde(default)]
    kernel: Kernels,
    #[serde(default)]
    app: Vec<AppFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AppFile {
    name: Option<String>,
    #[serde(default)]
    kernels: Vec<NameOrLaunch>,
    trace: Option<PathBuf>,
    priority: Option<u32>,
    weight: Option<u32>,
    target: Option<f64>,
    sms: Option<u32>,
    yield_blocks: Option<u32>,
    deadline: Option<u32>,
    start: Option<u64>,
    period: Option<u32>,
    poisson: Option<u32>,
    restart: Option<bool>,
    requests: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LaunchFile {
    kernel: Option<String>,
    trace: Option<PathBuf>,
    gap: Option<u32>,
    repeat: Option<u32>,
    blocks: Option<u32>,
    waves: Option<f64>,
}

/// `"stream"` stands for `{ kernel = "stream" }`. Serde's `untagged` would hide which key is wrong.
struct NameOrLaunch(LaunchFile);

impl<'de> Deserialize<'de> for NameOrLaunch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = LaunchFile;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a kernel's name, or a table such as { kernel = \"stream\", gap = 500 }")
            }

            fn visit_str<E>(self, name: &str) -> Result<LaunchFile, E> {
                Ok(LaunchFile { kernel: Some(name.to_owned()), ..LaunchFile::default() })
            }

            fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<LaunchFile, M::Error> {
                LaunchFile::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_any(Either).map(Self)
    }
}

impl Scenario {
    /// Reads a scenario file.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&path.to_string_lossy(), &place::read_text(path)?)
    }

    /// Parses `text`. Errors call it `path`, and the paths in it are relative to that.
    pub fn parse(path: &str, text: &str) -> Result<Self> {
        let (file, place): (ScenarioFile, Place) = place::parse(path, text)?;
        let mut kernels = kernel::library().clone();
        for (index, path) in file.include.iter().enumerate() {
            let path = place.resolve(path);
            let text =
                place::read_text(&path).map_err(|error| place.key("include").key(index).locate(error))?;
            kernels.extend(kernel::parse_file(&path.to_string_lossy(), &text)?);
        }
        kernels.extend(kernel::adopt(file.kernel, &place)?);

        let default = Self::default();
        let mut scenario = Self {
            name: Path::new(path)
                .file_stem()
                .map_or(default.name, |stem| stem.to_string_lossy().into_owned()),
            preset: file.preset.unwrap_or(default.preset),
            parameters: file.parameters,
            policy: file.policy.unwrap_or(default.policy),
            mechanism: file.mechanism.unwrap_or(default.mechanism),
            settings: file.settings,
            seed: file.seed.unwrap_or(default.seed),
            max_cycles: file.max_cycles,
            context_scale: file.context_scale.unwrap_or(default.context_scale),
            apps: Vec::new(),
            place: place.clone(),
        };
        for (index, app) in file.app.into_iter().enumerate() {
            let place = place.key("app").key(index);
            if let Some(name) =
                app.name.as_ref().filter(|name| scenario.apps.iter().any(|app| app.name == **name))
            {
                return Err(place
                    .key("name")
                    .refuse(format!("another application is already called `{name}`")));
            }
            scenario.add(app.resolve(&kernels, place)?);
        }
        Ok(scenario)
    }
}

impl AppFile {
    fn resolve(self, kernels: &Kernels, place: Place) -> Result<App> {
        let launches = match self.trace {
            Some(_) if !self.kernels.is_empty() => {
                return Err(place
                    .key("trace")
                    .refuse("give `trace` or `kernels`, not both")
                    .help("a trace can be one of the kernels: `{ trace = \"PATH\" }`"));
            }
            Some(trace) => vec![
                LaunchFile { trace: Some(trace), ..LaunchFile::default() }.resolve(kernels, place.clone())?,
            ],
            None => (self.kernels.into_iter().enumerate())
                .map(|(index, launch)| launch.0.resolve(kernels, place.key("kernels").key(index)))
                .collect::<Result<_>>()?,
        };
        let arrivals = match (self.period, self.poisson, self.restart) {
            (None, None, None | Some(true)) => Arrivals::Restart,
            (None, None, Some(false)) => Arrivals::Once,
            (Some(period), None, None) => Arrivals::Periodic(period),
            (None, Some(mean), None) => Arrivals::Poisson(mean),
            _ => return Err(place.refuse("give only one of `period`, `poisson` and `restart`")),
        };
        let default = match launches.first().map(|launch| &launch.work) {
            Some(Work::Kernel(kernel)) => App::new(&kernel.name, []),
            Some(Work::Trace(path)) => App::of_trace(path),
            None => App::new("", []),
        };
        let app = App {
            name: self.name.unwrap_or(default.name),
            kernels: launches,
            priority: self.priority.unwrap_or(default.priority),
            weight: self.weight.unwrap_or(default.weight),
            target: self.target.unwrap_or(default.target),
            sms: self.sms.unwrap_or(default.sms),
            yield_blocks: self.yield_blocks.unwrap_or(default.yield_blocks),
            deadline: self.deadline,
            start: self.start.unwrap_or(default.start),
            arrivals,
            requests: self.requests,
            place,
        };
        app.check().map(|()| app)
    }
}

impl LaunchFile {
    fn resolve(self, kernels: &Kernels, place: Place) -> Result<Launch> {
        let regrid = self.blocks.is_some() || self.waves.is_some();
        let work = match (self.kernel, self.trace) {
            (Some(name), None) => {
                let mut kernel =
                    kernel::find(kernels, &name).map_err(|error| place.key("kernel").locate(error))?;
                if regrid {
                    kernel = Kernel { blocks: self.blocks, waves: self.waves, ..kernel };
                    kernel.check_grid(&place)?;
                }
                Work::Kernel(kernel)
            }
            (None, Some(_)) if regrid => return Err(place.refuse("a trace has its own grid")),
            (None, Some(path)) => Work::Trace(place.resolve(path)),
            _ => return Err(place.locate(Error::refused("give either `kernel` or `trace`"))),
        };
        Ok(Launch { work, gap: self.gap.unwrap_or(0), repeat: self.repeat.unwrap_or(1), place })
    }
}
