//! Where each array is kept, and which arrays share memory.
//!
//! An array that has no place named here comes from the pool.

use crate::analysis::consumed_arrays;
use crate::ir::*;

pub const STACK_ARRAY_BYTES: i64 = 4096;

#[derive(Default)]
pub struct Buffers {
    /// The array or accumulator that each view is taken from.
    viewed: VarMap<Var>,
    /// For a reshape, its operand.
    reshaped: VarMap<Var>,
    /// The arrays that are handed on or overwritten, and so need a counted buffer of their own.
    pub(super) escaping: VarSet,
    /// The results that are built in the caller's output buffer, if that fits.
    pub outputs: VarSet,
    /// The rows that are built in their place in the array that a loop stacks them into.
    pub in_place: VarSet,
    /// The small arrays that live in the frame, while that has room, each with the most elements
    /// that it can have.
    pub on_stack: VarMap<i64>,
    /// The rows of ragged arrays that may be overwritten. Each holds a reference of its own, since
    /// as a view it would keep the outer array alive, and make the write a copy.
    pub counted_rows: VarSet,
    /// The fills whose one use is to be opened in the same region. Nothing else refers to them.
    pub unshared: VarSet,
    /// The arrays of arrays that are left for the end of the call to take back. It does that
    /// newest first, so the next call finds a tape's rows in the order of their addresses.
    pub lasting: VarSet,
}

struct Survey<'a> {
    buffers: Buffers,
    vars: &'a Vars,
    is_used_once: &'a dyn Fn(Var) -> bool,
    consumed: VarSet,
    /// The sizes that are the lesser of a constant and something else, as a tile's is.
    bounds: VarMap<i64>,
}

impl Buffers {
    pub fn of(program: &Program, is_used_once: &dyn Fn(Var) -> bool) -> Self {
        let Program { vars, body } = program;
        let mut survey = Survey {
            buffers: Self::default(),
            vars,
            is_used_once,
            consumed: consumed_arrays(body, vars),
            bounds: VarMap::default(),
        };
        survey.region(body, &[]);
        let mut buffers = survey.buffers;
        let is_flat = |&var: &Var| !vars.ty(var).is_scalar() && !vars.ty(var).is_nested();
        let stays = |var: &Var| is_flat(var) && !buffers.escaping.contains(var);
        buffers.in_place.retain(stays);
        buffers.on_stack.retain(|var, _| stays(var));
        let outputs = body.results.iter().filter(|var| is_flat(var));
        buffers.outputs = outputs.map(|&var| buffers.unreshaped(var)).collect();
        buffers.lasting = lasting(program);
        buffers
    }

    /// A variable, what it is a view of, what that is a view of, and so on.
    pub fn parents(&self, var: Var) -> impl Iterator<Item = Var> {
        std::iter::successors(Some(var), |view| self.viewed.get(view).copied())
    }

    pub fn root(&self, var: Var) -> Var {
        self.parents(var).last().unwrap_or(var)
    }

    /// The variable whose buffer holds exactly the elements of this one.
    pub fn unreshaped(&self, var: Var) -> Var {
        let chain = std::iter::successors(Some(var), |view| self.reshaped.get(view).copied());
        chain.last().unwrap_or(var)
    }
}

impl Survey<'_> {
    fn region(&mut self, region: &Region, outputs: &[Output]) {
        let (vars, mut fills) = (self.vars, VarSet::default());
        for stmt in &region.stmts {
            match stmt.prim() {
                Some((Prim::Fill, _)) if (self.is_used_once)(stmt.results[0]) => {
                    fills.insert(stmt.results[0]);
                }
                Some((Prim::Binary(Binary::Min), args)) => {
                    let bound = args.iter().find_map(|&arg| vars.int(arg));
                    (self.bounds).extend(bound.map(|bound| (stmt.results[0], bound)));
                }
                Some((Prim::Open, args)) => self.buffers.unshared.extend(fills.get(&args[0])),
                _ => {}
            }
            match stmt.prim() {
                Some((Prim::Index, &[array, ref indices @ ..]))
                    if self.consumed.contains(&array)
                        && vars.ty(array).is_nested()
                        && indices.len() == vars.ty(array).rank() =>
                {
                    self.buffers.counted_rows.insert(stmt.results[0]);
                }
                Some((prim, args)) if prim.is_view() && !vars.ty(stmt.results[0]).is_scalar() => {
                    self.buffers.viewed.insert(stmt.results[0], args[0]);
                    if *prim == Prim::Reshape {
                        self.buffers.reshaped.insert(stmt.results[0], args[0]);
                    }
                }
                Some((Prim::Index | Prim::Dim(_), _)) => {}
                _ => stmt.op.operands(|&var| self.escape(var)),
            }
            for (k, &result) in stmt.results.iter().enumerate() {
                let bytes = vars.ty(result).scalar().bytes() as i64;
                let most = |size| vars.int(size).or(self.bounds.get(&size).copied());
                let length =
                    most_elements(stmt, k, most).filter(|&n| n <= STACK_ARRAY_BYTES / bytes);
                (self.buffers.on_stack).extend(length.map(|length| (result, length)));
            }
            let outputs = stmt.as_loop().map_or(&[][..], |looped| &looped.outputs);
            (stmt.op.regions().into_iter()).for_each(|inner| self.region(inner, outputs));
        }
        for (k, &result) in region.results.iter().enumerate() {
            match outputs.get(k) {
                Some(Output::Stack(_)) => {
                    let row = self.buffers.unreshaped(result);
                    self.buffers.in_place.insert(row);
                }
                _ => self.escape(result),
            }
        }
    }

    fn escape(&mut self, var: Var) {
        if !self.vars.ty(var).is_scalar() {
            self.buffers.escaping.insert(self.buffers.root(var));
        }
    }
}

/// If the `k`th result is a new array, and `most` bounds each of its sizes.
fn most_elements(stmt: &Stmt, k: usize, most: impl Fn(Var) -> Option<i64>) -> Option<i64> {
    let (count, dims) = match &stmt.op {
        Op::Prim(Prim::Pack, elements) => return Some(elements.len() as i64),
        Op::Prim(Prim::Fill, args) => (None, &args[1..]),
        Op::External(call) => (None, &call.results[k].1[..]),
        Op::Loop(looped) => match &looped.outputs[k] {
            Output::Collect => (Some(looped.count()?), &[][..]),
            Output::Stack(dims) => (Some(looped.count()?), &dims[..]),
            _ => return None,
        },
        _ => return None,
    };
    let mut sizes = count.iter().chain(dims);
    sizes.try_fold(1_i64, |all, &size| all.checked_mul(most(size)?.max(0)))
}

/// The function's own arrays of arrays that are still in use when it makes its last one.
fn lasting(Program { vars, body }: &Program) -> VarSet {
    let (stmts, is_nested) = (&body.stmts, |var: &Var| vars.ty(*var).is_nested());
    let makes_one = |stmt: &Stmt| stmt.any(&mut |inner| inner.results.iter().any(is_nested));
    let mut used = VarSet::default();
    for stmt in &stmts[stmts.iter().rposition(makes_one).unwrap_or(stmts.len())..] {
        stmt.uses(&mut |var| _ = used.insert(var));
    }
    let made = stmts.iter().flat_map(|stmt| stmt.results.iter().copied());
    made.filter(|var| is_nested(var) && used.contains(var))
        .collect()
}
