//! Makes a function. A pure instruction is folded, shared with an equal one, and hoisted out of
//! loops as it is made. All others keep the order that they are given in.

use rustc_hash::FxHashMap;

use super::expand::expand;
use super::fold::fold;
use super::*;

type Expression = (Pure, Operands);

/// An open block, with what must be forgotten when it closes.
#[derive(Default)]
struct Scope {
    block: Block,
    is_loop: bool,
    is_cold: bool,
    expressions: Vec<Expression>,
}

pub struct Builder {
    isa: Isa,
    scopes: Vec<Scope>,
    /// For each value, the scope that defines it.
    depths: Vec<u32>,
    slots: Vec<usize>,
    available: FxHashMap<Expression, Operand>,
    /// Of the values that `fold` looks through.
    definitions: FxHashMap<Value, Expression>,
}

macro_rules! pure_methods {
    ($($name:ident($($arg:ident),*) = $op:ident;)*) => {$(
        pub fn $name(&mut self, $($arg: Operand),*) -> Operand {
            self.pure(Pure::$op, &[$($arg),*])
        }
    )*};
}

impl Builder {
    /// Starts a function of `N` integers, and gives them.
    pub fn new<const N: usize>(isa: Isa) -> (Self, [Operand; N]) {
        let mut builder = Self {
            isa,
            scopes: vec![Scope::default()],
            depths: Vec::new(),
            slots: Vec::new(),
            available: FxHashMap::default(),
            definitions: FxHashMap::default(),
        };
        let params = std::array::from_fn(|_| builder.fresh((Kind::Int, 1), 0));
        builder.scopes[0].block.params = Operands::from_slice(&params);
        (builder, params)
    }

    pub fn finish(mut self, report: Operand) -> Function {
        Function {
            isa: self.isa,
            body: self.scopes.swap_remove(0).block,
            report,
            slots: self.slots,
            value_count: self.depths.len(),
        }
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }

    fn fresh(&mut self, (kind, lanes): (Kind, u8), depth: usize) -> Operand {
        let value = Some(Value::new(self.depths.len()));
        self.depths.push(depth as u32);
        Operand {
            kind,
            lanes,
            value,
            constant: 0,
        }
    }

    fn here(&self) -> usize {
        self.scopes.len() - 1
    }

    /// How deep in blocks a value is defined. Shallower values change less often.
    pub fn depth(&self, operand: Operand) -> usize {
        (operand.value).map_or(0, |value| self.depths[value.index()] as usize)
    }

    pub(super) fn definition(&self, operand: Operand) -> Option<Expression> {
        self.definitions.get(&operand.value?).cloned()
    }

    /// The operands with their offsets added, by instructions that can be shared and hoisted.
    /// Code that seldom runs keeps its offsets, so that it holds no register in code that does.
    fn whole(&mut self, args: &[Operand]) -> Operands {
        let is_cold = self.scopes[self.here()].is_cold;
        let whole = |&arg: &Operand| match arg.value.is_some() && arg.constant != 0 && !is_cold {
            true => self.unfolded(Pure::Add, &[arg.bare(), Operand::int(arg.constant)]),
            false => arg,
        };
        args.iter().map(whole).collect()
    }

    fn push(&mut self, op: Op, args: Operands, types: &[(Kind, u8)], depth: usize) -> Operands {
        let results: Operands = types.iter().map(|&ty| self.fresh(ty, depth)).collect();
        self.scopes[depth].block.insts.push(Inst {
            results: results[..].into(),
            op,
            args,
        });
        results
    }

    fn emit(&mut self, op: Op, args: &[Operand], types: &[(Kind, u8)]) -> Operands {
        let args = self.whole(args);
        self.push(op, args, types, self.here())
    }

    /// As `emit`, with an address first, which keeps its offset.
    fn access(
        &mut self,
        op: Op,
        address: Operand,
        args: &[Operand],
        types: &[(Kind, u8)],
    ) -> Operands {
        let mut args = self.whole(args);
        args.insert(0, address);
        self.push(op, args, types, self.here())
    }

    pub fn pure(&mut self, op: Pure, args: &[Operand]) -> Operand {
        let folded = fold(self, op, args).or_else(|| expand(self, op, args));
        folded.unwrap_or_else(|| self.unfolded(op, args))
    }

