//! The tree of instances, and the choice of which of them share their code as units.
//!
//! The choice depends on the design alone, so both engines run the processes of one event in one order.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::ir::{Design, InstanceId, Kind, Module, ModuleId, Path, ScopeId, Start, Stmt, Storage, walk};

/// A module smaller than this, in statements and expressions, costs more at its ports than sharing saves.
const SMALLEST_UNIT: u64 = 100;
/// Nor is a module shared if its copies would add less than this.
const SMALLEST_SAVING: u64 = 700;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
cranelift_entity::entity_impl!(NodeId, "node");

/// One instance of a module, interface or package.
#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub parent: Option<NodeId>,
    /// The scope of the parent that it stands in.
    pub scope: Option<ScopeId>,
    pub module: ModuleId,
    /// In the order of the module's instances.
    pub children: Vec<NodeId>,
    /// Where each of its interface ports leads.
    links: Vec<NodeId>,
    /// One past its last descendant.
    pub(crate) end: u32,
    /// The unit that holds its variables, and which of the unit's instances.
    pub unit: usize,
    pub instance: usize,
    /// Its module's first variable, among the unit's.
    pub first_var: u32,
}

/// Nodes are numbered so that the descendants of each follow it directly.
#[derive(Clone)]
pub struct Hierarchy {
    pub nodes: PrimaryMap<NodeId, Node>,
    pub top: NodeId,
    pub packages: Vec<NodeId>,
}

impl Hierarchy {
    pub(crate) fn new(design: &Design) -> Hierarchy {
        let mut tree = Hierarchy { nodes: PrimaryMap::new(), top: NodeId(0), packages: Vec::new() };
        let mut root = |module: ModuleId| tree.grow(design, module, &design.modules[module].name, None, None);
        let packages = design.packages.iter().map(|&package| root(package)).collect();
        (tree.top, tree.packages) = (root(design.top), packages);
        for parent in tree.nodes.keys() {
            let instances = design.modules[tree.nodes[parent].module].instances.values();
            for (child, instance) in tree.nodes[parent].children.clone().into_iter().zip(instances) {
                tree.nodes[child].links =
                    instance.links.iter().map(|path| tree.follow(parent, path)).collect();
            }
        }
        tree
    }

    fn grow(
        &mut self,
        design: &Design,
        module: ModuleId,
        name: &str,
        parent: Option<NodeId>,
        scope: Option<ScopeId>,
    ) -> NodeId {
        let (children, links, name) = (Vec::new(), Vec::new(), name.to_owned());
        let node =
            Node { name, parent, scope, module, children, links, end: 0, unit: 0, instance: 0, first_var: 0 };
        let id = self.nodes.push(node);
        for instance in design.modules[module].instances.values() {
            let child = self.grow(design, instance.module, &instance.name, Some(id), instance.scope);
            self.nodes[id].children.push(child);
        }
        self.nodes[id].end = self.nodes.len() as u32;
        id
    }

    pub fn follow(&self, from: NodeId, path: &Path) -> NodeId {
        let start = match path.start {
            Start::Here => from,
            Start::Up(levels) => (0..levels).fold(from, |node, _| self.nodes[node].parent.unwrap_or(node)),
            Start::Top => self.top,
            Start::Package(module) => *self
                .packages
                .iter()
                .find(|&&node| self.nodes[node].module == module)
                .expect("a listed package"),
            Start::Link(link) => self.nodes[from].links[link as usize],
        };
        let child =
            |node: NodeId, instance: &InstanceId| self.nodes[node].children[instance.as_u32() as usize];
        path.down.iter().fold(start, child)
    }

    /// A node and its descendants.
    pub(crate) fn subtree(&self, root: NodeId) -> impl Iterator<Item = NodeId> + use<> {
        (root.0..self.nodes[root].end).map(NodeId)
    }

    pub(crate) fn holds(&self, root: NodeId, node: NodeId) -> bool {
        (root.0..self.nodes[root].end).contains(&node.0)
    }

