//! Sparse cotangents, whose form is known at compile time.
//!
//! An array's cotangent is a sum of dense arrays, single elements (each a `OneHot`, together a
//! multi-hot) and an accumulator. Any of them may be missing, and with none it is `Zero`.
//!
//! It lives in the region that defines the array. A read from deeper inside reaches it in one of
//! two ways. If the loops between sweep the array exactly, each collects its iterations' cotangents
//! into a dense array. Otherwise the read adds to the accumulator, in O(1).

use super::{Layout, Reverse};
use crate::ad::deep_zero;
use crate::ir::*;

/// Each single element costs a comparison for every element of the array.
const HOTS: usize = 4;
/// In an array of at most this constant size, the comparisons fold away.
const SMALL: i64 = 64;

#[derive(Default)]
pub struct Sparse {
    pub home: usize,
    dense: Option<Var>,
    multi_hot: Vec<OneHot>,
    accumulator: Option<Var>,
}

/// The cotangent of an array that is absent but for one element.
struct OneHot {
    path: VarList,
    linear: Var,
}

/// A cotangent for the part of a value at these indices; with none, for all of it.
pub type Part = (VarList, Var);

impl Reverse<'_> {
    /// Records that an array's cotangent is gathered in the innermost open region, its home.
    pub fn adopt(&mut self, var: Var) {
        if matches!(self.e.ty(var), Type::Array(..)) && self.activity.includes(var) {
            let home = self.levels.len() - 1;
            self.arrays.insert(
                var,
                Sparse {
                    home,
                    ..Sparse::default()
                },
            );
        }
    }

    pub fn root(&self, mut var: Var) -> Var {
        while let Some((_, args)) = self.views.get(&var) {
            var = args[0];
        }
        var
    }

    pub fn has_cotangent(&self, var: Var) -> bool {
        let level = self.levels.last().expect("a region is being swept");
        let any =
            |s: &Sparse| s.dense.is_some() || s.accumulator.is_some() || !s.multi_hot.is_empty();
        level.scalars.contains_key(&var) || self.arrays.get(&var).is_some_and(any)
    }

    fn plus(&mut self, earlier: Option<Var>, linear: Var) -> Var {
        earlier.map_or(linear, |earlier| {
            self.e.map_scalars(&[earlier, linear], &mut |e, terms| {
                e.prim(Prim::Plus, terms)
            })
        })
    }

    /// Adds to the cotangent of the part of `var` at `path`.
    pub fn add(&mut self, var: Var, path: &[Var], linear: Var) {
        if !self.activity.includes(var) {
            return;
        }
        if self.e.ty(var).is_scalar() {
            let earlier = self.level().scalars.remove(&var);
            let sum = self.plus(earlier, linear);
            self.level().scalars.insert(var, sum);
            return;
        }
        match self.views.get(&var).cloned() {
            Some((Prim::Index, args))
                if args.len() - 1 < self.e.ty(args[0]).rank() || path.is_empty() =>
            {
                self.add(args[0], &[&args[1..], path].concat(), linear);
            }
            Some((Prim::Reshape, args)) if path.is_empty() => {
                let dims = self.shapes.of(args[0]);
                let whole = self.e.prim(Prim::Reshape, &[&[linear], &dims[..]].concat());
                self.add(args[0], &[], whole);
            }
            Some(_) => self.accumulate(var, path, linear),
            None => self.add_to_array(var, path, linear),
        }
    }

    fn add_to_array(&mut self, array: Var, path: &[Var], linear: Var) {
        let home = self.arrays[&array].home;
        let is_home = home + 1 == self.levels.len();
        if is_home && path.is_empty() {
            let earlier = self.sparse(array).dense.take();
            self.sparse(array).dense = Some(self.plus(earlier, linear));
        } else if is_home && self.e.ty(linear).is_scalar() {
            let path = path.into();
            self.sparse(array).multi_hot.push(OneHot { path, linear });
        } else if !is_home && self.is_swept_exactly(array, path, home) {
            let earlier = self.level().rows.remove(&array);
            let sum = self.plus(earlier, linear);
            self.level().rows.insert(array, sum);
        } else {
            self.accumulate(array, path, linear);
        }
    }

    fn sparse(&mut self, array: Var) -> &mut Sparse {
        self.arrays.get_mut(&array).expect("an active array")
    }

    fn is_swept_exactly(&self, array: Var, path: &[Var], home: usize) -> bool {
        let between = &self.levels[home + 1..];
        let mut axes = between.iter().zip(path).zip(&self.shapes.dims[&array]);
        between.len() == path.len()
            && axes.all(|((level, &i), &size)| {
                level
                    .axis
                    .is_some_and(|(index, count)| index == i && self.shapes.same(count, size))
            })
    }

    fn accumulate(&mut self, array: Var, path: &[Var], linear: Var) {
        let (total, _) = self.accumulator(array);
        add_into(self.e, total, path, linear);
    }

    /// Gives an array's accumulator and the level that holds it. It is opened in the region that
    /// defines the array. For a view, it is the same view of the viewed array's accumulator, taken
    /// in the region that defines the view.
    fn accumulator(&mut self, array: Var) -> (Var, usize) {
        if let Some((prim, mut args)) = self.views.get(&array).cloned() {
            let (whole, level) = self.accumulator(args[0]);
            args[0] = whole;
            let level = level.max(self.view_levels[&array]);
            return (self.emit_at(level, |this| this.e.prim(prim, &args)), level);
        }
        let home = self.arrays[&array].home;
        if let Some(total) = self.arrays[&array].accumulator {
            return (total, home);
        }
        // Opening the accumulator on the dense part, and not on zeros, saves a sweep and keeps an
        // iteration O(1) for loop state. But the accumulator then depends on that part, which can
        // stop a reverse loop from absorbing its primal loop.
        let moves = self.levels[home].layout == Layout::Apart || self.consumed.contains(&array);
        let dense = self.sparse(array).dense.take_if(|_| moves);
        let total = self.emit_at(home, |this| {
            let start = dense.unwrap_or_else(|| deep_zero(this.e, this.shapes, array));
            this.e.prim(Prim::Open, &[start])
        });
        self.sparse(array).accumulator = Some(total);
        (total, home)
    }

    /// Emits into the reverse code of an open level.
    fn emit_at(&mut self, level: usize, emit: impl FnOnce(&mut Self) -> Var) -> Var {
        let kept = self.e.frames.len() - (self.levels.len() - 1 - level);
        let inner = self.e.frames.split_off(kept);
        let emitted = emit(self);
        self.e.frames.extend(inner);
        emitted
    }

    /// Takes a cotangent as terms, without making single elements into an array.
    pub fn take_parts(&mut self, var: Var) -> Vec<Part> {
        let only_hots = |s: &&mut Sparse| s.dense.is_none() && s.accumulator.is_none();
        match self.arrays.get_mut(&var).filter(only_hots) {
            Some(sparse) => (sparse.multi_hot.drain(..))
                .map(|hot| (hot.path, hot.linear))
                .collect(),
            None => self
                .take(var)
                .map(|dense| (VarList::new(), dense))
                .into_iter()
                .collect(),
        }
    }

    pub fn take_or_zero(&mut self, var: Var) -> Var {
        let taken = self.take(var);
        taken.unwrap_or_else(|| deep_zero(self.e, self.shapes, var))
    }

    /// Takes the whole cotangent of a variable of the innermost level, unless it is absent.
    pub fn take(&mut self, var: Var) -> Option<Var> {
        if self.e.ty(var).is_scalar() {
            return self.level().scalars.remove(&var);
        }
        let hots = std::mem::take(&mut self.arrays.get_mut(&var)?.multi_hot);
        if self.are_better_compared(var, &hots) {
            let compared = self.compare(var, &hots);
            let dense = self.sparse(var).dense.take();
            return Some(self.plus(dense, compared));
        }
        for OneHot { path, linear } in hots {
            self.accumulate(var, &path, linear);
        }
        let dense = self.sparse(var).dense.take();
        let Some(total) = self.sparse(var).accumulator.take() else {
            return dense;
        };
        let closed = self.e.prim(Prim::Close, &[total]);
        Some(self.plus(dense, closed))
    }

    fn are_better_compared(&self, array: Var, hots: &[OneHot]) -> bool {
        let sparse = &self.arrays[&array];
        let int = |&var: &Var| self.e.vars.int(var);
        let size = self
            .shapes
            .of(array)
            .iter()
            .try_fold(1, |n: i64, d| n.checked_mul(int(d)?));
        let folds = size.is_some_and(|size| size <= SMALL)
            && hots
                .iter()
                .all(|hot| hot.path.iter().all(|i| int(i).is_some()));
        let is_few =
            hots.len() <= HOTS && sparse.dense.is_none() && !self.consumed.contains(&array);
        !hots.is_empty() && sparse.accumulator.is_none() && (folds || is_few)
    }

    /// Single elements as a build, which can be fused into its reader so that no zeros are stored.
    fn compare(&mut self, array: Var, hots: &[OneHot]) -> Var {
        let dims = self.shapes.of(array);
        if let Some(packed) = pack(self.e, &dims, hots) {
            return packed;
        }
        for (&index, &size) in hots.iter().flat_map(|hot| hot.path.iter().zip(&dims)) {
            self.e.check(Failure::Index, index, size);
        }
        self.e.build(&dims, &mut |e, indices| {
            let absent = e.prim(Prim::Zero, &[]);
            hots.iter().fold(absent, |sum, OneHot { path, linear }| {
                let term = path
                    .iter()
                    .zip(indices)
                    .fold(*linear, |term, (&hot, &index)| {
                        let is_here = e.binary(Binary::Eq, hot, index);
                        e.select(is_here, term, absent)
                    });
                e.prim(Prim::Plus, &[sum, term])
            })
        })
    }
}