    /// A pure instruction exactly as given, though still shared and hoisted.
    pub fn unfolded(&mut self, op: Pure, args: &[Operand]) -> Operand {
        let key: Expression = (op, Operands::from_slice(args));
        if let Some(&known) = self.available.get(&key) {
            return known;
        }
        let ty = op.result(args);
        let ty = ty.unwrap_or_else(|| panic!("{op:?} does not take {args:?}"));
        let floor = args.iter().map(|&arg| self.depth(arg)).max().unwrap_or(0);
        let outside_loops = (floor..self.here()).find(|&depth| self.scopes[depth + 1].is_loop);
        let (depth, args) = (outside_loops.unwrap_or(self.here()), self.whole(args));
        let result = self.push(Op::Pure(op), args, &[ty], depth)[0];
        if matches!(op, Pure::Compare(_) | Pure::Splat(_) | Pure::Concat)
            || singles::is_transparent(op, result)
        {
            (self.definitions).extend(result.value.map(|value| (value, key.clone())));
        }
        self.available.insert(key.clone(), result);
        self.scopes[depth].expressions.push(key);
        result
    }

    pure_methods! {
        add(a, b) = Add;
        sub(a, b) = Sub;
        mul(a, b) = Mul;
        and(a, b) = And;
        or(a, b) = Or;
        xor(a, b) = Xor;
        shift_left(x, count) = ShiftLeft;
        shift_right(x, count) = ShiftRight;
        select(condition, a, b) = Select;
    }

    pub fn not(&mut self, x: Operand) -> Operand {
        self.xor(x, x.like(1))
    }

    /// Whether every lane of a mask is set.
    pub fn all(&mut self, mask: Operand) -> Operand {
        let clear = self.not(mask);
        let is_any_clear = self.pure(Pure::Any, &[clear]);
        self.not(is_any_clear)
    }

    pub fn compare(&mut self, compare: Compare, a: Operand, b: Operand) -> Operand {
        self.pure(Pure::Compare(compare), &[a, b])
    }

    pub fn splat(&mut self, x: Operand, lanes: usize) -> Operand {
        self.pure(Pure::Splat(lanes as u8), &[x])
    }

    /// A lane of a vector, or a scalar itself.
    pub fn extract(&mut self, x: Operand, lane: usize) -> Operand {
        match x.is_vector() {
            true => self.pure(Pure::Extract(lane as u8), &[x]),
            false => x,
        }
    }

    /// The vector of a scalar that is made for each lane in turn.
    pub fn by_lane(
        &mut self,
        lanes: usize,
        mut scalar: impl FnMut(&mut Self, usize) -> Operand,
    ) -> Operand {
        let mut parts = Operands::new();
        for lane in 0..lanes {
            let part = scalar(self, lane);
            self.append_lane(&mut parts, part);
        }
        parts[0]
    }

    /// Adds a lane to the parts of a vector. Each half is put together as soon as it is whole, so
    /// that few scalars are live at once.
    pub fn append_lane(&mut self, parts: &mut Operands, mut part: Operand) {
        while let Some(&low) = parts.last().filter(|low| low.lanes == part.lanes) {
            parts.pop();
            part = self.pure(Pure::Concat, &[low, part]);
        }
        parts.push(part);
    }

    /// A fused instruction overwrites its first factor, so that should be the shorter-lived.
    fn factors(&self, a: Operand, b: Operand) -> [Operand; 2] {
        if self.depth(a) < self.depth(b) {
            [b, a]
        } else {
            [a, b]
        }
    }

    pub fn mul_add(&mut self, a: Operand, b: Operand, c: Operand) -> Operand {
        let [a, b] = self.factors(a, b);
        self.pure(Pure::MulAdd, &[a, b, c])
    }

    pub fn dot(&mut self, a: Operand, b: Operand) -> Operand {
        self.pure(Pure::Dot, &self.factors(a, b))
    }

    /// The quotient or the remainder. The divisor is neither 0 nor -1.
    pub fn divide(&mut self, a: Operand, b: Operand, is_remainder: bool) -> Operand {
        let Some(divisor) = b.known().filter(|&b| b > 0 && b.count_ones() == 1) else {
            let op = if is_remainder {
                Op::Remainder
            } else {
                Op::Divide
            };
            return self.emit(op, &[a, b], &[a.ty()])[0];
        };
        let sign = self.shift_right(a, Operand::int(63));
        let bias = self.and(sign, b.plus(-1));
        let biased = self.add(a, bias);
        let quotient = self.shift_right(biased, Operand::int(divisor.ilog2().into()));
        if !is_remainder {
            return quotient;
        }
        let multiple = self.mul(quotient, b);
        self.sub(a, multiple)
    }

    pub fn address(&mut self, symbol: Symbol) -> Operand {
        self.emit(Op::Address(symbol), &[], &[(Kind::Int, 1)])[0]
    }

    /// Reserves bytes in the function's frame.
    pub fn reserve(&mut self, bytes: usize) -> Slot {
        self.slots.push(bytes);
        Slot(self.slots.len() - 1)
    }

    pub fn slot_address(&mut self, slot: Slot) -> Operand {
        self.emit(Op::SlotAddress(slot), &[], &[(Kind::Int, 1)])[0]
    }

