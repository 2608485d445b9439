//! Moves signs and small powers of two through the products of a loop's derivative code.
//!
//! ```text
//! sum |i| { -(g * (2 * x)) }         =>    -2 * sum |i| { g * x }
//! g * (2 * x),  g * (2 * y)          =>    h = 2 * g;  h * x,  h * y
//! ```
//! That rounds nothing differently. But a sum that is zero may change its sign, so the pass is not
//! for the fallback, where that sign has a meaning.

use rustc_hash::FxHashMap;

use crate::ir::*;

/// A factor is at most this and at least its inverse, so that it hardly moves what overflows.
const LARGEST: f64 = 16.0;

/// It leaves dead code.
pub fn factor(program: &mut Program) {
    program.replace_stmts(|e, mut stmt| {
        let Op::Loop(looped) = &mut stmt.op else {
            return e.push(stmt);
        };
        let factors = factor_body(e, looped);
        let mut scaled = Vec::new();
        for (k, factor) in factors {
            let start = Output::Sum(e.constant(-0.0));
            let Output::Sum(init) = std::mem::replace(&mut looped.outputs[k], start) else {
                unreachable!("only a sum has a factor");
            };
            let sum = e.vars.fresh(Type::F64);
            scaled.push((
                std::mem::replace(&mut stmt.results[k], sum),
                init,
                sum,
                factor,
            ));
        }
        e.push(stmt);
        for (result, init, sum, factor) in scaled {
            let total = e.op(sum, Binary::Mul, factor);
            redefine(e, result, Binary::Add, [init, total]);
        }
    });
}

fn redefine(e: &mut Emitter, result: Var, op: Binary, args: [Var; 2]) {
    e.push(Stmt {
        results: [result][..].into(),
        op: Op::Prim(Prim::Binary(op), args[..].into()),
        at: e.at,
    });
}

/// A number as a constant times another, which may be the product of two.
#[derive(Clone, Copy)]
struct Scaled {
    factor: f64,
    base: Var,
    product: Option<[Var; 2]>,
}

#[derive(Default)]
struct Body {
    forms: VarMap<Scaled>,
    /// How many statements read each of the body's values.
    readers: VarMap<usize>,
    multiples: FxHashMap<(Var, u64), Var>,
}

/// Rewrites the body if that saves work, and gives the factors that its sums are then short of.
fn factor_body(e: &mut Emitter, looped: &mut Loop) -> Vec<(usize, f64)> {
    let stmts = &looped.body.stmts;
    if !stmts.iter().any(|stmt| scaling(stmt, &e.vars).is_some()) {
        return Vec::new();
    }
    let mut body = Body::default();
    for stmt in stmts {
        stmt.uses(&mut |var| _ = body.readers.entry(var).and_modify(|count| *count += 1));
        (body.readers).extend(stmt.results.iter().map(|&var| (var, 0)));
    }
    let outer = e.at;
    let mut new = e.region(|e| {
        stmts.iter().for_each(|stmt| body.rewrite(e, stmt));
        looped.body.results.clone()
    });
    e.at = outer;
    let mut factors = Vec::new();
    for (k, (output, yielded)) in looped.outputs.iter().zip(&mut new.results).enumerate() {
        let form = body.form(*yielded);
        if matches!(output, Output::Sum(_)) && form.factor != 1.0 {
            *yielded = form.base;
            factors.push((k, form.factor));
        }
    }
    if products(&new) >= products(&looped.body) {
        return Vec::new();
    }
    (looped.body.stmts, looped.body.results) = (new.stmts, new.results);
    factors
}

fn is_small(factor: f64) -> bool {
    let is_power_of_two = factor.to_bits() << 12 == 0;
    is_power_of_two && (1.0 / LARGEST..=LARGEST).contains(&factor.abs())
}

/// The operands of a product or a negation of floats.
fn multiplied<'s>(stmt: &'s Stmt, vars: &Vars) -> Option<&'s [Var]> {
    let (Prim::Binary(Binary::Mul) | Prim::Unary(Unary::Neg), args) = stmt.prim()? else {
        return None;
    };
    (stmt.at.phase != Phase::Primal && vars.ty(args[0]).is(Scalar::F64)).then_some(args)
}

/// What a statement scales, and by how much.
fn scaling(stmt: &Stmt, vars: &Vars) -> Option<(Var, f64)> {
    let by = |x, factor| Some((x, vars.float(factor).filter(|&factor| is_small(factor))?));
    match *multiplied(stmt, vars)? {
        [a, b] => by(a, b).or(by(b, a)),
        ref args => Some((args[0], -1.0)),
    }
}

impl Body {
    fn form(&self, base: Var) -> Scaled {
        self.forms.get(&base).copied().unwrap_or(Scaled {
            factor: 1.0,
            base,
            product: None,
        })
    }

    /// Emits the statement, or others that define its result.
    fn rewrite(&mut self, e: &mut Emitter, stmt: &Stmt) {
        e.at = stmt.at;
        let form = match (scaling(stmt, &e.vars), multiplied(stmt, &e.vars)) {
            (Some((x, by)), _) => Scaled {
                factor: self.form(x).factor * by,
                ..self.form(x)
            },
            (_, Some(&[a, b])) => {
                let [first, second] = [a, b].map(|x| self.form(x));
                // The factor goes on the operand that is shared, or that the loop does not change.
                let sharing = |x| self.readers.get(&x).copied().unwrap_or(usize::MAX);
                let [shared, other] = match sharing(a) >= sharing(b) {
                    true => [first.base, second.base],
                    false => [second.base, first.base],
                };
                let is_plain = first.base == a && second.base == b;
                Scaled {
                    factor: first.factor * second.factor,
                    base: match is_plain {
                        true => stmt.results[0],
                        false => e.binary(Binary::Mul, shared, other),
                    },
                    product: Some([shared, other]),
                }
            }
            _ => return e.push(stmt.clone()),
        };
        if !is_small(form.factor) {
            return e.push(stmt.clone());
        }
        self.forms.insert(stmt.results[0], form);
        match form.product.filter(|_| form.base != stmt.results[0]) {
            Some([shared, other]) => {
                let multiple = self.multiple(e, shared, form.factor);
                redefine(e, stmt.results[0], Binary::Mul, [multiple, other]);
            }
            None => e.push(stmt.clone()),
        }
    }

    fn multiple(&mut self, e: &mut Emitter, x: Var, factor: f64) -> Var {
        let make = || match factor {
            1.0 => x,
            -1.0 => e.negate(x),
            _ => e.op(x, Binary::Mul, factor),
        };
        *(self.multiples.entry((x, factor.to_bits()))).or_insert_with(make)
    }
}

/// How many of the products and negations that the body needs change from iteration to iteration.
fn products(body: &Region) -> usize {
    let is_product = |stmt: &Stmt| {
        matches!(
            stmt.prim(),
            Some((Prim::Binary(Binary::Mul) | Prim::Unary(Unary::Neg), _))
        )
    };
    let own: VarSet = body
        .stmts
        .iter()
        .flat_map(|stmt| &stmt.results)
        .copied()
        .collect();
    let (mut needed, mut count) = (VarSet::from_iter(body.results.iter().copied()), 0);
    for stmt in body.stmts.iter().rev() {
        if is_product(stmt) && !needed.contains(&stmt.results[0]) {
            continue;
        }
        let mut changes = false;
        stmt.uses(&mut |var| {
            changes |= own.contains(&var);
            needed.insert(var);
        });
        count += usize::from(changes && is_product(stmt));
    }
    count
}
