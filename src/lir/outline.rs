//! Moves the loop nests that have wide vectors, or very many floats, into functions of their own,
//! for the x86 emitter.
//!
//! ```text
//! a = ...                      a = ...
//! b = nest(a)        ==>       environment[0] = a;  fail unless nest'(report, environment) == 0
//! use(b)                       b = environment[1];  use(b)
//! ```
//! Only scalars pass between the two. The addresses of symbols are among them, so an outlined
//! function needs no relocations.

use std::mem::take;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::*;

/// Two nests share a function if no loop and no more instructions than this lie between them.
const SHORT_GAP: usize = 64;
/// Scalar loops that compute so many floats spill them, and AVX-512 has twice the registers.
const MANY_FLOATS: usize = 96;

/// Gives each outlined function to `define`, and returns what is left, which calls them.
pub fn outline(mut function: Function, define: &mut dyn FnMut(Function) -> FunctionId) -> Function {
    let isa = std::mem::replace(&mut function.isa, Isa::Portable);
    if isa == Isa::Portable {
        return function;
    }
    let mut last_uses = vec![0; function.value_count];
    let mut slot_users = vec![None; function.slots.len()];
    for (at, inst) in function.body.insts.iter().enumerate() {
        inst.walk(false, &mut |inner, is_in_loop| {
            (inner.reads().filter_map(|x| x.value)).for_each(|x| last_uses[x.index()] = at);
            if let Op::SlotAddress(slot) = inner.op {
                // Outside a loop, its address may outlive the nest.
                let is_own = is_in_loop && slot_users[slot.0].is_none_or(|user| user == at);
                slot_users[slot.0] = Some(if is_own { at } else { usize::MAX });
            }
        });
    }
    let ranges = wide_ranges(&function.body.insts, isa, &last_uses);
    let (mut rest, mut done) = (take(&mut function.body.insts).into_iter(), 0);
    for range in ranges {
        (function.body.insts).extend(rest.by_ref().take(range.start - done));
        let insts: Vec<Inst> = rest.by_ref().take(range.len()).collect();
        let is_used_later =
            |x: &Operand| x.value.is_some_and(|x| last_uses[x.index()] >= range.end);
        let results = insts.iter().flat_map(|inst| inst.results.iter().copied());
        let outputs: Vec<Operand> = results.filter(is_used_later).collect();
        let is_own = |slot: Slot| slot_users[slot.0].is_some_and(|user| range.contains(&user));
        Nest::new(&mut function, isa, &is_own).call(insts, &outputs, define);
        done = range.end;
    }
    function.body.insts.extend(rest);
    function
}

/// The runs of instructions to outline. No vector is live at either end of one.
fn wide_ranges(insts: &[Inst], isa: Isa, last_uses: &[usize]) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let (mut start, mut end, mut is_wide, mut gap) = (0, 0, false, 0);
    let mut was_wide = false;
    for (at, inst) in insts.iter().enumerate() {
        let mut floats = 0;
        inst.walk(false, &mut |inner, is_in_loop| {
            let is_float = inner.results.iter().any(|x| x.kind == Kind::Float);
            floats += usize::from(is_in_loop && is_float);
            is_wide |= inner.is_wide(isa);
            gap += if is_in_loop { SHORT_GAP + 1 } else { 1 };
        });
        let vectors = inst.results.iter().filter(|x| x.is_vector());
        end = (vectors.filter_map(|x| x.value)).fold(end, |end, x| last_uses[x.index()].max(end));
        if end > at {
            continue;
        }
        let is_crowded = isa == Isa::Avx512 && floats >= MANY_FLOATS;
        if is_wide || is_crowded {
            // Beside a wide nest, a scalar would be spilled as a whole vector.
            let is_alike = std::mem::replace(&mut was_wide, is_wide) == take(&mut is_wide);
            match ranges
                .last_mut()
                .filter(|last| last.end == start && is_alike)
            {
                Some(last) => last.end = at + 1,
                None => ranges.push(start..at + 1),
            }
            gap = 0;
        } else if gap <= SHORT_GAP && ranges.last().is_some_and(|last| last.end == start) {
            // This joins the next nest, if that comes soon.
            continue;
        }
        start = at + 1;
    }
    ranges
}

/// A function being outlined.
struct Nest<'a> {
    parent: &'a mut Function,
    child: Function,
    is_own: &'a dyn Fn(Slot) -> bool,
    /// The address of the environment, in the parent and in the child.
    environment: [Operand; 2],
    words: i64,
    values: FxHashMap<Value, Value>,
    slots: FxHashMap<usize, Slot>,
    addresses: FxHashMap<String, Operand>,
}

fn push(function: &mut Function, op: Op, args: &[Operand], result: Option<Operand>) {
    function.body.insts.push(Inst {
        results: result.into_iter().collect(),
        op,
        args: args.into(),
    });
}

fn fresh(function: &mut Function, like: Operand) -> Operand {
    function.value_count += 1;
    Operand {
        value: Some(Value::new(function.value_count - 1)),
        ..like.bare()
    }
}

