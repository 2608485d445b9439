//! Gradients, and Jacobian-vector and vector-Jacobian products.
//!
//! To differentiate by several values, pass them as a tuple. The closure captures the others.

use super::function::Lambda;
use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{Derive, Emitter, Literal, Mode, Op, Scalar, Var};

/// Why the command or operation `what` cannot take a function with this result.
pub fn not_one_float(what: &str, result: &Ty) -> String {
    let cure = match result.holds_floats() {
        true => "use `jacobian`, or reduce the result to one number",
        false => "only floats have derivatives",
    };
    format!("`{what}` needs a scalar result, one `f64` or `f32`, but found `{result}`: {cure}")
}

impl Builder {
    pub(super) fn holds_floats(&self, leaf: Var) -> bool {
        self.emit(|e| e.ty(leaf).holds_floats())
    }

    pub(super) fn float_leaves(&self, term: &Term) -> Vec<Var> {
        let leaves = term.leaves.iter().copied();
        leaves.filter(|&leaf| self.holds_floats(leaf)).collect()
    }

    /// A derivative of the primal's type and shape, from its float leaves: tags are the primal's,
    /// and the other integers and `bool`s are zero.
    pub(super) fn derivative_like(&self, primal: &Term, floats: &[Var]) -> Result<Term> {
        let mut floats = floats.iter().copied();
        let mut leaf = |e: &mut Emitter, leaf: Var, is_tag: bool| {
            let scalar = e.ty(leaf).scalar();
            match scalar.is_float() {
                true => floats.next().expect("there is one for each float leaf"),
                false if is_tag => leaf,
                false => e.map_scalars(&[leaf], &mut |e, _| e.constant(Literal::zero(scalar))),
            }
        };
        let tagged = primal.leaves.iter().zip(primal.ty.tags());
        let leaves = self.emit(|e| tagged.map(|(&var, is_tag)| leaf(e, var, is_tag)).collect());
        self.term(primal.ty.clone(), leaves)
    }

    /// As `derivative_like`, from linear values.
    pub(super) fn totals_like(&self, primal: &Term, linear: &[Var]) -> Result<Term> {
        let total = |(&linear, leaf)| self.emit(|e| e.total(linear, e.ty(leaf).scalar()));
        let totals: Vec<Var> = linear
            .iter()
            .zip(self.float_leaves(primal))
            .map(total)
            .collect();
        self.derivative_like(primal, &totals)
    }

    pub(super) fn seeds(&self, term: &Term) -> Vec<Var> {
        let floats = self.float_leaves(term).into_iter();
        floats.map(|leaf| self.emit(|e| e.inject(leaf))).collect()
    }

    /// Runs the closure into a function of the float leaves of `at`. It captures the others.
    pub(super) fn function_at(
        &self,
        at: &Term,
        f: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<Lambda> {
        let mut param = at.clone();
        for leaf in param
            .leaves
            .iter_mut()
            .filter(|leaf| self.holds_floats(**leaf))
        {
            *leaf = self.emit(|e| e.vars.fresh_like(*leaf));
        }
        let (region, result) = self.enclose(self.float_leaves(&param), || f(param))?;
        Ok(Lambda { region, result })
    }

    /// The function's value, and the derived linear values.
    pub(super) fn derive(
        &self,
        mode: Mode,
        function: Lambda,
        at: &Term,
        seeds: Vec<Var>,
        directions: Option<Var>,
    ) -> (Term, Vec<Var>) {
        let width = function.region.results.len();
        let derive = Derive {
            mode,
            function: function.region,
            at: self.float_leaves(at),
            seeds,
            directions,
        };
        let mut leaves = self.emit(|e| e.emit(Op::Derive(Box::new(derive)))).to_vec();
        let derived = leaves.split_off(width);
        let ty = function.result;
        (Term { ty, leaves }, derived)
    }

    pub(super) fn require_float_result(&self, what: &str, result: &Ty) -> Result<()> {
        if result.as_scalar().is_some_and(Scalar::is_float) {
            return Ok(());
        }
        Err(self.error(not_one_float(what, result)))
    }

    /// Gives `(y, gradient)`.
    pub fn value_and_grad(
        &self,
        at: &Term,
        f: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<(Term, Term)> {
        let function = self.function_at(at, f)?;
        self.require_float_result("grad", &function.result)?;
        self.gradient_of(function, at)
    }

    pub(super) fn gradient_of(&self, function: Lambda, at: &Term) -> Result<(Term, Term)> {
        let seeds = self.seeds(&self.constant(1.0));
        let (value, linear) = self.derive(Mode::Reverse, function, at, seeds, None);
        Ok((value, self.totals_like(at, &linear)?))
    }

    /// Gives `(y, dy)`.
    pub fn jvp(
        &self,
        at: &Term,
        dx: &Term,
        f: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<(Term, Term)> {
        self.require_same_shape("the point and the direction of `jvp`", at, dx)?;
        let function = self.function_at(at, f)?;
        let (value, linear) = self.derive(Mode::Forward, function, at, self.seeds(dx), None);
        let dy = self.totals_like(&value, &linear)?;
        Ok((value, dy))
    }

    /// Gives `(y, dx)`.
    pub fn vjp(
        &self,
        at: &Term,
        dy: &Term,
        f: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<(Term, Term)> {
        let function = self.function_at(at, |x| {
            let y = self.keeping_location(|| f(x))?;
            self.require_same_shape("the result and the cotangent of `vjp`", &y, dy)?;
            Ok(y)
        })?;
        let (value, linear) = self.derive(Mode::Reverse, function, at, self.seeds(dy), None);
        Ok((value, self.totals_like(at, &linear)?))
    }

    /// Gives `(y, gradient, Hessian times direction)`, by forward over reverse.
    pub fn hvp(
        &self,
        at: &Term,
        direction: &Term,
        f: impl FnOnce(Term) -> Result<Term>,
    ) -> Result<(Term, Term, Term)> {
        let (both, tangents) = self.jvp(at, direction, |x| {
            let (value, gradient) = self.value_and_grad(&x, f)?;
            Ok(self.tuple(&[value, gradient]))
        })?;
        Ok((
            self.field(&both, 0)?,
            self.field(&both, 1)?,
            self.field(&tangents, 1)?,
        ))
    }
}
