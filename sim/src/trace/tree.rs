//! Chooses the variables of a waveform and arranges them by instance and block. Empty scopes are left out.

use rustc_hash::FxHashMap;
use warptick_compiler::ir::{ScopeId, Storage};
use warptick_compiler::netlist::NodeId;
use warptick_waveforms::{Item, Scope, ScopeKind};

use super::Subject;
use super::names::{Target, roots};
use super::signals::{Expander, TooManySignals};

pub(super) struct Selection {
    pub target: Target,
    /// In levels of instances; absent for all.
    pub depth: Option<u32>,
}

struct Builder<'a> {
    subject: Subject<'a>,
    depths: FxHashMap<Target, u32>,
    most_elements: u64,
    expander: Expander,
}

pub(super) fn build(
    subject: Subject,
    selections: &[Selection],
    most_elements: u64,
) -> Result<Vec<Scope>, TooManySignals> {
    let mut builder =
        Builder { subject, depths: FxHashMap::default(), most_elements, expander: Expander::default() };
    for selection in selections {
        let depth = builder.depths.entry(selection.target).or_default();
        *depth = selection.depth.unwrap_or(u32::MAX).max(*depth);
    }
    roots(subject.netlist).filter_map(|root| builder.instance(root, 0).transpose()).collect()
}

impl Builder<'_> {
    /// `inherited` levels of instances are traced from this one down, by a selection further out.
    fn instance(&mut self, id: NodeId, inherited: u32) -> Result<Option<Scope>, TooManySignals> {
        let Subject { netlist, layout } = self.subject;
        let nodes = &netlist.hierarchy.nodes;
        let module = &netlist.design.modules[nodes[id].module];
        let levels = |depths: &FxHashMap<Target, u32>, scope: Option<ScopeId>| {
            let outwards = std::iter::successors(Some(scope), |scope| Some(module.scopes[(*scope)?].parent));
            outwards
                .filter_map(|scope| depths.get(&Target::Scope(id, scope)).copied())
                .fold(inherited, u32::max)
        };
        let mut items: FxHashMap<Option<ScopeId>, Vec<Item>> = FxHashMap::default();
        for (var_id, var) in &module.code.vars {
            let Some(signal) = var.signal.as_ref().filter(|_| var.storage == Storage::Static) else {
                continue;
            };
            let is_named = self.depths.contains_key(&Target::Variable(id, var_id));
            if (is_named || levels(&self.depths, signal.scope) > 0)
                && let Some(location) = layout.locate(netlist, id, var_id)
            {
                let most_elements = if is_named { u64::MAX } else { self.most_elements };
                self.expander.expand(
                    var,
                    signal,
                    location,
                    most_elements,
                    items.entry(signal.scope).or_default(),
                )?;
            }
        }
        for &child in &nodes[id].children {
            let scope = nodes[child].scope;
            let inner = self.instance(child, levels(&self.depths, scope).saturating_sub(1))?;
            items.entry(scope).or_default().extend(inner.map(Item::Scope));
        }
        // A block comes after its parent, so going backwards meets each with its own blocks already inside.
        let mut blocks: FxHashMap<Option<ScopeId>, Vec<Item>> = FxHashMap::default();
        let mut contents = |blocks: &mut FxHashMap<_, Vec<Item>>, scope| -> Vec<Item> {
            let inner = blocks.remove(&scope).unwrap_or_default().into_iter().rev();
            items.remove(&scope).unwrap_or_default().into_iter().chain(inner).collect()
        };
        for (scope, block) in module.scopes.iter().rev() {
            let items = contents(&mut blocks, Some(scope));
            if !items.is_empty() {
                let inner = Scope { name: block.name.clone(), kind: ScopeKind::Block, items };
                blocks.entry(block.parent).or_default().push(Item::Scope(inner));
            }
        }
        let (items, kind) = (contents(&mut blocks, None), ScopeKind::Instance(module.name.clone()));
        Ok((!items.is_empty()).then(|| Scope { name: nodes[id].name.clone(), kind, items }))
    }
}
