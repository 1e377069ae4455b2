//! Functions and tasks: their signatures, and their bodies, which are built when first needed.

use std::rc::Rc;

use warptick_dsl::Span;
use warptick_dsl::ast::{self, Direction, Lifetime};

use super::context::{Elaborator, Failed, Result};
use super::declarations::Traits;
use super::flow::Flow;
use super::scope::{ScopeRef, Symbol, Variable, address};
use super::types::Kind;
use super::value::Reference;
use crate::ir::{self, FunctionId, Label, Path, Stmt, Storage, SystemOp, Trigger, VarId};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RoutineRef(u32);
cranelift_entity::entity_impl!(RoutineRef, "routine");

/// What running some code may do, apart from computing with its own variables.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// Reads or writes a variable that is declared outside it.
    pub uses_state: bool,
    pub writes_state: bool,
    /// Keeps a value from one call to the next.
    pub remembers: bool,
    pub calls_library: bool,
    /// Calls a routine whose effects were not yet known.
    pub recurses: bool,
    pub suspends: bool,
    pub forks: bool,
}

impl Effects {
    pub fn add(&mut self, other: Effects) {
        self.uses_state |= other.uses_state;
        self.writes_state |= other.writes_state;
        self.remembers |= other.remembers;
        self.calls_library |= other.calls_library;
        self.recurses |= other.recurses;
        self.suspends |= other.suspends;
        self.forks |= other.forks;
    }

    pub fn is_pure(self) -> bool {
        !(self.uses_state || self.remembers || self.calls_library || self.suspends || self.forks)
    }
}

/// What is known about the process or routine being built.
pub struct Frame {
    /// This scope and all older ones lie outside it.
    pub outside: ScopeRef,
    /// Whether it is written as statements, and not as a continuous assignment.
    pub procedural: bool,
    pub routine: Option<RoutineRef>,
    /// Why time may not pass here: "a function".
    pub timeless: Option<&'static str>,
    pub jumps: Jumps,
    pub taken: Vec<Label>,
    pub effects: Effects,
    /// Counts the writes of the user's variables, to tell whether an operand had a side effect.
    pub writes: u32,
    /// The static variables that it declares.
    pub statics: Vec<Variable>,
    /// Loop variables declared outside their loops, and the counters that stand for them inside.
    pub aliases: Vec<(VarId, VarId)>,
    /// The events of the enclosing `always @(...)`.
    pub clock: Option<Vec<Trigger>>,
    pub callees: Vec<RoutineRef>,
}

/// Where `return`, `break`, `continue` and `disable` lead. None leads out of a fork.
#[derive(Clone, Default)]
pub struct Jumps {
    pub leave: Option<Label>,
    /// Out of the innermost loop, and to its next pass.
    pub in_loop: Option<(Label, Label)>,
    pub blocks: Vec<(ScopeRef, Label)>,
}

impl Frame {
    pub fn new(outside: ScopeRef) -> Frame {
        Frame {
            outside,
            procedural: false,
            routine: None,
            timeless: None,
            jumps: Jumps::default(),
            taken: Vec::new(),
            effects: Effects::default(),
            writes: 0,
            statics: Vec::new(),
            aliases: Vec::new(),
            clock: None,
            callees: Vec::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Body {
    Unbuilt,
    Building,
    Built(Result<Effects>),
}

#[derive(Clone)]
pub struct Formal<'a> {
    pub port: &'a ast::Port,
    /// Absent for a `ref` argument that is bound to one variable.
    pub variable: Option<Variable>,
}

impl Formal<'_> {
    pub fn is_input(&self) -> bool {
        self.port.direction != Some(Direction::Output)
    }

    pub fn is_output(&self) -> bool {
        matches!(self.port.direction, Some(Direction::Output | Direction::Inout | Direction::Ref))
    }

    pub fn is_ref(&self) -> bool {
        matches!(self.port.direction, Some(Direction::Ref | Direction::ConstRef))
    }
}

pub struct Routine<'a> {
    pub syntax: &'a ast::Subroutine,
    pub scope: ScopeRef,
    pub function: FunctionId,
    pub formals: Rc<[Formal<'a>]>,
    pub result: Option<Variable>,
    pub body: Body,
    pub is_recursive: bool,
    pub callees: Vec<RoutineRef>,
    /// The processes of its module, by index, that initialise its static variables.
    pub initialisers: Vec<usize>,
}

impl Routine<'_> {
    pub fn is_pure(&self) -> bool {
        matches!(self.body, Body::Built(Ok(effects)) if !effects.uses_state && !effects.calls_library)
    }

