//! Binding data: fixing some of a function's arguments.

use std::sync::Arc;

use super::Function;
use crate::Result;
use crate::builder::Size;
use crate::contain::contained;
use crate::model::{Value, leaves, refusal};
use crate::syntax::Signature;

/// What a function with bound data was made from.
pub struct Origin {
    /// It has no bound data.
    pub function: Function,
    pub data: Vec<(String, Value)>,
}

impl Function {
    /// Fixes these parameters, and gives the function of the others. It shares the data's arrays.
    ///
    /// Compiling it computes once what depends on the data alone, checks the indices among them,
    /// and takes their sizes as constants. An error in the data still comes from a call.
    ///
    /// ```
    /// use cotangent::model::{Model, Value};
    ///
    /// let text = "fn f(rate: f64, y: [f64; n]) -> f64 { sum(y * log(rate) - rate - lgamma(y + 1.0)) }";
    /// let poisson = Model::parse("poisson.ct", text)?.last_function()?;
    /// let of_rate = poisson.bind(&[("y", Value::from(vec![0.0, 1.0]))])?.compile()?;
    /// assert_eq!(of_rate.call(&[Value::F64(1.0)])?, Value::F64(-2.0));
    /// # Ok::<(), cotangent::Error>(())
    /// ```
    pub fn bind(&self, data: &[(&str, Value)]) -> Result<Self> {
        let mut given = vec![None; self.parameters.len()];
        for (name, value) in data {
            if given[self.position(name)?].replace(value).is_some() {
                return Err(refusal(format!("the parameter `{name}` is named twice")));
            }
        }
        let fixed = part(&self.signature, |k| given[k].is_some());
        let values: Vec<Value> = given.iter().flatten().map(|&value| value.clone()).collect();
        let mut leaves = leaves::by_parameter(&fixed, &values)?.into_iter();
        let leaves = given.iter().map(|value| value.and_then(|_| leaves.next()));
        let leaves: Vec<_> = leaves.collect();
        let built = contained(|| self.built.bind(&leaves))?;

        // An empty argument may need a size that only the data show.
        let mut signature = part(&self.signature, |k| given[k].is_none());
        let named = leaves::named_sizes(&fixed, &values);
        let declared = signature.params.iter_mut().map(|param| &mut param.1);
        for size in declared.flat_map(|declared| &mut declared.sizes) {
            if let Size::Named(name) = *size
                && named[name] > 0
            {
                *size = Size::Fixed(named[name] as i64);
            }
        }
        let parameters = self.parameters.iter().zip(&given);
        let free = parameters.filter(|pair| pair.1.is_none());
        let (function, mut all) = match &self.origin {
            Some(origin) => (origin.function.clone(), origin.data.clone()),
            None => (self.clone(), Vec::new()),
        };
        all.extend((data.iter()).map(|(name, value)| (name.to_string(), value.clone())));
        Ok(Self {
            signature: Arc::new(signature),
            parameters: free.map(|pair| pair.0.clone()).collect(),
            built: Arc::new(built),
            origin: Some(Arc::new(Origin {
                function,
                data: all,
            })),
            ..self.clone()
        })
    }
}

/// The signature with only the parameters at some positions.
fn part(signature: &Signature, keeps: impl Fn(usize) -> bool) -> Signature {
    let kept = (0..signature.params.len()).filter(|&k| keeps(k));
    let params: Vec<_> = kept.map(|k| signature.params[k].clone()).collect();
    Signature {
        bound_inputs: vec![Vec::new(); params.len()],
        params,
        ..signature.clone()
    }
}