    /// The dotted name of a node, from the top.
    pub fn path(&self, design: &Design, id: NodeId) -> String {
        let node = &self.nodes[id];
        let Some(parent) = node.parent else { return node.name.clone() };
        let scopes = design.modules[self.nodes[parent].module].scope_prefix(node.scope);
        format!("{}.{scopes}{}", self.path(design, parent), node.name)
    }

    /// For each unit, the roots of its instances. `shareable` says if an instance can stand alone.
    pub(crate) fn choose_units(
        &self,
        design: &Design,
        mut shareable: impl FnMut(NodeId) -> bool,
    ) -> Vec<Vec<NodeId>> {
        let own: PrimaryMap<ModuleId, u64> = design.modules.values().map(weight).collect();
        let mut flat = SecondaryMap::<ModuleId, u64>::new();
        for node in self.nodes.values().rev() {
            let children = node.children.iter().map(|&child| flat[self.nodes[child].module]);
            flat[node.module] = own[node.module] + children.sum::<u64>();
        }
        let mut largest_first: Vec<_> = design.modules.keys().collect();
        largest_first.sort_by_key(|&module| std::cmp::Reverse(flat[module]));

        let entered = self.entered_from_outside(design);
        let mut open = SecondaryMap::<ModuleId, Vec<NodeId>>::new();
        open[design.top].push(self.top);
        let mut units = Vec::new();
        for module in largest_first {
            let (mut inlined, mut roots): (Vec<_>, Vec<_>) =
                open[module].drain(..).partition(|node| entered.contains(node));
            roots.sort();
            let copies = roots.len() as u64;
            let worthwhile = copies > 1
                && flat[module] >= SMALLEST_UNIT
                && flat[module] * (copies - 1) >= SMALLEST_SAVING
                && {
                    // A few clusters of many cores are better opened, so that the cores are shared.
                    let inside: FxHashSet<_> =
                        self.subtree(roots[0]).map(|node| self.nodes[node].module).collect();
                    let opened = copies * own[module] + inside.iter().map(|&inner| own[inner]).sum::<u64>();
                    flat[module] < 70 * SMALLEST_SAVING || flat[module] < 4 * opened
                };
            if worthwhile && shareable(roots[0]) {
                units.push(roots);
            } else {
                inlined.append(&mut roots);
            }
            for &child in inlined.iter().flat_map(|&node| &self.nodes[node].children) {
                open[self.nodes[child].module].push(child);
            }
        }
        units.sort();
        units
    }

    /// The nodes in which procedural code from outside writes a variable or calls a function.
    fn entered_from_outside(&self, design: &Design) -> FxHashSet<NodeId> {
        let paths: PrimaryMap<ModuleId, _> = design.modules.values().map(procedural_paths).collect();
        let mut entered = FxHashSet::default();
        for (from, node) in &self.nodes {
            for path in &paths[node.module] {
                let upwards =
                    std::iter::successors(Some(self.follow(from, path)), |&at| self.nodes[at].parent);
                entered.extend(upwards.take_while(|&at| !self.holds(at, from)));
            }
        }
        entered
    }
}

fn weight(module: &Module) -> u64 {
    let mut weight = 1 + module.code.exprs.ids().len() as u64;
    module.processes.iter().for_each(|process| walk(&process.body, &mut |_| weight += 1));
    weight
}

fn procedural_paths(module: &Module) -> FxHashSet<&Path> {
    let processes = module.processes.iter().map(|process| (&process.body, process.kind == Kind::Continuous));
    let mut paths = FxHashSet::default();
    for (body, continuous) in
        processes.chain(module.functions.values().map(|function| (&function.body, false)))
    {
        walk(body, &mut |stmt| {
            if let Stmt::Call { path, .. } = stmt {
                paths.insert(path);
            }
            for &var in stmt.targets().into_iter().filter(|_| !continuous) {
                if let Storage::Remote(path, _) = &module.code.vars[var].storage {
                    paths.insert(path);
                }
            }
        });
    }
    paths
}
