//! Types with symbolic sizes, and random values of them.

use super::tape::Dice;
use crate::model::{Array, Value};

/// The size that any array has.
pub const ANY: &str = "_";

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    F64,
    F32,
    I64,
    I32,
    Bool,
    /// An `i64` below this size.
    Index(String),
    /// Each size is an expression, or [`ANY`].
    Array(Box<Ty>, Vec<String>),
    Pair(Box<[Ty; 2]>),
    Option(Box<Ty>),
    Either(Box<[Ty; 2]>),
}

impl Ty {
    pub fn array(element: Self, sizes: &[&str]) -> Self {
        Self::Array(element.into(), sizes.iter().map(|&s| s.into()).collect())
    }

    /// Whether a value of this type can stand for one of the other.
    pub fn fits(&self, target: &Self) -> bool {
        match (self, target) {
            (Self::Index(_), Self::I64) => true,
            (Self::Array(a, own), Self::Array(b, wanted)) => {
                let fits = |(own, wanted)| own == wanted || wanted == ANY;
                a.fits(b) && own.len() == wanted.len() && own.iter().zip(wanted).all(fits)
            }
            (Self::Pair(a), Self::Pair(b)) | (Self::Either(a), Self::Either(b)) => {
                a[0].fits(&b[0]) && a[1].fits(&b[1])
            }
            (Self::Option(a), Self::Option(b)) => a.fits(b),
            _ => self == target,
        }
    }

    /// As a model file spells it, with the sizes or with `_` for each.
    pub fn text(&self, sized: bool) -> String {
        match self {
            Self::F64 => "f64".into(),
            Self::F32 => "f32".into(),
            Self::I64 | Self::Index(_) => "i64".into(),
            Self::I32 => "i32".into(),
            Self::Bool => "bool".into(),
            Self::Array(element, sizes) => {
                let sizes: Vec<_> = sizes.iter().map(|s| if sized { s } else { ANY }).collect();
                format!("[{}; {}]", element.text(sized), sizes.join(", "))
            }
            Self::Pair(p) => format!("({}, {})", p[0].text(sized), p[1].text(sized)),
            Self::Option(payload) => format!("Option<{}>", payload.text(sized)),
            Self::Either(p) => format!("Either<{}, {}>", p[0].text(sized), p[1].text(sized)),
        }
    }
}

/// Makes arguments.
pub struct Sampler<'a> {
    pub dice: &'a mut Dice,
    pub n: usize,
    pub m: usize,
    /// Whether floats are often 0, equal to each other, or not finite.
    pub is_awkward: bool,
}

impl Sampler<'_> {
    fn float(&mut self) -> f64 {
        if !self.is_awkward || self.dice.below(2) == 0 {
            return 1.5 * self.dice.signed();
        }
        match self.dice.below(12) {
            0 => self.dice.pick(&[f64::NAN, f64::INFINITY, -f64::INFINITY]),
            _ => self.dice.pick(&[0.0, 0.0, 1.0, -1.0, 0.5]),
        }
    }

    pub fn value(&mut self, ty: &Ty) -> Value {
        match ty {
            Ty::F64 => self.float().into(),
            Ty::F32 => (self.float() as f32).into(),
            Ty::I64 | Ty::Index(_) => (self.dice.below(9) as i64 - 1).into(),
            Ty::I32 => (self.dice.below(9) as i32 - 1).into(),
            Ty::Bool => (self.dice.below(2) == 0).into(),
            Ty::Array(element, sizes) => {
                let size = |size: &String| match size.as_str() {
                    "n" => self.n,
                    "m" => self.m,
                    ANY => self.dice.below(11),
                    number => number.parse().unwrap(),
                };
                let shape: Vec<_> = sizes.iter().map(size).collect();
                let elements = (0..shape.iter().product()).map(|_| self.value(element));
                Array::new(&shape, elements.collect()).unwrap().into()
            }
            Ty::Pair(parts) => Value::Tuple(parts.iter().map(|ty| self.value(ty)).collect()),
            Ty::Option(_) if self.dice.below(3) == 0 => Value::Option(None),
            Ty::Option(payload) => Value::Option(Some(self.value(payload).into())),
            Ty::Either(parts) if self.dice.below(2) == 0 => {
                Value::Left(self.value(&parts[0]).into())
            }
            Ty::Either(parts) => Value::Right(self.value(&parts[1]).into()),
        }
    }
}

/// The value with each float replaced, in order.
pub fn map_floats(value: &Value, change: &mut dyn FnMut(f64) -> f64) -> Value {
    match value {
        Value::F64(x) => change(*x).into(),
        Value::F32(x) => (change(f64::from(*x)) as f32).into(),
        Value::Tuple(parts) => Value::Tuple(parts.iter().map(|x| map_floats(x, change)).collect()),
        Value::Option(Some(x)) => Value::Option(Some(map_floats(x, change).into())),
        Value::Left(x) => Value::Left(map_floats(x, change).into()),
        Value::Right(x) => Value::Right(map_floats(x, change).into()),
        Value::Array(array) => {
            let elements = array.values().map(|x| map_floats(&x, change)).collect();
            Array::new(array.shape(), elements).unwrap().into()
        }
        _ => value.clone(),
    }
}

/// As a data file has it, but for the sizes that an empty array hides.
pub fn show(value: &Value) -> String {
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    match value {
        Value::F64(x) => format!("{x:?}"),
        Value::F32(x) => format!("{x:?}"),
        Value::I64(k) => k.to_string(),
        Value::I32(k) => k.to_string(),
        Value::Bool(b) => b.to_string(),
        Value::Tuple(parts) => list(parts.iter().map(show).collect()),
        Value::Option(payload) => payload.as_deref().map_or("null".into(), show),
        Value::Left(x) => format!("{{\"Left\": {}}}", show(x)),
        Value::Right(x) => format!("{{\"Right\": {}}}", show(x)),
        Value::Array(array) if array.values().len() == 0 => format!("empty{:?}", array.shape()),
        Value::Array(array) => {
            let mut items: Vec<_> = array.values().map(|x| show(&x)).collect();
            for &size in array.shape().iter().rev() {
                items = items.chunks(size).map(|row| list(row.into())).collect();
            }
            items.concat()
        }
    }
}

/// A value taken apart for comparing.
#[derive(Clone, Debug)]
pub struct Parts {
    /// The value with every float 0.
    pub form: Value,
    pub floats: Vec<f64>,
}

impl Parts {
    pub fn of(value: &Value) -> Self {
        let mut floats = Vec::new();
        let form = map_floats(value, &mut |x| {
            floats.push(x);
            0.0
        });
        Self { form, floats }
    }
}
