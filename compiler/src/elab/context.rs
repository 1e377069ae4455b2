//! The state of an elaboration, and the small services that every part of it uses.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use warptick_dsl::{Diagnostic, SourceMap, Span, ast};

use super::ElabOptions;
use super::routines::{Frame, Routine, RoutineRef};
use super::scope::{Scope, ScopeRef, Table};
use super::sharing::{Plan, Sharing};
use super::types::Type;
use super::units::{Unit, UnitKey};
use super::value::Value;
use crate::Bits;
use crate::ir::{self, Block, Code, CoverKind, CoverPoint, ExprId, Exprs, ModuleId, Stmt, Storage, VarId};

/// An error was reported, and the caller should give up on the construct at hand.
#[derive(Clone, Copy, Debug)]
pub struct Failed;

pub type Result<T> = std::result::Result<T, Failed>;

pub struct Elaborator<'a> {
    pub options: &'a ElabOptions,
    pub sources: &'a SourceMap,
    /// Where elaboration stands.
    pub at: Position,
    pub modules: PrimaryMap<ModuleId, ir::Module>,
    /// What is known about each module beyond its IR.
    pub units: PrimaryMap<ModuleId, Unit<'a>>,
    pub scopes: PrimaryMap<ScopeRef, Scope<'a>>,
    pub routines: PrimaryMap<RoutineRef, Routine<'a>>,
    pub definitions: FxHashMap<&'a str, &'a ast::Module>,
    pub packages: FxHashMap<&'a str, ModuleId>,
    /// What constructs outside the subset declare, by name.
    pub unsupported_names: FxHashMap<&'a str, &'a ast::Unsupported>,
    /// The scopes of the items that files have outside any module.
    pub file_scopes: Vec<ScopeRef>,
    /// The innermost of those that each module or package sees, by its name.
    pub outer_scopes: FxHashMap<&'a str, ScopeRef>,
    pub known_units: FxHashMap<UnitKey, ModuleId>,
    /// The names that a piece of syntax declares, by its address.
    pub tables: FxHashMap<usize, Rc<Table<'a>>>,
    /// Modules that refer upwards, and so are elaborated once for each instance.
    pub placed: FxHashSet<&'a str>,
    /// `for` loops that turned out not to be plain counting loops.
    pub irregular_loops: FxHashSet<Span>,
    pub objects: super::objects::Objects,
    pub sampling: super::sva::Sampling,
    pub sharing: Sharing<'a>,
    pub top: Option<ModuleId>,
    /// A tick is ten to this power of a second. Final before any process is elaborated.
    pub precision: i8,
    pub cover_points: Vec<CoverPoint>,
    pub cover_ids: FxHashMap<CoverPoint, u32>,
    pub diagnostics: Vec<Diagnostic>,
    pub reported: FxHashSet<(Span, bool)>,
    pub errors: usize,
    /// Statements that were given up, whether or not their errors were new.
    pub failures: usize,
    /// Scopes opened and names resolved, which a limit bounds.
    pub work: u64,
    /// Names being resolved for the sake of one another.
    pub depth: usize,
    /// A limit was passed, so nothing more is elaborated.
    pub halted: bool,
}

pub struct Position {
    /// The module that receives code.
    pub unit: ModuleId,
    /// Where names are looked up.
    pub scope: ScopeRef,
    /// The way to the module of `scope`, when that is not `unit`.
    pub home: ir::Path,
    /// The block being built.
    pub out: Block,
    pub mode: Mode,
    /// Whether `z` and `?` digits mean "any" here.
    pub wildcards: bool,
    /// What `$` stands for.
    pub last: Option<Value>,
    pub frame: Frame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Run,
    /// Variables are errors, and calls are evaluated at once.
    Constant,
    /// Only the type matters: inside `$bits`, or in the arm of `?:` that a constant condition rules out.
    Unevaluated,
}

impl Position {
    pub fn new(unit: ModuleId, scope: ScopeRef) -> Position {
        let (home, out, frame) = (ir::Path::default(), Block::new(), Frame::new(scope));
        Position { unit, scope, home, out, mode: Mode::Run, wildcards: false, last: None, frame }
    }
}

/// After this many, elaboration stops.
const MOST_ERRORS: usize = 50;

