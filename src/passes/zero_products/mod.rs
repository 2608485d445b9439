//! Drops the terms that a constant zero multiplies, as in a product with a sparse matrix.
//!
//! ```text
//! y = a + 0 * x    =>    y = a;  run the fallback unless x is finite
//! ```
//! The two differ if `x` is not finite, and in the sign of a zero. So only the fast version does
//! this, with [`guards`], and only where [`signs`] shows that no result changes by a bit.

mod guards;
mod signs;

use crate::ir::*;
use signs::Signs;

/// Gives whether it changed anything. The program must have no dead code, and is left with some.
pub fn zero_products(program: &mut Program) -> bool {
    let Some(zeros) = Zeros::of(program) else {
        return false;
    };
    let signs = Signs::of(program, &zeros.all);
    let (mut renamer, mut dropped) = (Renamer::default(), VarSet::default());
    let zero = program.vars.constant(0.0);
    program.replace_stmts(|e, stmt| {
        if let (Some((prim, args)), &[result]) = (stmt.prim(), &stmt.results[..]) {
            let is_zero = |var: &Var| zeros.all.contains(var);
            let value = match (prim, args) {
                _ if is_zero(&result) => signs.may_be_made_positive(result).then_some(zero),
                (Prim::Binary(Binary::Add | Binary::Sub), &[y, z])
                | (Prim::Binary(Binary::Add), &[z, y])
                    if is_zero(&z) && signs.may_stand_for(y, result) =>
                {
                    Some(renamer.get(y))
                }
                (Prim::Binary(Binary::Sub), &[z, y])
                    if is_zero(&z) && !signs.is_observed(result) =>
                {
                    Some(e.unary(Unary::Neg, y))
                }
                _ => None,
            };
            if let Some(value) = value {
                dropped.extend(args.iter().copied().chain([result]).filter(is_zero));
                renamer.0.insert(result, value);
            }
        }
        e.push(stmt);
    });
    if renamer.0.is_empty() {
        return false;
    }
    program.body.substitute(&mut |var| renamer.get(var));
    let mut factors = VarMap::default();
    for (zero, operands) in zeros.computed.iter().rev() {
        if dropped.contains(zero) {
            dropped.extend(operands.iter().filter(|var| zeros.all.contains(var)));
            let others = operands.iter().filter(|var| !zeros.all.contains(var));
            let others = others.map(|&var| renamer.get(var));
            factors.extend(others.map(|factor| (*zero, factor)));
        }
    }
    factors.retain(|_, factor| program.vars.literal(*factor).is_none());
    guards::add(program, &factors);
    true
}

/// The floats that are 0, of either sign, if the other factor of each product is finite.
#[derive(Default)]
struct Zeros {
    all: VarSet,
    /// Those that are not literals, in order, with the floats that they are made from.
    computed: Vec<(Var, VarList)>,
}

impl Zeros {
    /// `None` if there is too little to gain: no product by zero, and no recurrence that waits for
    /// the addition of one.
    fn of(Program { vars, body }: &Program) -> Option<Self> {
        let is_zero = |var: &Var| vars.float(*var) == Some(0.0);
        let (mut products, mut poisons) = (VarMap::default(), VarSet::default());
        let mut is_awaited = false;
        body.walk(&mut |stmt| match &stmt.op {
            Op::Prim(Prim::Binary(Binary::Mul), args) if is_zero(&args[1]) => {
                products.insert(stmt.results[0], args[0]);
            }
            // `0 * x + x` is how a partial is made NaN where it is infinite. A choice often
            // discards that, which a guard would not.
            Op::Prim(Prim::Binary(Binary::Add), args) => {
                let is_poison = |&k: &usize| products.get(&args[k]) == Some(&args[1 - k]);
                poisons.extend((0..2).filter(is_poison).map(|k| args[k]));
            }
            Op::Loop(looped) if !looped.is_parallel() => {
                let mut prims = looped.body.stmts.iter().filter_map(Stmt::prim);
                is_awaited |= prims
                    .any(|(prim, args)| *prim == Prim::Binary(Binary::Add) && is_zero(&args[1]));
            }
            _ => {}
        });
        if products.len() == poisons.len() && !is_awaited {
            return None;
        }
        let mut zeros = Self::default();
        body.uses(&mut |var| zeros.all.extend(is_zero(&var).then_some(var)));
        body.walk(&mut |stmt| {
            if let Some(operands) = zeros.operands(stmt, vars)
                && !poisons.contains(&stmt.results[0])
            {
                zeros.all.insert(stmt.results[0]);
                zeros.computed.push((stmt.results[0], operands.into()));
            }
        });
        Some(zeros)
    }

    /// The floats that a statement makes a zero from, if it does.
    fn operands<'s>(&self, stmt: &'s Stmt, vars: &Vars) -> Option<&'s [Var]> {
        let is_zero = |var: &Var| self.all.contains(var);
        let may_be_finite = |var: &Var| vars.float(*var).is_none_or(f64::is_finite);
        match stmt.prim()? {
            (Prim::Binary(Binary::Mul), args) => {
                (args.iter().any(is_zero) && args.iter().all(may_be_finite)).then_some(args)
            }
            (Prim::Select, [_, args @ ..])
            | (
                Prim::Binary(Binary::Add | Binary::Sub) | Prim::Unary(Unary::Neg) | Prim::NanGuard,
                args,
            ) => args.iter().all(is_zero).then_some(args),
            _ => None,
        }
    }
}
