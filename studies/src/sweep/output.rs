//! A sweep's results as JSON, with an object for each point, and as CSV, with a row for each application of each point.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::Point;
use crate::{Error, FORMAT_VERSION, Result};

const FIRST_COLUMNS: [&str; 6] = ["version", "mix", "preset", "policy", "mechanism", "seed"];
const SYSTEM_FIGURES: [&str; 7] = ["cycles", "antt", "stp", "fairness", "ipc", "occupancy", "dram_gb_per_s"];

pub(super) fn pretty(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok([serde_json::to_vec_pretty(value).map_err(Error::failed)?, b"\n".to_vec()].concat())
}

fn coordinates(point: &Point) -> Value {
    let scenario = point.scenario;
    json!({
        "mix": scenario.name, "preset": scenario.preset, "policy": scenario.policy, "mechanism": scenario.mechanism,
        "seed": scenario.seed, "parameters": scenario.parameters, "settings": scenario.settings,
        "key": point.key, "error": point.result.as_ref().err(),
    })
}

pub(super) fn json(points: &[Point]) -> Result<Vec<u8>> {
    let object = |point| {
        let mut object = coordinates(point);
        object["result"] = json!(point.result.as_ref().ok());
        object
    };
    pretty(&json!({ "version": FORMAT_VERSION, "points": points.iter().map(object).collect::<Vec<_>>() }))
}

pub(super) fn csv(points: &[Point]) -> Result<Vec<u8>> {
    let mut rows = Vec::new();
    for point in points {
        let mut row = BTreeMap::from([("version".to_owned(), FORMAT_VERSION.to_string())]);
        flatten("", &coordinates(point), &mut row);
        let Ok(summary) = &point.result else {
            rows.push(row);
            continue;
        };
        let figures = json!(summary);
        SYSTEM_FIGURES.iter().for_each(|name| flatten(name, &figures[name], &mut row));
        for app in &summary.apps {
            let mut row = row.clone();
            flatten("app", &json!(app), &mut row);
            rows.push(row);
        }
    }

    let rank = |column: &str| {
        let known = FIRST_COLUMNS
            .iter()
            .chain(&["parameters.", "settings."])
            .chain(&SYSTEM_FIGURES)
            .chain(&["error", "key", "app.name"]);
        let counters = if column.starts_with("app.counters.") { usize::MAX } else { usize::MAX - 1 };
        known.into_iter().position(|start| column.starts_with(start)).unwrap_or(counters)
    };
    let columns: BTreeSet<(usize, &str)> =
        rows.iter().flat_map(BTreeMap::keys).map(|name| (rank(name), name.as_str())).collect();
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|(_, name)| name)).map_err(Error::failed)?;
    for row in &rows {
        writer
            .write_record(columns.iter().map(|(_, name)| row.get(*name).map_or("", String::as_str)))
            .map_err(Error::failed)?;
    }
    writer.into_inner().map_err(Error::failed)
}

fn flatten(name: &str, value: &Value, row: &mut BTreeMap<String, String>) {
    let cell = match value {
        Value::Object(members) => {
            let dot = if name.is_empty() { "" } else { "." };
            return members.iter().for_each(|(key, value)| flatten(&format!("{name}{dot}{key}"), value, row));
        }
        Value::Null if name != "error" => return,
        Value::Null => String::new(),
        // A spreadsheet would run these as formulas.
        Value::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
        Value::String(text) if name == "error" => text.lines().next().unwrap_or_default().to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    row.insert(name.to_owned(), cell);
}