impl<'a> Elaborator<'a> {
    pub fn new(
        options: &'a ElabOptions,
        sources: &'a SourceMap,
        placed: FxHashSet<&'a str>,
        plan: Plan,
    ) -> Self {
        Elaborator {
            options,
            sources,
            // The outermost scope, which is the first to be made.
            at: Position::new(ModuleId::from_u32(0), ScopeRef::from_u32(0)),
            modules: PrimaryMap::new(),
            units: PrimaryMap::new(),
            scopes: PrimaryMap::new(),
            routines: PrimaryMap::new(),
            definitions: FxHashMap::default(),
            packages: FxHashMap::default(),
            unsupported_names: FxHashMap::default(),
            file_scopes: Vec::new(),
            outer_scopes: FxHashMap::default(),
            known_units: FxHashMap::default(),
            tables: FxHashMap::default(),
            placed,
            irregular_loops: FxHashSet::default(),
            objects: Default::default(),
            sampling: Default::default(),
            sharing: Sharing::new(plan),
            top: None,
            precision: i8::MAX,
            cover_points: Vec::new(),
            cover_ids: FxHashMap::default(),
            diagnostics: Vec::new(),
            reported: FxHashSet::default(),
            errors: 0,
            failures: 0,
            work: 0,
            depth: 0,
            halted: false,
        }
    }

    pub fn module(&mut self) -> &mut ir::Module {
        &mut self.modules[self.at.unit]
    }

