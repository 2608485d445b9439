//! Chooses the *gain*: the power of two by which the fast version multiplies its linear values.
//!
//! An exponential that is about to vanish, as in a mixture, has a tiny derivative. The cotangents of
//! all the work behind its argument are then subnormal, and Intel processors take a hundred times as
//! long to multiply those. A gain lifts them out of that range, and is exact. If a value overflows
//! because of it, the NaN guard fails and the fallback runs.
//!
//! The gain costs a few operations for each seed and each finished derivative. So it is used where
//! there is much to save and that cost is of a lower order than the function's own:
//! - the argument of an exponential depends on a loop that reduces or carries a value, and
//! - the function's loops nest more deeply than its parameters and results have axes.

use super::Presence;
use crate::analysis::influenced;
use crate::ir::*;

const GAIN: f64 = 2.0 * (1_u128 << 127) as f64;

pub fn linear_gain(source: &Program, presence: Presence) -> f64 {
    // Only first derivatives with no custom rule inside get a gain, so that gains never compound.
    let orders = nesting(&source.body, |op| {
        matches!(op, Op::Derive(_) | Op::Custom(_))
    });
    let mut is_worthwhile = |stmt: &Stmt| match &stmt.op {
        Op::Derive(derive) => pays(&derive.function, &source.vars),
        _ => false,
    };
    match presence == Presence::Ignored && orders == 1 && source.body.any(&mut is_worthwhile) {
        true => GAIN,
        false => 1.0,
    }
}

fn pays(function: &Region, vars: &Vars) -> bool {
    let ends = function.params.iter().chain(&function.results);
    let axes = ends.map(|&var| axes(vars.ty(var))).max().unwrap_or(0);
    let (mut exponents, mut gathered) = (Vec::new(), Vec::new());
    function.walk(&mut |stmt| match &stmt.op {
        Op::Prim(Prim::Unary(Unary::Call(Function::Exp)), args) => exponents.push(args[0]),
        Op::Loop(looped) => {
            let outputs = looped.outputs.iter().zip(&stmt.results);
            gathered.extend(outputs.filter(|(o, _)| !o.is_array()).map(|(_, &var)| var));
            gathered.extend(looped.carried().map(|(param, ..)| param));
        }
        _ => {}
    });
    if exponents.is_empty() || nesting(function, |op| matches!(op, Op::Loop(_))) <= axes {
        return false;
    }
    let later = influenced(&function.stmts, gathered, &mut vars.clone());
    exponents.iter().any(|exponent| later.contains(exponent))
}

/// Those of an array's elements count too.
fn axes(ty: &Type) -> usize {
    match ty.is_scalar() {
        true => 0,
        false => ty.rank() + axes(ty.element()),
    }
}

/// The most operations that pass the test and lie one inside another.
fn nesting(region: &Region, counts: fn(&Op) -> bool) -> usize {
    let around = |stmt: &Stmt| {
        let inner = stmt.op.regions().into_iter().map(|r| nesting(r, counts));
        inner.max().unwrap_or(0) + usize::from(counts(&stmt.op))
    };
    region.stmts.iter().map(around).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Module;

    fn has_gain(derivative: &str) -> bool {
        let text = format!("fn f(x: [f64; n], a: [f64; m, n]) -> [f64; _] {{ {derivative} }}");
        let built = Module::new("gain.ct", &text).unwrap().build(0).unwrap();
        assert_eq!(linear_gain(&built.program, Presence::Tracked), 1.0);
        linear_gain(&built.program, Presence::Ignored) == 2.0_f64.powi(128)
    }

    #[test]
    fn a_gain_needs_an_exponential_of_much_work() {
        let gradient = |body| format!("grad(|x| {body}, x)");
        let mixture = "logsumexp(build(m, |i| -dot(a[i] - x, a[i] - x)))";
        assert!(has_gain(&gradient(mixture)));
        assert!(!has_gain(&format!(
            "jvp(|x| {}, x, x).1",
            gradient(mixture)
        )));
        for body in [
            "logsumexp(x)",
            "sum(build(m, |i| sin(dot(a[i], x))))",
            "sum(build(m, |i| dot(a[i], exp(x))))",
        ] {
            assert!(!has_gain(&gradient(body)), "{body}");
        }
    }
}
