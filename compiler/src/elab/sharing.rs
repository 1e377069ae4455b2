//! Parameters that are only values, such as the number of a core. Each becomes a variable that the parent
//! initialises, so that instances which differ in nothing else share one module, and so one piece of machine code.
//!
//! They are found by trial. One attempt declares the design and sees which parameters of large modules take many
//! values. The next makes those variables, and notes each that turns out to shape the module; it is then repeated
//! without them. An attempt that meets any error is repeated with none, so this never changes what is refused.

use rustc_hash::{FxHashMap, FxHashSet};
use warptick_dsl::{Span, ast};

use super::context::{Elaborator, Failed, Mode, Result};
use super::declarations::Traits;
use super::reads::visit_reads;
use super::scope::{ScopeRef, Symbol, Variable};
use super::types::{Kind, Type};
use super::units::Stage;
use super::value::{Constant, Target};
use crate::ir::{self, Binary, Expr, ExprId, ModuleId, Path, Stmt, Storage, Timing, VarId};

/// With fewer values than this, or in a module with less source text in and below it, a constant is faster.
const FEWEST_VALUES: usize = 4;
const FEWEST_BYTES: usize = 2_000;
const MOST_ATTEMPTS: u32 = 8;

/// A parameter, by the place of its name.
type Parameter = Span;

/// What earlier attempts have learnt.
#[derive(Clone, Default)]
pub struct Plan {
    attempts: u32,
    /// Absent before the first attempt has chosen them.
    chosen: Option<FxHashSet<Parameter>>,
    /// Those that must be constants.
    shaping: FxHashSet<Parameter>,
}

#[derive(Default)]
pub struct Sharing<'a> {
    plan: Plan,
    /// The values seen for each parameter, and one module that has it.
    values: FxHashMap<Parameter, (ModuleId, FxHashSet<Constant>)>,
    variables: FxHashMap<(ModuleId, VarId), Parameter>,
    /// The variable parameters that each one is computed from.
    sources: FxHashMap<Parameter, FxHashSet<Parameter>>,
    /// Those that were met where a constant was wanted.
    met: Vec<Parameter>,
    /// The values that the instance being made was given for its variable parameters.
    given: FxHashMap<ModuleId, Vec<(&'a str, &'a ast::Expr)>>,
}

impl Sharing<'_> {
    pub fn new(plan: Plan) -> Self {
        Sharing { plan, ..Sharing::default() }
    }

    pub fn is_parameter(&self, unit: ModuleId, var: VarId) -> bool {
        self.variables.contains_key(&(unit, var))
    }
}

impl<'a> Elaborator<'a> {
    /// A value parameter: a constant, or a variable if it or something in `expr` was chosen to be one.
    pub fn value_parameter(
        &mut self,
        name: &'a ast::Ident,
        (expr, scope): (&'a ast::Expr, ScopeRef),
        ty: Option<Type>,
        signed: Option<bool>,
    ) -> Result<Symbol<'a>> {
        let (unit, mark) = (self.at.unit, self.sharing.met.len());
        let constant = self.visit_scope(scope, |this| this.constant(expr, ty.as_ref()));
        let own = match &constant {
            Ok(constant) => constant.ty.clone(),
            Err(_) if self.sharing.met.len() > mark => {
                ty.clone().map_or_else(|| self.visit_scope(scope, |this| this.type_of(expr)), Ok)?
            }
            Err(_) => return Err(Failed),
        };
        let ty = match signed {
            Some(signed) if ty.is_none() && own.is_integral() => Type::vector(own.width, signed),
            _ => own,
        };
        let (is_given, plan) = (scope != self.at.scope, &self.sharing.plan);
        let may_vary = ty.is_integral()
            && ty.kind != Kind::Text
            && !self.scopes[self.at.scope].procedural
            && !plan.shaping.contains(&name.span);
        match constant {
            Ok(Constant { holes: None, .. })
                if may_vary && is_given && plan.chosen.as_ref().is_some_and(|it| it.contains(&name.span)) => {
            }
            Ok(constant) => {
                if may_vary && is_given && plan.chosen.is_none() {
                    self.sharing
                        .values
                        .entry(name.span)
                        .or_insert_with(|| (unit, FxHashSet::default()))
                        .1
                        .insert(constant.clone());
                }
                return Ok(Symbol::Constant(Constant { ty, ..constant }));
            }
            Err(_) if may_vary => self.sharing.met.truncate(mark),
            Err(_) => return Err(Failed),
        }
        let traits = Traits { initialised: true, read_only: Some("a constant"), ..Traits::default() };
        let variable = self.new_variable(&name.name, name.span, ty, traits)?;
        self.code().vars[variable.var].signal = None;
        self.sharing.variables.insert((unit, variable.var), name.span);
        if is_given {
            self.sharing.given.entry(unit).or_default().push((&name.name, expr));
        } else {
            self.initialise_parameter(name.span, variable.var, variable.ty.clone(), expr)?;
        }
        Ok(Symbol::Variable(variable, Path::default()))
    }

