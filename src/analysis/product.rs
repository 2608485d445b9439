//! Recognises matrix products in loop nests.

use crate::ir::*;

/// A read of `array[leading.., axes[0], axes[1]]`, where the axes are two loop indices.
#[derive(Clone)]
pub struct Matrix {
    pub array: Var,
    pub leading: VarList,
    pub axes: [Var; 2],
}

impl Matrix {
    /// From the operands of an `Index`, or the place of an `Accumulate`, inside `nest`.
    pub fn at(place: &[Var], nest: &Nest) -> Option<Self> {
        let &[array, ref leading @ .., row, column] = place else {
            return None;
        };
        let is_fixed =
            !nest.local.contains(&array) && !leading.iter().any(|v| nest.local.contains(v));
        let is_swept = row != column && [row, column].iter().all(|v| nest.indices.contains(v));
        (is_fixed && is_swept).then(|| Self {
            array,
            leading: leading.into(),
            axes: [row, column],
        })
    }

    pub fn place(&self, axes: [Var; 2]) -> Vec<Var> {
        [&[self.array], &self.leading[..], &axes].concat()
    }

    pub fn spans(&self, a: Var, b: Var) -> bool {
        self.axes.contains(&a) && self.axes.contains(&b)
    }
}

/// Three parallel loops, each directly inside the one before, whose counts are all known outside.
pub struct Nest {
    pub indices: [Var; 3],
    pub counts: [Var; 3],
    local: VarSet,
    /// The operands of the `f64` reads and arithmetic inside.
    definitions: VarMap<(Prim, VarList)>,
}

impl Nest {
    /// How deeply products may be added together in one term, as forward mode does.
    pub const ADDITIONS: usize = 2;

    pub fn of(loops: [&Loop; 3], vars: &Vars) -> Option<Self> {
        let mut nest = Self {
            indices: loops.map(Loop::index),
            counts: [loops[0].count()?, loops[1].count()?, loops[2].count()?],
            local: VarSet::from_iter([loops[0].index()]),
            definitions: VarMap::default(),
        };
        loops[0].body.walk(&mut |stmt| {
            nest.local.extend(&stmt.results);
            stmt.op.bound(|&var| _ = nest.local.insert(var));
            if let (Some((prim, args)), &[result]) = (stmt.prim(), &stmt.results[..])
                && *vars.ty(result) == Type::F64
            {
                nest.definitions.insert(result, (prim.clone(), args.into()));
            }
        });
        let is_rectangular = !nest.counts.iter().any(|count| nest.local.contains(count));
        let is_plain = |stmt: &Stmt| {
            stmt.prim()
                .is_some_and(|(prim, _)| !matches!(prim, Prim::Check(_)))
        };
        let fits = loops.iter().all(|looped| looped.is_parallel())
            && loops[2].body.stmts.iter().all(is_plain);
        (is_rectangular && fits).then_some(nest)
    }

    pub fn count_of(&self, index: Var) -> Var {
        self.counts[self
            .indices
            .iter()
            .position(|&i| i == index)
            .expect("an index of the nest")]
    }

    pub fn read(&self, var: Var) -> Option<Matrix> {
        let (Prim::Index, args) = self.definitions.get(&var)? else {
            return None;
        };
        Matrix::at(args, self)
    }

    /// A value as a sum of products.
    pub fn terms(&self, var: Var, depth: usize) -> Option<Vec<[Var; 2]>> {
        match self.definitions.get(&var)? {
            (Prim::Binary(Binary::Mul), args) => Some(vec![[args[0], args[1]]]),
            (Prim::Binary(Binary::Add), args) if depth > 0 => Some(
                [
                    self.terms(args[0], depth - 1)?,
                    self.terms(args[1], depth - 1)?,
                ]
                .concat(),
            ),
            _ => None,
        }
    }

    /// The factors as `left[rows, inner]` and `right[inner, columns]`, either perhaps transposed.
    pub fn product(&self, [a, b]: [Matrix; 2], [rows, columns]: [Var; 2]) -> Option<Product> {
        let inner = self
            .indices
            .into_iter()
            .find(|&index| index != rows && index != columns)?;
        let [left, right] = if a.spans(rows, inner) { [a, b] } else { [b, a] };
        let indices = [rows, columns, inner];
        (left.spans(rows, inner) && right.spans(inner, columns)).then(|| Product {
            counts: indices.map(|index| self.count_of(index)),
            indices,
            left,
            right,
        })
    }
}

#[derive(Clone)]
pub struct Product {
    /// Of the rows, the columns and the inner axis.
    pub indices: [Var; 3],
    pub counts: [Var; 3],
    pub left: Matrix,
    pub right: Matrix,
}

impl Product {
    /// The product that a loop builds, if it does nothing else.
    pub fn built_by(outer: &Loop, vars: &Vars) -> Option<Self> {
        fn only_loop(looped: &Loop) -> Option<&Loop> {
            let [stmt] = &looped.body.stmts[..] else {
                return None;
            };
            stmt.as_loop()
                .filter(|_| stmt.results[..] == looped.body.results)
        }
        let middle = only_loop(outer)?;
        let inner = only_loop(middle)?;
        let ([Output::Stack(row)], [Output::Collect], &[Output::Sum(init)]) =
            (&outer.outputs[..], &middle.outputs[..], &inner.outputs[..])
        else {
            return None;
        };
        let nest = Nest::of([outer, middle, inner], vars)?;
        let [a, b] = nest.terms(inner.body.results[0], 0)?[0];
        let is_bare = row[..] == nest.counts[1..2]
            && vars.float(init) == Some(0.0)
            && inner.body.stmts.len() == 3;
        nest.product(
            [nest.read(a)?, nest.read(b)?],
            [outer.index(), middle.index()],
        )
        .filter(|_| is_bare)
    }

    /// Emits the loops that `built_by` recognises.
    pub fn build(&self, e: &mut Emitter) -> Var {
        e.build(&self.counts[..2], &mut |e, place| {
            let zero = e.constant(0.0);
            e.counted(self.counts[2], |e, k| {
                let renamer = Renamer(
                    self.indices
                        .into_iter()
                        .zip([place[0], place[1], k])
                        .collect(),
                );
                let [a, b] = [&self.left, &self.right].map(|factor| {
                    e.prim(
                        Prim::Index,
                        &factor.place(factor.axes.map(|axis| renamer.get(axis))),
                    )
                });
                vec![(Output::Sum(zero), e.binary(Binary::Mul, a, b))]
            })[0]
        })
    }
}