fn compute(function: &mut Function, op: Op, args: &[Operand], like: Operand) -> Operand {
    let result = fresh(function, like);
    push(function, op, args, Some(result));
    result
}

impl<'a> Nest<'a> {
    fn new(parent: &'a mut Function, isa: Isa, is_own: &'a dyn Fn(Slot) -> bool) -> Self {
        let (builder, [report, inside]) = Builder::new(isa);
        parent.slots.push(0);
        let slot = Op::SlotAddress(Slot(parent.slots.len() - 1));
        Self {
            environment: [compute(parent, slot, &[], inside), inside],
            parent,
            child: builder.finish(report),
            is_own,
            words: 0,
            values: FxHashMap::default(),
            slots: FxHashMap::default(),
            addresses: FxHashMap::default(),
        }
    }

    fn call(
        mut self,
        mut insts: Vec<Inst>,
        outputs: &[Operand],
        define: &mut dyn FnMut(Function) -> FunctionId,
    ) {
        self.insts(&mut insts);
        self.child.body.insts.append(&mut insts);
        let mut loads = Vec::new();
        for &output in outputs {
            let ([outside, inside], value) = (self.word(), self.read(output));
            let store = Op::Store(Access::Plain);
            push(&mut self.child, store, &[inside, value], None);
            loads.push((outside, output));
        }
        let (parent, zero) = (self.parent, Operand::int(0));
        *parent.slots.last_mut().expect("the environment") = 8 * self.words as usize;
        let call = Op::Call(Symbol::Function(define(self.child)));
        let status = compute(parent, call, &[parent.report, self.environment[0]], zero);
        let equals = Op::Pure(Pure::Compare(Compare::Eq));
        let succeeded = compute(parent, equals, &[status, zero], Operand::bool(true));
        push(parent, Op::Fail(false), &[succeeded, status], None);
        for (address, output) in loads {
            push(parent, Op::Load(Access::Plain), &[address], Some(output));
        }
    }

    /// The address of a new word of the environment, on both sides.
    fn word(&mut self) -> [Operand; 2] {
        self.words += 1;
        (self.environment).map(|start| start.plus(8 * (self.words - 1)))
    }

    /// A scalar of the parent, as the child sees it.
    fn pass(&mut self, operand: Operand) -> Operand {
        let [outside, inside] = self.word();
        let store = Op::Store(Access::Plain);
        push(self.parent, store, &[outside, operand], None);
        let load = Op::Load(Access::Deferred);
        compute(&mut self.child, load, &[inside], operand)
    }

    /// An address that the parent computes. Each that has a `name` is passed once.
    fn address(&mut self, op: Op, name: Option<String>) -> Operand {
        if let Some(&passed) = name.as_ref().and_then(|name| self.addresses.get(name)) {
            return passed;
        }
        let address = compute(self.parent, op, &[], Operand::int(0));
        let passed = self.pass(address);
        self.addresses.extend(name.map(|name| (name, passed)));
        passed
    }

    fn read(&mut self, operand: Operand) -> Operand {
        let value = operand.value.map(|value| {
            if !self.values.contains_key(&value) {
                let passed = self.pass(operand.bare());
                self.values.extend(passed.value.map(|own| (value, own)));
            }
            self.values[&value]
        });
        Operand { value, ..operand }
    }

    fn bind(&mut self, operand: &mut Operand) {
        let own = fresh(&mut self.child, *operand);
        self.values.extend(operand.value.zip(own.value));
        *operand = own;
    }

    /// Renames the values in place.
    fn insts(&mut self, insts: &mut Vec<Inst>) {
        insts.retain_mut(|inst| {
            (inst.args.iter_mut()).for_each(|arg| *arg = self.read(*arg));
            for block in inst.op.blocks_mut() {
                block.params.iter_mut().for_each(|param| self.bind(param));
                self.insts(&mut block.insts);
                (block.results.iter_mut()).for_each(|result| *result = self.read(*result));
            }
            let passed = self.relocate(inst);
            match passed {
                Some(passed) => (self.values).extend(inst.results[0].value.zip(passed.value)),
                None => inst.results.iter_mut().for_each(|result| self.bind(result)),
            }
            passed.is_none()
        });
    }

    /// Frees an instruction of symbols and the parent's slots. Gives what replaces it, if anything.
    fn relocate(&mut self, inst: &mut Inst) -> Option<Operand> {
        match &mut inst.op {
            Op::Address(symbol) => return Some(self.address(Op::Address(symbol.clone()), None)),
            Op::Call(symbol) => {
                let name = symbol.to_string();
                let callee = self.address(Op::Address(symbol.clone()), Some(name));
                inst.op = Op::CallAddress;
                inst.args.insert(0, callee);
            }
            Op::SlotAddress(slot) if (self.is_own)(*slot) => {
                let bytes = &mut self.parent.slots[slot.0];
                *slot = *self.slots.entry(slot.0).or_insert_with(|| {
                    self.child.slots.push(take(bytes));
                    Slot(self.child.slots.len() - 1)
                });
            }
            Op::SlotAddress(slot) => {
                return Some(self.address(Op::SlotAddress(*slot), Some(format!("{slot:?}"))));
            }
            _ => {}
        }
        None
    }
}
