//! JUnit XML: a suite for each testbench and a case for each run. One that does not compile has a
//! single case, with an error.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::execute::Report;

type Xml = Writer<Vec<u8>>;

/// Leaves out colour, and the characters that XML cannot hold even when escaped.
fn clean(text: &str) -> String {
    let allowed = |&next: &char| {
        !next.is_control() && !matches!(next, '\u{fffe}' | '\u{ffff}') || "\n\t".contains(next)
    };
    anstream::adapter::strip_str(text).flat_map(str::chars).filter(allowed).collect()
}

fn element(
    xml: &mut Xml,
    tag: &str,
    attributes: &[(&str, String)],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let start = attributes.iter().fold(xml.create_element(tag), |start, (key, value)| {
        start.with_attribute((*key, clean(value).as_str()))
    });
    start.write_inner_content(content).map(drop)
}

fn totals(name: &str, reports: &[Report]) -> [(&'static str, String); 5] {
    let sum = |count: fn(&Report) -> usize| reports.iter().map(count).sum::<usize>().to_string();
    [
        ("name", name.into()),
        ("tests", sum(|report| report.runs.len().max(1))),
        ("failures", sum(|report| report.failures().count())),
        ("errors", sum(|report| report.refusal.iter().count())),
        ("time", format!("{:.3}", reports.iter().map(|report| report.duration.as_secs_f64()).sum::<f64>())),
    ]
}

fn cases(xml: &mut Xml, report: &Report) -> io::Result<()> {
    let mut case = |what: String, seconds: f64, fault: Option<(&str, &str, &str)>| {
        let attributes = [
            ("name", format!("{} ({what})", report.name)),
            ("classname", report.name.clone()),
            ("file", report.file.display().to_string()),
            ("time", format!("{seconds:.3}")),
        ];
        element(xml, "testcase", &attributes, |xml| {
            let Some((tag, message, details)) = fault else { return Ok(()) };
            let text = Event::Text(BytesText::new(&clean(details)).into_owned());
            element(xml, tag, &[("message", message.into())], |xml| xml.write_event(text))
        })
    };
    if let Some(refusal) = &report.refusal {
        case("compile".into(), report.duration.as_secs_f64(), Some(("error", "does not compile", refusal)))?;
    }
    report.runs.iter().try_for_each(|run| {
        let fault = run.failure.as_ref().map(|failure| ("failure", &*failure.headline, &*failure.details));
        case(run.start.to_string(), run.duration.as_secs_f64(), fault)
    })
}

pub fn document(reports: &[Report]) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    element(&mut xml, "testsuites", &totals("warptick", reports), |xml| {
        reports.iter().try_for_each(|report| {
            let totals = totals(&report.name, std::slice::from_ref(report));
            element(xml, "testsuite", &totals, |xml| cases(xml, report))
        })
    })?;
    Ok([xml.into_inner(), vec![b'\n']].concat())
}
