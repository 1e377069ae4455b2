//! The text form of statements, for people. Its size is proportional to the IR's: an expression that a
//! statement uses twice, or that lies deep, gets a `let` line of its own.

use std::fmt::{self, Formatter};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Binary, Code, Expr, ExprId, Stmt, SystemOp, Timing, Unary, VarId};

const MAX_NESTING: u32 = 12;

pub struct Text<'a> {
    code: &'a Code,
    block: &'a [Stmt],
    indent: usize,
}

impl<'a> Text<'a> {
    pub fn new(code: &'a Code, block: &'a [Stmt]) -> Self {
        Text { code, block, indent: 0 }
    }

    /// Starts every line this many spaces in.
    #[must_use]
    pub fn indent(self, indent: usize) -> Self {
        Text { indent, ..self }
    }

    fn line(&self, f: &mut Formatter, text: &str) -> fmt::Result {
        writeln!(f, "{:1$}{text}", "", self.indent)
    }

    fn section(&self, f: &mut Formatter, head: &str, block: &[Stmt]) -> fmt::Result {
        self.line(f, &format!("{head}:"))?;
        write!(f, "{}", Text::new(self.code, block).indent(self.indent + 2))
    }

    fn stmt(&self, f: &mut Formatter, stmt: &Stmt) -> fmt::Result {
        let names = Names::new(self.code, stmt);
        for &id in &names.order {
            self.line(f, &format!("let {id} = {}", names.spell(id)))?;
        }
        let e = |id: &ExprId| names.expr(*id);
        let v = |var: &VarId| names.var(*var);
        let call = |name: String, args: &[ExprId], outs: &[VarId]| match outs {
            [] => format!("{name}({})", list(args, e)),
            _ => format!("{} = {name}({})", list(outs, v), list(args, e)),
        };
        let head = match stmt {
            Stmt::Assign { place, value, timing, .. } => {
                let width = self.code.exprs.width(*value);
                let index = place.index.map(|index| format!("[{}]", e(&index))).unwrap_or_default();
                let offset = place.offset.map(|offset| format!("[{} +: {width}]", e(&offset)));
                let sign = match timing {
                    Timing::Blocking => "=".into(),
                    Timing::NonBlocking => "<=".into(),
                    Timing::After(delay) => format!("<= #{}", e(delay)),
                };
                format!("{}{index}{} {sign} {}", v(&place.var), offset.unwrap_or_default(), e(value))
            }
            Stmt::If { condition, then, otherwise }
            | Stmt::Check { holds: condition, pass: then, fail: otherwise, .. } => {
                let keyword = if matches!(stmt, Stmt::If { .. }) { "if" } else { "check" };
                self.section(f, &format!("{keyword} {}", e(condition)), then)?;
                return if otherwise.is_empty() { Ok(()) } else { self.section(f, "else", otherwise) };
            }
            Stmt::Switch { value, arms, default } => {
                self.line(f, &format!("switch {}", e(value)))?;
                for (numbers, body) in arms {
                    self.section(f, &format!("case {}", list(numbers, u64::to_string)), body)?;
                }
                return self.section(f, "default", default);
            }
            Stmt::For { var, first, step, count, .. } => {
                format!("for {} from {first} by {step}, {count} times", v(var))
            }
            Stmt::Scan { var, mask, descending, .. } => {
                format!("scan {} {} {}", v(var), if *descending { "down" } else { "up" }, e(mask))
            }
            Stmt::Loop { .. } => "loop".into(),
            Stmt::Labelled { label, .. } => label.to_string(),
            Stmt::Break(label) => format!("break {label}"),
            Stmt::Declare(var) => format!("declare {}", v(var)),
            Stmt::System(system) => match &*system.op {
                SystemOp::Schedule(op) => call(format!("${op:?}"), &system.args, &system.outs),
                op => call(format!("${}", op.name()), &system.args, &system.outs),
            },
            Stmt::Call { function, args, outs, .. } => call(function.to_string(), args, outs),
            Stmt::Exit => "exit".into(),
            Stmt::Delay(ticks) => format!("delay {}", e(ticks)),
            Stmt::Wait(triggers) => {
                format!("wait {}", list(triggers, |t| format!("{:?} {}", t.edge, e(&t.value))))
            }
            Stmt::WaitUntil { condition, .. } => format!("wait until {} after", e(condition)),
            Stmt::Fork { join, .. } => format!("branch, join {join:?}"),
            Stmt::WaitFork => "wait fork".into(),
            Stmt::DisableFork => "disable fork".into(),
            Stmt::Named { name, .. } => format!("named {}", v(name)),
            Stmt::Disable(name) => format!("disable {}", v(name)),
        };
        match &stmt.blocks()[..] {
            [] => self.line(f, &head),
            blocks => blocks.iter().try_for_each(|block| self.section(f, &head, block)),
        }
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.block.iter().try_for_each(|stmt| self.stmt(f, stmt))
    }
}

