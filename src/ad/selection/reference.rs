//! An array as integers that say where it lies in one of several known arrays.
//!
//! Rows, slices and reshapes are all contiguous, so any chain of them is an offset and some sizes.

use std::collections::BTreeMap;

use crate::ir::*;

#[derive(Clone, Copy)]
pub struct Root {
    pub array: Var,
    /// Whether a reference that lies in this array is all of it.
    pub is_whole: bool,
}

/// Keyed by the array's variable, or for a loop's result by the parameter that carried it.
pub type Roots = BTreeMap<Var, Root>;

#[derive(Clone)]
pub struct Reference {
    /// The arrays that it may lie in. With none, it is a placeholder.
    pub roots: Roots,
    /// The [`tag`] of the name of the root that it does lie in.
    pub tag: Var,
    /// Its row-major offset, then that of the ragged row around it, and so on out to the root.
    pub offsets: VarList,
    pub dims: VarList,
}

pub fn tag(e: &mut Emitter, root: Var) -> Var {
    e.constant(i64::from(root.as_u32()))
}

/// How many arrays lie around a scalar of this type.
pub fn nesting(ty: &Type) -> usize {
    match ty.is_scalar() {
        true => 0,
        false => 1 + nesting(ty.element()),
    }
}

fn volume(e: &mut Emitter, dims: &[Var]) -> Var {
    let one = e.constant(1_i64);
    (dims.iter()).fold(one, |product, &size| e.binary(Binary::Mul, product, size))
}

fn flatten(e: &mut Emitter, array: Var) -> Var {
    if e.ty(array).rank() == 1 {
        return array;
    }
    let dims = e.dims(array);
    let length = volume(e, &dims);
    e.prim(Prim::Reshape, &[array, length])
}

impl Reference {
    pub fn to(e: &mut Emitter, array: Var) -> Self {
        Self {
            roots: [(
                array,
                Root {
                    array,
                    is_whole: true,
                },
            )]
            .into(),
            tag: tag(e, array),
            offsets: VarList::from_elem(e.constant(0_i64), 1),
            dims: e.dims(array),
        }
    }

    pub fn placeholder(e: &mut Emitter, rank: usize) -> Self {
        let zero = e.constant(0_i64);
        Self {
            roots: BTreeMap::new(),
            tag: e.constant(-1_i64),
            offsets: VarList::from_elem(zero, 1),
            dims: VarList::from_elem(zero, rank),
        }
    }

    /// The reference as a list of integers, with `levels` offsets.
    pub fn fields(&self, e: &mut Emitter, levels: usize) -> Vec<Var> {
        let mut offsets = self.offsets.clone();
        offsets.resize(levels, e.constant(0_i64));
        [&[self.tag], &offsets[..], &self.dims].concat()
    }

    pub fn from_fields(roots: Roots, fields: &[Var], rank: usize) -> Self {
        let (offsets, dims) = fields[1..].split_at(fields.len() - 1 - rank);
        Self {
            roots,
            tag: fields[0],
            offsets: offsets.into(),
            dims: dims.into(),
        }
    }

    /// The view that `prim` makes with these further operands, which has the type `ty`.
    pub fn view(mut self, e: &mut Emitter, prim: &Prim, operands: &[Var], ty: &Type) -> Self {
        self.roots
            .values_mut()
            .for_each(|root| root.is_whole = false);
        match prim {
            Prim::Reshape => self.dims = operands.into(),
            Prim::Slice => {
                let stride = volume(e, &self.dims[1..]);
                let skipped = e.binary(Binary::Mul, operands[0], stride);
                self.offsets[0] = e.binary(Binary::Add, self.offsets[0], skipped);
                self.dims[0] = e.binary(Binary::Sub, operands[1], operands[0]);
            }
            _ => {
                self.advance(e, operands);
                if self.dims.is_empty() {
                    self.dims = self.with_element(e, ty, &|e, row| e.dims(row).to_vec());
                    self.offsets.insert(0, e.constant(0_i64));
                }
            }
        }
        self
    }

