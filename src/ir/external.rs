//! The extension point: operations that describe themselves, so that no pass need know them.
//!
//! An operation is computed by its kernel, or by ordinary code that it unfolds into. It has a
//! derivative in one of two ways, and either can be differentiated again.
//!
//! - **A surrogate** is ordinary code with the same first derivative, in which the operation's
//!   results and other coefficients are *held*: constant to the derivative being taken, but not to
//!   those around it. That of `x = solve(a, b)` is `solve(hold(a), b - a · hold(x))`. One surrogate
//!   serves both modes, and gets sparse cotangents and presence from the code that it is made of.
//! - **Direct rules** take tangents or cotangents as numbers. Surrogates end in these.

use std::sync::Arc;

use cotangent_runtime::kernel::{Host, Kernel, Operand, Outcome, Refusal};

use super::*;

/// A call of an [`Operation`], on scalars and rectangular arrays of `f64` and `i64`.
#[derive(Clone)]
pub struct External {
    pub operation: Arc<dyn Operation>,
    pub args: Vec<Var>,
    /// How many leading arguments no derivative passes through.
    pub constants: usize,
    /// Each result's element and sizes.
    pub results: Vec<(Scalar, VarList)>,
    /// Code for the operation to copy, which may capture variables. The parameters of each have
    /// the types and shapes of the leading arguments. An operation with any must unfold.
    pub functions: Vec<Region>,
}

/// Where a call stands, for [`Operation::unfold`].
pub struct Situation<'a> {
    /// Whether no derivative is left to take in the program.
    pub is_last_order: bool,
    /// How many derivatives lie around the call.
    pub order: usize,
    /// The variables that depend on what those derivatives are taken by.
    pub varied: &'a VarSet,
    /// For each result, whether it is used.
    pub is_used: &'a [bool],
}

/// The variables that a rule has emitted, or a message for the user.
pub type Emitted<T = Vec<Var>> = Result<T, String>;

pub trait Operation: Kernel {
    /// Emits code to replace the call, or nothing. Before the last order, that code must have the
    /// right derivatives.
    fn unfold(&self, e: &mut Emitter, call: &External, at: &Situation)
    -> Emitted<Option<Vec<Var>>>;

    /// Emits a surrogate for each result that holds floats, or nothing if the direct rules serve.
    /// `held` are the results, and `active` tells the arguments that are being differentiated.
    fn surrogate(
        &self,
        e: &mut Emitter,
        call: &External,
        held: &[Var],
        active: &[bool],
    ) -> Emitted<Option<Vec<Var>>>;

    /// Forward, from a tangent for each active argument to one for each result that holds floats.
    /// In reverse, the other way.
    fn direct_rule(
        &self,
        e: &mut Emitter,
        call: &External,
        results: &[Var],
        active: &[bool],
        seeds: (Mode, &[Var]),
    ) -> Emitted;

    /// See [`Emitter::attach`].
    fn is_attachment(&self) -> bool {
        false
    }
}

impl External {
    pub fn result_types(&self) -> impl Iterator<Item = Type> {
        let results = self.results.iter();
        results.map(|(scalar, dims)| Type::array(Type::Scalar(*scalar), dims.len()))
    }
}

impl Stmt {
    pub fn as_external(&self) -> Option<&External> {
        match &self.op {
            Op::External(call) => Some(call),
            _ => None,
        }
    }
}

impl Emitter {
    /// `value`, with the derivative of `surrogate` or else none. This holds for the next
    /// derivative to be taken, after which it is plain `value`.
    pub fn attach(&mut self, value: Var, surrogate: Option<Var>) -> Var {
        let result = (Scalar::F64, self.dims(value));
        self.emit(Op::External(Box::new(External {
            operation: Arc::new(Attachment),
            args: [value].into_iter().chain(surrogate).collect(),
            constants: 1,
            results: vec![result],
            functions: Vec::new(),
        })))[0]
    }
}

/// The most elements of an array whose attachment is done element by element, so that they can
/// stay in registers.
const SMALL: i64 = 64;

struct Attachment;

impl Kernel for Attachment {
    fn name(&self) -> &str {
        "attach"
    }

    fn run(&self, _: &[Operand], _: &mut [Operand], _: &mut Host) -> Outcome {
        Err(Refusal::Failed("it outlived its derivative".into()))
    }
}

impl Operation for Attachment {
    fn unfold(&self, e: &mut Emitter, call: &External, _: &Situation) -> Emitted<Option<Vec<Var>>> {
        let dims = &call.results[0].1;
        let size = (dims.iter()).try_fold(1, |all: i64, &size| all.checked_mul(e.vars.int(size)?));
        if dims.is_empty() || !size.is_some_and(|size| (1..=SMALL).contains(&size)) {
            return Ok(None);
        }
        let mut one = |e: &mut Emitter, x: &[Var]| e.attach(x[0], x.get(1).copied());
        Ok(Some(vec![e.map_scalars(&call.args, &mut one)]))
    }

    fn surrogate(
        &self,
        _: &mut Emitter,
        _: &External,
        _: &[Var],
        _: &[bool],
    ) -> Emitted<Option<Vec<Var>>> {
        unreachable!("differentiation knows attachments")
    }

    fn direct_rule(
        &self,
        _: &mut Emitter,
        _: &External,
        _: &[Var],
        _: &[bool],
        _: (Mode, &[Var]),
    ) -> Emitted {
        unreachable!("differentiation knows attachments")
    }

    fn is_attachment(&self) -> bool {
        true
    }
}
