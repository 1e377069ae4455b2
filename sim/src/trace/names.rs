//! Finds the instance, block or variable that a dotted name means.

use warptick_compiler::ir::{ScopeId, VarId};
use warptick_compiler::netlist::{Netlist, NodeId};

use super::tree::Selection;

/// How many names an error offers.
const MOST_OFFERED: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    /// An instance, or a block in one.
    Scope(NodeId, Option<ScopeId>),
    Variable(NodeId, VarId),
}

impl Target {
    pub fn node(self) -> NodeId {
        let (Self::Scope(node, _) | Self::Variable(node, _)) = self;
        node
    }
}

pub(super) fn roots(netlist: &Netlist) -> impl Iterator<Item = NodeId> {
    std::iter::once(netlist.hierarchy.top).chain(netlist.hierarchy.packages.iter().copied())
}

pub(super) fn everything(netlist: &Netlist, depth: Option<u32>) -> Vec<Selection> {
    roots(netlist).map(|root| Selection { target: Target::Scope(root, None), depth }).collect()
}

/// Looks for `name` in the scope `from`, or else in the top module, and then further out.
pub(super) fn select(
    netlist: &Netlist,
    name: &str,
    from: Option<&str>,
    depth: Option<u32>,
) -> Result<Selection, String> {
    let from = from.unwrap_or(&netlist.hierarchy.nodes[netlist.hierarchy.top].name);
    let name = &name.replace("::", ".");
    let name = name.strip_prefix("$root.").unwrap_or(name);
    // Testbenches often give their main block the name of their module, and still mean the module.
    if name == netlist.hierarchy.nodes[netlist.hierarchy.top].name {
        return Ok(Selection { target: Target::Scope(netlist.hierarchy.top, None), depth });
    }
    let outwards =
        || std::iter::successors(Some(from), |scope| scope.rsplit_once('.').map(|(outer, _)| outer));
    let mut candidates: Vec<_> =
        outwards().map(|scope| format!("{scope}.{name}")).chain([name.into()]).collect();
    // A name may also start with that of an enclosing module.
    let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
    candidates.extend(outwards().filter_map(|scope| {
        match descend(netlist, scope)? {
            (Target::Scope(node, None), "") => {
                (netlist.design.modules[netlist.hierarchy.nodes[node].module].name == first)
                    .then(|| format!("{scope}{rest}"))
            }
            _ => None,
        }
    }));
    let reached: Vec<_> =
        candidates.iter().filter_map(|path| Some((path, descend(netlist, path)?))).collect();
    if let Some(&(_, (target, _))) = reached.iter().find(|(_, (_, rest))| rest.is_empty()) {
        return Ok(Selection { target, depth });
    }
    let mut message = format!("there is no instance, block or signal `{name}` to trace");
    if let Some(&(path, (Target::Scope(node, scope), rest))) =
        reached.iter().min_by_key(|(_, (_, rest))| rest.len())
    {
        let names: Vec<_> = members(netlist, node, scope).map(|(name, _)| name).collect();
        let more = if names.len() > MOST_OFFERED { " and more" } else { "" };
        let (place, offered) =
            (path[..path.len() - rest.len()].trim_end_matches('.'), &names[..names.len().min(MOST_OFFERED)]);
        message += &format!("; {place} has {}{more}", offered.join(", "));
    }
    Err(message)
}

/// Follows a full path as far as it leads, and gives the rest of it. A part of a variable means all of it.
pub(super) fn descend<'a>(netlist: &Netlist, path: &'a str) -> Option<(Target, &'a str)> {
    let after = |path: &'a str, name: &str, target| match (path.strip_prefix(name)?, target) {
        ("", _) => Some((target, "")),
        (rest, Target::Variable(..)) => rest.starts_with(['.', '[']).then_some((target, "")),
        (rest, Target::Scope(..)) => Some((target, rest.strip_prefix('.')?)),
    };
    let nodes = &netlist.hierarchy.nodes;
    let mut reached =
        roots(netlist).find_map(|root| after(path, &nodes[root].name, Target::Scope(root, None)))?;
    while let (Target::Scope(node, scope), rest) = reached
        && let Some(next) = members(netlist, node, scope).find_map(|(name, target)| after(rest, name, target))
    {
        reached = next;
    }
    Some(reached)
}

/// What is declared directly in one scope: instances, blocks, then variables.
fn members(netlist: &Netlist, node: NodeId, scope: Option<ScopeId>) -> impl Iterator<Item = (&str, Target)> {
    let nodes = &netlist.hierarchy.nodes;
    let module = &netlist.design.modules[nodes[node].module];
    let children = nodes[node].children.iter().filter(move |&&child| nodes[child].scope == scope);
    let blocks = module.scopes.iter().filter(move |(_, block)| block.parent == scope);
    let variables = module.code.vars.iter().filter_map(move |(id, var)| {
        let signal = var.signal.as_ref().filter(|signal| signal.scope == scope)?;
        Some((signal.name.as_str(), Target::Variable(node, id)))
    });
    (children.map(|&child| (nodes[child].name.as_str(), Target::Scope(child, None))))
        .chain(blocks.map(move |(id, block)| (block.name.as_str(), Target::Scope(node, Some(id)))))
        .chain(variables)
}