    fn initialise_parameter(
        &mut self,
        parameter: Parameter,
        var: VarId,
        ty: Type,
        expr: &'a ast::Expr,
    ) -> Result<()> {
        self.process(ir::Kind::Initializer, expr.span, |this| {
            let value = this.with_wildcards(|this| this.value_as(expr, &ty))?;
            let target = Target::from(this.variable_reference(var, ty));
            this.assign(&target, value, Timing::Blocking, Span::default())?;
            let (unit, sharing, mut seen) = (this.at.unit, &mut this.sharing, FxHashSet::default());
            let (exprs, sources) =
                (&this.modules[unit].code.exprs, sharing.sources.entry(parameter).or_default());
            let mut is_constant = !this.at.frame.effects.calls_library;
            ir::walk(&this.at.out, &mut |stmt| {
                for &expr in stmt.exprs() {
                    visit_reads(exprs, expr, &mut seen, &mut |var, _| match sharing
                        .variables
                        .get(&(unit, var))
                    {
                        Some(&source) => _ = sources.insert(source),
                        None => {
                            is_constant &= matches!(
                                this.modules[unit].code.vars[var].storage,
                                Storage::Local | Storage::Table(_)
                            )
                        }
                    });
                }
            });
            if !is_constant || this.at.frame.callees.iter().any(|&callee| !this.routines[callee].is_pure()) {
                sharing.met.push(parameter);
            }
            Ok(())
        })
    }

    /// Whether the parent gives a value to this variable parameter of a new module.
    pub fn is_given(&self, unit: ModuleId, name: &str) -> bool {
        self.sharing.given.get(&unit).is_some_and(|given| given.iter().any(|it| it.0 == name))
    }

    /// Initialises the variable parameters of an instance of `unit`, which were worked out for its twin `trial`.
    pub fn give_parameters(&mut self, trial: ModuleId, unit: ModuleId, path: &Path) -> Result<()> {
        for (name, expr) in self.sharing.given.remove(&trial).unwrap_or_default() {
            if let Some(Symbol::Variable(variable, _)) = self.find_declared(self.units[unit].scope, name)? {
                let (parameter, var) = (
                    self.sharing.variables[&(unit, variable.var)],
                    self.remote(unit, variable.var, path.clone()),
                );
                self.initialise_parameter(parameter, var, variable.ty, expr)?;
            }
        }
        Ok(())
    }

    /// Fails, without a message, if the variable is a parameter that cannot be a variable where it is now used.
    pub fn check_parameter_use(&mut self, variable: &Variable) -> Result<()> {
        let owner = self.scopes[variable.scope].unit;
        match self.sharing.variables.get(&(owner, variable.var)) {
            Some(&parameter)
                if self.at.mode == Mode::Constant || self.at.mode == Mode::Run && owner != self.at.unit =>
            {
                self.sharing.met.push(parameter);
                Err(Failed)
            }
            _ => Ok(()),
        }
    }

