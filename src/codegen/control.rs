//! Labels, jumps, loops and calls.

use cranelift_codegen::ir::{self, AbiParam, BlockArg, InstBuilder};
use cranelift_codegen::isa::CallConv;

use super::{Assembler, Kind, Reg, Scope, Site};

/// What a loop has inside.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Body {
    /// Few instructions and no calls, so that what it reads can stay in registers.
    Tight,
    /// Few enough blocks for the register allocator to choose what stays in registers.
    Loose,
    /// What it reads from outside is loaded where it is needed.
    Nest,
}

/// A place to jump to, with values.
#[derive(Clone, Copy, PartialEq)]
pub struct Label(ir::Block);

impl Assembler {
    pub fn label(&mut self, kinds: impl IntoIterator<Item = Kind>) -> Label {
        let block = self.function.dfg.make_block();
        for kind in kinds {
            self.function.dfg.append_block_param(block, kind.ty());
        }
        Label(block)
    }

    /// Goes on at a label, and gives the values that jumps bring to it.
    pub fn enter(&mut self, label: Label) -> Vec<Reg> {
        self.block = label.0;
        self.function.layout.append_block(label.0);
        self.params()
    }

    pub(super) fn params(&mut self) -> Vec<Reg> {
        const KINDS: [Kind; 5] = [Kind::Bool, Kind::Int, Kind::Float, Kind::Ints, Kind::Floats];
        let params = self.function.dfg.block_params(self.block).to_vec();
        let define = |value| {
            let ty = self.function.dfg.value_type(value);
            let kind = KINDS.into_iter().find(|kind| kind.ty() == ty);
            self.define(kind.expect("a type that has a kind"), value)
        };
        params.into_iter().map(define).collect()
    }

    /// Marks the current block as one that seldom runs.
    pub fn set_cold(&mut self) {
        self.function.layout.set_cold(self.block);
    }

    fn block_args(&mut self, regs: &[Reg]) -> Vec<BlockArg> {
        self.values(regs).into_iter().map(BlockArg::Value).collect()
    }

    pub fn jump(&mut self, to: Label, args: &[Reg]) {
        let args = self.block_args(args);
        self.cursor(None).ins().jump(to.0, &args);
    }

    /// Jumps if the condition holds, and otherwise goes on.
    pub fn jump_if(&mut self, condition: Reg, to: Label, args: &[Reg]) {
        let next = self.label([]);
        self.branch(condition, (to, args), (next, &[]));
        self.enter(next);
    }

    /// Jumps unless the condition holds, and otherwise goes on.
    pub fn jump_unless(&mut self, condition: Reg, to: Label, args: &[Reg]) {
        if condition.known() != Some(1) {
            let next = self.label([]);
            self.branch(condition, (next, &[]), (to, args));
            self.enter(next);
        }
    }

    pub fn branch(&mut self, condition: Reg, then: (Label, &[Reg]), otherwise: (Label, &[Reg])) {
        let (then_args, otherwise_args) = (self.block_args(then.1), self.block_args(otherwise.1));
        let condition = self.value(condition);
        let mut at = self.cursor(None);
        at.ins().brif(
            condition,
            then.0.0,
            &then_args,
            otherwise.0.0,
            &otherwise_args,
        );
    }

    /// Enters a loop with these values, and opens its scope. Gives its head, and the values there.
    pub fn begin_loop(&mut self, initial: &[Reg], body: Body) -> (Label, Vec<Reg>) {
        let head = self.label(initial.iter().map(|reg| reg.kind));
        let initial = match body {
            Body::Tight => self.copies(initial),
            _ => initial.to_vec(),
        };
        self.jump(head, &initial);
        let entry = Site {
            before: self.function.layout.last_inst(self.block),
            ..self.here()
        };
        self.scopes.push(Scope {
            entry: Some((entry, body)),
            expressions: Vec::new(),
        });
        self.era += 1;
        (head, self.enter(head))
    }

    /// Goes round again with `next` if the condition holds. Otherwise closes the loop's scope, and
    /// gives `next` as seen outside.
    pub fn end_loop(&mut self, head: Label, again: Reg, next: &[Reg]) -> Vec<Reg> {
        let exit = self.label(next.iter().map(|reg| reg.kind));
        let (args, again) = (self.block_args(next), self.value(again));
        self.cursor(None)
            .ins()
            .brif(again, head.0, &args, exit.0, &args);
        let entry = self.scopes.last().and_then(|scope| scope.entry);
        let is_tight = matches!(entry, Some((_, Body::Tight)));
        self.close_scope();
        self.era += 1;
        let last = self.enter(exit);
        if is_tight { self.copies(&last) } else { last }
    }

    /// For the state of a tight loop, on the way in and out. The register allocator would
    /// otherwise treat it as one with what lives across calls, and spill it.
    fn copies(&mut self, regs: &[Reg]) -> Vec<Reg> {
        let copy = |&reg: &Reg| {
            if reg.known().is_some() {
                return reg;
            }
            let value = self.value(reg);
            let copy = self.cursor(None).ins().bor(value, value);
            self.define(reg.kind, copy)
        };
        regs.iter().map(copy).collect()
    }

    /// Calls an `extern "C"` function at this address.
    pub fn call(&mut self, address: Reg, args: &[Reg], result: Option<Kind>) -> Option<Reg> {
        self.call_as(self.function.signature.call_conv, address, args, result)
    }

    /// Calls a function that takes vectors in registers, as Windows' own convention would not.
    pub fn call_with_vectors(&mut self, address: Reg, args: &[Reg]) {
        let convention = match self.function.signature.call_conv {
            CallConv::WindowsFastcall => CallConv::SystemV,
            native => native,
        };
        self.call_as(convention, address, args, None);
    }

    fn call_as(
        &mut self,
        convention: CallConv,
        address: Reg,
        args: &[Reg],
        result: Option<Kind>,
    ) -> Option<Reg> {
        let mut signature = ir::Signature::new(convention);
        signature
            .params
            .extend(args.iter().map(|arg| AbiParam::new(arg.kind.ty())));
        signature
            .returns
            .extend(result.map(|kind| AbiParam::new(kind.ty())));
        let import = |signature: &ir::Signature| self.function.import_signature(signature.clone());
        let signature = *self.signatures.entry(signature).or_insert_with_key(import);
        let (args, callee) = (self.values(args), self.value(address));
        let call = self
            .cursor(None)
            .ins()
            .call_indirect(signature, callee, &args);
        result.map(|kind| self.define(kind, self.function.dfg.first_result(call)))
    }

    pub fn return_status(&mut self, status: Reg) {
        let status = self.value(status);
        self.cursor(None).ins().return_(&[status]);
    }
}
