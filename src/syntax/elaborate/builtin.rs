//! The built-in operations.

use super::Activation;
use crate::builder::Term;
use crate::error::Result;
use crate::syntax::ast::Variant;
use crate::syntax::builtin::Builtin;
use crate::syntax::steps::Step;

impl Activation<'_> {
    pub(super) fn builtin(&self, builtin: Builtin, args: &[Term], step: &Step) -> Result<Term> {
        let b = &self.shared.builder;
        let closure = |args: &[Term]| self.closure(step, 0, args);
        let of_one = |x| closure(&[x]);
        let of_two = |x, y| closure(&[x, y]);
        let pair = |(first, second)| b.tuple(&[first, second]);
        let payloads = || self.function.inferred[&step.result].children();
        match builtin {
            Builtin::Unary(op) => b.unary(op, &args[0]),
            Builtin::Binary(op) => b.binary(op, &args[0], &args[1]),
            Builtin::Variant(Variant::Some) => Ok(b.some(&args[0])),
            Builtin::Variant(Variant::None) => Ok(b.none(&payloads()[0])),
            Builtin::Variant(Variant::Left) => Ok(b.left(&args[0], &payloads()[1])),
            Builtin::Variant(Variant::Right) => Ok(b.right(&payloads()[0], &args[0])),
            Builtin::Range => b.range(&args[0]),
            Builtin::Build => b.build(&b.spread(&args[0]), closure),
            Builtin::Map => b.map(&args[0], of_one),
            Builtin::Zip => b.zip(&args[0], &args[1]),
            Builtin::Replicate => b.replicate(&args[0], &args[1]),
            Builtin::Reshape => b.reshape(&args[0], &b.spread(&args[1])),
            Builtin::Transpose => b.transpose(&args[0]),
            Builtin::Concat => b.concat(&args[0], &args[1]),
            Builtin::Slice => b.slice(&args[0], &args[1], &args[2]),
            Builtin::Stack => b.stack(&args[0]),
            Builtin::Len => b.len(&args[0]),
            Builtin::Shape if args[0].ty.rank() == 1 => b.len(&args[0]),
            Builtin::Shape => Ok(b.tuple(&b.shape(&args[0])?)),
            Builtin::Update => b.update(&args[0], &b.spread(&args[1]), &args[2]),
            Builtin::ScatterAdd => b.scatter_add(&args[0], &args[1], &args[2]),
            Builtin::Sum => b.sum(&args[0]),
            Builtin::Product => b.product(&args[0]),
            Builtin::Extreme(which) => b.extreme(which, &args[0]),
            Builtin::ArgExtreme(which) => b.arg_extreme(which, &args[0]),
            Builtin::SumInner => b.sum_inner(&args[0]),
            Builtin::ExtremeInner(which) => b.extreme_inner(which, &args[0]),
            Builtin::FoldInner(order) => b.fold_inner(order, &args[0], &args[1], of_two),
            Builtin::Fold => b.fold(&args[0], &args[1], of_two),
            Builtin::Scan => b.scan(&args[0], &args[1], of_two),
            Builtin::Iterate => b.iterate(&args[0], &args[1], of_two),
            Builtin::WhileLoop => {
                b.while_loop(&args[0], of_one, |state| self.closure(step, 1, &[state]))
            }
            Builtin::Dot => b.dot(&args[0], &args[1]),
            Builtin::Matvec => b.matvec(&args[0], &args[1]),
            Builtin::Matmul => b.matmul(&args[0], &args[1]),
            Builtin::Norm => b.norm(&args[0]),
            Builtin::Logsumexp => b.logsumexp(&args[0]),
            Builtin::Cholesky => b.cholesky(&args[0]),
            Builtin::Grad => Ok(b.value_and_grad(&args[0], of_one)?.1),
            Builtin::Jvp => b.jvp(&args[0], &args[1], of_one).map(pair),
            Builtin::Vjp => b.vjp(&args[0], &args[1], of_one).map(pair),
            Builtin::Jacobian => Ok(b.jacobian(&args[0], of_one)?.1),
            Builtin::StopGradient => b.stop_gradient(&args[0]),
            Builtin::Recompute => b.recompute(|| closure(&[])),
            Builtin::CustomVjp => b.custom_vjp(&args[0], of_one, |tape, dy| {
                self.closure(step, 1, &[tape, dy])
            }),
            Builtin::Error => unreachable!("the checker makes it `Action::Raise`"),
        }
    }
}