    /// The plan for another attempt, if what has been elaborated so far calls for one.
    pub fn better_plan(&mut self) -> Option<Plan> {
        let mut plan = self.sharing.plan.clone();
        plan.attempts += 1;
        let Some(chosen) = &mut plan.chosen else {
            let worthwhile = self.sharing.values.iter().filter(|(_, (unit, values))| {
                values.len() >= FEWEST_VALUES && self.units[*unit].bytes >= FEWEST_BYTES
            });
            let chosen: FxHashSet<_> = worthwhile.map(|(&parameter, _)| parameter).collect();
            return (!chosen.is_empty() && self.errors == 0).then_some(Plan { chosen: Some(chosen), ..plan });
        };
        if chosen.is_empty() {
            return None;
        }
        let mut pending = std::mem::take(&mut self.sharing.met);
        self.modules
            .keys()
            .filter(|&unit| self.units[unit].stage == Stage::Built)
            .for_each(|unit| self.find_steering(unit, &mut pending));
        let (count, learnt) = (chosen.len(), !pending.is_empty());
        while let Some(parameter) = pending.pop() {
            if plan.shaping.insert(parameter) {
                pending.extend(self.sharing.sources.get(&parameter).into_iter().flatten());
            }
        }
        let shared: FxHashSet<_> = self
            .sharing
            .variables
            .iter()
            .filter(|((unit, _), _)| self.units[*unit].sites > 1)
            .map(|(_, it)| it)
            .collect();
        chosen
            .retain(|parameter| !plan.shaping.contains(parameter) && (learnt || shared.contains(parameter)));
        let improved = learnt || chosen.len() < count;
        if plan.attempts >= MOST_ATTEMPTS || !improved {
            chosen.clear();
        }
        (improved || self.errors > 0).then_some(plan)
    }

    /// Adds the parameters that decide what depends on what in combinational logic or in an event. As variables,
    /// they could close a loop that the design does not have.
    fn find_steering(&self, unit: ModuleId, found: &mut Vec<Parameter>) {
        let (module, parameter) =
            (&self.modules[unit], |var| self.sharing.variables.get(&(unit, var)).copied());
        if !module.code.vars.keys().any(|var| parameter(var).is_some()) {
            return;
        }
        // Whether each expression would be a constant if the parameters were.
        let (exprs, mut fixed) = (&module.code.exprs, Vec::new());
        for id in exprs.ids() {
            let mut is_fixed = match exprs[id] {
                Expr::Var(var) => parameter(var).is_some(),
                Expr::Element(var, _) => matches!(module.code.vars[var].storage, Storage::Table(_)),
                _ => true,
            };
            exprs[id].for_each_operand(|operand| is_fixed &= fixed[operand.as_u32() as usize]);
            fixed.push(is_fixed);
        }
        let is_fixed = |id: &ExprId| fixed[id.as_u32() as usize];
        let (mut steering, mut pending, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        let mut bodies: Vec<_> = module.functions.values().map(|function| &function.body).collect();
        for process in &module.processes {
            match &process.kind {
                ir::Kind::Continuous | ir::Kind::Combinational => bodies.push(&process.body),
                ir::Kind::Clocked(triggers) => pending.extend(triggers.iter().map(|trigger| trigger.value)),
                _ => {}
            }
        }
        for body in bodies {
            ir::walk(body, &mut |stmt| {
                pending.extend(stmt.exprs());
                match stmt {
                    Stmt::Assign { place, .. } => steering.extend(place.index.iter().chain(&place.offset)),
                    Stmt::If { condition: value, .. } | Stmt::Switch { value, .. } => steering.push(*value),
                    _ => {}
                }
            });
        }
        while let Some(id) = pending.pop() {
            if is_fixed(&id) || !seen.insert(id) {
                continue;
            }
            exprs[id].for_each_operand(|operand| pending.push(operand));
            match exprs[id] {
                Expr::Binary(op, ..) if op.is_comparison() && !self.counts(unit, id) => {}
                Expr::Binary(Binary::Add | Binary::Sub | Binary::Xor, ..) if !self.counts(unit, id) => {}
                Expr::Binary(_, a, b) => steering.extend([a, b]),
                Expr::Mux(by, ..) | Expr::Select(_, by) | Expr::Element(_, by) => steering.push(by),
                _ => {}
            }
        }
        seen.clear();
        for id in steering.into_iter().filter(is_fixed) {
            visit_reads(exprs, id, &mut seen, &mut |var, _| found.extend(parameter(var)));
        }
    }

    /// Whether an expression reads nothing but parameters and local variables, as the test or an index of a loop does.
    fn counts(&self, unit: ModuleId, id: ExprId) -> bool {
        let code = &self.modules[unit].code;
        !super::reads::reads_any(&code.exprs, [id], |var| {
            code.vars[var].storage != Storage::Local && !self.sharing.is_parameter(unit, var)
        })
    }
}
