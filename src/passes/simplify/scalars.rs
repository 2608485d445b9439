//! Folds scalar operations and checks. No rule changes a floating-point result, but for one that
//! spares a derivative an overflow.

use cotangent_runtime::math::POWER_GUARD;

use super::Simplifier;
use crate::analysis::plus_constant;
use crate::interp;
use crate::ir::*;

/// The largest constant exponent that becomes multiplications.
const UNROLLED_POWER: u64 = 32;

impl Simplifier<'_> {
    pub fn prim(&mut self, prim: Prim, args: &[Var]) -> Var {
        let mut args = VarList::from_slice(args);
        if prim == Prim::StopGradient && self.goal.is_last_order {
            return args[0];
        }
        if self.goal.rewrite {
            self.order_operands(&prim, &mut args);
            if let Some(folded) = self.fold(&prim, &args) {
                return folded;
            }
        }
        let result = self.place_prim(prim.clone(), &args).0.expect("a result");
        if prim == Prim::Select && self.may_be_count_test(args[0]) {
            (self.selected.entry(args[0]).or_default()).push((result, args[1]));
        }
        if self.goal.rewrite && self.e.ty(result).is(Scalar::I64) {
            self.note_choices(result, &prim, &args);
        }
        if !self.e.ty(result).is_scalar() && !self.shapes.dims.contains_key(&result) {
            self.describe(result, &prim, &args);
        }
        self.canonical(result)
    }

    pub fn binary(&mut self, op: Binary, a: Var, b: Var) -> Var {
        self.prim(Prim::Binary(op), &[a, b])
    }

    pub fn definition(&self, var: Var) -> Option<(&Prim, &[Var])> {
        let (prim, args) = self.definitions.get(&var)?;
        Some((prim, args))
    }

    pub fn is_zero(&self, linear: Var) -> bool {
        matches!(self.definition(linear), Some((Prim::Zero, _)))
    }

    fn may_be_count_test(&self, condition: Var) -> bool {
        let is_zero = |var| self.e.vars.int(var) == Some(0);
        matches!(self.definition(condition), Some((Prim::Binary(Binary::Lt), args)) if is_zero(args[0]))
    }

    fn operand_of(&self, op: Unary, var: Var) -> Option<Var> {
        let (prim, args) = self.definition(var)?;
        (*prim == Prim::Unary(op)).then(|| args[0])
    }

    /// An integer as a variable plus a constant.
    fn offset(&self, var: Var) -> (Var, i64) {
        let sum = |(prim, args)| plus_constant(prim, args, &self.e.vars);
        self.definition(var).and_then(sum).unwrap_or((var, 0))
    }

    /// Literals go last, so that rules and sharing need look only one way.
    fn order_operands(&self, prim: &Prim, args: &mut [Var]) {
        use Binary::*;
        if matches!(
            prim,
            Prim::Binary(Add | Mul | Eq | Ne | And | Or) | Prim::Plus
        ) {
            args.sort_by_key(|&var| (self.e.vars.literal(var).is_some(), var));
        }
    }

    fn fold(&mut self, prim: &Prim, args: &[Var]) -> Option<Var> {
        let literals: Option<Vec<Literal>> = args.iter().map(|&v| self.e.vars.literal(v)).collect();
        if let Some(literals) = literals.filter(|_| !prim.is_monoid())
            && let Some(value) = interp::scalar(prim, &literals)
        {
            return Some(self.e.constant(value));
        }
        match (prim, args) {
            (Prim::Unary(Unary::Not), &[x]) => self.operand_of(Unary::Not, x),
            (Prim::Unary(Unary::Call(Function::UnknownSlope)), _) if self.goal.is_last_order => {
                Some(self.e.constant(0.0))
            }
            (Prim::Unary(Unary::Neg), &[x]) => self.fold_negation(x),
            (Prim::Binary(op), &[a, b]) => match self.e.ty(a).scalar() {
                Scalar::F64 => self.fold_float(*op, a, b),
                Scalar::I64 => self.fold_int(*op, a, b),
                _ => self.fold_bool(*op, a, b),
            },
            (Prim::Cast(to), &[x]) if self.e.ty(x).scalar() == *to => Some(x),
            (Prim::Cast(Scalar::F64), &[x]) => self.before_exact_narrowing(x),
            (Prim::Select, &[condition, a, b]) => self.fold_select(condition, a, b),
            (Prim::Plus, &[zero, other] | &[other, zero]) if self.is_zero(zero) => Some(other),
            (Prim::Scale, &[linear, by])
                if self.is_zero(linear) || self.e.vars.float(by) == Some(1.0) =>
            {
                Some(linear)
            }
            (Prim::Total, &[linear]) if self.is_zero(linear) => Some(self.e.constant(0.0)),
            _ => self.fold_array(prim, args),
        }
    }

    /// The negative of an `f32` needs no rounding.
    fn before_exact_narrowing(&self, narrowed: Var) -> Option<Var> {
        let before_cast = |to, var| {
            let (prim, args) = self.definition(var)?;
            (*prim == Prim::Cast(to)).then(|| args[0])
        };
        let negated = before_cast(Scalar::F32, narrowed)?;
        let source = before_cast(Scalar::F64, self.operand_of(Unary::Neg, negated)?)?;
        self.e.ty(source).is(Scalar::F32).then_some(negated)
    }

    /// Whether two products differ only in the sign of a factor, as the partials of `-x * x` do.
    fn are_opposite(&self, a: Var, b: Var) -> bool {
        let (Some([x, y]), Some(other)) = (self.factors(a), self.factors(b)) else {
            return false;
        };
        [(x, y), (y, x)].into_iter().any(|(negated, same)| {
            (self.operand_of(Unary::Neg, negated))
                .is_some_and(|x| other == [x, same] || other == [same, x])
        })
    }

    fn factors(&self, product: Var) -> Option<[Var; 2]> {
        match self.definition(product)? {
            (Prim::Binary(Binary::Mul), &[a, b]) => Some([a, b]),
            _ => None,
        }
    }

    fn fold_negation(&mut self, x: Var) -> Option<Var> {
        let Some([a, b]) = self.factors(x) else {
            return self.operand_of(Unary::Neg, x);
        };
        let unsigned = |(a, b)| Some((self.operand_of(Unary::Neg, a)?, b));
        let (a, b) = [(a, b), (b, a)].into_iter().find_map(unsigned)?;
        Some(self.binary(Binary::Mul, a, b))
    }

    fn fold_select(&mut self, condition: Var, a: Var, b: Var) -> Option<Var> {
        if let Some(opposite) = self.operand_of(Unary::Not, condition) {
            return Some(self.prim(Prim::Select, &[opposite, b, a]));
        }
        let truth = |var| {
            self.e
                .vars
                .literal(var)
                .filter(|l| l.scalar == Scalar::Bool)
        };
        match [condition, a, b].map(|var| truth(var).map(Literal::is_true)) {
            [Some(holds), ..] => Some(if holds { a } else { b }),
            _ if a == b => Some(a),
            [_, Some(true), _] => Some(self.binary(Binary::Or, condition, b)),
            [_, _, Some(false)] => Some(self.binary(Binary::And, condition, a)),
            [_, Some(false), _] => {
                let opposite = self.prim(Prim::Unary(Unary::Not), &[condition]);
                Some(self.binary(Binary::And, opposite, b))
            }
            _ => None,
        }
    }

    fn fold_bool(&mut self, op: Binary, a: Var, b: Var) -> Option<Var> {
        match (op, self.e.vars.literal(b)?.is_true()) {
            (Binary::And | Binary::Eq, true) | (Binary::Or | Binary::Ne, false) => Some(a),
            (Binary::And, false) | (Binary::Or, true) => Some(b),
            _ => None,
        }
    }

    fn fold_float(&mut self, op: Binary, a: Var, b: Var) -> Option<Var> {
        use Binary::*;
        let negated = [a, b].map(|var| self.operand_of(Unary::Neg, var));
        let is_power_of_two =
            |c: f64| c.is_normal() && c.to_bits() << 12 == 0 && c.recip().is_normal();
        Some(match (op, self.e.vars.float(b), negated) {
            (Add, Some(c), _) if c.to_bits() == (-0.0_f64).to_bits() => a,
            (Sub, Some(c), _) if c.to_bits() == 0 => a,
            (Mul | Div, Some(1.0), _) => a,
            (Mul, Some(-1.0), _) => self.prim(Prim::Unary(Unary::Neg), &[a]),
            (Mul, Some(c), [Some(a), _]) => {
                let opposite = self.e.constant(-c);
                self.binary(Mul, a, opposite)
            }
            // Folds constant factors in derivative code, such as the 2 and the 0.5 in the
            // derivative of `0.5 * x²`.
            (Mul, Some(c), _) if self.e.at.phase != Phase::Primal => {
                let [x, factor] = self.factors(a)?;
                let is_exact = |&k: &f64| is_power_of_two(k) && (k * c).is_normal();
                let both = self.e.vars.float(factor).filter(is_exact)? * c;
                let both = self.e.constant(both);
                self.binary(Mul, x, both)
            }
            (Mul, _, [Some(a), Some(b)]) => self.binary(Mul, a, b),
            (Div, Some(c), _) if is_power_of_two(c) => {
                let reciprocal = self.e.constant(c.recip());
                self.binary(Mul, a, reciprocal)
            }
            (Add, _, [_, Some(b)]) => self.binary(Sub, a, b),
            (Add, _, [Some(a), _]) => self.binary(Sub, b, a),
            (Sub, _, [_, Some(b)]) => self.binary(Add, a, b),
            (Sub, ..) if self.e.at.phase != Phase::Primal && self.are_opposite(a, b) => {
                let twice = self.e.constant(-2.0);
                self.binary(Mul, b, twice)
            }
            (Call(Function2::Pow), Some(2.0), _) if self.goal.is_last_order => {
                self.binary(Mul, a, a)
            }
            (Powi, ..) => return self.fold_power(a, self.e.vars.int(b)?),
            _ => return None,
        })
    }

    /// Until the last order a power keeps its own rule, which is right where a product overflows.
    fn fold_power(&mut self, base: Var, exponent: i64) -> Option<Var> {
        let one = self.e.constant(1.0);
        let magnitude = exponent.unsigned_abs();
        match exponent {
            0 => return Some(one),
            1 => return Some(base),
            _ if !self.goal.is_last_order || magnitude > UNROLLED_POWER => return None,
            _ => {}
        }
        if exponent > 0 {
            return Some(self.by_squaring(base, magnitude));
        }
        if exponent == -1 {
            return Some(self.binary(Binary::Div, one, base));
        }
        // As the runtime's `powi` does it, so that a constant exponent changes no result.
        let half = self.by_squaring(base, magnitude / 2);
        let rest = match magnitude % 2 {
            0 => half,
            _ => self.binary(Binary::Mul, half, base),
        };
        let size = self.prim(Prim::Unary(Unary::Abs), &[base]);
        let is_large = self.binary(Binary::Lt, one, size);
        let [down, up] = [POWER_GUARD.recip(), POWER_GUARD].map(|guard| self.e.constant(guard));
        let guard = self.prim(Prim::Select, &[is_large, down, up]);
        let guarded = self.binary(Binary::Mul, half, guard);
        let power = self.binary(Binary::Mul, guarded, rest);
        Some(self.binary(Binary::Div, guard, power))
    }

    fn by_squaring(&mut self, base: Var, exponent: u64) -> Var {
        let (mut power, mut square) = (self.e.constant(1.0), base);
        for bit in 0..=exponent.ilog2() {
            if exponent >> bit & 1 == 1 {
                power = self.binary(Binary::Mul, power, square);
            }
            square = self.binary(Binary::Mul, square, square);
        }
        power
    }

    fn fold_int(&mut self, op: Binary, a: Var, b: Var) -> Option<Var> {
        use Binary::*;
        let ((base, offset), (other_base, other_offset)) = (self.offset(a), self.offset(b));
        let inside = |count| self.is_inside_loop_of(count, self.scopes.len());
        Some(match (op, self.e.vars.int(b)) {
            (Add, Some(0)) | (Mul | Div, Some(1)) => a,
            (Mul, Some(0)) => b,
            (Add, Some(more)) if base != a => {
                let offset = self.e.constant(offset.wrapping_add(more));
                self.binary(Add, base, offset)
            }
            (Sub, Some(less)) => {
                let offset = self.e.constant(less.wrapping_neg());
                self.binary(Add, a, offset)
            }
            (Sub, _) if base == other_base => self.e.constant(offset.wrapping_sub(other_offset)),
            (Sub, _) => match self.definition(a)? {
                (Prim::Binary(Add), &[rest, same] | &[same, rest]) if same == b => rest,
                _ => return None,
            },
            (Eq | Le, _) if a == b => self.e.constant(true),
            (Ne | Lt, _) if a == b => self.e.constant(false),
            (Eq, Some(value)) if self.choices.contains_key(&a) => return self.fold_equal(a, value),
            (Lt, _) if self.is_within(a, b) => self.e.constant(true),
            (Lt, _) if self.e.vars.int(a) == Some(0) && inside(b) => self.e.constant(true),
            _ => return None,
        })
    }

    /// Whether `0 <= index < size` wherever both are defined.
    pub fn is_within(&self, index: Var, size: Var) -> bool {
        let size = self.shapes.canonical(size);
        let int = |var| self.e.vars.int(var);
        match self
            .counts
            .get(&index)
            .map(|&count| self.shapes.canonical(count))
        {
            Some(count) => count == size || int(count).zip(int(size)).is_some_and(|(n, m)| n <= m),
            None => (int(size).and_then(|size| Some((size, self.values(index)?))))
                .is_some_and(|(size, values)| values.iter().all(|i| (0..size).contains(i))),
        }
    }

    fn is_natural(&self, var: Var) -> bool {
        self.counts.contains_key(&var) || matches!(self.definition(var), Some((Prim::Dim(_), _)))
    }

    pub fn check(&mut self, failure: Failure, a: Var, b: Var) {
        let test = failure.test();
        let passes = match (test, self.e.vars.int(a), self.e.vars.int(b)) {
            (_, Some(a), Some(b)) => test.passes(a, b),
            (Test::Within, ..) => self.is_within(a, b),
            (Test::AtMost, Some(..=0), _) if self.is_natural(b) => true,
            (Test::Equal | Test::AtMost, ..) => a == b,
            (Test::Never, ..) => false,
        };
        if passes && self.goal.rewrite {
            return;
        }
        // The index of the loop that this is directly in is highest in the last iteration.
        if let Some(&count) = self
            .counts
            .get(&a)
            .filter(|_| test == Test::Within && self.goal.rewrite)
            && self.depth_of(a) == self.depth()
            && self.depth_of(b) < self.depth()
        {
            let minus_one = self.e.constant(-1_i64);
            let last = self.binary(Binary::Add, count, minus_one);
            return self.check(failure, last, b);
        }
        let (_, ran_at) = self.place_prim(Prim::Check(failure), &[a, b]);
        if test == Test::Equal && self.goal.rewrite {
            self.equate(a, b, ran_at);
        }
    }

    /// Whether an integer is a loop's index, or comes of one by arithmetic with outer values.
    fn follows_index(&self, mut var: Var) -> bool {
        while let Some((Prim::Binary(_), &[a, b])) = self.definition(var)
            && self.depth_of(a) != self.depth_of(b)
        {
            var = std::cmp::max_by_key(a, b, |&operand| self.depth_of(operand));
        }
        self.counts.contains_key(&var)
    }

    fn equate(&mut self, a: Var, b: Var, ran_at: usize) {
        let mut pair = [a, b];
        pair.sort_by_key(|&var| (self.e.vars.literal(var).is_none(), self.depth_of(var), var));
        let [older, newer] = pair;
        if self.e.vars.literal(newer).is_some() || older == newer {
            return;
        }
        // Such a check holds in one iteration at best. With the other size for the loop's index,
        // reads would leave the loop and fail ahead of it.
        if self.depth_of(older) < self.depth_of(newer) && self.follows_index(newer) {
            return;
        }
        if self.depth_of(newer) == ran_at {
            self.shapes.equal.insert(newer, older);
        } else {
            self.assume(newer, older);
        }
    }
}
