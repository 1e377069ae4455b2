//! Runs a function while the design is being elaborated, within a budget of steps and of depth.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use warptick_dsl::Span;

use super::{Interpreter, Library, Machine};
use crate::Bits;
use crate::ir::{
    Block, FunctionId, Level, Module, ModuleId, Path, Start, Stmt, Storage, SystemCall, SystemOp, Task, VarId,
};

const MAX_CALL_DEPTH: usize = 2_000;

/// Why a function has no constant value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    OutOfSteps,
    TooDeep,
    NotConstant(Span),
}

/// The outputs of a function. Static variables start at 0, and then the `setup` blocks run. Objects live in
/// `library`. A step is a call or a pass through a loop. Tasks that only print are skipped, as the standard says.
pub fn constant(
    modules: &PrimaryMap<ModuleId, Module>,
    library: &mut Library,
    setup: &[(ModuleId, &Block)],
    module: ModuleId,
    function: FunctionId,
    args: &[Bits],
    steps: u64,
) -> Result<Vec<Bits>, Stop> {
    let (statics, locals) = Default::default();
    let mut machine = Constant { modules, library, module, statics, locals, active: Vec::new(), steps };
    let mut interpreter = Interpreter::default();
    for &(module, block) in setup {
        machine.module = module;
        interpreter.run(&mut machine, &modules[module].code, block)?;
    }
    machine.module = module;
    machine.call(&mut interpreter, &Path::default(), function, args.to_vec(), Span::default())
}

/// Only what was written is kept.
type Variables = FxHashMap<(ModuleId, VarId), Variable>;

#[derive(Clone, Default)]
struct Variable {
    first: Option<Bits>,
    others: FxHashMap<u64, Bits>,
}

struct Constant<'a> {
    modules: &'a PrimaryMap<ModuleId, Module>,
    library: &'a mut Library,
    module: ModuleId,
    statics: Variables,
    locals: Variables,
    /// The calls that have not returned.
    active: Vec<(ModuleId, FunctionId)>,
    steps: u64,
}

impl Constant<'_> {
    fn home(&mut self, var: VarId) -> (&mut Variables, (ModuleId, VarId)) {
        match self.modules[self.module].code.vars[var].storage {
            Storage::Local => (&mut self.locals, (self.module, var)),
            Storage::Remote(Path { start: Start::Package(package), .. }, var) => {
                (&mut self.statics, (package, var))
            }
            _ => (&mut self.statics, (self.module, var)),
        }
    }
}

impl Machine for Constant<'_> {
    type Error = Stop;

    fn read(&mut self, var: VarId, index: u64) -> Bits {
        let declared = &self.modules[self.module].code.vars[var];
        if let Storage::Table(table) = &declared.storage {
            return table[index as usize].clone();
        }
        let (variables, key) = self.home(var);
        let written = variables
            .get(&key)
            .and_then(|it| if index == 0 { it.first.as_ref() } else { it.others.get(&index) });
        written.cloned().unwrap_or_else(|| Bits::zero(declared.width))
    }

    fn write(&mut self, var: VarId, index: u64, value: &Bits) {
        // A step stands for a bounded amount of work, however wide the values are.
        self.steps = self.steps.saturating_sub((value.width() / 4096).into());
        let (variables, key) = self.home(var);
        let variable = variables.entry(key).or_default();
        match index {
            0 => variable.first = Some(value.clone()),
            _ => drop(variable.others.insert(index, value.clone())),
        }
    }

    fn multiply(&mut self, words: usize) {
        self.steps = self.steps.saturating_sub((words * words.isqrt() / 16) as u64);
    }

    fn declare(&mut self, var: VarId) {
        let (variables, key) = self.home(var);
        variables.remove(&key);
    }

    fn system(&mut self, call: &SystemCall, args: &[u64], outs: &mut [u64]) -> Result<(), Stop> {
        let is_done = self.library.call(&call.op, &String::new, args, outs);
        let is_skipped = matches!(
            *call.op,
            SystemOp::Cover(_)
                | SystemOp::Task(Task::Print | Task::Report(Level::Info | Level::Warning | Level::Error), _)
        );
        match self.library.take_fault().is_none() && (is_done || is_skipped) {
            true => Ok(()),
            false => Err(Stop::NotConstant(call.span)),
        }
    }

    fn call(
        &mut self,
        interpreter: &mut Interpreter,
        path: &Path,
        function: FunctionId,
        args: Vec<Bits>,
        span: Span,
    ) -> Result<Vec<Bits>, Stop> {
        let module = match (path.start, &path.down[..]) {
            (Start::Here, []) => self.module,
            (Start::Package(package), []) => package,
            _ => return Err(Stop::NotConstant(span)),
        };
        if self.active.len() == MAX_CALL_DEPTH {
            return Err(Stop::TooDeep);
        }
        self.step(span)?;
        let caller = (std::mem::replace(&mut self.module, module), std::mem::take(&mut self.locals));
        // At elaboration, even a static function has fresh variables when it calls itself.
        let statics = self.active.contains(&(module, function)).then(|| self.statics.clone());
        self.active.push((module, function));
        let (code, function) = (&self.modules[module].code, &self.modules[module].functions[function]);
        function.inputs.iter().zip(&args).for_each(|(&var, value)| self.write(var, 0, value));
        interpreter.run(self, code, &function.body)?;
        let outputs = function.outputs.iter().map(|&var| self.read(var, 0)).collect();
        (self.module, self.locals) = caller;
        self.active.pop();
        if let Some(statics) = statics {
            self.statics = statics;
        }
        Ok(outputs)
    }

    fn step(&mut self, _span: Span) -> Result<(), Stop> {
        self.steps = self.steps.checked_sub(1).ok_or(Stop::OutOfSteps)?;
        Ok(())
    }

    fn schedule(&mut self, stmt: &Stmt) -> Result<(), Stop> {
        Err(Stop::NotConstant(if let Stmt::Assign { span, .. } = stmt { *span } else { Span::default() }))
    }
}
