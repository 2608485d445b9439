//! Reading and assigning the parts of a variable.

use super::{Statements, Variable};
use crate::builder::Term;
use crate::error::Result;

/// A step from a value to one of its parts.
#[derive(Clone, Debug)]
pub enum Access {
    Field(usize),
    /// An element, or with fewer indices than axes a row.
    Index(Vec<Term>),
}

impl Statements {
    pub fn load(&self, variable: Variable, path: &[Access]) -> Result<Term> {
        let step = |whole: Term, access: &Access| match access {
            Access::Field(position) => self.b.field(&whole, *position),
            Access::Index(indices) => self.b.index(&whole, indices),
        };
        path.iter().try_fold(self.get(variable)?, step)
    }

    pub fn assign(&self, variable: Variable, path: &[Access], value: &Term) -> Result<()> {
        let new = match path {
            [] => value.clone(),
            _ => self.replace(&self.get(variable)?, path, value)?,
        };
        self.set(variable, new)
    }

    /// The whole with the part at the end of the path replaced.
    fn replace(&self, whole: &Term, path: &[Access], value: &Term) -> Result<Term> {
        let b = &self.b;
        match path {
            [] => {
                b.expect("mismatched assignment", &whole.ty, value)?;
                Ok(value.clone())
            }
            [Access::Field(position), rest @ ..] => {
                let new = self.replace(&b.field(whole, *position)?, rest, value)?;
                let mut parts = whole.children();
                parts[*position] = new;
                Ok(b.tuple(&parts))
            }
            // `m[i][j]` writes one element, where a row at a time would copy the row.
            [Access::Index(outer), Access::Index(inner), rest @ ..]
                if outer.len() < whole.ty.rank() =>
            {
                let both = Access::Index([&outer[..], inner].concat());
                self.replace(whole, &[&[both], rest].concat(), value)
            }
            [Access::Index(indices)] => b.update(whole, indices, value),
            [Access::Index(indices), rest @ ..] => {
                let new = self.replace(&b.index(whole, indices)?, rest, value)?;
                b.update(whole, indices, &new)
            }
        }
    }
}
