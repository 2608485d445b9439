//! `cotangent check`: native code against the interpreter, and against finite differences.

use cotangent::model::{Array, Compiled, Value};
use serde_json::json;

use crate::arguments::{Backend, Quantity, Subject};
use crate::output::{print_json, split};
use crate::task::Task;
use crate::{Result, data};

/// How many floats of each parameter are moved. They are spread evenly through it.
const PROBES: usize = 64;

pub fn check(subject: &Subject) -> Result<()> {
    let task = Task::load(subject)?;
    let quantity = if task.has_gradient() {
        Quantity::Grad
    } else {
        Quantity::Jacobian
    };
    let derivative = task.derived(quantity)?;
    let native = derivative.compile_with(&subject.options(Backend::Jit))?;
    let parameters = task.function.parameters();
    if subject.data.is_empty() && !parameters.is_empty() {
        return print_json(&json!({ "compiles": true, "note": "nothing was run: give `--data`" }));
    }
    let arguments = data::read(&task.function, subject)?;
    let interpreter = subject.options(Backend::Interpreter);
    let result = native.call(&arguments)?;
    let reference = derivative.compile_with(&interpreter)?.call(&arguments)?;
    let mut checker = Checker {
        function: task.function.compile_with(&subject.options(Backend::Jit))?,
        value: floats(split(&result).0),
        epsilon: precision(&result).max(precision(&Value::Tuple(arguments.clone()))),
        arguments,
        compared: 0,
        skipped: 0,
    };

    let ((value, derivatives), (expected, expected_derivatives)) =
        (split(&result), split(&reference));
    let mut largest = checker.agree("the value", value, expected)?;
    for ((name, derivative), expected) in task.wrt.iter().zip(derivatives).zip(expected_derivatives)
    {
        let what = format!("the {} by `{name}`", quantity.name());
        largest = largest.max(checker.agree(&what, derivative, expected)?);
        let position = parameters
            .iter()
            .position(|parameter| parameter.name == *name);
        checker.probe(
            name,
            position.expect("it was differentiated by"),
            &floats(derivative),
        )?;
    }
    print_json(&json!({
        "compiles": true,
        "interpreter": { "agrees": true, "largest_relative_difference": largest },
        "finite_differences": { "agree": true, "compared": checker.compared, "skipped": checker.skipped },
    }))
}

struct Checker {
    function: Compiled,
    arguments: Vec<Value>,
    /// The floats of the function's value at the arguments.
    value: Vec<f64>,
    /// The rounding error of the narrowest float in the arguments and the result.
    epsilon: f64,
    compared: usize,
    /// Entries with a NaN, an infinity or a failure nearby, which differences cannot judge.
    skipped: usize,
}

impl Checker {
    /// The largest difference between the back ends, as a fraction of the largest float.
    fn agree(&self, what: &str, native: &Value, interpreted: &Value) -> Result<f64> {
        let without_floats = |value| map_floats(value, &mut |_| 0.0);
        if without_floats(native) != without_floats(interpreted) {
            return Err(format!("native code and the interpreter disagree on the shape, integers or variants of {what}").into());
        }
        let (native, interpreted) = (floats(native), floats(interpreted));
        let finite = interpreted.iter().filter(|x| x.is_finite());
        let scale = finite.fold(f64::MIN_POSITIVE, |scale, x| scale.max(x.abs()));
        let mut largest = 0.0f64;
        for (k, (a, b)) in native.into_iter().zip(interpreted).enumerate() {
            let difference = if a == b || (a.is_nan() && b.is_nan()) {
                0.0
            } else {
                (a - b).abs() / scale
            };
            if difference.is_nan() || difference > self.epsilon.sqrt() {
                return Err(format!("native code and the interpreter disagree on {what}, at its float {k}: {a:?} and {b:?}").into());
            }
            largest = largest.max(difference);
        }
        Ok(largest)
    }

