//! Which parameters are estimated, their shapes, and where each lies in the position.

use super::floats;
use crate::builder::{Annotation, Size, Ty};
use crate::call::Executable;
use crate::ir::Datum;
use crate::model::array::volume;
use crate::model::{Array, Function, Value, leaves, refusal};
use crate::{Backend, Error, ErrorKind, Options, Result, Workspace};

/// The most floats that can be estimated.
const MAX_FLOATS: usize = 1 << 24;

pub struct Binding {
    pub function: Function,
    /// One for each parameter. That of an estimated one is its start, or else zeros.
    pub arguments: Vec<Value>,
    /// The leaves of each argument.
    pub leaves: Vec<Vec<Datum>>,
    /// In the order of their declarations.
    pub unknowns: Vec<Unknown>,
    /// For each float or array in the unknowns: its parameter, and how much of the position it takes.
    pub pieces: Vec<(usize, usize)>,
    /// For each entry of the position, the start that the data give it.
    pub start: Vec<Option<f64>>,
}

#[derive(Clone, Copy)]
pub struct Unknown {
    pub parameter: usize,
    pub has_start: bool,
}

fn is_float(ty: &Ty) -> bool {
    ty.as_scalar().is_some_and(|scalar| scalar.is_float())
}

fn can_be_estimated(ty: &Ty) -> bool {
    match ty {
        Ty::Tuple(parts) => !parts.is_empty() && parts.iter().all(can_be_estimated),
        Ty::Array(element, _) => is_float(element),
        _ => is_float(ty),
    }
}

fn zeros(annotation: Annotation, size: &dyn Fn(Size) -> Result<usize>) -> Result<Value> {
    if let Ty::Tuple(_) = annotation.ty {
        let parts = annotation.children().map(|part| zeros(part, size));
        return Ok(Value::Tuple(parts.collect::<Result<_>>()?));
    }
    let shape = annotation.own().iter().map(|&axis| size(axis));
    let shape = shape.collect::<Result<Vec<_>>>()?;
    let Some(count) = volume(&shape).filter(|&count| count <= MAX_FLOATS) else {
        let message = format!(
            "a parameter of shape {shape:?} is too large to estimate: the limit is {MAX_FLOATS} floats"
        );
        return Err(Error::new(ErrorKind::Limit, message));
    };
    Ok(match annotation.ty {
        Ty::Array(element, _) if **element == Ty::F64 => {
            Array::new(&shape, vec![0f64; count])?.into()
        }
        Ty::Array(..) => Array::new(&shape, vec![0f32; count])?.into(),
        ty if *ty == Ty::F64 => Value::F64(0.0),
        _ => Value::F32(0.0),
    })
}

/// An error about a parameter, with the place of its declaration.
pub fn about(function: &Function, parameter: usize, message: String) -> Error {
    let span = function.signature.params[parameter].1.span;
    refusal(message).at(function.module.location(span))
}

/// The data by position, with zeros for each unknown that has no start.
fn complete(function: &Function, given: &[Option<&Value>]) -> Result<Vec<Value>> {
    let signature = &function.signature;
    let or_unit = |value: &Option<&Value>| value.cloned().unwrap_or(Value::Tuple(Vec::new()));
    let mut arguments: Vec<Value> = given.iter().map(or_unit).collect();
    let named = leaves::named_sizes(signature, &arguments);
    let is_shown = |size: usize| {
        let mut params = signature.params.iter().zip(given);
        signature.parameter_for_size(size).is_some()
            || params.any(|((_, declared), value)| {
                value.is_some() && declared.sizes.contains(&Size::Named(size))
            })
    };
    for parameter in (0..given.len()).filter(|&parameter| given[parameter].is_none()) {
        let (name, declared) = &signature.params[parameter];
        let unknown = |cure: String| {
            let message = format!(
                "the data do not show the size of `{name}`: give it a value with the data, or {cure}"
            );
            Err(about(function, parameter, message))
        };
        arguments[parameter] = zeros(declared.annotation(), &|size| match size {
            Size::Fixed(size) => Ok(size as usize),
            Size::Named(size) if is_shown(size) => Ok(named[size]),
            Size::Named(size) => {
                let size = &signature.size_names[size];
                unknown(format!("add the parameter `{size}: i64`"))
            }
            Size::Any => unknown("write the size in its type".into()),
        })?;
    }
    Ok(arguments)
}

