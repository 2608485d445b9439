//! What a variable is in registers, in one lane or in many.

use std::sync::Arc;

use super::Lowering;
use super::plan::Plan;
use crate::codegen::{Assembler, Kind, Reg, Regs};
use crate::ir::{Scalar, Type, Var, VarMap};

#[derive(Clone, Debug)]
pub enum Val {
    /// A scalar, which is the same in all lanes.
    One(Reg),
    /// An integer that grows by `step` from lane to lane.
    Stepped {
        first: Reg,
        step: Reg,
    },
    /// A scalar for each lane, two to a register.
    Each(Regs),
    /// An `f64` for each lane, still in memory at this address, so that its one use can load it.
    Stored(Reg),
    Array(Array),
}

/// An array or accumulator. Its shape is the same in all lanes.
#[derive(Clone, Debug)]
pub struct Array {
    pub data: Reg,
    /// The header that counts the references to the buffer.
    pub owner: Reg,
    pub dims: Regs,
    /// Whether each scalar, at the bottom of any nesting, is a word for each lane.
    pub wide: bool,
}

/// The lanes of the vectorised loop being lowered.
#[derive(Clone)]
pub struct Lanes {
    pub plan: Arc<Plan>,
    pub width: usize,
    /// The lanes that took the branches around this point. The others may hold anything.
    pub active: Option<Regs>,
    /// The active lanes whose trips have not been run before.
    pub counted: Option<Regs>,
    /// For a matrix whose row each lane reads again and again, those rows side by side.
    pub staged: VarMap<Array>,
    pub index: Var,
}

/// How a value crosses a jump.
#[derive(Clone, Debug)]
pub enum Form {
    One(Kind),
    Each(Kind),
    Array {
        rank: usize,
        wide: bool,
    },
    /// An array whose sizes are known on both sides.
    Shaped {
        dims: Regs,
        wide: bool,
    },
}

pub fn kind_of(scalar: Scalar) -> Kind {
    match scalar {
        Scalar::F64 | Scalar::F32 => Kind::Float,
        Scalar::I64 | Scalar::I32 => Kind::Int,
        Scalar::Bool => Kind::Bool,
    }
}

/// The size of a value as an argument, a result or an element of an array of arrays.
pub fn word_bytes(ty: &Type) -> i64 {
    if ty.is_scalar() {
        8
    } else {
        16 + 8 * ty.rank() as i64
    }
}

impl Lanes {
    pub fn all(plan: &Arc<Plan>, width: usize, index: Var) -> Self {
        Self {
            plan: plan.clone(),
            width,
            active: None,
            counted: None,
            staged: VarMap::default(),
            index,
        }
    }
}

impl Val {
    pub fn reg(&self) -> Reg {
        match self {
            Self::One(reg) => *reg,
            _ => unreachable!("a value that is the same in all lanes"),
        }
    }

    pub fn array(&self) -> &Array {
        match self {
            Self::Array(array) => array,
            _ => unreachable!("an array"),
        }
    }

    pub fn is_one(&self) -> bool {
        matches!(self, Self::One(_))
    }
}

