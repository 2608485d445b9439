//! Tracks arrays' sizes, and sees through views, small arrays and delayed builds.

use super::Simplifier;
use crate::ir::*;
use crate::passes::producer_fusion::row_loop;

/// The most elements of an array that is kept as a list of variables.
pub const SMALL: usize = 64;

impl<'a> Simplifier<'a> {
    pub fn dims(&self, array: Var) -> VarList {
        let dims = self.shapes.dims.get(&array).into_iter().flatten();
        dims.map(|&size| self.canonical(size)).collect()
    }

    /// Reads an array's sizes right after its definition, unless they are known. A later read
    /// would keep the array alive.
    pub fn measure(&mut self, array: Var) {
        let rank = self.e.ty(array).rank();
        if rank > 0 && !self.shapes.dims.contains_key(&array) {
            let dims = (0..rank)
                .filter_map(|k| self.place_prim(Prim::Dim(k), &[array]).0)
                .collect();
            self.shapes.dims.insert(array, dims);
        }
    }

    /// Records an array's sizes, or those of them that are visible wherever it is.
    pub fn set_dims(&mut self, array: Var, dims: &[Var]) {
        let visible = |size| self.depth_of(size) <= self.depth_of(array);
        let known: Vec<Option<Var>> = dims
            .iter()
            .map(|&size| visible(size).then_some(size))
            .collect();
        let read = |(k, size): (usize, Option<Var>)| {
            size.or_else(|| self.place_prim(Prim::Dim(k), &[array]).0)
        };
        let dims = known.into_iter().enumerate().filter_map(read).collect();
        self.shapes.dims.insert(array, dims);
    }

    pub fn shape_like(&mut self, array: Var, like: Var) {
        if self.shapes.dims.contains_key(&like) {
            self.set_dims(array, &self.shapes.of(like));
        }
    }

    /// Records what is known of an array that a primitive made.
    pub fn describe(&mut self, array: Var, prim: &Prim, args: &[Var]) {
        match prim {
            Prim::Table(table) => {
                let sizes = table.1.shape.iter();
                let dims: VarList = sizes.map(|&size| self.e.constant(size as i64)).collect();
                self.set_dims(array, &dims);
            }
            Prim::Pack => {
                let count = self.e.constant(args.len() as i64);
                self.set_dims(array, &[count]);
                self.elements.insert(array, args.to_vec());
            }
            Prim::Fill => self.set_dims(array, &args[1..]),
            Prim::Reshape => {
                self.set_dims(array, &args[1..]);
                let count = self.constant_size(array);
                let elements = self
                    .elements
                    .get(&args[0])
                    .filter(|e| Some(e.len()) == count);
                self.elements.extend(elements.cloned().map(|e| (array, e)));
            }
            Prim::Slice => {
                let mut dims = self.shapes.of(args[0]);
                dims[0] = self.binary(Binary::Sub, args[2], args[1]);
                self.set_dims(array, &dims);
            }
            Prim::Index => match &self.shapes.of(args[0])[args.len() - 1..] {
                [] => {
                    if let Some(dims) = self.row_dims.get(&args[0]).cloned() {
                        self.set_dims(array, &dims);
                    }
                }
                rest => self.set_dims(array, rest),
            },
            _ if prim.takes_over() => self.shape_like(array, args[0]),
            _ => {}
        }
        self.measure(array);
    }

    pub fn constant_dims(&self, dims: &[Var]) -> Option<Vec<usize>> {
        let size = |&size| usize::try_from(self.e.vars.int(size)?).ok();
        dims.iter().map(size).collect()
    }

    /// The number of elements, if it is a small constant.
    pub fn constant_size(&self, array: Var) -> Option<usize> {
        let dims = self.constant_dims(&self.dims(array))?;
        let count = dims.into_iter().try_fold(1, usize::checked_mul)?;
        (1..=SMALL).contains(&count).then_some(count)
    }

    /// The elements of an array that has these constant sizes.
    pub fn unpack(&mut self, array: Var, dims: &[Var]) -> Vec<Var> {
        let mut paths = vec![VarList::from_slice(&[array])];
        for size in self.constant_dims(dims).expect("constant sizes") {
            let indices: Vec<Var> = (0..size).map(|i| self.e.constant(i as i64)).collect();
            let extend = |path: &VarList| -> Vec<VarList> {
                let longer = |&i| path.iter().copied().chain([i]).collect();
                indices.iter().map(longer).collect()
            };
            paths = paths.iter().flat_map(extend).collect();
        }
        paths
            .iter()
            .map(|path| self.prim(Prim::Index, path))
            .collect()
    }

    pub fn pack(&mut self, elements: &[Var], dims: &[Var]) -> Var {
        let flat = self.prim(Prim::Pack, elements);
        match dims {
            [_] => flat,
            _ => self.prim(Prim::Reshape, &[&[flat], dims].concat()),
        }
    }

    pub fn is_in_bounds(&self, array: Var, indices: &[Var]) -> bool {
        let mut axes = indices.iter().zip(&self.shapes.dims[&array]);
        !self.hollow.contains(&array) && axes.all(|(&i, &size)| self.is_within(i, size))
    }

    /// The row-major offset of an element at constant indices that are in bounds.
    fn constant_offset(&self, array: Var, indices: &[Var]) -> Option<usize> {
        let (dims, indices) = (
            self.constant_dims(&self.dims(array))?,
            self.constant_dims(indices)?,
        );
        let mut axes = indices.iter().zip(&dims);
        let offset = axes.try_fold(0_usize, |offset, (&i, &size)| {
            offset
                .checked_mul(size)?
                .checked_add(i)
                .filter(|_| i < size)
        });
        offset.filter(|_| indices.len() == dims.len())
    }

