//! The function that a command is about.

use cotangent::model::{Function, Model, SparseDerivative, Type, Value};
use cotangent::{Options, Workspace};

use crate::arguments::{Quantity, Subject};
use crate::{Result, data};

pub struct Task {
    pub function: Function,
    /// The parameters to differentiate by, each once.
    pub wrt: Vec<String>,
}

impl Task {
    pub fn load(subject: &Subject) -> Result<Self> {
        let model = Model::load_with(&subject.file, data::read_text)?;
        let function = match &subject.function {
            Some(name) => model.function(name)?,
            None => model.last_function()?,
        };
        let mut wrt = Vec::new();
        for name in subject.wrt.iter().map(|name| name.trim().to_owned()) {
            if !wrt.contains(&name) {
                wrt.push(name);
            }
        }
        if wrt.is_empty() {
            let parameters = function.parameters().iter();
            wrt.extend(
                parameters
                    .filter(|p| p.ty.holds_floats())
                    .map(|p| p.name.clone()),
            );
        }
        Ok(Self { function, wrt })
    }

    pub fn has_gradient(&self) -> bool {
        matches!(self.function.result(), Type::F64 | Type::F32)
    }

    pub fn usual_quantity(&self) -> Quantity {
        if self.has_gradient() {
            Quantity::Grad
        } else {
            Quantity::Eval
        }
    }

    pub fn sparse(
        &self,
        quantity: Quantity,
        arguments: &[Value],
        options: &Options,
    ) -> Result<SparseDerivative> {
        let wrt: Vec<&str> = self.wrt.iter().map(String::as_str).collect();
        let make = match quantity {
            Quantity::Jacobian => Function::sparse_jacobian_with,
            Quantity::Hessian => Function::sparse_hessian_with,
            _ => return Err("`--sparse` needs `--of jacobian` or `--of hessian`".into()),
        };
        Ok(make(
            &self.function,
            &wrt,
            arguments,
            options,
            &mut Workspace::new(),
        )?)
    }

    pub fn derived(&self, quantity: Quantity) -> cotangent::Result<Function> {
        let wrt: Vec<&str> = self.wrt.iter().map(String::as_str).collect();
        match quantity {
            Quantity::Eval => Ok(self.function.clone()),
            Quantity::Grad => self.function.value_and_grad(&wrt),
            Quantity::Jacobian => self.function.value_and_jacobian(&wrt),
            Quantity::Hessian => self.function.value_and_hessian(&wrt),
        }
    }
}
