//! What both fuzz targets do with a text.

use warptick_dsl::Sources;

/// Parses the text, with a header that it can include, and renders every message.
pub fn exercise(text: String, header: String) {
    // Keeps the fuzzer's includes off the file system, apart from the working folder.
    if text.contains("include") && text.contains('/') || header.contains("include") {
        return;
    }
    let mut sources = Sources::default();
    sources.add_text("h.svh", header).add_text("fuzz.v", text);
    let parsed = warptick_dsl::parse(&sources);
    assert_eq!(parsed.has_errors(), parsed.files.is_empty(), "either a tree or an error");
    for diagnostic in &parsed.diagnostics {
        let message = parsed.source_map.render(diagnostic, false);
        assert!(message.contains("╭─["), "every error shows its place:\n{message}");
    }
}
