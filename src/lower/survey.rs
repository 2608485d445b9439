//! What lowering must know of the whole program beforehand.

use super::calls::sines_and_cosines;
use crate::analysis::volatile_arrays;
use crate::ir::*;

#[derive(Default)]
pub struct Survey {
    /// The array or accumulator that each view is taken from.
    viewed: VarMap<Var>,
    volatile: VarSet,
    /// The rows of ragged arrays that may be overwritten. Each holds a reference of its own, since
    /// as a view it would keep the outer array alive, and make the write a copy.
    pub counted_rows: VarSet,
    /// For a reshape, its operand.
    pub reshaped: VarMap<Var>,
    /// The arrays that are handed on or overwritten, and so need a counted buffer of their own.
    pub escaping: VarSet,
    /// The elements whose one use is by arithmetic in the region that reads them.
    pub used_once: VarSet,
    /// The factors of products whose one use is an addition, which they are fused into. A loop's
    /// sum is left unfused, since that makes the chain from trip to trip shorter.
    pub products: VarMap<[Var; 2]>,
    /// The states of loops that a trip reads only once. A product is not fused into one: the fused
    /// instruction overwrites a factor, so the state would need a second register.
    pub totals: VarSet,
    /// The fills whose one use is to be opened in the same region. Nothing else refers to them.
    pub unshared: VarSet,
    /// For a sine or a cosine, the later statement's result that the same call gives.
    pub sines_and_cosines: VarMap<Var>,
    pub minor_loops: VarSet,
    /// The arrays of arrays that are left for the end of the call to take back. It does that
    /// newest first, so the next call finds a tape's rows in the order of their addresses.
    pub lasting: VarSet,
}

impl Survey {
    pub fn of(program: &Program) -> Self {
        let mut uses = vec![0_u32; program.vars.count()];
        program
            .body
            .uses(&mut |var| uses[var.as_u32() as usize] += 1);
        let mut survey = Self {
            volatile: volatile_arrays(&program.body, &program.vars),
            minor_loops: super::cost::minor_loops(program),
            lasting: lasting(program),
            ..Self::default()
        };
        survey.region(&program.body, &[], &program.vars, &uses);
        survey
    }

    /// A variable, what it is a view of, what that is a view of, and so on.
    pub fn parents(&self, var: Var) -> impl Iterator<Item = Var> {
        std::iter::successors(Some(var), |view| self.viewed.get(view).copied())
    }

    pub fn root(&self, var: Var) -> Var {
        self.parents(var).last().unwrap_or(var)
    }

    fn region(&mut self, region: &Region, outputs: &[Output], vars: &Vars, uses: &[u32]) {
        self.sines_and_cosines.extend(sines_and_cosines(region));
        let mut fusible = VarMap::default();
        let (mut elements, mut fills) = (VarSet::default(), VarSet::default());
        self.totals
            .extend(outputs.iter().filter_map(|output| match *output {
                Output::Carry { param, .. } if uses[param.as_u32() as usize] == 1 => Some(param),
                _ => None,
            }));
        for stmt in &region.stmts {
            match stmt.prim() {
                Some((Prim::Index, _)) if uses[stmt.results[0].as_u32() as usize] == 1 => {
                    _ = elements.insert(stmt.results[0])
                }
                Some((Prim::Fill, _)) if uses[stmt.results[0].as_u32() as usize] == 1 => {
                    _ = fills.insert(stmt.results[0])
                }
                Some((Prim::Open, args)) => self.unshared.extend(fills.get(&args[0])),
                Some((Prim::Binary(_), args)) => self
                    .used_once
                    .extend(args.iter().filter(|arg| elements.contains(arg))),
                _ => {}
            }
            match stmt.prim() {
                Some((Prim::Binary(Binary::Mul), &[a, b])) => {
                    let product = stmt.results[0];
                    if *vars.ty(product) == Type::F64 && uses[product.as_u32() as usize] == 1 {
                        fusible.insert(product, [a, b]);
                    }
                }
                Some((Prim::Binary(Binary::Add | Binary::Sub) | Prim::Accumulate, args)) => {
                    let product = args.iter().rev().find_map(|arg| fusible.remove_entry(arg));
                    self.products.extend(product);
                }
                Some((Prim::Index, &[array, ref indices @ ..]))
                    if self.volatile.contains(&array)
                        && vars.ty(array).is_nested()
                        && indices.len() == vars.ty(array).rank() =>
                {
                    self.counted_rows.insert(stmt.results[0]);
                }
                Some((prim, args)) if prim.is_view() && !vars.ty(stmt.results[0]).is_scalar() => {
                    self.viewed.insert(stmt.results[0], args[0]);
                    if *prim == Prim::Reshape {
                        self.reshaped.insert(stmt.results[0], args[0]);
                    }
                }
                Some((Prim::Index | Prim::Dim(_), _)) => {}
                _ => stmt.op.operands(|&var| self.escape(var, vars)),
            }
            let outputs = stmt.as_loop().map_or(&[][..], |looped| &looped.outputs);
            for inner in stmt.op.regions() {
                self.region(inner, outputs, vars, uses);
            }
        }
        for (k, &result) in region.results.iter().enumerate() {
            if !matches!(outputs.get(k), Some(Output::Stack(_))) {
                self.escape(result, vars);
            }
        }
    }

    fn escape(&mut self, var: Var, vars: &Vars) {
        if !vars.ty(var).is_scalar() {
            self.escaping.insert(self.root(var));
        }
    }
}

/// The function's own arrays of arrays that are still in use when it makes its last one.
fn lasting(program: &Program) -> VarSet {
    let (stmts, is_nested) = (&program.body.stmts, |var: &Var| {
        program.vars.ty(*var).is_nested()
    });
    let makes_one = |stmt: &Stmt| stmt.any(&mut |inner| inner.results.iter().any(is_nested));
    let mut used = VarSet::default();
    for stmt in &stmts[stmts.iter().rposition(makes_one).unwrap_or(stmts.len())..] {
        stmt.uses(&mut |var| _ = used.insert(var));
    }
    let made = stmts.iter().flat_map(|stmt| stmt.results.iter().copied());
    made.filter(|var| is_nested(var) && used.contains(var))
        .collect()
}