/// Single elements as a list of all the array's, if that is small and their places are constant.
fn pack(e: &mut Emitter, dims: &[Var], hots: &[OneHot]) -> Option<Var> {
    let sizes: Vec<i64> = dims
        .iter()
        .map(|&size| e.vars.int(size))
        .collect::<Option<_>>()?;
    let count = sizes
        .iter()
        .try_fold(1_i64, |all, &size| all.checked_mul(size));
    let count = count.filter(|count| (1..=SMALL).contains(count))?;
    let offset = |hot: &OneHot| {
        (hot.path.iter().zip(&sizes)).try_fold(0, |offset, (&index, &size)| {
            let index = e
                .vars
                .int(index)
                .filter(|index| (0..size).contains(index))?;
            Some(offset * size + index)
        })
    };
    let offsets: Vec<i64> = hots.iter().map(offset).collect::<Option<_>>()?;
    let mut elements = vec![e.prim(Prim::Zero, &[]); count as usize];
    for (hot, offset) in hots.iter().zip(offsets) {
        let element = &mut elements[offset as usize];
        *element = e.prim(Prim::Plus, &[*element, hot.linear]);
    }
    let flat = e.prim(Prim::Pack, &elements);
    Some(match dims {
        [_] => flat,
        _ => e.prim(Prim::Reshape, &[&[flat], dims].concat()),
    })
}

/// Adds a scalar or a dense array to the part of an accumulator at `path`.
fn add_into(e: &mut Emitter, total: Var, path: &[Var], linear: Var) {
    if e.ty(linear).is_scalar() {
        return e.accumulate(total, path, linear);
    }
    let part = if path.is_empty() {
        total
    } else {
        e.index(total, path)
    };
    let count = e.prim(Prim::Dim(0), &[linear]);
    e.counted(count, |e, i| {
        let row = e.index(linear, &[i]);
        add_into(e, part, &[i], row);
        Vec::new()
    });
}
