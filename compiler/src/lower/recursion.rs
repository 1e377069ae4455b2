//! Turns a recursive function into a loop with a stack of its own, so that no engine needs calls.

use super::states::{Cutter, States};
use crate::ir::*;

/// Calls nested deeper than this fail the run.
const MAX_DEPTH: u64 = 1 << 14;

/// A function's body, with the variables that take its arguments and hold its results.
pub(super) struct Callee {
    pub inputs: Vec<VarId>,
    pub outputs: Vec<VarId>,
    pub body: Block,
}

struct Unwinder<'a> {
    states: States<'a>,
    id: FunctionId,
    /// What is passed to and from a call, outside the stack.
    arguments: Vec<VarId>,
    results: Vec<VarId>,
    return_to: VarId,
}

impl<'a> Cutter<'a> for Unwinder<'a> {
    fn states(&mut self) -> &mut States<'a> {
        &mut self.states
    }

    fn is_cut(&self, stmt: &Stmt) -> bool {
        matches!(stmt, Stmt::Call { function, .. } if *function == self.id)
    }

    fn cut(&mut self, stmt: Stmt, at: u32) -> u32 {
        let Stmt::Call { args, outs, .. } = stmt else { unreachable!("only calls are cut") };
        let next = self.states.add();
        let code = &mut *self.states.code;
        let mut call: Block =
            self.arguments.iter().zip(args).map(|(&var, value)| Stmt::set(var, value)).collect();
        call.push(code.set_number(self.return_to, next.into()));
        let back: Block = outs
            .into_iter()
            .zip(&self.results)
            .map(|(var, &result)| Stmt::set(var, code.read(result)))
            .collect();
        self.states.push(at, call);
        self.states.jump(at, 0);
        self.states.push(next, back);
        next
    }
}

/// `callee` without its calls of `id`, which is itself.
pub(super) fn unwind(code: &mut Code, id: FunctionId, callee: Callee, function: &Function) -> Callee {
    let mut twins =
        |vars: &[VarId]| vars.iter().map(|&var| code.twin(var, Storage::Local)).collect::<Vec<_>>();
    let (arguments, results) = (twins(&callee.inputs), twins(&callee.outputs));
    let (return_to, caller, depth) = (code.temporary(32), code.temporary(32), code.temporary(64));

    let level = code.read(depth);
    let too_deep =
        SystemOp::Fatal(format!("`{}` called itself more than {MAX_DEPTH} levels deep", function.name));
    let states = States::new(code);
    let give_up = vec![Stmt::system(too_deep, vec![], vec![], function.span), Stmt::Break(states.done)];
    let code = &mut *states.code;
    let mut body = vec![
        Stmt::when(code.exprs.with_number(Binary::Eq, level, MAX_DEPTH), give_up),
        Stmt::set(depth, code.exprs.with_number(Binary::Add, level, 1)),
        Stmt::set(caller, code.read(return_to)),
    ];
    body.extend(callee.inputs.iter().zip(&arguments).flat_map(|(&to, &from)| code.copy(to, from)));
    body.extend(callee.body);
    body.extend(results.iter().zip(&callee.outputs).flat_map(|(&to, &from)| code.copy(to, from)));
    body.extend(code.copy(return_to, caller));
    body.push(Stmt::set(depth, code.exprs.with_number(Binary::Sub, level, 1)));
    let back = code.read(return_to);

    let mut unwinder = Unwinder { states, id, arguments, results, return_to };
    let end = unwinder.split(body, 0);
    let Unwinder { mut states, arguments, results, .. } = unwinder;
    let leave = states.goto_computed(back);
    states.push(end, leave);
    let passed =
        |var: &VarId| arguments.contains(var) || results.contains(var) || [return_to, depth].contains(var);
    let stacked: Vec<_> =
        states.carried().into_iter().filter(|var| !passed(var)).map(|var| (var, depth)).collect();
    states.spread(&stacked, MAX_DEPTH + 1, &Storage::Local);

    // The outermost call returns to a state that does not exist, which ends the machine.
    let start = [(states.current, 0), (depth, 0), (return_to, u64::MAX)];
    let mut body: Block = start.into_iter().map(|(var, value)| states.code.set_number(var, value)).collect();
    body.extend(results.iter().map(|&var| Stmt::Declare(var)));
    body.push(states.finish(function.span));
    Callee { inputs: arguments, outputs: results, body }
}
