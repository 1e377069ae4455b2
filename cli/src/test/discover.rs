//! Finds the testbenches below some paths, and for each the files that it needs and no others.
//!
//! So testbenches share no macros by accident, and two of them may use one name for different
//! modules: a name stands for the declaration in the nearest folder.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use warptick_dsl::{Input, Listing, Sources};

use super::outline::Outline;
use crate::sources::Request;

pub struct Testbench {
    pub top: String,
    pub file: PathBuf,
    pub request: Request,
    pub opens_files: bool,
}

pub struct Found {
    pub testbenches: Vec<Testbench>,
    /// Each file below the paths that does not parse, with its message.
    pub broken: Vec<(PathBuf, String)>,
}

pub fn find(request: &Request) -> Result<Found> {
    let given = request.sources.inputs.iter().filter_map(|input| match input {
        Input::Path(path) => Some(path.clone()),
        Input::Text { .. } => None,
    });
    let mut paths: Vec<PathBuf> = given.collect();
    if paths.is_empty() {
        paths.push(".".into());
    }
    let mut catalogue = Catalogue::new(request);
    for path in &paths {
        let listing = path.metadata().and_then(|_| Listing::of(path));
        catalogue.add(listing.with_context(|| format!("cannot read {}", path.display()))?);
    }
    catalogue.given = catalogue.paths.len();
    catalogue.read();
    for wider in [request.sources.library_dirs.clone(), surroundings(&paths)] {
        if !wider.is_empty() && catalogue.lacks_something() {
            // A folder that the user did not name need not be readable.
            wider
                .iter()
                .filter_map(|folder| Listing::of(folder).ok())
                .for_each(|listing| catalogue.add(listing));
            catalogue.read();
        }
    }
    Ok(catalogue.found(request))
}