impl Binding {
    pub fn new(function: &Function, wrt: &[&str], data: &[(&str, Value)]) -> Result<Self> {
        let (name, result) = (function.name(), &function.built.result);
        if matches!(result, Ty::Tuple(_)) || !can_be_estimated(result) {
            let message = format!(
                "the result of `{name}` must be one float or an array of floats, but it is `{result}`"
            );
            return Err(refusal(message).at(function.built.locations[0].clone()));
        }
        let mut given = vec![None; function.parameters().len()];
        for (name, value) in data {
            given[function.position(name)?] = Some(value);
        }
        if let Some(origin) = &function.origin {
            // The constraints are written in the parameters of the function that was bound.
            wrt.iter()
                .try_for_each(|name| function.position(name).map(drop))?;
            let bound = (origin.data.iter()).map(|(name, value)| (name.as_str(), value.clone()));
            let all: Vec<_> = bound.chain(data.iter().cloned()).collect();
            return Self::new(&origin.function, wrt, &all);
        }
        let wrt = wrt.iter().map(|name| function.position(name));
        let wrt = wrt.collect::<Result<Vec<_>>>()?;
        let mut unknowns = Vec::new();
        for (parameter, (name, declared)) in function.signature.params.iter().enumerate() {
            let (ty, has_start) = (&declared.ty, given[parameter].is_some());
            let problem = match wrt.contains(&parameter) {
                true if can_be_estimated(ty) => {
                    unknowns.push(Unknown {
                        parameter,
                        has_start,
                    });
                    continue;
                }
                true => format!(
                    "cannot estimate `{name}`, of type `{ty}`: only floats, rectangular arrays of floats and tuples of these can be"
                ),
                false if has_start => continue,
                false => format!("missing data for the parameter `{name}`, of type `{ty}`"),
            };
            return Err(about(function, parameter, problem));
        }
        let arguments = complete(function, &given)?;
        let mut binding = Self {
            function: function.clone(),
            leaves: leaves::by_parameter(&function.signature, &arguments)?,
            arguments,
            unknowns,
            pieces: Vec::new(),
            start: Vec::new(),
        };
        if binding.float_count() > 0 {
            binding.lay_out()?;
        }
        match binding.start.is_empty() {
            true => Err(refusal(format!("`{name}` has nothing to estimate"))),
            false => Ok(binding),
        }
    }

    /// Unconstrains the starting values. The lengths of the results lay the position out.
    fn lay_out(&mut self) -> Result<()> {
        let (built, owners) = self.build_start()?;
        let options = Options::new().backend(Backend::Interpreter);
        let executable = Executable::new(built.program, built.locations, &options)?;
        let pieces = executable.call_data(&mut Workspace::new(), &[])?;
        for (piece, unknown) in pieces.chunks(1).map(floats).zip(owners) {
            if !piece.iter().all(|entry| entry.is_finite()) {
                let name = &self.function.parameters()[unknown.parameter].name;
                let message = format!(
                    "the starting value of `{name}` must be finite, and strictly inside its constraint if it has one"
                );
                return Err(about(&self.function, unknown.parameter, message));
            }
            self.pieces.push((unknown.parameter, piece.len()));
            let start = piece.iter().map(|&x| unknown.has_start.then_some(x));
            self.start.extend(start);
        }
        Ok(())
    }

    /// The number of floats in the unknowns, on the constrained scale.
    pub fn float_count(&self) -> usize {
        fn count(value: &Value) -> usize {
            match value {
                Value::Tuple(parts) => parts.iter().map(count).sum(),
                Value::Array(array) => array.values().len(),
                _ => 1,
            }
        }
        let unknowns = self.unknowns.iter();
        unknowns.map(|u| count(&self.arguments[u.parameter])).sum()
    }

    /// The options for a program of the position. They count the parameters of `function`, which
    /// the user gave, and which lacks those that were bound already.
    pub fn options(&self, function: &Function, options: &Options) -> Result<Options> {
        let (mut arguments, mut leaves) = (Vec::new(), Vec::new());
        for (parameter, ty) in function.parameters().iter().zip(&function.built.params) {
            arguments.push((ty.width(), ty.rank() > 0));
            leaves.extend_from_slice(&self.leaves[self.function.position(&parameter.name)?]);
        }
        let options = options.for_arguments(&arguments)?.for_data(&leaves)?;
        Ok(options.fixed_size(0, 0, self.start.len()))
    }
}