    pub fn load(&mut self, kind: Kind, address: Operand) -> Operand {
        self.load_lanes(Access::Plain, kind, 1, address)
    }

    pub fn load_lanes(
        &mut self,
        access: Access,
        kind: Kind,
        lanes: usize,
        address: Operand,
    ) -> Operand {
        if (access, kind) == (Access::Narrow, Kind::Float) && self.isa.is_wide(lanes) {
            let singles = self.load_lanes(Access::Plain, Kind::Single, lanes, address);
            return self.pure(Pure::FromSingle, &[singles]);
        }
        self.access(Op::Load(access), address, &[], &[(kind, lanes as u8)])[0]
    }

    pub fn store(&mut self, access: Access, address: Operand, value: Operand) {
        let (access, value) = singles::stored(self, access, value);
        self.access(Op::Store(access), address, &[value], &[]);
    }

    /// As many lanes as the mask has.
    pub fn load_masked(
        &mut self,
        access: Access,
        kind: Kind,
        address: Operand,
        mask: Operand,
    ) -> Operand {
        self.access(Op::Load(access), address, &[mask], &[(kind, mask.lanes)])[0]
    }

    pub fn store_masked(
        &mut self,
        access: Access,
        address: Operand,
        value: Operand,
        mask: Operand,
    ) {
        self.access(Op::Store(access), address, &[value, mask], &[]);
    }

    pub fn gather(&mut self, kind: Kind, address: Operand, offsets: Operand) -> Operand {
        self.access(Op::Gather, address, &[offsets], &[(kind, offsets.lanes)])[0]
    }

    /// Stores words one after another.
    pub fn store_words(&mut self, address: Operand, words: &[Operand]) {
        for (k, &word) in (0..).zip(words) {
            self.store(Access::Plain, address.plus(8 * k), word);
        }
    }

    /// Adds one operand, or the product of two, to memory. A mask may follow them.
    pub fn add_to(&mut self, address: Operand, factors: &[Operand]) {
        let mut args = Operands::from_slice(factors);
        if let [a, b, ..] = *factors
            && b.kind == Kind::Float
        {
            args[..2].copy_from_slice(&self.factors(a, b));
        }
        self.access(Op::AddTo, address, &args, &[]);
    }

    pub fn call<const N: usize>(
        &mut self,
        callee: impl Into<Symbol>,
        args: &[Operand],
        results: [(Kind, u8); N],
    ) -> [Operand; N] {
        let results = self.emit(Op::Call(callee.into()), args, &results);
        std::array::from_fn(|k| results[k])
    }

    /// Leaves the function if the condition is as given. `report` is a status, and perhaps two values.
    pub fn fail(&mut self, condition: Operand, is: bool, report: &[Operand]) {
        if condition.known() != Some((!is).into()) {
            let args = [condition].iter().chain(report).copied().collect();
            self.push(Op::Fail(is), args, &[], self.here());
        }
    }

    /// Starts a side of a branch. Its values must not be used after `close`.
    pub fn open(&mut self, is_cold: bool) {
        let is_cold = is_cold || self.scopes[self.here()].is_cold;
        self.scopes.push(Scope {
            is_cold,
            ..Scope::default()
        });
    }

    /// Starts a loop's body, and gives its parameters.
    pub fn open_loop(&mut self, first: &[Operand]) -> Operands {
        self.open(false);
        let depth = self.here();
        let params: Operands = first.iter().map(|x| self.fresh(x.ty(), depth)).collect();
        self.scopes[depth].is_loop = true;
        self.scopes[depth].block.params = params.clone();
        params
    }

    pub fn close(&mut self, results: &[Operand]) -> Block {
        let results = self.whole(results);
        let scope = self.scopes.pop().expect("a block is open");
        (scope.expressions.iter()).for_each(|key| _ = self.available.remove(key));
        Block {
            results,
            ..scope.block
        }
    }

    /// A side that only gives values which exist already.
    pub fn empty_side(&mut self, results: &[Operand]) -> Block {
        Block {
            results: self.whole(results),
            ..Block::default()
        }
    }

    pub fn branch(&mut self, condition: Operand, sides: [Block; 2], is_cold: bool) -> Operands {
        let types: Vec<_> = sides[0].results.iter().map(|x| x.ty()).collect();
        let sides = sides.into();
        self.emit(Op::If { sides, is_cold }, &[condition], &types)
    }

    pub fn repeat(&mut self, first: &[Operand], body: Block, pressure: Pressure) -> Operands {
        let types: Vec<_> = first.iter().map(|x| x.ty()).collect();
        self.emit(Op::Loop(body.into(), pressure), first, &types)
    }
}