    /// The same place in the array that a view is of.
    fn through_view(&mut self, view: Var, indices: &[Var]) -> Option<VarList> {
        let (prim, args) = self.definitions.get(&view)?.clone();
        match prim {
            Prim::Index if args.len() - 1 < self.e.ty(args[0]).rank() => {
                Some(args.iter().chain(indices).copied().collect())
            }
            Prim::Slice => {
                self.check(Failure::Index, indices[0], self.dims(view)[0]);
                let shifted = self.binary(Binary::Add, args[1], indices[0]);
                Some(
                    [args[0], shifted]
                        .iter()
                        .chain(&indices[1..])
                        .copied()
                        .collect(),
                )
            }
            _ => None,
        }
    }

    pub fn fold_array(&mut self, prim: &Prim, args: &[Var]) -> Option<Var> {
        match (prim, args) {
            (Prim::Dim(axis), &[array]) => Some(self.dims(array)[*axis]),
            (Prim::Index, &[array, ref indices @ ..]) => self.fold_index(array, indices),
            (Prim::Update, &[array, ref indices @ .., value]) => {
                // No element of an empty array is ever read, so its update would be dropped.
                for (&index, size) in indices.iter().zip(self.dims(array)) {
                    if self.e.vars.int(size) == Some(0) {
                        self.check(Failure::Index, index, size);
                    }
                }
                self.fold_update(array, indices, value)
            }
            _ => None,
        }
    }

    fn fold_index(&mut self, array: Var, indices: &[Var]) -> Option<Var> {
        if let Some(place) = self.through_view(array, indices) {
            return Some(self.prim(Prim::Index, &place));
        }
        if let Some(elements) = self.elements.get(&array) {
            return match self.constant_offset(array, indices) {
                Some(offset) => Some(elements[offset]),
                None => self.chosen_element(array, indices),
            };
        }
        match self.definitions.get(&array)?.clone() {
            (Prim::Fill, args) if args.len() == indices.len() + 1 => {
                for (&index, size) in indices.iter().zip(self.dims(array)) {
                    self.check(Failure::Index, index, size);
                }
                Some(args[0])
            }
            (Prim::Table(table), _) => {
                match table.1.elements.get(self.constant_offset(array, indices)?) {
                    Datum::Scalar(value) => Some(self.e.constant(value)),
                    Datum::Array(_) => None,
                }
            }
            _ => None,
        }
    }

    pub fn accumulate(&mut self, args: &[Var]) {
        let &[total, ref indices @ .., value] = args else {
            unreachable!("an accumulation has an accumulator and a value");
        };
        if self.goal.rewrite {
            if self.is_zero(value) {
                return;
            }
            if let Some(mut place) = self.through_view(total, indices) {
                place.push(value);
                return self.accumulate(&place);
            }
        }
        self.place_prim(Prim::Accumulate, args);
    }

    /// `array` is a variable of the input.
    pub fn element_of_delayed(&mut self, array: Var, indices: &[Var]) -> Var {
        let (build, meeting) = self.delayed[&array];
        let output = build.results.iter().position(|&result| result == array);
        let output = output.expect("a result of its own build");
        if indices.len() > 1
            && let Some(rows) = self.instances.get(&(meeting, indices[..1].into()))
        {
            return self.prim(Prim::Index, &[&[rows[output]], &indices[1..]].concat());
        }
        let key = (meeting, VarList::from(indices));
        let yielded = self.instances.get(&key).cloned().unwrap_or_else(|| {
            let yielded = self.instantiate(build, indices);
            let depth = self.depth();
            self.scopes[depth].instances.push(key.clone());
            self.instances.insert(key, yielded.clone());
            yielded
        });
        yielded[output]
    }

    fn instantiate(&mut self, build: &'a Stmt, indices: &[Var]) -> Vec<Var> {
        let looped = build.as_loop().expect("a build is a loop");
        let count = self.get(looped.count().expect("a build is counted"));
        self.check(Failure::Index, indices[0], count);
        self.bind(&looped.body.params, &indices[..1]);
        let yielded = match row_loop(looped).filter(|_| indices.len() > 1) {
            Some(rows) => {
                self.stmts(&looped.body.stmts[..looped.body.stmts.len() - 1]);
                let row_count = rows
                    .as_loop()
                    .and_then(Loop::count)
                    .expect("a build is counted");
                for output in &looped.outputs {
                    if let Output::Stack(dims) = output {
                        let (expected, found) = (self.get(dims[0]), self.get(row_count));
                        self.check(Failure::stacked_rows(), expected, found);
                    }
                }
                let inner = self.instantiate(rows, &indices[1..]);
                self.bind(&rows.results, &inner);
                return self.get_all(&looped.body.results);
            }
            None => self.inline(&looped.body),
        };
        for (output, &row) in looped.outputs.iter().zip(&yielded) {
            self.check_row(output, row);
        }
        yielded
    }

    /// Emits the check of a row's shape that `output` would have made if its build had been stored.
    pub fn check_row(&mut self, output: &Output, row: Var) {
        if let Output::Stack(dims) = output {
            for (&expected, found) in dims.iter().zip(self.dims(row)) {
                let expected = self.get(expected);
                self.check(Failure::stacked_rows(), expected, found);
            }
        }
    }
}
