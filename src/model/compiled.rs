//! Calling a model's function.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Argument, Value, argument, leaves, refusal, result};
use crate::builder::{Built, Ty};
use crate::call::{Executable, Place};
use crate::syntax::Signature;
use crate::{Options, Result, Workspace};

/// A [`Function`](super::Function) that is ready to be called, from any number of threads.
pub struct Compiled {
    signature: Arc<Signature>,
    /// Whether each parameter is a scalar or an array of them, and so one leaf.
    is_flat: bool,
    result: Ty,
    executable: Executable,
}

impl Compiled {
    pub(super) fn new(signature: Arc<Signature>, built: Built, options: &Options) -> Result<Self> {
        Ok(Self {
            signature,
            is_flat: (built.params.iter()).all(|ty| ty.element().as_scalar().is_some()),
            result: built.result,
            executable: Executable::new(built.program, built.locations, options)?,
        })
    }

    /// Calls the function with a value for each parameter, of exactly its type.
    ///
    /// Where an empty array has a size of 0 after another, it takes the size that its parameter
    /// declares or the other arguments show.
    pub fn call(&self, arguments: &[Value]) -> Result<Value> {
        Workspace::of_thread(|workspace| self.call_with(workspace, arguments))
    }

    /// As [`Compiled::call`], in a workspace of your own, which can limit memory or be interrupted.
    pub fn call_with(&self, workspace: &mut Workspace, arguments: &[Value]) -> Result<Value> {
        let arguments: SmallVec<[Argument; 8]> = arguments.iter().map(Argument::from).collect();
        let mut result = Value::Bool(false);
        self.call_into(workspace, &arguments, &mut result)?;
        Ok(result)
    }

    /// As [`Compiled::call_with`], on borrowed arguments, and overwrites `result`, which may start
    /// as any value. It reuses the tuples there, and the arrays of scalars that no clone shares. So
    /// a call that repeats the last one's sizes builds these in place, and copies nothing.
    ///
    /// ```
    /// use cotangent::Workspace;
    /// use cotangent::model::{Argument, Model, Value};
    ///
    /// let text = "fn f(m: [f64; n, d], x: [f64; d], c: f64) -> [f64; n] { c * matvec(m, x) }";
    /// let product = Model::parse("product.ct", text)?.last_function()?.compile()?;
    ///
    /// let (m, x) = ([1.0, 2.0, 3.0, 4.0], [1.0, 1.0]);
    /// let arguments = [Argument::array(&[2, 2], &m)?, x[..].into(), 2.0.into()];
    /// let (mut workspace, mut result) = (Workspace::new(), Value::F64(0.0));
    /// product.call_into(&mut workspace, &arguments, &mut result)?;
    /// assert_eq!(result, Value::from(vec![6.0, 14.0]));
    /// # Ok::<(), cotangent::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an argument does not fit, or the function fails. What `result` then holds is unspecified.
    pub fn call_into(
        &self,
        workspace: &mut Workspace,
        arguments: &[Argument],
        result: &mut Value,
    ) -> Result<()> {
        if self.is_flat && arguments.len() == self.signature.params.len() {
            let fits = Cell::new(true);
            let outcome = self.run(workspace, arguments.len(), result, |k, place| {
                let written = arguments[k].as_leaf().map(|leaf| leaf.write(place));
                let written = written.unwrap_or_else(|| Err(refusal(String::new())));
                written.inspect_err(|_| fits.set(false))
            });
            if fits.get() {
                return outcome;
            }
        }
        self.call_rearranged(workspace, arguments, result)
    }

    /// Also says why an argument does not fit.
    #[inline(never)]
    fn call_rearranged(
        &self,
        workspace: &mut Workspace,
        arguments: &[Argument],
        result: &mut Value,
    ) -> Result<()> {
        let mut parts = argument::Parts::new();
        argument::flatten(&self.signature, arguments, &mut parts)?;
        let parts = &parts[..];
        self.run(workspace, parts.len(), result, |k, place| {
            parts[k].write(place)
        })
    }

    #[inline(always)]
    fn run<'a>(
        &self,
        workspace: &mut Workspace,
        leaves: usize,
        result: &mut Value,
        write: impl Fn(usize, Place<'a, '_>) -> Result<()>,
    ) -> Result<()> {
        self.executable.call(
            workspace,
            leaves,
            write,
            result,
            |value, buffers| _ = result::lend(&self.result, value, 0, buffers),
            |value, from| result::read(&self.result, value, &from, 0).map(drop),
        )
    }

    /// A slow run that fails, with the line and the pass, at the first NaN or infinity that
    /// reaches the result.
    pub fn check_finite(&self, arguments: &[Value]) -> Result<()> {
        let arguments = leaves::flatten(&self.signature, arguments)?;
        self.executable
            .check_finite(&mut Workspace::new(), arguments)
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiled")
            .field("name", &self.signature.name)
            .finish_non_exhaustive()
    }
}
