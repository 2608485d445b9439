//! The floats of the estimated parameters as one list, with a name for each.

use cotangent::model::{Array, Value};

pub struct Elements {
    pub parameters: Vec<String>,
    /// A value of each parameter's shape.
    shapes: Vec<Value>,
    /// In row-major order, as a model file would index them: `m[0, 1]`.
    pub labels: Vec<String>,
    /// In column-major order, as CmdStan names them: `m.1.2`. Each has its place in `labels`.
    pub columns: Vec<(String, usize)>,
}

impl Elements {
    pub fn new(parameters: Vec<String>, shapes: Vec<Value>) -> Self {
        let mut elements = Self {
            parameters: parameters.clone(),
            shapes: shapes.clone(),
            labels: Vec::new(),
            columns: Vec::new(),
        };
        for (name, shaped) in parameters.iter().zip(&shapes) {
            elements.name(name, name, shaped);
        }
        elements
    }

    fn name(&mut self, label: &str, column: &str, shaped: &Value) {
        match shaped {
            Value::Tuple(parts) => {
                for (k, part) in parts.iter().enumerate() {
                    self.name(
                        &format!("{label}.{k}"),
                        &format!("{column}:{}", k + 1),
                        part,
                    );
                }
            }
            Value::Array(array) => {
                let mut placed = Vec::new();
                for mut offset in 0..array.values().len() {
                    let mut reversed = Vec::new();
                    for size in array.shape().iter().rev() {
                        reversed.push(offset % size);
                        offset /= size;
                    }
                    let indices: Vec<_> = reversed.iter().rev().collect();
                    placed.push((reversed.clone(), self.labels.len()));
                    self.labels.push(format!("{label}{indices:?}"));
                }
                placed.sort();
                for (reversed, place) in placed {
                    let indices = reversed.iter().rev().map(|index| format!(".{}", index + 1));
                    (self.columns).push((column.to_owned() + &indices.collect::<String>(), place));
                }
            }
            _ => {
                self.columns.push((column.into(), self.labels.len()));
                self.labels.push(label.into());
            }
        }
    }

    /// The labels of the elements that pass a test.
    pub fn such_that(&self, test: impl Fn(usize) -> bool) -> Vec<&str> {
        let places = (0..self.labels.len()).filter(|&place| test(place));
        places.map(|place| self.labels[place].as_str()).collect()
    }

    /// A value of each parameter's shape, from a number for each element.
    pub fn shape(&self, numbers: &[f64]) -> Vec<Value> {
        fn fill(shaped: &Value, numbers: &mut &[f64]) -> Value {
            let mut take = |count| numbers.split_off(..count).expect("there is one for each");
            match shaped {
                Value::Array(array) => {
                    let array = Array::new(array.shape(), take(array.values().len()).to_vec());
                    array.expect("the elements fill the shape").into()
                }
                Value::Tuple(parts) => {
                    Value::Tuple(parts.iter().map(|p| fill(p, numbers)).collect())
                }
                _ => take(1)[0].into(),
            }
        }
        let rest = &mut &*numbers;
        self.shapes
            .iter()
            .map(|shaped| fill(shaped, rest))
            .collect()
    }
}

/// The numbers in a value, in row-major order.
pub fn numbers(value: &Value) -> Vec<f64> {
    match *value {
        Value::Tuple(ref parts) => parts.iter().flat_map(numbers).collect(),
        Value::Array(ref array) => array.values().flat_map(|item| numbers(&item)).collect(),
        Value::F64(number) => vec![number],
        Value::F32(number) => vec![number.into()],
        Value::I64(number) => vec![number as f64],
        Value::I32(number) => vec![number.into()],
        _ => Vec::new(),
    }
}