    /// The scalar, of the type `ty`, at these indices.
    pub fn read(mut self, e: &mut Emitter, indices: &[Var], ty: &Type) -> Var {
        self.advance(e, indices);
        self.with_element(e, ty, &|_, element| vec![element])[0]
    }

    fn advance(&mut self, e: &mut Emitter, indices: &[Var]) {
        let mut position = e.constant(0_i64);
        for (&index, size) in indices.iter().zip(self.dims.drain(..indices.len())) {
            e.check(Failure::Index, index, size);
            let scaled = e.binary(Binary::Mul, position, size);
            position = e.binary(Binary::Add, scaled, index);
        }
        let stride = volume(e, &self.dims);
        let skipped = e.binary(Binary::Mul, position, stride);
        self.offsets[0] = e.binary(Binary::Add, self.offsets[0], skipped);
    }

    /// Applies `consume` to the element, of the type `ty`, that the offsets lead to.
    fn with_element(
        &self,
        e: &mut Emitter,
        ty: &Type,
        consume: &dyn Fn(&mut Emitter, Var) -> Vec<Var>,
    ) -> VarList {
        let roots: Vec<Var> = self.roots.keys().copied().collect();
        if roots.is_empty() {
            let nothing = e.placeholder(ty);
            return consume(e, nothing).into();
        }
        dispatch(e, self.tag, &roots, &|e, root| {
            let flat = self.container(e, self.roots[&root].array, nesting(ty) + 1);
            let element = e.index(flat, &self.offsets[..1]);
            consume(e, element)
        })
    }

    /// The array of this nesting that the first offset counts in, as one axis.
    fn container(&self, e: &mut Emitter, root: Var, depth: usize) -> Var {
        let around = &self.offsets[1..=nesting(e.ty(root)) - depth];
        around.iter().rfold(flatten(e, root), |outer, &offset| {
            let row = e.index(outer, &[offset]);
            flatten(e, row)
        })
    }

    /// The array itself if it lies in a root that is `wanted`, or else a placeholder.
    pub fn array(&self, e: &mut Emitter, ty: &Type, wanted: impl Fn(Var) -> bool) -> Var {
        let roots: Vec<Var> = self.roots.keys().copied().filter(|&r| wanted(r)).collect();
        if roots.is_empty() {
            return e.placeholder(ty);
        }
        let mut is_wanted = e.constant(false);
        for &root in &roots {
            let own = tag(e, root);
            let is_this = e.binary(Binary::Eq, self.tag, own);
            is_wanted = e.binary(Binary::Or, is_wanted, is_this);
        }
        let rebuild = |e: &mut Emitter, root: Var| {
            let Root { array, is_whole } = self.roots[&root];
            if is_whole {
                return vec![array];
            }
            let (flat, length) = (self.container(e, array, nesting(ty)), volume(e, &self.dims));
            let end = e.binary(Binary::Add, self.offsets[0], length);
            let part = e.prim(Prim::Slice, &[flat, self.offsets[0], end]);
            vec![e.prim(Prim::Reshape, &[&[part], &self.dims[..]].concat())]
        };
        let found = e.region(|e| dispatch(e, self.tag, &roots, &rebuild).to_vec());
        let missing = e.region(|e| vec![e.placeholder(ty)]);
        e.branch(is_wanted, found, missing)[0]
    }
}

/// Runs `case` on the root that has this tag, found by halving the sorted `roots`.
fn dispatch(
    e: &mut Emitter,
    chosen: Var,
    roots: &[Var],
    case: &dyn Fn(&mut Emitter, Var) -> Vec<Var>,
) -> VarList {
    if let [only] = *roots {
        return case(e, only).into();
    }
    let (low, high) = roots.split_at(roots.len() / 2);
    let middle = tag(e, high[0]);
    let is_low = e.binary(Binary::Lt, chosen, middle);
    let [low, high] =
        [low, high].map(|half| e.region(|e| dispatch(e, chosen, half, case).to_vec()));
    e.branch(is_low, low, high)
}