    pub fn unit(&mut self) -> &mut Unit<'a> {
        &mut self.units[self.at.unit]
    }

    pub fn code(&mut self) -> &mut Code {
        &mut self.module().code
    }

    pub fn exprs(&mut self) -> &mut Exprs {
        &mut self.code().exprs
    }

    pub fn width(&self, expr: ExprId) -> u32 {
        self.modules[self.at.unit].code.exprs.width(expr)
    }

    pub fn as_const(&self, expr: ExprId) -> Option<&Bits> {
        self.modules[self.at.unit].code.exprs.as_const(expr)
    }

    pub fn as_u64(&self, expr: ExprId) -> Option<u64> {
        self.as_const(expr)?.to_u64()
    }

    pub fn number(&mut self, value: u64, width: u32) -> ExprId {
        self.exprs().number(value, width)
    }

    pub fn binary(&mut self, op: ir::Binary, a: ExprId, b: ExprId) -> ExprId {
        self.exprs().binary(op, a, b)
    }

    /// `a && b` for single bits, where a constant may decide.
    pub fn both(&mut self, a: ExprId, b: ExprId) -> ExprId {
        match (self.as_u64(a), self.as_u64(b)) {
            (Some(0), _) | (_, Some(1)) => a,
            (Some(1), _) | (_, Some(0)) => b,
            _ => self.binary(ir::Binary::And, a, b),
        }
    }

    /// `a || b` for single bits, where a constant may decide.
    pub fn either(&mut self, a: ExprId, b: ExprId) -> ExprId {
        match (self.as_u64(a), self.as_u64(b)) {
            (Some(1), _) | (_, Some(0)) => a,
            (Some(0), _) | (_, Some(1)) => b,
            _ => self.binary(ir::Binary::Or, a, b),
        }
    }

    /// What a task, or a function without a result, gives.
    pub fn void(&mut self) -> Value {
        Value::new(Type::VOID, self.number(0, 1))
    }

    pub fn emit(&mut self, stmt: Stmt) {
        self.at.out.push(stmt);
    }

    /// Returns what `build` emits, in place of adding it to the current block.
    pub fn capture<T>(&mut self, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<(Block, T)> {
        let outer = std::mem::take(&mut self.at.out);
        let result = build(self);
        let block = std::mem::replace(&mut self.at.out, outer);
        Ok((block, result?))
    }

    pub fn block_of(&mut self, build: impl FnOnce(&mut Self) -> Result<()>) -> Result<Block> {
        Ok(self.capture(build)?.0)
    }

    /// Runs `work` at another position, and comes back.
    pub fn visit<T>(&mut self, position: Position, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.at, position);
        let result = work(self);
        self.at = outer;
        result
    }

    /// Runs `work` in a scope of any module, outside any process.
    pub fn visit_scope<T>(&mut self, scope: ScopeRef, work: impl FnOnce(&mut Self) -> T) -> T {
        self.visit(Position::new(self.scopes[scope].unit, scope), work)
    }

    /// Runs `work` with other names in sight, still building the same block.
    pub fn in_scope<T>(&mut self, scope: ScopeRef, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.at.scope, scope);
        let result = work(self);
        self.at.scope = outer;
        result
    }

    pub fn in_mode<T>(&mut self, mode: Mode, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.at.mode, mode);
        let result = work(self);
        self.at.mode = outer;
        result
    }

    /// Runs `work` for code that is `dead` or not. Dead code is checked, but nothing in it is evaluated.
    pub fn unless_dead<T>(&mut self, dead: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        self.in_mode(if dead { Mode::Unevaluated } else { self.at.mode }, work)
    }

    /// Adds a process of its own, whose body is what `build` emits.
    pub fn process(
        &mut self,
        kind: ir::Kind,
        span: Span,
        build: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut position = Position::new(self.at.unit, self.at.scope);
        position.home = self.at.home.clone();
        let body = self.visit(position, |this| this.block_of(build))?;
        self.module().processes.push(ir::Process { kind, body, span });
        Ok(())
    }

    /// The value as it is now, whatever later statements write.
    pub fn save(&mut self, value: ExprId) -> ExprId {
        if self.as_const(value).is_some() {
            return value;
        }
        let width = self.width(value);
        let var = self.code().temporary(width);
        self.emit(Stmt::set(var, value));
        self.code().read(var)
    }

    /// A variable of the instance, without a name.
    pub fn hidden_state(&mut self, width: u32) -> VarId {
        self.code().hidden(width, Storage::Static)
    }

    /// Emits a loop that counts from 0, and gives `body` the counter, 32 bits wide.
    pub fn for_count(
        &mut self,
        count: u64,
        body: impl FnOnce(&mut Self, ExprId) -> Result<()>,
    ) -> Result<()> {
        let var = self.code().temporary(32);
        self.unit().counters.insert(var, (0, count.saturating_sub(1) as i64));
        let counter = self.code().read(var);
        let body = self.block_of(|this| body(this, counter))?;
        self.emit(Stmt::For { var, first: 0, step: 1, count, body });
        Ok(())
    }

    /// Emits a call of the run-time library.
    pub fn system(&mut self, op: ir::SystemOp, args: Vec<ExprId>, outs: Vec<VarId>, span: Span) {
        let scope = self.ir_scope();
        self.emit(Stmt::System(ir::SystemCall { op: op.into(), args, outs, span, scope, origin: 0 }));
    }

    /// The innermost named scope, as the IR knows it.
    pub fn ir_scope(&self) -> Option<ir::ScopeId> {
        let scope = &self.scopes[self.at.scope];
        scope.ir.filter(|_| scope.unit == self.at.unit)
    }

    pub fn timescale(&self) -> ast::Timescale {
        self.scopes[self.at.scope].timescale
    }

    /// Emits the counting of a cover point. Lines and branches count only if coverage was asked for.
    pub fn cover(&mut self, span: Span, kind: CoverKind) {
        if self.at.mode == Mode::Run && (self.options.coverage || kind == CoverKind::Statement) {
            let point = CoverPoint { span, kind };
            let id = *self.cover_ids.entry(point).or_insert_with(|| {
                self.cover_points.push(point);
                self.cover_points.len() as u32 - 1
            });
            self.system(ir::SystemOp::Cover(id), Vec::new(), Vec::new(), span);
        }
    }

    /// The source of a construct, cut short for a message.
    pub fn text(&self, span: Span) -> String {
        let text = self.sources.text(span).split_whitespace().take(40).collect::<Vec<_>>().join(" ");
        match text.char_indices().nth(80) {
            Some((cut, _)) => format!("{}...", &text[..cut]),
            None => text,
        }
    }

    /// Records a message, with the instance that it is about. Each place gets at most one error and one warning.
    pub fn report(&mut self, mut diagnostic: Diagnostic) -> Failed {
        if !self.halted
            && (self.reported.insert((diagnostic.span, diagnostic.is_error())) || diagnostic.span.is_none())
        {
            if let Some(path) = self.instance_path() {
                diagnostic = diagnostic.note(format!("in instance `{path}`"));
            }
            self.errors += usize::from(diagnostic.is_error());
            self.halted = self.errors >= MOST_ERRORS;
            self.diagnostics.push(diagnostic);
        }
        Failed
    }

    pub fn error<T>(&mut self, span: Span, message: impl Into<String>) -> Result<T> {
        Err(self.report(Diagnostic::error(span, message)))
    }

    /// Dead code gets no warnings.
    pub fn warn(&mut self, span: Span, message: impl Into<String>) {
        if self.at.mode != Mode::Unevaluated {
            self.report(Diagnostic::warning(span, message));
        }
    }

    /// Refuses a construct outside the subset: "`what` is not supported".
    pub fn unsupported<T>(&mut self, span: Span, what: impl Into<String>) -> Result<T> {
        Err(self.report(ast::Unsupported { what: what.into(), span }.refusal()))
    }

    /// Reports that a name was not found, or refuses the construct outside the subset that declares it.
    pub fn report_missing(&mut self, name: &str, error: Diagnostic) -> Failed {
        let is_library_class =
            matches!(name, "process" | "mailbox" | "semaphore" | "std") || name.starts_with("uvm_");
        self.report(match self.unsupported_names.get(name) {
            Some(declaration) => declaration.refusal().label(error.span, "used here"),
            None if name == "randomize" => {
                ast::Unsupported { what: "`randomize`".into(), span: error.span }.refusal()
            }
            None if is_library_class => {
                ast::Unsupported { what: format!("a class (`{name}`)"), span: error.span }.refusal()
            }
            None => error,
        })
    }

    /// Reports that a limit was passed, and stops.
    pub fn halt<T>(&mut self, span: Span, message: impl Into<String>) -> Result<T> {
        let failed = self.error(span, message);
        self.halted = true;
        failed
    }
}
