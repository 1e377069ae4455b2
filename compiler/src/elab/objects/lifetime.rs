//! Who owns each object, and when it is freed.
//!
//! A static variable keeps its object for good. A local one's object is freed when the variable starts a new
//! life, and when its function, process or fork branch ends. A function owns its inputs, and its caller owns its
//! outputs. Only the objects of a killed process, or of a variable that a fork branch may outlive, are never freed.

use rustc_hash::FxHashSet;
use warptick_dsl::Span;

use super::super::context::{Elaborator, Mode, Result};
use super::super::types::{HANDLE_WIDTH, Type};
use super::super::value::{Reference, Root, Value};
use super::Term;
use crate::ir::{self, Block, Code, Edit, Expr, ExprId, Join, ModuleId, Stmt, SystemCall, SystemOp, VarId};

impl Elaborator<'_> {
    /// Notes that a local variable has this type.
    pub fn own(&mut self, var: VarId, ty: &Type) {
        self.objects.owners.extend(ty.is_object().then_some((self.at.unit, var)));
    }

    /// Starts a new life of a local variable whose type is an object.
    pub fn object_declare(&mut self, var: VarId, ty: &Type) -> Result<()> {
        self.own(var, ty);
        self.emit(Stmt::Declare(var));
        Ok(())
    }

    /// A new local variable that starts empty.
    pub fn scratch_variable(&mut self, ty: &Type) -> VarId {
        let var = self.code().temporary(ty.width);
        self.own(var, ty);
        self.emit(Stmt::Declare(var));
        var
    }

    pub fn scratch_object(&mut self, ty: Type) -> Reference {
        Reference::whole(ty.clone(), Root::Var(self.scratch_variable(&ty)))
    }

    /// A term for the value that `term` has now.
    pub(super) fn kept(&mut self, term: Term, span: Span) -> Result<Term> {
        if let Some(value) = self.fold_term(&term) {
            return Ok(Term::Const(value));
        }
        let copy = self.scratch_object(Type::STRING);
        self.change(&copy, Edit::Set, [term], span)?;
        self.read_term(&copy, span)
    }

    /// The value of a call's output, which `var` has just taken.
    pub fn object_result(&mut self, var: VarId, ty: &Type) -> Result<Value> {
        let (owner, handle) = (self.scratch_variable(ty), self.code().read(var));
        self.emit(Stmt::set(owner, handle));
        self.object_read(&Reference::whole(ty.clone(), Root::Var(owner)))
    }

    /// The handle of a new object with this value: for a function's input, or for a constant.
    pub fn object_argument(&mut self, value: Value, span: Span) -> Result<ExprId> {
        let term = self.term(&value, span)?;
        if self.at.mode == Mode::Constant
            && let Some(value) = self.fold_term(&term)
        {
            let handle = self.objects.library.create(value);
            return Ok(self.number(handle, HANDLE_WIDTH));
        }
        let (mut args, out) = (vec![self.number(0, HANDLE_WIDTH)], self.code().temporary(HANDLE_WIDTH));
        let terms = self.place_args(&[term], &mut args);
        self.system(
            SystemOp::Edit { path: Vec::new(), edit: Edit::Set, terms, deferred: false },
            args,
            vec![out],
            span,
        );
        Ok(self.code().read(out))
    }

    /// Adds to every body the statements that free its objects.
    pub fn release_objects(&mut self) {
        let owners = &self.objects.owners;
        let modules: FxHashSet<ModuleId> = owners.iter().map(|&(module, _)| module).collect();
        for (id, module) in self.modules.iter_mut().filter(|(id, _)| modules.contains(id)) {
            let mut releaser = Releaser { owners, module: id, code: &mut module.code };
            for process in &mut module.processes {
                releaser.body(&mut process.body, &[], &[]);
            }
            for function in module.functions.values_mut() {
                releaser.body(&mut function.body, &function.inputs, &function.outputs);
            }
        }
    }
}

struct Releaser<'a> {
    owners: &'a FxHashSet<(ModuleId, VarId)>,
    module: ModuleId,
    code: &'a mut Code,
}

impl Releaser<'_> {
    fn body(&mut self, body: &mut Block, inputs: &[VarId], outputs: &[VarId]) {
        let mut spared = self.used_by_detached_branches(body);
        spared.extend(outputs);
        let mut declared = Vec::new();
        self.block(body, &spared, &mut declared);
        declared.sort();
        declared.dedup();
        body.splice(0..0, declared.iter().map(|&var| Stmt::Declare(var)));
        declared.extend(inputs.iter().filter(|&&var| self.owns(var) && !spared.contains(&var)));
        body.extend(declared.into_iter().map(|var| self.free(var)));
    }

    fn owns(&self, var: VarId) -> bool {
        self.owners.contains(&(self.module, var))
    }

    fn block(&mut self, block: &mut Block, spared: &FxHashSet<VarId>, declared: &mut Vec<VarId>) {
        for mut stmt in std::mem::take(block) {
            match &mut stmt {
                Stmt::Declare(var) if self.owns(*var) && !spared.contains(var) => {
                    declared.push(*var);
                    block.push(self.free(*var));
                }
                Stmt::Fork { branches, .. } => {
                    branches.iter_mut().for_each(|branch| self.body(branch, &[], &[]))
                }
                other => other.blocks_mut().into_iter().for_each(|inner| self.block(inner, spared, declared)),
            }
            block.push(stmt);
        }
    }

    fn used_by_detached_branches(&self, body: &Block) -> FxHashSet<VarId> {
        let (mut used, mut stack, mut seen) = (FxHashSet::default(), Vec::new(), FxHashSet::default());
        ir::walk(body, &mut |stmt| {
            if let Stmt::Fork { branches, join: Join::Any | Join::None } = stmt {
                branches.iter().for_each(|branch| ir::walk(branch, &mut |stmt| stack.extend(stmt.exprs())));
            }
        });
        while let Some(id) = stack.pop() {
            if let Expr::Var(var) = self.code.exprs[id] {
                used.insert(var);
            }
            self.code.exprs[id]
                .for_each_operand(|operand| stack.extend(seen.insert(operand).then_some(operand)));
        }
        used
    }

    fn free(&mut self, var: VarId) -> Stmt {
        let (handle, op) = (self.code.read(var), SystemOp::Free.into());
        let call = SystemCall {
            op,
            args: vec![handle],
            outs: Vec::new(),
            span: Span::default(),
            scope: None,
            origin: 0,
        };
        Stmt::when(self.code.exprs.any(handle), vec![Stmt::System(call)])
    }
}