    /// Compares some columns of a Jacobian with central differences.
    fn probe(&mut self, name: &str, position: usize, jacobian: &[f64]) -> Result<()> {
        let inputs = floats(&self.arguments[position]);
        for input in (0..inputs.len()).step_by(inputs.len().div_ceil(PROBES).max(1)) {
            let step = self.epsilon.cbrt() * inputs[input].abs().max(0.01);
            let Some((above, below)) = self
                .slopes(position, input, step)
                .zip(self.slopes(position, input, -step))
            else {
                self.skipped += self.value.len();
                continue;
            };
            for (output, (above, below)) in above.into_iter().zip(below).enumerate() {
                let (derivative, estimate) = (
                    jacobian[output * inputs.len() + input],
                    (above + below) / 2.0,
                );
                if !estimate.is_finite() {
                    self.skipped += 1;
                    continue;
                }
                // The one-sided slopes differ by the curvature, or at a kink by the whole choice.
                let rounding = 100.0 * self.epsilon * self.value[output].abs().max(1.0) / step;
                let tolerance =
                    (above - below).abs() + rounding + self.epsilon.cbrt() * estimate.abs();
                if derivative.is_nan() || (derivative - estimate).abs() > tolerance {
                    return Err(format!(
                        "finite differences disagree with the derivative of output {output} by float {input} of `{name}`: they give {estimate:?}, and it is {derivative:?}"
                    ).into());
                }
                self.compared += 1;
            }
        }
        Ok(())
    }

    /// The slope of each output over one step of one input, if the function has a value there.
    fn slopes(&self, position: usize, input: usize, step: f64) -> Option<Vec<f64>> {
        let (mut arguments, mut counter) = (self.arguments.clone(), 0..);
        let original = &self.arguments[position];
        arguments[position] = map_floats(original, &mut |x| {
            if counter.next() == Some(input) {
                x + step
            } else {
                x
            }
        });
        let taken = floats(&arguments[position])[input] - floats(original)[input];
        let moved = floats(&self.function.call(&arguments).ok()?);
        let slopes = moved
            .iter()
            .zip(&self.value)
            .map(|(moved, value)| (moved - value) / taken);
        (moved.len() == self.value.len()).then(|| slopes.collect())
    }
}

/// The value with each scalar replaced, in order.
fn map_scalars(value: &Value, replace: &mut dyn FnMut(&Value) -> Value) -> Value {
    let mut boxed = |payload: &Value| Box::new(map_scalars(payload, replace));
    match value {
        Value::Option(payload) => Value::Option(payload.as_deref().map(boxed)),
        Value::Left(payload) => Value::Left(boxed(payload)),
        Value::Right(payload) => Value::Right(boxed(payload)),
        Value::Tuple(parts) => Value::Tuple(
            parts
                .iter()
                .map(|part| map_scalars(part, replace))
                .collect(),
        ),
        Value::Array(array) => {
            let elements: Vec<Value> = array
                .values()
                .map(|element| map_scalars(&element, replace))
                .collect();
            Array::new(array.shape(), elements)
                .expect("the shape is the same")
                .into()
        }
        scalar => replace(scalar),
    }
}

fn map_floats(value: &Value, replace: &mut dyn FnMut(f64) -> f64) -> Value {
    map_scalars(value, &mut |scalar| match *scalar {
        Value::F64(x) => Value::F64(replace(x)),
        Value::F32(x) => Value::F32(replace(x.into()) as f32),
        _ => scalar.clone(),
    })
}

fn floats(value: &Value) -> Vec<f64> {
    let mut floats = Vec::new();
    map_floats(value, &mut |x| {
        floats.push(x);
        x
    });
    floats
}

fn precision(value: &Value) -> f64 {
    let mut epsilon = f64::EPSILON;
    map_scalars(value, &mut |scalar| {
        if let Value::F32(_) = scalar {
            epsilon = f32::EPSILON.into();
        }
        scalar.clone()
    });
    epsilon
}
