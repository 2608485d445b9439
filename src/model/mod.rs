//! Model files: functions that are known only at run time, called with dynamically typed values.
//!
//! ```
//! use cotangent::model::{Model, Value};
//!
//! let model = Model::parse("ridge.ct", "fn f(w: [f64; n], c: f64) -> f64 { c * dot(w, w) }")?;
//! let gradient = model.last_function()?.value_and_grad(&["w"])?.compile()?;
//!
//! let result = gradient.call(&[vec![1.0, 2.0].into(), 0.5.into()])?;
//! let by_w = Value::from(vec![1.0, 2.0]);
//! assert_eq!(result, Value::Tuple(vec![2.5.into(), Value::Tuple(vec![by_w])]));
//! # Ok::<(), cotangent::Error>(())
//! ```

mod argument;
mod array;
mod compiled;
mod function;
pub(crate) mod leaves;
mod objective;
mod result;
mod sparse;
mod value;

use std::fmt;
use std::path::Path;

pub use argument::Argument;
pub use array::{Array, Element};
pub use compiled::Compiled;
pub use function::{Function, Parameter};
pub use objective::Objective;
pub use sparse::SparseDerivative;
pub use value::{Type, Value};

use crate::syntax::Module;
use crate::{Error, ErrorKind, Result};

/// A model file, every function of which has been checked.
pub struct Model(Module);

impl Model {
    /// Reads a model from its text. Errors call the file `name`. It cannot `use` other files.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        Module::new(name, text).map(Self)
    }

    /// Reads a model from a file in UTF-8, with the files that it names in `use`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, |path| std::fs::read_to_string(path))
    }

    /// As [`Model::load`], where `read` gives the text of each file. It may decode another encoding,
    /// or refuse the paths that a model should not see.
    pub fn load_with(
        path: impl AsRef<Path>,
        mut read: impl FnMut(&Path) -> std::io::Result<String>,
    ) -> Result<Self> {
        Module::load(path.as_ref(), &mut read).map(Self)
    }

    /// The names of the functions: those that the file uses, and then its own in order. There is at
    /// least one.
    pub fn function_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.signatures().map(|signature| signature.name.as_str())
    }

    /// The function of this name.
    pub fn function(&self, name: &str) -> Result<Function> {
        match self.function_names().position(|known| known == name) {
            Some(position) => Function::new(&self.0, position),
            None => {
                let known = listed(self.function_names());
                Err(refusal(format!(
                    "unknown function `{name}`: the model has {known}"
                )))
            }
        }
    }

    /// The last function of the file, which by custom is its main one.
    pub fn last_function(&self) -> Result<Function> {
        Function::new(&self.0, self.function_names().len() - 1)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let functions: Vec<_> = self.function_names().collect();
        f.debug_struct("Model")
            .field("functions", &functions)
            .finish()
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Argument, message)
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() {
        "none".into()
    } else {
        names.join(", ")
    }
}
