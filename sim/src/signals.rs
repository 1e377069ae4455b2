//! Finds a signal in the state by its name, for `poke` and `peek`.

use warptick_compiler::ir::{Direction, VarId};
use warptick_compiler::netlist::NodeId;

use crate::program::Compiled;

/// A signal, or one element of an array, in any simulation that was started from one program with like options.
#[derive(Clone, Copy, Debug)]
pub struct SignalRef {
    pub(crate) offset: usize,
    width: u32,
    /// The top's variable, if it is an input.
    pub(crate) input: Option<VarId>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the design has no signal `{0}`")]
    Unknown(String),
    #[error("`{0}` does not give one index, in range, for each unpacked dimension")]
    Index(String),
    #[error("`{0}` is not a port of the top module; build with `Observe::All` to see it")]
    NotObserved(String),
}

impl SignalRef {
    pub fn width(self) -> u32 {
        self.width
    }

    pub(crate) fn find(compiled: &Compiled, path: &str) -> Result<SignalRef, Error> {
        search(compiled, compiled.netlist.hierarchy.top, path, path)
    }
}

fn search(compiled: &Compiled, node: NodeId, rest: &str, path: &str) -> Result<SignalRef, Error> {
    let netlist = &compiled.netlist;
    let nodes = &netlist.hierarchy.nodes;
    let module = &netlist.design.modules[nodes[node].module];
    let after = |scope, name: &str| rest.strip_prefix(&module.scope_prefix(scope))?.strip_prefix(name);
    for &child in &nodes[node].children {
        if let Some(rest) =
            after(nodes[child].scope, &nodes[child].name).and_then(|rest| rest.strip_prefix('.'))
        {
            return search(compiled, child, rest, path);
        }
    }
    let found = module.code.vars.iter().find_map(|(var, declared)| {
        let signal = declared.signal.as_ref()?;
        let indices =
            after(signal.scope, &signal.name).filter(|rest| rest.is_empty() || rest.starts_with('['))?;
        Some((var, declared.width, signal, indices))
    });
    let (var, width, signal, indices) = found.ok_or_else(|| Error::Unknown(path.into()))?;
    let element = element(indices, &signal.dimensions).ok_or_else(|| Error::Index(path.into()))?;
    let home = netlist.home_of_signal(node, var);
    let (home, at) = home
        .zip(compiled.layout.locate(netlist, node, var))
        .ok_or_else(|| Error::NotObserved(path.into()))?;
    let is_input = node == netlist.hierarchy.top && signal.direction == Some(Direction::Input);
    Ok(SignalRef { offset: at.offset + element * at.stride, width, input: is_input.then_some(home.var) })
}

fn element(indices: &str, dimensions: &[(i64, i64)]) -> Option<usize> {
    let indices: Vec<i64> = indices
        .split_terminator(']')
        .map(|index| index.strip_prefix('[')?.parse().ok())
        .collect::<Option<_>>()?;
    let first = (indices.len() == dimensions.len()).then_some(0)?;
    indices.into_iter().zip(dimensions).try_fold(first, |outer, (index, &(left, right))| {
        let (low, high) = (left.min(right), left.max(right));
        (low..=high).contains(&index).then(|| outer * (high - low + 1) as usize + (index - low) as usize)
    })
}
