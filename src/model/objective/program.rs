//! Builds an objective's programs. Each holds the data, and takes the position.

use super::binding::{Binding, Unknown, about};
use crate::Result;
use crate::builder::library::densities::Constraint;
use crate::builder::{BinaryOp, Builder, Built, Term, Ty};
use crate::contain::contained;
use crate::ir::Scalar;
use crate::model::{Array, Value, refusal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantity {
    Value,
    /// The value and the gradient.
    Gradient,
    /// The same, with the logarithms of the constraints' Jacobians added.
    Density,
    /// The value and the Jacobian.
    Jacobian,
    Hessian,
    Parameters,
    ParametersJacobian,
}

impl Quantity {
    pub const COUNT: usize = Self::ParametersJacobian as usize + 1;
}

/// One float or array of an unknown.
struct Piece<'a> {
    unknown: Unknown,
    constraint: Option<&'a Constraint<Term>>,
    sizes: &'a [Term],
    /// Its start, or zeros.
    argument: &'a Term,
}

/// Gives the unconstrained vector of each piece in turn.
type Source<'a> = dyn FnMut(Piece) -> Result<Term> + 'a;

/// The function's arguments at one position.
struct Point {
    arguments: Vec<Term>,
    /// The unknowns, in `f64`s.
    parameters: Vec<Term>,
    log_jacobian: Term,
}

/// A float, or an array of them, in another precision.
fn cast(b: &Builder, floats: &Term, to: Scalar) -> Result<Term> {
    match floats.ty.rank() {
        _ if floats.ty.element().as_scalar() == Some(to) => Ok(floats.clone()),
        0 => b.cast(floats, to),
        _ => b.map(floats, |float| b.cast(&float, to)),
    }
}

fn product(b: &Builder, sizes: &[Term]) -> Result<Term> {
    let multiply = |all, size| b.binary(BinaryOp::Mul, &all, size);
    sizes.iter().try_fold(b.constant(1i64), multiply)
}

/// What goes into making one unknown.
struct Assignment<'a, 's> {
    builder: &'a Builder,
    unknown: Unknown,
    constraint: Option<Constraint<Term>>,
    source: &'a mut Source<'s>,
    log_jacobian: &'a mut Term,
}

impl Assignment<'_, '_> {
    /// The value in `f64`s, and in its declared type.
    fn make(&mut self, shaped: &Value, argument: &Term) -> Result<(Term, Term)> {
        let b = self.builder;
        if let Value::Tuple(parts) = shaped {
            let parts = parts.iter().zip(argument.children());
            let made = parts.map(|(shaped, argument)| self.make(shaped, &argument));
            let (wide, declared): (Vec<_>, Vec<_>) = made.collect::<Result<_>>()?;
            return Ok((b.tuple(&wide), b.tuple(&declared)));
        }
        let shape = shaped.as_array().map_or(&[][..], Array::shape);
        let sizes: Vec<Term> = shape.iter().map(|&size| b.constant(size as i64)).collect();
        let free = (self.source)(Piece {
            unknown: self.unknown,
            constraint: self.constraint.as_ref(),
            sizes: &sizes,
            argument,
        })?;
        let value = match &self.constraint {
            Some(constraint) => {
                let (value, log_jacobian) = b.constrain(constraint, &free, &sizes)?;
                *self.log_jacobian = b.binary(BinaryOp::Add, self.log_jacobian, &log_jacobian)?;
                value
            }
            None if sizes.is_empty() => b.index(&free, &[b.constant(0i64)])?,
            None if sizes.len() == 1 => free,
            None => b.reshape(&free, &sizes)?,
        };
        let scalar = argument.ty.element().as_scalar();
        let declared = cast(b, &value, scalar.expect("an unknown is of floats"))?;
        Ok((value, declared))
    }
}

impl Binding {
    /// A builder, and the arguments as its constants.
    fn begin(&self) -> (Builder, Vec<Term>) {
        let built = &self.function.built;
        let builder = Builder::new(built.locations[0].clone());
        let arguments = built.params.iter().zip(&self.leaves);
        let arguments = arguments.map(|(ty, leaves)| builder.known(ty, leaves));
        (builder.clone(), arguments.collect())
    }

