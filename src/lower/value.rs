//! What a variable is in the low-level IR, and how it crosses a jump or lies in memory.

use super::Lowering;
use super::lanes::vector;
use crate::ir::{Scalar, Type, Var};
use crate::lir::{Compare, Kind, Operand, Operands, Pure};
use crate::schedule::{Axes, has_axis};

#[derive(Clone, Debug)]
pub enum Val {
    /// A scalar, which is the same in all lanes.
    Uniform(Operand),
    /// An integer that grows by `step` from lane to lane.
    Affine {
        first: Operand,
        step: Operand,
    },
    /// A vector, with a scalar for each lane.
    Varying(Operand),
    Array(Array),
}

/// An array or accumulator.
#[derive(Clone, Debug)]
pub struct Array {
    pub data: Operand,
    /// The header that counts the references to the buffer.
    pub owner: Operand,
    /// A size that differs between the lanes is a vector. Unless the array has `offsets`, only the
    /// first can, and there is room for that of any lane, active or not.
    pub dims: Operands,
    /// Whether each scalar, at the bottom of any nesting, is a word for each lane.
    pub wide: bool,
    /// For a lane view, the bytes from `data` to each active lane's start. If one of those has an
    /// element, then an element at `data` may be read and added to.
    pub offsets: Option<Operand>,
}

/// How a value crosses a jump.
#[derive(Clone, Debug)]
pub enum Form {
    Uniform,
    Varying,
    Array {
        rank: usize,
        wide: bool,
        uneven: Axes,
        is_lane_view: bool,
    },
    /// An array whose sizes are known on both sides.
    Shaped {
        dims: Operands,
        wide: bool,
    },
}

impl Array {
    pub fn new([data, owner]: [Operand; 2], dims: Operands, wide: bool) -> Self {
        Self {
            data,
            owner,
            dims,
            wide,
            offsets: None,
        }
    }
}

impl Form {
    /// Of an array whose lanes have one shape.
    pub fn even(rank: usize, wide: bool) -> Self {
        Self::Array {
            rank,
            wide,
            uneven: 0,
            is_lane_view: false,
        }
    }
}

impl Val {
    pub fn of(operand: Operand) -> Self {
        match operand.is_vector() {
            true => Self::Varying(operand),
            false => Self::Uniform(operand),
        }
    }

    pub fn scalar(&self) -> Operand {
        match self {
            Self::Uniform(scalar) => *scalar,
            _ => unreachable!("a value that is the same in all lanes"),
        }
    }

    pub fn array(&self) -> &Array {
        match self {
            Self::Array(array) => array,
            _ => unreachable!("an array"),
        }
    }

    pub fn is_uniform(&self) -> bool {
        matches!(self, Self::Uniform(_))
    }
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

pub fn form_of(f: &Lowering, var: Var) -> Form {
    match (f.vars.ty(var).rank(), f.varies(var)) {
        (0, false) => Form::Uniform,
        (0, true) => Form::Varying,
        (rank, wide) => Form::Array {
            rank,
            wide,
            uneven: f.uneven(var),
            is_lane_view: f.uniformity().is_some_and(|found| found.is_lane_view(var)),
        },
    }
}

pub fn flatten(f: &mut Lowering, forms: &[Form], values: &[Val]) -> Operands {
    let mut operands = Operands::new();
    for (form, value) in forms.iter().zip(values) {
        match form {
            Form::Uniform => operands.push(value.scalar()),
            Form::Varying => operands.push(vector(f, value)),
            _ => operands.extend([value.array().data, value.array().owner]),
        }
        if let &Form::Array {
            uneven,
            is_lane_view,
            ..
        } = form
        {
            let Array { dims, offsets, .. } = value.array();
            for (axis, &size) in dims.iter().enumerate() {
                operands.push(if has_axis(uneven, axis) {
                    vector(f, &Val::of(size))
                } else {
                    size
                });
            }
            let offsets = Val::of(offsets.unwrap_or(Operand::int(0)));
            operands.extend(is_lane_view.then(|| vector(f, &offsets)));
        }
    }
    operands
}

pub fn unflatten(f: &mut Lowering, forms: &[Form], operands: &[Operand]) -> Vec<Val> {
    let mut operands = operands.iter().copied();
    let mut next = || operands.next().expect("an operand for each part");
    let value = |form: &Form| {
        let (data, owner, dims, wide): (_, _, Operands, _) = match form {
            Form::Uniform => return Val::Uniform(next()),
            Form::Varying => return Val::Varying(next()),
            Form::Array { rank, wide, .. } => {
                (next(), next(), (0..*rank).map(|_| next()).collect(), *wide)
            }
            Form::Shaped { dims, wide } => (next(), next(), dims.clone(), *wide),
        };
        dims.iter().for_each(|&size| f.facts.note_natural(size));
        let is_lane_view = matches!(
            form,
            Form::Array {
                is_lane_view: true,
                ..
            }
        );
        let offsets = is_lane_view.then(&mut next);
        Val::Array(Array {
            data,
            owner,
            dims,
            wide,
            offsets,
        })
    };
    forms.iter().map(value).collect()
}

/// Reads the words of an argument, or of a row of an array of arrays.
pub fn load_value(f: &mut Lowering, ty: &Type, address: Operand) -> Val {
    match ty {
        Type::Scalar(Scalar::Bool) => {
            let word = f.lir.load(Kind::Int, address);
            Val::Uniform(f.lir.compare(Compare::Ne, word, Operand::int(0)))
        }
        Type::Scalar(scalar) => Val::Uniform(f.lir.load(kind_of(*scalar), address)),
        _ => {
            let offsets = (0..word_bytes(ty)).step_by(8);
            let words: Operands = offsets
                .map(|k| f.lir.load(Kind::Int, address.plus(k)))
                .collect();
            unflatten(f, &[Form::even(ty.rank(), false)], &words).remove(0)
        }
    }
}

pub fn store_value(f: &mut Lowering, address: Operand, value: &Val) {
    let words = match value {
        Val::Array(array) => [&[array.data, array.owner], &array.dims[..]].concat(),
        _ if value.scalar().kind == Kind::Bool => vec![f.lir.pure(Pure::Widen, &[value.scalar()])],
        _ => vec![value.scalar()],
    };
    f.lir.store_words(address, &words);
}