/// Where else to look: the working folder if the path lies in it, and otherwise beside a file.
fn surroundings(paths: &[PathBuf]) -> Vec<PathBuf> {
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    let around = |path: &PathBuf| match &here {
        Some(here) if identity(path).starts_with(here) => Some(PathBuf::from(".")),
        _ => path.parent().filter(|_| path.is_file()).map(PathBuf::from),
    };
    paths.iter().filter_map(around).collect::<BTreeSet<_>>().into_iter().collect()
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn tidy(path: &Path) -> PathBuf {
    path.strip_prefix(".").ok().filter(|rest| *rest != Path::new("")).unwrap_or(path).into()
}

/// Files are known by their index.
#[derive(Default)]
struct Catalogue {
    /// The macros and include folders that every file is read with.
    settings: Sources,
    paths: Vec<PathBuf>,
    identities: Vec<PathBuf>,
    /// The first files are those that the user named.
    given: usize,
    outlines: Vec<Outline>,
    /// For each file, those whose macros it uses, in order.
    macro_sources: Vec<Vec<usize>>,
    declarations: HashMap<String, Vec<usize>>,
    /// Files that are compiled only as a part of another.
    included: HashSet<PathBuf>,
}

impl Catalogue {
    fn new(request: &Request) -> Self {
        let mut settings =
            Sources { inputs: Vec::new(), library_dirs: Vec::new(), ..request.sources.clone() };
        settings.include_dirs.extend_from_slice(&request.sources.library_dirs);
        Self { settings, ..Self::default() }
    }

    fn add(&mut self, listing: Listing) {
        self.settings.include_dirs.extend(listing.header_dirs.iter().map(|dir| tidy(dir)));
        let mut known: HashSet<PathBuf> = self.identities.iter().cloned().collect();
        for path in listing.sources {
            let identity = identity(&path);
            if known.insert(identity.clone()) {
                self.paths.push(tidy(&path));
                self.identities.push(identity);
            }
        }
    }

    fn outline(&self, file: usize) -> Outline {
        let after: Vec<&Path> = self.macro_sources[file].iter().map(|&other| &*self.paths[other]).collect();
        Outline::read(&self.paths[file], &after, &self.settings)
    }

    /// Outlines the new files and those that failed, until no missing macro can be supplied.
    fn read(&mut self) {
        let old = self.outlines.len();
        self.macro_sources.resize(self.paths.len(), Vec::new());
        let new: Vec<_> = (old..self.paths.len()).into_par_iter().map(|file| self.outline(file)).collect();
        self.outlines.extend(new);
        let mut again: Vec<usize> = (0..old).filter(|&file| self.outlines[file].fault.is_some()).collect();
        loop {
            let outlines: Vec<_> = again.par_iter().map(|&file| self.outline(file)).collect();
            again.drain(..).zip(outlines).for_each(|(file, outline)| self.outlines[file] = outline);
            again.extend((0..self.paths.len()).filter(|&file| self.supply_macro(file)));
            if again.is_empty() {
                break;
            }
        }
        self.included =
            self.outlines.iter().flat_map(|outline| &outline.includes).map(|path| identity(path)).collect();
        self.declarations.clear();
        for (file, outline) in self.outlines.iter().enumerate() {
            for name in &outline.declares {
                self.declarations.entry(name.clone()).or_default().push(file);
            }
        }
    }

    /// Puts a file that defines the macro that this one lacks before it, if there is one.
    fn supply_macro(&mut self, file: usize) -> bool {
        let Some(name) = &self.outlines[file].undefined_macro else { return false };
        let defines = |&other: &usize| {
            let outline = &self.outlines[other];
            outline.fault.is_none()
                && outline.macros.contains(name)
                && !self.macro_sources[file].contains(&other)
        };
        // A file that has the macro from a third one comes after that one in rank.
        let rank = |&other: &usize| (self.macro_sources[other].len(), self.outlines[other].declares.len());
        let Some(source) =
            self.nearest(file, (0..self.paths.len()).filter(defines)).into_iter().min_by_key(rank)
        else {
            return false;
        };
        let needed = [self.macro_sources[source].as_slice(), &[source]].concat();
        self.macro_sources[file].extend(needed);
        true
    }

    /// Those of the candidates that share the most of their path with this file.
    fn nearest(&self, file: usize, candidates: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
        let shared = |other: usize| {
            self.identities[file].iter().zip(&self.identities[other]).take_while(|(a, b)| a == b).count()
        };
        let most = candidates.clone().map(shared).max();
        candidates.filter(|&other| Some(shared(other)) == most).collect()
    }

    /// The files that a name stands for in this one. Elaboration refuses two that clash.
    fn resolve(&self, file: usize, name: &str) -> Vec<usize> {
        let mut nearest = self.nearest(file, self.declarations.get(name).into_iter().flatten().copied());
        // What a shared header declares is seen in every file that includes it; one of them is enough.
        let from_header = |&other: &usize| !self.outlines[other].includes.is_empty();
        if nearest.len() > 1 && nearest.iter().any(from_header) {
            let named =
                nearest.iter().copied().find(|&other| self.paths[other].file_stem() == Some(name.as_ref()));
            nearest = named.map_or(nearest, |named| vec![named]);
        }
        nearest
    }

    /// A file and all that it needs, each after what it needs; and whether any name is missing.
    fn closure(&self, file: usize) -> (Vec<usize>, bool) {
        let (mut order, mut missing, mut seen) = (Vec::new(), false, HashSet::new());
        let mut declared = HashSet::new();
        let mut stack = vec![(file, false)];
        while let Some((next, finished)) = stack.pop() {
            if finished {
                order.push(next);
            } else if seen.insert(next) {
                stack.push((next, true));
                declared.extend(&self.outlines[next].declares);
                for name in
                    self.outlines[next].references.iter().rev().filter(|name| !declared.contains(name))
                {
                    let sources = self.resolve(next, name);
                    missing |= sources.is_empty();
                    stack.extend(sources.into_iter().map(|source| (source, false)));
                }
                stack.extend(self.macro_sources[next].iter().rev().map(|&source| (source, false)));
            }
        }
        (order, missing)
    }

    fn is_whole(&self, file: usize) -> bool {
        !self.included.contains(&self.identities[file])
    }

    fn lacks_something(&self) -> bool {
        let roots = (0..self.given)
            .filter(|&file| self.outlines[file].fault.is_some() || !self.outlines[file].closed.is_empty());
        roots.filter(|&file| self.is_whole(file)).any(|file| {
            let (files, missing) = self.closure(file);
            missing || files.iter().any(|&file| self.outlines[file].fault.is_some())
        })
    }

    fn found(&self, request: &Request) -> Found {
        let given = (0..self.given).filter(|&file| self.is_whole(file));
        let mut used = HashSet::new();
        for (file, outline) in self.outlines.iter().enumerate() {
            for name in &outline.references {
                used.extend(self.resolve(file, name).into_iter().map(|source| (source, name)));
            }
        }
        // Macros and declarations outside any module are named by nothing, so every testbench gets them.
        let is_common = |&file: &usize| self.outlines[file].declares.is_empty();
        let common: Vec<usize> =
            given.clone().filter(is_common).flat_map(|file| self.closure(file).0).collect();

        let mut found = Found { testbenches: Vec::new(), broken: Vec::new() };
        for file in given {
            let outline = &self.outlines[file];
            found.broken.extend(outline.fault.clone().map(|fault| (outline.path.clone(), fault)));
            let is_top = |name: &&String| match &request.options.top {
                Some(top) => top == *name,
                None => !used.contains(&(file, *name)),
            };
            for top in outline.closed.iter().filter(is_top) {
                let files = [common.clone(), self.closure(file).0].concat();
                found.testbenches.push(self.testbench(top, file, &files, request));
            }
        }
        found
    }

    fn testbench(&self, top: &str, file: usize, files: &[usize], request: &Request) -> Testbench {
        let mut seen = HashSet::new();
        let outlines: Vec<_> =
            files.iter().filter(|&&file| seen.insert(file)).map(|&file| &self.outlines[file]).collect();
        let includes: Vec<_> = outlines.iter().flat_map(|outline| &outline.includes).collect();
        let is_used =
            |dir: &PathBuf| includes.iter().any(|include| include.starts_with(dir) || dir == Path::new("."));
        let mut dirs = HashSet::new();
        let mut request = request.clone();
        request.options.top = Some(top.into());
        request.sources = Sources {
            inputs: outlines.iter().map(|outline| Input::Path(outline.path.clone())).collect(),
            include_dirs: (self.settings.include_dirs.iter())
                .filter(|&dir| is_used(dir) && dirs.insert(dir))
                .cloned()
                .collect(),
            ..self.settings.clone()
        };
        let opens_files = outlines.iter().any(|outline| outline.opens_files);
        Testbench { top: top.into(), file: self.paths[file].clone(), request, opens_files }
    }
}