    pub fn may_write_state(&self) -> bool {
        !matches!(self.body, Body::Built(Ok(effects)) if !effects.writes_state)
    }
}

impl<'a> Elaborator<'a> {
    /// Declares a routine in the current module. `bound` gives what some `ref` arguments stand for, by position.
    pub fn declare_routine(
        &mut self,
        syntax: &'a ast::Subroutine,
        parent: ScopeRef,
        bound: &[(usize, Reference)],
    ) -> Result<RoutineRef> {
        let name = &syntax.name;
        let table = self.table(address(syntax) + 1, |table| {
            syntax.ports.iter().for_each(|port| table.add_port(port));
            table.add_block(&syntax.body);
        });
        let returns =
            syntax.returns.as_ref().map(|ty| self.in_scope(parent, |this| this.data_type(ty))).transpose()?;
        let scope = self.nested_scope(parent, table, Some(name.name.clone()));
        let automatic = syntax.lifetime.map_or(self.scopes[scope].automatic, |it| it == Lifetime::Automatic);
        (self.scopes[scope].procedural, self.scopes[scope].automatic) = (true, automatic);
        let (formals, result) = self.visit_scope(scope, |this| {
            let mut formals = Vec::new();
            for (position, port) in syntax.ports.iter().enumerate() {
                if let Some((_, actual)) = bound.iter().find(|(at, _)| *at == position) {
                    this.bind(
                        scope,
                        port.declarator.name.name.as_str(),
                        Symbol::Place(Rc::new(actual.clone())),
                    );
                }
                formals.push(Formal { port, variable: this.declared_variable(&port.declarator.name)? });
            }
            let automatic = automatic || returns.as_ref().is_some_and(|ty| ty.is_object());
            let traits = Traits { automatic, flat: true, initialised: true, ..Traits::default() };
            let result = returns
                .filter(|ty| ty.kind != Kind::Void)
                .map(|ty| this.new_variable(&name.name, name.span, ty, traits));
            Ok((formals, result.transpose()?))
        })?;
        if let Some(result) = result.as_ref().filter(|_| !self.scopes[scope].table.declares(&name.name)) {
            self.bind(scope, name.name.as_str(), Symbol::Variable(result.clone(), Path::default()));
        }
        let vars = |pick: fn(&Formal<'a>) -> bool| {
            formals.iter().filter(move |it| pick(it)).flat_map(|it| &it.variable).map(|it| it.var)
        };
        let (inputs, outputs) = (
            vars(Formal::is_input).collect(),
            vars(Formal::is_output).chain(result.iter().map(|it| it.var)).collect(),
        );
        let function =
            ir::Function { name: name.name.clone(), span: name.span, inputs, outputs, body: Vec::new() };
        let function = self.module().functions.push(function);
        let (formals, callees, initialisers) = (formals.into(), Vec::new(), Vec::new());
        Ok(self.routines.push(Routine {
            syntax,
            scope,
            function,
            formals,
            result,
            body: Body::Unbuilt,
            is_recursive: false,
            callees,
            initialisers,
        }))
    }

    pub fn build_routine(&mut self, routine: RoutineRef) -> Result<Effects> {
        let Routine { syntax, scope, body, .. } = self.routines[routine];
        match body {
            Body::Built(effects) => effects,
            Body::Building => {
                self.routines[routine].is_recursive = true;
                Ok(Effects { recurses: true, suspends: syntax.returns.is_none(), ..Effects::default() })
            }
            Body::Unbuilt => {
                self.routines[routine].body = Body::Building;
                let effects = self.deeper(syntax.name.span, |this| {
                    this.visit_scope(scope, |this| this.routine_body(routine))
                });
                self.routines[routine].body = Body::Built(effects);
                effects
            }
        }
    }

