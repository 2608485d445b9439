//! A function that is ready to be called.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Data, Destination, Input, Value};
use crate::call::{self, Executable};
use crate::{Result, Workspace};

/// A compiled function from `A` to `Y`.
///
/// Any number of threads may call it at once. Clones share the code, which is freed with the last.
pub struct Compiled<A, Y> {
    executable: Arc<Executable>,
    types: PhantomData<fn(A) -> Y>,
}

impl<A: Value, Y: Value> Compiled<A, Y> {
    pub(super) fn new(executable: Executable) -> Self {
        Self {
            executable: Arc::new(executable),
            types: PhantomData,
        }
    }

    /// Calls the function on one argument, or on a tuple of several, and gives a new result.
    ///
    /// It works in a [`Workspace`] that the thread keeps until it ends.
    ///
    /// # Errors
    /// If the function fails, as on an index out of bounds; the error names the line. The function
    /// can be called again.
    #[inline]
    pub fn call(&self, arguments: impl Input<A>) -> Result<Y::Data> {
        let mut result = Y::Data::blank();
        Workspace::of_thread(|workspace| self.call_into(workspace, &arguments, &mut result))?;
        Ok(result)
    }

    /// Calls the function, and overwrites the destination with the result.
    ///
    /// Arrays are built in the destination where they can be. On one thread, native code does not
    /// allocate once the workspace and the destination have served as large a call, except for
    /// large matrix products. A smaller call may allocate the first time: if an array is over 64
    /// times smaller, or the workspace holds over a 64th of its memory limit.
    ///
    /// ```
    /// use cotangent::prelude::*;
    ///
    /// let gradient = trace(|x: Vector| x.dot(x))?.value_and_grad().compile()?;
    /// let (mut workspace, mut value, mut dx) = (Workspace::new(), 0.0, Vec::<f64>::new());
    /// gradient.call_into(&mut workspace, [1.0, 2.0], (&mut value, &mut dx))?;
    /// assert_eq!((value, dx), (5.0, vec![2.0, 4.0]));
    /// # Ok::<(), cotangent::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`call`](Self::call), and if a destination of fixed size does not fit. What the
    /// destination then holds is unspecified.
    #[inline]
    pub fn call_into(
        &self,
        workspace: &mut Workspace,
        arguments: impl Input<A>,
        mut destination: impl Destination<Y>,
    ) -> Result<()> {
        self.executable.call(
            workspace,
            A::LEAVES,
            |leaf, place| arguments.write(leaf, place),
            &mut destination,
            |destination, buffers| destination.lend(0, buffers),
            |destination, results| destination.read(results),
        )
    }

    /// Finds where a NaN or an infinity in the result comes from, by a slow run in the interpreter.
    ///
    /// # Errors
    /// If one that the function computes or reads reaches the result. The error names the line of
    /// the first, and whether it arose in the primal, forward or reverse pass.
    pub fn check_finite(&self, arguments: impl Input<A>) -> Result<()> {
        let types = A::ty().0.leaf_types();
        let data = call::collect(&types, |leaf, to| arguments.write(leaf, to))?;
        self.executable.check_finite(&mut Workspace::new(), data)
    }
}

impl<A, Y> Clone for Compiled<A, Y> {
    fn clone(&self) -> Self {
        Self {
            executable: self.executable.clone(),
            types: PhantomData,
        }
    }
}

impl<A: Value, Y: Value> fmt::Debug for Compiled<A, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Compiled({} -> {})", A::ty().0, Y::ty().0)
    }
}