fn list<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(", ")
}

/// Which of one statement's expressions have a `let` line.
struct Names<'a> {
    code: &'a Code,
    named: FxHashSet<ExprId>,
    order: Vec<ExprId>,
}

impl<'a> Names<'a> {
    fn new(code: &'a Code, stmt: &Stmt) -> Self {
        let mut uses: FxHashMap<ExprId, u32> = FxHashMap::default();
        let mut stack: Vec<ExprId> = stmt.exprs().into_iter().copied().collect();
        while let Some(id) = stack.pop() {
            if *uses.entry(id).and_modify(|count| *count += 1).or_insert(1) == 1 {
                code.exprs[id].for_each_operand(|operand| stack.push(operand));
            }
        }
        let mut order: Vec<ExprId> = uses.keys().copied().collect();
        order.sort();
        let mut nesting: FxHashMap<ExprId, u32> = FxHashMap::default();
        order.retain(|id| {
            let mut depth = 0;
            code.exprs[*id].for_each_operand(|operand| depth = depth.max(nesting[&operand] + 1));
            let named = depth > MAX_NESTING || (depth > 1 && uses[id] > 1);
            nesting.insert(*id, if named { 0 } else { depth });
            named
        });
        Names { code, named: order.iter().copied().collect(), order }
    }

    fn var(&self, var: VarId) -> String {
        match &self.code.vars[var].signal {
            Some(signal) => format!("{}@{}", signal.name, var.as_u32()),
            None => var.to_string(),
        }
    }

    fn expr(&self, id: ExprId) -> String {
        if self.named.contains(&id) { id.to_string() } else { self.spell(id) }
    }

    fn spell(&self, id: ExprId) -> String {
        let e = |id: &ExprId| self.expr(*id);
        let width = self.code.exprs.width(id);
        match &self.code.exprs[id] {
            Expr::Const(bits) => bits.to_string(),
            Expr::Var(var) => self.var(*var),
            Expr::Element(var, index) => format!("{}[{}]", self.var(*var), e(index)),
            Expr::Slice(a, low) if width == 1 => format!("{}[{low}]", e(a)),
            Expr::Slice(a, low) => format!("{}[{}:{low}]", e(a), low + width - 1),
            Expr::Select(a, offset) => format!("{}[{} +: {width}]", e(a), e(offset)),
            Expr::Concat(parts) => format!("{{{}}}", list(parts, e)),
            Expr::Unary(Unary::Not, a) => format!("(~{})", e(a)),
            Expr::Unary(Unary::Negate, a) => format!("(-{})", e(a)),
            Expr::Unary(op, a) => format!("{op:?}'{width}({})", e(a)),
            Expr::Binary(op, a, b) => match symbol(*op) {
                Some(symbol) => format!("({} {symbol} {})", e(a), e(b)),
                None => format!("{op:?}({}, {})", e(a), e(b)),
            },
            Expr::Mux(condition, a, b) => format!("({} ? {} : {})", e(condition), e(a), e(b)),
        }
    }
}

fn symbol(op: Binary) -> Option<&'static str> {
    Some(match op {
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        Binary::Add => "+",
        Binary::Sub => "-",
        Binary::Mul => "*",
        Binary::Div => "/",
        Binary::Rem => "%",
        Binary::Shl => "<<",
        Binary::Shr => ">>",
        Binary::SignedShr => ">>>",
        Binary::Eq => "==",
        Binary::Ne => "!=",
        Binary::Lt => "<",
        Binary::Le => "<=",
        _ => return None,
    })
}