    fn routine_body(&mut self, routine: RoutineRef) -> Result<Effects> {
        let Routine { syntax, scope, function, ref formals, ref result, .. } = self.routines[routine];
        let (formals, result) = (formals.clone(), result.clone());
        let (leave, failures, processes) =
            (self.code().label(), self.failures, self.module().processes.len());
        let frame = &mut self.at.frame;
        frame.outside = ScopeRef::from_u32(scope.as_u32() - 1);
        (frame.procedural, frame.routine, frame.jumps.leave) = (true, Some(routine), Some(leave));
        frame.timeless = syntax.returns.as_ref().map(|_| "a function");
        // What a bound `ref` argument stands for lies outside.
        frame.effects.uses_state = formals.iter().any(|formal| formal.variable.is_none());
        let own: Vec<_> =
            formals.iter().flat_map(|formal| &formal.variable).chain(&result).cloned().collect();
        if !self.scopes[scope].automatic {
            frame.statics.extend(own.iter().filter(|it| !it.ty.is_object()).cloned());
        }
        let mut body = self.block_of(|this| {
            this.labelled(leave, |this| this.named_block(scope, |this| this.block_contents(&syntax.body)))
        })?;
        if self.failures != failures {
            return Err(Failed);
        }
        let mut lives = own;
        lives.iter().for_each(|variable| self.own(variable.var, &variable.ty));
        lives.retain(|variable| self.scopes[scope].automatic || variable.ty.is_object());
        if syntax.returns.is_some() && !self.routines[routine].is_recursive {
            lives.extend(self.localise(function, &body));
        }
        let inputs = self.module().functions[function].inputs.clone();
        lives.retain(|variable| !inputs.contains(&variable.var));
        body.splice(
            0..0,
            self.block_of(|this| lives.iter().try_for_each(|variable| this.begin_life(variable)))?,
        );
        let mut effects = self.at.frame.effects;
        effects.remembers |= !self.at.frame.statics.is_empty();
        effects.calls_library |= calls_library(&body);
        let module = &mut self.modules[self.at.unit];
        module.functions[function].body = body;
        let statics = &self.at.frame.statics;
        let is_own = |span: Span| {
            statics
                .iter()
                .any(|it| module.code.vars[it.var].signal.as_ref().is_some_and(|it| it.span == span))
        };
        let built = &mut self.routines[routine];
        built.initialisers =
            (processes..module.processes.len()).filter(|&at| is_own(module.processes[at].span)).collect();
        built.callees = std::mem::take(&mut self.at.frame.callees);
        Ok(effects)
    }

    /// Makes local those static variables of a function whose old values cannot matter, and returns them.
    fn localise(&mut self, function: FunctionId, body: &[Stmt]) -> Vec<Variable> {
        if self.at.frame.statics.is_empty() {
            return Vec::new();
        }
        let (module, pinned) = (&mut self.modules[self.at.unit], &self.units[self.at.unit].pinned);
        let (flow, function) = (Flow::of(&module.code, body, &[]), &module.functions[function]);
        let carries = |var| {
            flow.read_first.contains(&var) || function.outputs.contains(&var) && !flow.always_writes(var)
        };
        let is_local = |it: &mut Variable| {
            !pinned.contains(&it.var) && (function.inputs.contains(&it.var) || !carries(it.var))
        };
        let locals: Vec<_> = self.at.frame.statics.extract_if(.., is_local).collect();
        for variable in &locals {
            let var = &mut module.code.vars[variable.var];
            (var.storage, var.signal) = (Storage::Local, None);
        }
        locals
    }
}

pub fn calls_library(block: &[Stmt]) -> bool {
    ir::contains(block, &|stmt| matches!(stmt, Stmt::System(call) if !matches!(*call.op, SystemOp::Cover(_))))
}