    /// An unknown's constraint, whose bounds may read the data and the unknowns before it.
    fn constraint(
        &self,
        b: &Builder,
        parameter: usize,
        arguments: &[Term],
    ) -> Result<Option<Constraint<Term>>> {
        let (module, index) = (&self.function.module, self.function.index);
        let is_later = |&input: &usize| {
            input > parameter && self.unknowns.iter().any(|u| u.parameter == input)
        };
        if let Some(later) = module
            .bound_inputs(index, parameter)
            .into_iter()
            .find(is_later)
        {
            let [name, later] = [parameter, later].map(|k| &self.function.parameters()[k].name);
            let message = format!(
                "the bound of `{name}` depends on `{later}`, which is estimated too: declare `{later}` first"
            );
            return Err(about(&self.function, parameter, message));
        }
        let constraint = module.constraint(index, parameter)?;
        let bound = |bound: &Built| cast(b, &b.call(bound, arguments)?, Scalar::F64);
        constraint
            .map(|constraint| constraint.try_map(bound))
            .transpose()
    }

    fn point(&self, b: &Builder, data: &[Term], source: &mut Source) -> Result<Point> {
        let mut point = Point {
            arguments: data.to_vec(),
            parameters: Vec::new(),
            log_jacobian: b.constant(0.0),
        };
        for &unknown in &self.unknowns {
            let (function, parameter) = (&self.function, unknown.parameter);
            let span = function.signature.params[parameter].1.span;
            b.locate(function.module.location(span));
            let mut assignment = Assignment {
                builder: b,
                unknown,
                constraint: self.constraint(b, parameter, &point.arguments)?,
                source,
                log_jacobian: &mut point.log_jacobian,
            };
            let (wide, declared) =
                assignment.make(&self.arguments[parameter], &point.arguments[parameter])?;
            point.parameters.push(wide);
            point.arguments[parameter] = declared;
        }
        b.locate(self.function.built.locations[0].clone());
        Ok(point)
    }

    /// The program that gives each piece's unconstrained start, or zeros, and each piece's unknown.
    /// It takes no position.
    pub fn build_start(&self) -> Result<(Built, Vec<Unknown>)> {
        contained(|| {
            let ((b, data), mut pieces, mut owners) = (self.begin(), Vec::new(), Vec::new());
            self.point(&b, &data, &mut |piece| {
                let start = cast(&b, piece.argument, Scalar::F64)?;
                let count = match piece.constraint {
                    Some(constraint) => b.free_size(constraint, piece.sizes)?,
                    None => product(&b, piece.sizes)?,
                };
                let free = match piece.constraint {
                    _ if !piece.unknown.has_start => b.replicate(&count, &b.constant(0.0))?,
                    Some(constraint) => b.unconstrain(constraint, &start)?,
                    None if piece.sizes.is_empty() => b.replicate(&count, &start)?,
                    None => b.reshape(&start, &[count])?,
                };
                pieces.push(free.clone());
                owners.push(piece.unknown);
                Ok(free)
            })?;
            Ok((b.finish(&[], &b.tuple(&pieces)), owners))
        })
    }

    pub fn build(&self, quantity: Quantity) -> Result<Built> {
        let built = &self.function.built;
        let needs_one_float = [Quantity::Gradient, Quantity::Density, Quantity::Hessian];
        if needs_one_float.contains(&quantity) && built.result.rank() > 0 {
            let (name, result) = (self.function.name(), &built.result);
            let message = format!(
                "the result of `{name}` must be one float, but it is `{result}`: reduce it to one number"
            );
            return Err(refusal(message).at(built.locations[0].clone()));
        }
        contained(|| {
            let (b, data) = self.begin();
            let position = b.parameter(&Ty::array(Ty::F64, 1));
            let point = |position: Term| {
                let (mut pieces, mut end) = (self.pieces.iter(), 0);
                self.point(&b, &data, &mut |_| {
                    let start = end;
                    end += pieces.next().expect("the pieces were counted").1 as i64;
                    b.slice(&position, &b.constant(start), &b.constant(end))
                })
            };
            let parameters = |position| Ok(b.tuple(&point(position)?.parameters));
            let value = |position| {
                let point = point(position)?;
                let value = cast(&b, &b.call(built, &point.arguments)?, Scalar::F64)?;
                match quantity {
                    Quantity::Density => b.binary(BinaryOp::Add, &value, &point.log_jacobian),
                    _ => Ok(value),
                }
            };
            let pair = |(value, derivative)| b.tuple(&[value, derivative]);
            let result = match quantity {
                Quantity::Value => value(position.clone())?,
                Quantity::Gradient | Quantity::Density => pair(b.value_and_grad(&position, value)?),
                Quantity::Jacobian => pair(b.jacobian(&position, value)?),
                Quantity::Hessian => b.hessian(&position, value)?.1,
                Quantity::Parameters => parameters(position.clone())?,
                Quantity::ParametersJacobian => b.jacobian(&position, parameters)?.1,
            };
            Ok(b.finish(&[position], &result))
        })
    }
}
