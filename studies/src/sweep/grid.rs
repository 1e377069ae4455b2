//! The TOML form of a sweep, and the product of its axes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{App, Kernel, Place, Result, Scenario, place};

const MAX_POINTS: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SweepFile {
    #[serde(rename = "version")]
    _version: IgnoredAny,
    mixes: Vec<Mix>,
    presets: Option<Vec<String>>,
    policies: Option<Vec<String>>,
    mechanisms: Option<Vec<String>>,
    seeds: Option<Vec<u64>>,
    #[serde(default)]
    parameters: BTreeMap<String, Vec<u32>>,
    #[serde(default)]
    settings: BTreeMap<String, Vec<u32>>,
    max_cycles: Option<u64>,
    hw: Option<PathBuf>,
    #[serde(default)]
    sbatch: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a mix is the path of a scenario, or a list of the library's kernels")]
enum Mix {
    File(PathBuf),
    Kernels(Vec<String>),
}

pub(super) struct Grid {
    /// Points on the same GPU are together, so that it is compiled once and then freed.
    pub points: Vec<Scenario>,
    pub hw: Option<PathBuf>,
    pub sbatch_options: Vec<String>,
}

pub(super) fn read(path: &Path) -> Result<Grid> {
    let (file, place): (SweepFile, Place) = place::parse(&path.to_string_lossy(), &place::read_text(path)?)?;
    let mixes =
        file.mixes.iter().enumerate().map(|(index, mix)| mix.scenario(&place.key("mixes").key(index)));
    let mut points = mixes.collect::<Result<Vec<_>>>()?;
    if points.is_empty() {
        return Err(place.key("mixes").refuse("this list is empty"));
    }
    if let Some(limit) = file.max_cycles {
        vary(&mut points, Some(&[limit]), place.key("max_cycles"), &["max_cycles"], |point, limit, _| {
            point.max_cycles = Some(*limit)
        })?;
    }
    vary(&mut points, file.presets.as_deref(), place.key("presets"), &["preset"], |point, preset, _| {
        point.preset = preset.clone()
    })?;
    for (name, values) in &file.parameters {
        let set = |point: &mut Scenario, &value: &u32, _| _ = point.parameters.insert(name.clone(), value);
        vary(&mut points, Some(values), place.key("parameters").key(name), &["parameters", name], set)?;
    }
    for (name, values) in &file.settings {
        let set = |point: &mut Scenario, &value: &u32, _| _ = point.settings.insert(name.clone(), value);
        vary(&mut points, Some(values), place.key("settings").key(name), &["settings", name], set)?;
    }
    vary(
        &mut points,
        file.mechanisms.as_deref(),
        place.key("mechanisms"),
        &["mechanism"],
        |point, name, _| point.mechanism = name.clone(),
    )?;
    vary(&mut points, file.policies.as_deref(), place.key("policies"), &["policy"], |point, name, place| {
        point.set_policy(name, place)
    })?;
    vary(&mut points, file.seeds.as_deref(), place.key("seeds"), &["seed"], |point, &seed, _| {
        point.seed = seed
    })?;
    points.sort_by_cached_key(crate::lab::configuration);
    Ok(Grid { points, hw: file.hw.map(|hw| place.resolve(hw)), sbatch_options: file.sbatch })
}

/// Multiplies the points by one axis, if the sweep has it. `keys` is what it replaces in a scenario.
fn vary<T>(
    points: &mut Vec<Scenario>,
    values: Option<&[T]>,
    axis: Place,
    keys: &[&str],
    set: impl Fn(&mut Scenario, &T, Place),
) -> Result<()> {
    let Some(values) = values else { return Ok(()) };
    if values.is_empty() {
        return Err(axis.refuse("this list is empty"));
    } else if points.len() * values.len() > MAX_POINTS {
        return Err(
            axis.refuse(format!("with this list the sweep has more than the limit of {MAX_POINTS} points"))
        );
    }
    let variant = |point: &Scenario, (index, value)| {
        let mut point = point.clone();
        point.place.overridden(keys, axis.key(index));
        set(&mut point, value, axis.key(index));
        point
    };
    *points = points
        .iter()
        .flat_map(|point| values.iter().enumerate().map(|value| variant(point, value)))
        .collect();
    Ok(())
}

impl Mix {
    fn scenario(&self, place: &Place) -> Result<Scenario> {
        match self {
            Self::File(path) => {
                let path = place.resolve(path);
                Scenario::parse(
                    &path.to_string_lossy(),
                    &place::read_text(&path).map_err(|error| place.locate(error))?,
                )
            }
            Self::Kernels(names) => {
                let mut scenario =
                    Scenario { name: names.join("+"), place: place.clone(), ..Scenario::default() };
                for (index, name) in names.iter().enumerate() {
                    scenario.add(App::of_kernel(
                        Kernel::named(name).map_err(|error| place.key(index).locate(error))?,
                    ));
                }
                Ok(scenario)
            }
        }
    }
}
