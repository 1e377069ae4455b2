//! The flags that name a design, in the spellings of other Verilog tools. They take effect in the
//! order given, with each file list in its place.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use warptick_compiler::{ElabOptions, Sources};

use crate::file_list;

const MOST_LISTS: usize = 10_000;

#[derive(Clone, Copy, Debug)]
enum Flag {
    Word,
    List,
    RelativeList,
    Include,
    Define,
    Parameter,
    Library,
    Top,
}

/// Each flag's letter, the name of its value, and its help.
const FLAGS: [(Flag, Option<char>, &str, &str); 8] = [
    (
        Flag::Word,
        None,
        "SOURCES",
        "Files, folders, +incdir+DIR and +define+NAME=VALUE; any other +word is a plusarg",
    ),
    (Flag::List, Some('f'), "LIST", "Read sources and flags from a file"),
    (Flag::RelativeList, Some('F'), "LIST", "As -f, with paths relative to the list's folder"),
    (Flag::Include, Some('I'), "DIR", "Search a folder for included files"),
    (Flag::Define, Some('D'), "NAME[=VALUE]", "Define a macro"),
    (Flag::Parameter, Some('G'), "NAME=VALUE", "Set a parameter of the top module"),
    (
        Flag::Library,
        Some('y'),
        "DIR",
        "Search a folder for NAME.sv or NAME.v when a module or package is missing",
    ),
    (Flag::Top, None, "MODULE", "The top module, if more than one is never instantiated"),
];

/// Written by hand, because clap's derived form loses the order between different flags.
#[derive(Clone, Debug, Default)]
pub struct SourceArgs(Vec<(Flag, String)>);

impl Args for SourceArgs {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|(flag, letter, value, help)| {
            let arg = Arg::new(help).short(letter).value_name(value).help(help).action(ArgAction::Append);
            match flag {
                Flag::Word => arg,
                Flag::Top => arg.long("top").visible_alias("top-module").help_heading("Sources"),
                _ => arg.help_heading("Sources"),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SourceArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Vec::new();
        for (flag, _, _, id) in FLAGS {
            let values = matches.get_many::<String>(id).into_iter().flatten();
            let positions = matches.indices_of(id).into_iter().flatten();
            given.extend(positions.zip(values).map(|(position, value)| (position, (flag, value.clone()))));
        }
        given.sort_by_key(|&(position, _)| position);
        Ok(Self(given.into_iter().map(|(_, flag)| flag).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

/// What the flags ask for.
#[derive(Clone, Default)]
pub struct Request {
    pub sources: Sources,
    pub options: ElabOptions,
    /// Without their `+`.
    pub plusargs: Vec<String>,
}

impl SourceArgs {
    /// Reads the file lists. The request may name no source.
    pub fn read(&self) -> Result<Request> {
        let mut reader = Reader::default();
        reader.apply(self, Path::new(""))?;
        Ok(reader.request)
    }

    pub fn design(&self) -> Result<Request> {
        let request = self.read()?;
        ensure!(!request.sources.inputs.is_empty(), "no sources: name files or folders, or a list with -f");
        Ok(request)
    }
}

#[derive(Default)]
struct Reader {
    request: Request,
    open_lists: Vec<PathBuf>,
    lists_read: usize,
}

impl Reader {
    /// Relative paths start from `base`.
    fn apply(&mut self, args: &SourceArgs, base: &Path) -> Result<()> {
        args.0.iter().try_for_each(|(flag, value)| self.apply_one(*flag, value, base))
    }

    fn apply_one(&mut self, flag: Flag, value: &str, base: &Path) -> Result<()> {
        let Request { sources, options, plusargs } = &mut self.request;
        let path = base.join(value);
        match flag {
            Flag::Word => {
                for (prefix, flag) in [("+incdir+", Flag::Include), ("+define+", Flag::Define)] {
                    if let Some(values) = value.strip_prefix(prefix) {
                        return split_at_plus(values).try_for_each(|value| self.apply_one(flag, value, base));
                    }
                }
                match value.strip_prefix('+') {
                    Some(plusarg) => plusargs.push(plusarg.into()),
                    None => _ = sources.add_path(path),
                }
            }
            Flag::List => self.read_list(&path, Path::new(""))?,
            Flag::RelativeList => self.read_list(&path, path.parent().unwrap_or(base))?,
            Flag::Include => _ = sources.add_include_dir(path),
            Flag::Library => _ = sources.add_library_dir(path),
            Flag::Define => {
                let (name, body) = value.split_once('=').unwrap_or((value, ""));
                sources.define(name, body);
            }
            Flag::Parameter => {
                let (name, text) =
                    value.split_once('=').with_context(|| format!("expected -G{value}=VALUE"))?;
                options.parameters.retain(|(earlier, _)| earlier != name);
                options.parameters.push((name.into(), text.into()));
            }
            Flag::Top => options.top = Some(value.into()),
        }
        Ok(())
    }

    fn read_list(&mut self, path: &Path, base: &Path) -> Result<()> {
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read the list {}", path.display()))?;
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open_lists.contains(&identity) {
            bail!("the list {} reads itself", path.display());
        }
        self.lists_read += 1;
        ensure!(self.lists_read <= MOST_LISTS, "past the limit of {MOST_LISTS} file lists");
        self.open_lists.push(identity);
        let applied = parse_list(&String::from_utf8_lossy(&bytes)).and_then(|args| self.apply(&args, base));
        self.open_lists.pop();
        applied.with_context(|| format!("in {}", path.display()))
    }
}

fn parse_list(text: &str) -> Result<SourceArgs> {
    let command = SourceArgs::augment_args(Command::new("list").no_binary_name(true).disable_help_flag(true));
    let matches = command.try_get_matches_from(file_list::words(text)?).map_err(|error| {
        let message = error.to_string();
        anyhow!("{}", message.lines().next().unwrap_or_default().trim_start_matches("error: "))
    })?;
    Ok(SourceArgs::from_arg_matches(&matches)?)
}

/// Splits `A+B="x+y"` at each `+` outside quotes.
fn split_at_plus(values: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let separates = move |next: char| {
        quoted ^= next == '"';
        next == '+' && !quoted
    };
    values.split(separates).filter(|value| !value.is_empty())
}