impl Lowering<'_> {
    pub fn val(&self, var: Var) -> Val {
        match self.vars.literal(var) {
            Some(literal) => Val::One(Reg::constant(kind_of(literal.scalar), literal.int())),
            None => self.values[&var].clone(),
        }
    }

    pub fn reg(&self, var: Var) -> Reg {
        self.val(var).reg()
    }

    pub fn array(&self, var: Var) -> Array {
        let mut array = self.values[&var].array().clone();
        array
            .dims
            .iter_mut()
            .for_each(|size| *size = self.facts.canonical(*size));
        array
    }

    pub fn width(&self) -> usize {
        self.lanes.as_ref().map_or(1, |lanes| lanes.width)
    }

    pub fn varies(&self, var: Var) -> bool {
        self.lanes
            .as_ref()
            .is_some_and(|lanes| lanes.plan.variance.varies(var))
    }

    /// A scalar in every lane.
    pub fn regs(&mut self, value: &Val) -> Regs {
        let pairs = 0..self.width() as i64 / 2;
        match *value {
            Val::One(reg) => pairs.map(|_| self.asm.splat(reg)).collect(),
            Val::Stepped { first, step } => pairs
                .map(|pair| {
                    let [low, high] =
                        [2 * pair, 2 * pair + 1].map(|lane| self.asm.mul(step, Reg::int(lane)));
                    let (offsets, first) = (self.asm.pair(low, high), self.asm.splat(first));
                    self.asm.add(first, offsets)
                })
                .collect(),
            Val::Each(ref regs) => regs.clone(),
            Val::Stored(address) => pairs
                .map(|k| self.asm.load(Kind::Floats, address.plus(16 * k)))
                .collect(),
            Val::Array(_) => unreachable!("a scalar"),
        }
    }

    pub fn lane(&mut self, value: &Val, lane: usize, kind: Kind) -> Reg {
        match *value {
            Val::One(reg) => reg,
            Val::Stepped { first, step } => {
                let offset = self.asm.mul(step, Reg::int(lane as i64));
                self.asm.add(first, offset)
            }
            Val::Each(ref regs) => self.asm.lane(regs[lane / 2], lane % 2, kind),
            Val::Stored(address) => self.asm.load(kind, address.plus(8 * lane as i64)),
            Val::Array(_) => unreachable!("a scalar"),
        }
    }

    /// Applies an instruction that takes scalars and vectors alike.
    pub fn apply<const N: usize>(
        &mut self,
        args: [&Val; N],
        op: impl Fn(&mut Assembler, [Reg; N]) -> Reg,
    ) -> Val {
        if args.iter().all(|arg| arg.is_one()) {
            return Val::One(op(&mut self.asm, args.map(Val::reg)));
        }
        let pairs = self.width() / 2;
        let held = args.map(|arg| self.held_regs(arg));
        let result = |k| {
            let operands = std::array::from_fn(|n| self.pair(args[n], &held[n], k));
            op(&mut self.asm, operands)
        };
        Val::Each((0..pairs).map(result).collect())
    }

    /// As `regs`, but none of a value that is still in memory.
    pub fn held_regs(&mut self, value: &Val) -> Regs {
        if let Val::Stored(_) = value {
            Regs::new()
        } else {
            self.regs(value)
        }
    }

    /// The `k`th register of a value. A load right before its use becomes part of the instruction.
    pub fn pair(&mut self, value: &Val, held: &[Reg], k: usize) -> Reg {
        match value {
            Val::Stored(address) => self.asm.load(Kind::Floats, address.plus(16 * k as i64)),
            _ => held[k],
        }
    }

    /// Applies scalar code, lane by lane if need be. It is told which lane, if it is one of many.
    pub fn by_lane<const N: usize>(
        &mut self,
        args: [Var; N],
        op: impl Fn(&mut Self, [Reg; N], Option<usize>) -> Reg,
    ) -> Val {
        let args = args.map(|var| (self.val(var), kind_of(self.vars.ty(var).scalar())));
        if args.iter().all(|arg| arg.0.is_one()) {
            return Val::One(op(self, args.each_ref().map(|arg| arg.0.reg()), None));
        }
        self.gather_lanes(|this, lane| {
            let regs = args
                .each_ref()
                .map(|(value, kind)| this.lane(value, lane, *kind));
            op(this, regs, Some(lane))
        })
    }

    pub fn gather_lanes(&mut self, mut scalar: impl FnMut(&mut Self, usize) -> Reg) -> Val {
        let pairs = self.width() / 2;
        let pair = |k| {
            let (low, high) = (scalar(self, 2 * k), scalar(self, 2 * k + 1));
            self.asm.pair(low, high)
        };
        Val::Each((0..pairs).map(pair).collect())
    }

    pub fn select(&mut self, condition: &Val, a: &Val, b: &Val) -> Val {
        self.apply([condition, a, b], |asm, [condition, a, b]| {
            asm.select(condition, a, b)
        })
    }

    /// Whether any lane of a mask is set.
    pub fn any(&mut self, mask: &[Reg]) -> Reg {
        let union = mask[1..]
            .iter()
            .fold(mask[0], |union, &reg| self.asm.or(union, reg));
        let bits = self.asm.sign_bits(union);
        self.asm
            .compare(crate::codegen::Compare::Ne, bits, Reg::int(0))
    }

    pub fn form(&self, var: Var) -> Form {
        match (self.vars.ty(var), self.varies(var)) {
            (Type::Scalar(scalar), false) => Form::One(kind_of(*scalar)),
            (Type::Scalar(scalar), true) => Form::Each(kind_of(*scalar)),
            (ty, wide) => Form::Array {
                rank: ty.rank(),
                wide,
            },
        }
    }

    pub fn kinds(&self, forms: &[Form]) -> Vec<Kind> {
        let kinds = |form: &Form| match *form {
            Form::One(kind) => vec![kind],
            Form::Each(kind) => vec![kind.vector(); self.width() / 2],
            Form::Array { rank, .. } => vec![Kind::Int; 2 + rank],
            Form::Shaped { .. } => vec![Kind::Int; 2],
        };
        forms.iter().flat_map(kinds).collect()
    }

    pub fn flatten(&mut self, forms: &[Form], values: &[Val]) -> Vec<Reg> {
        let mut regs = Vec::new();
        for (form, value) in forms.iter().zip(values) {
            match form {
                Form::One(_) => regs.push(value.reg()),
                Form::Each(_) => regs.extend(self.regs(value)),
                _ => regs.extend([value.array().data, value.array().owner]),
            }
            if let Form::Array { .. } = form {
                regs.extend(value.array().dims.iter().copied());
            }
        }
        regs
    }

    pub fn unflatten(&mut self, forms: &[Form], mut regs: &[Reg]) -> Vec<Val> {
        let value = |form: &Form| {
            let own = regs
                .split_off(..self.kinds(std::slice::from_ref(form)).len())
                .expect("enough registers");
            let (dims, wide) = match form {
                Form::One(_) => return Val::One(own[0]),
                Form::Each(_) => return Val::Each(own.into()),
                Form::Array { wide, .. } => (&own[2..], *wide),
                Form::Shaped { dims, wide } => (&dims[..], *wide),
            };
            dims.iter().for_each(|&size| self.facts.note_natural(size));
            Val::Array(Array {
                data: own[0],
                owner: own[1],
                dims: dims.into(),
                wide,
            })
        };
        forms.iter().map(value).collect()
    }

    /// Reads an argument, or a row of an array of arrays.
    pub fn load_words(&mut self, ty: &Type, address: Reg) -> Val {
        match ty {
            Type::Scalar(Scalar::Bool) => {
                let word = self.asm.load(Kind::Int, address);
                Val::One(
                    self.asm
                        .compare(crate::codegen::Compare::Ne, word, Reg::int(0)),
                )
            }
            Type::Scalar(scalar) => Val::One(self.asm.load(kind_of(*scalar), address)),
            _ => {
                let offsets = (0..word_bytes(ty)).step_by(8);
                let words: Regs = offsets
                    .map(|k| self.asm.load(Kind::Int, address.plus(k)))
                    .collect();
                let form = Form::Array {
                    rank: ty.rank(),
                    wide: false,
                };
                self.unflatten(&[form], &words).remove(0)
            }
        }
    }

    pub fn store_words(&mut self, address: Reg, value: &Val) {
        let words: Vec<Reg> = match value {
            Val::Array(array) => [array.data, array.owner]
                .into_iter()
                .chain(array.dims.clone())
                .collect(),
            _ if value.reg().kind == Kind::Bool => vec![self.asm.widen_bool(value.reg())],
            _ => vec![value.reg()],
        };
        for (k, word) in (0..).zip(words) {
            self.asm.store(address.plus(8 * k), word);
        }
    }
}
