//! The text of a test report.

use std::collections::HashSet;
use std::time::Duration;

use super::execute::Report;
use crate::Verdict;

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "\x1b[32mok\x1b[0m",
        Verdict::Failed | Verdict::Refused => "\x1b[31mFAILED\x1b[0m",
    }
}

fn title(report: &Report) -> String {
    format!("{} ({})", report.name, report.file.display())
}

pub fn heading(testbenches: usize, seeds: u32) -> String {
    let noun = if testbenches == 1 { "testbench" } else { "testbenches" };
    format!("running {testbenches} {noun}, {} runs each\n", 2 * u64::from(seeds))
}

pub fn line(report: &Report) -> String {
    let remark = match report.verdict() {
        Verdict::Passed => format!("{:.2}s", report.duration.as_secs_f64()),
        Verdict::Failed => format!("{} of {} runs", report.failures().count(), report.runs.len()),
        Verdict::Refused => "does not compile".into(),
    };
    format!("test {} ... {} ({remark})\n", title(report), word(report.verdict()))
}

/// Each warning once, then the first failed run of each testbench, then the list of failures.
pub fn details(reports: &[Report]) -> String {
    let mut seen = HashSet::new();
    let warnings = reports.iter().flat_map(|report| &report.warnings).filter(|&warning| seen.insert(warning));
    let mut text: String = warnings.flat_map(|warning| ["\n", warning]).collect();
    let failed: Vec<_> = reports.iter().filter(|report| report.verdict() != Verdict::Passed).collect();
    if failed.is_empty() {
        return text;
    }
    text += "\nfailures:\n";
    for report in &failed {
        text.extend(report.refusal.iter().map(|refusal| format!("\n---- {} ----\n{refusal}", title(report))));
        let mut failures = report.failures();
        if let Some((start, failure)) = failures.next() {
            text += &format!("\n---- {}: {start} ----\n{}", title(report), failure.details);
        }
        let others: Vec<_> = failures.take(10).map(|(start, _)| start.to_string()).collect();
        if !others.is_empty() {
            text += &format!("it also fails with {}\n", others.join("; "));
        }
    }
    text += "\nfailures:\n";
    text.extend(failed.iter().map(|report| format!("    {}\n", title(report))));
    text
}

pub fn summary(reports: &[Report], verdict: Verdict, filtered: usize, duration: Duration) -> String {
    let passed = reports.iter().filter(|report| report.verdict() == Verdict::Passed).count();
    format!(
        "\ntest result: {}. {passed} passed; {} failed; {filtered} filtered out; finished in {:.2}s\n",
        word(verdict),
        reports.len() - passed,
        duration.as_secs_f64(),
    )
}
