//! What one source file declares and what it needs from others, learnt by parsing it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use warptick_dsl::Sources;
use warptick_dsl::ast::{ItemKind, Module, ModuleKind, Ports};

pub struct Outline {
    pub path: PathBuf,
    /// Its modules, interfaces and packages.
    pub declares: BTreeSet<String>,
    /// Those of its modules that would be testbenches if nothing instantiated them.
    pub closed: Vec<String>,
    pub references: Vec<String>,
    /// The macros that are defined at its end.
    pub macros: BTreeSet<String>,
    pub undefined_macro: Option<String>,
    pub includes: Vec<PathBuf>,
    /// It may write to a file that a run beside it would write too.
    pub opens_files: bool,
    /// Why it does not parse.
    pub fault: Option<String>,
}

fn is_closed(module: &Module) -> bool {
    let has_ports = !matches!(&module.ports, Ports::Ansi(ports) if ports.is_empty());
    module.kind == ModuleKind::Module && !has_ports && !module.items.is_empty()
}

impl Outline {
    /// Parses the file after those whose macros it uses. `settings` has no inputs.
    pub fn read(path: &Path, after: &[&Path], settings: &Sources) -> Self {
        let mut sources = settings.clone();
        for file in after.iter().chain([&path]) {
            sources.add_path(file);
        }
        let parsed = warptick_dsl::parse(&sources);
        let map = &parsed.source_map;
        let messages = parsed.diagnostics.iter().map(|diagnostic| map.render(diagnostic, true));
        let fault = parsed.has_errors().then(|| messages.collect());
        let own = parsed.files.iter().find(|file| Path::new(&file.path) == path);
        let items = own.iter().flat_map(|file| &file.items);
        let modules = items.clone().filter_map(|item| match &item.kind {
            ItemKind::Module(module) => Some(&**module),
            _ => None,
        });
        let mut declares: BTreeSet<_> = modules.clone().map(|module| module.name.name.clone()).collect();
        if fault.is_some() {
            // The likeliest guess, so that its users fail with its error and not with "unknown module".
            declares.extend(path.file_stem().map(|stem| stem.to_string_lossy().into()));
        }
        let mentions = |task| items.clone().any(|item| map.text(item.span).contains(task));
        Self {
            path: path.into(),
            declares,
            closed: modules
                .filter(|module| is_closed(module))
                .map(|module| module.name.name.clone())
                .collect(),
            references: own.map(|file| file.references.clone()).unwrap_or_default(),
            opens_files: ["$fopen", "$dump", "$writemem"].into_iter().any(mentions),
            macros: parsed.macros,
            undefined_macro: parsed.undefined_macro,
            includes: parsed.includes,
            fault,
        }
    }
}
