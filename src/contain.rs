//! Keeps the compiler's stack depth and panics away from the caller.

use std::thread;

use crate::error::{Error, ErrorKind, Result};

/// The parser, the passes and the interpreter recurse on the depth of nesting. Only the pages that
/// they touch are ever mapped.
const COMPILER_STACK: usize = 256 << 20;

/// Runs a part of the compiler on a thread with a large stack. A panic is an internal error.
pub fn contained<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let outcome = thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(COMPILER_STACK);
        let thread = builder.name("cotangent".into()).spawn_scoped(scope, work);
        thread.map(|thread| thread.join())
    });
    let outcome = outcome.map_err(|cause| {
        Error::new(
            ErrorKind::Limit,
            format!("cannot start the compiler's thread: {cause}"),
        )
    })?;
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(internal(text.unwrap_or("the compiler panicked")))
    })
}

fn internal(cause: &str) -> Error {
    Error::new(ErrorKind::Internal, format!("internal error: {cause}"))
}
