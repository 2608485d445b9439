//! Makes a program take and give arrays of tuples as Rust keeps them: in rows, not a leaf at a time.
//!
//! Such an argument becomes two parameters for the same matrix of words, one of `f64` and one of
//! `i64`. Such a result becomes a matrix of its floats and one of its other scalars, if it has any.

use std::ops::Range;

use crate::analysis::Affine;
use crate::builder::Ty;
use crate::ir::*;
use crate::passes::prune;

/// A leaf that more loops sweep is copied to an array of its own, which they read in vectors.
const SWEEPS: usize = 2;

/// The leaves of each array that crosses the boundary in rows.
#[derive(Clone, Debug, Default)]
pub struct Packing {
    pub arguments: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
}

impl Packing {
    pub fn of(arguments: &Ty, result: &Ty) -> Self {
        let [arguments, results] = [arguments, result].map(|ty| {
            let mut groups = Vec::new();
            find(ty, 0, &mut groups);
            groups
        });
        Self { arguments, results }
    }

    /// For a source program, so that the rows are fused with the loops that make them.
    pub fn pack_results(&self, program: Program) -> Program {
        let Program { vars, body } = program;
        let (mut e, mut results) = (Emitter::new(vars), body.results);
        e.frames[0] = body.stmts;
        for group in self.results.iter().rev() {
            let leaves = results[group.clone()].to_vec();
            let maker = e.frames[0].iter().rfind(|s| s.results.contains(&leaves[0]));
            e.at = maker.map(|stmt| stmt.at).unwrap_or_default();
            let dims = e.dims(leaves[0]);
            let matrices = stacked(&mut e, &dims, &[], &mut |e, at| {
                let mut words = [Vec::new(), Vec::new()];
                for &leaf in &leaves {
                    let scalar = e.index(leaf, at);
                    let kind = usize::from(!e.ty(scalar).holds_floats());
                    words[kind].push(e.cast(WORDS[kind], scalar));
                }
                let rows = words.iter().filter(|row| !row.is_empty());
                rows.map(|row| (e.prim(Prim::Pack, row), Some(e.constant(row.len() as i64))))
                    .collect()
            });
            results.splice(group.clone(), matrices.into_iter().map(|matrix| matrix.0));
        }
        e.finish(body.params, results)
    }

    /// For a core program, whose loops show how each leaf is read.
    pub fn pack_arguments(&self, program: Program) -> Program {
        if self.arguments.is_empty() {
            return program;
        }
        let Program { vars, body } = program;
        let mut reads = Reads::default();
        reads.region(&body, &Affine::of(&body, &vars), &vars);
        let (mut e, mut params) = (Emitter::new(vars), body.params);
        let (mut columns, mut copies) = (VarMap::default(), Renamer::default());
        for group in self.arguments.iter().rev() {
            let leaves = params[group.clone()].to_vec();
            let rank = e.ty(leaves[0]).rank();
            let given = WORDS.map(|word| e.vars.fresh(Type::array(Type::Scalar(word), rank + 1)));
            params.splice(group.clone(), given);
            // With its width a constant, a row's place takes no multiplication by a variable.
            let mut dims = e.dims(given[0]);
            dims[rank] = e.constant(leaves.len() as i64);
            let matrices = given.map(|m| e.prim(Prim::Reshape, &[&[m], &dims[..]].concat()));
            for (offset, &leaf) in leaves.iter().enumerate() {
                let column = Column {
                    matrix: matrices[usize::from(!e.ty(leaf).holds_floats())],
                    offset: e.constant(offset as i64),
                    scalar: e.ty(leaf).scalar(),
                    dims: dims.clone(),
                };
                columns.insert(leaf, column);
            }
            let arrays = stacked(&mut e, &dims[..rank], &[], &mut |e, at| {
                (leaves.iter().map(|leaf| (columns[leaf].read(e, at), None))).collect()
            });
            (copies.0).extend(leaves.into_iter().zip(arrays.into_iter().map(|a| a.0)));
        }
        e.frames[0].extend(body.stmts);
        let mut program = e.finish(params, body.results);
        program.replace_stmts(|e, stmt| {
            let column = |leaf| columns.get(&leaf);
            let value = match stmt.prim() {
                Some((Prim::Dim(axis), &[leaf])) => column(leaf).map(|column| column.dims[*axis]),
                Some((Prim::Index, &[leaf, ref at @ ..])) => column(leaf)
                    .filter(|_| at.len() == e.ty(leaf).rank())
                    .filter(|_| reads.is_best_in_place(leaf, stmt.results[0]))
                    .map(|column| column.read(e, at)),
                _ => None,
            };
            match value {
                Some(value) => _ = copies.0.insert(stmt.results[0], value),
                None => e.push(stmt),
            }
        });
        program.body.substitute(&mut |var| copies.get(var));
        prune(&mut program);
        program
    }
}

const WORDS: [Scalar; 2] = [Scalar::F64, Scalar::I64];

fn find(ty: &Ty, mut first: usize, groups: &mut Vec<Range<usize>>) {
    let is_other = |ty: &Ty| !matches!(ty, Ty::Scalar(_) | Ty::Tuple(_)) || *ty == Ty::unit();
    match ty {
        Ty::Tuple(parts) => {
            for part in parts.iter() {
                find(part, first, groups);
                first += part.width();
            }
        }
        Ty::Array(item, _) if item.width() > 1 && !item.any(&is_other) => {
            groups.push(first..first + item.width());
        }
        _ => {}
    }
}

/// Scalars, or else vectors, each with its length.
type Items = Vec<(Var, Option<Var>)>;

/// An array of these sizes for each of the items that are made at given indices, in one nest.
fn stacked(
    e: &mut Emitter,
    dims: &[Var],
    at: &[Var],
    items: &mut dyn FnMut(&mut Emitter, &[Var]) -> Items,
) -> Items {
    let Some((&count, rest)) = dims.split_first() else {
        return items(e, at);
    };
    let mut lengths = Vec::new();
    let arrays = e.counted(count, |e, index| {
        let rows = stacked(e, rest, &[at, &[index]].concat(), items).into_iter();
        rows.map(|(row, length)| {
            lengths.push(length);
            (Output::rows(&[rest, length.as_slice()].concat()), row)
        })
        .collect()
    });
    arrays.into_iter().zip(lengths).collect()
}

/// Where a leaf of an argument lies.
struct Column {
    matrix: Var,
    offset: Var,
    scalar: Scalar,
    dims: VarList,
}

impl Column {
    fn read(&self, e: &mut Emitter, at: &[Var]) -> Var {
        let word = e.index(self.matrix, &[at, &[self.offset]].concat());
        let zero = e.constant(0_i64);
        match self.scalar {
            Scalar::Bool => e.binary(Binary::Ne, word, zero),
            scalar => e.cast(scalar, word),
        }
    }
}

/// The reads that sweep an array.
#[derive(Default)]
struct Reads {
    loops: Vec<Var>,
    /// Their results.
    sweeping: VarSet,
    /// By array.
    sweeps: VarMap<usize>,
}

impl Reads {
    fn region(&mut self, region: &Region, affine: &Affine, vars: &Vars) {
        for stmt in &region.stmts {
            if let Some((Prim::Index, &[array, .., last])) = stmt.prim()
                && let Some(depth) =
                    (self.loops.iter()).rposition(|&index| affine.moves_by_one(last, index, vars))
            {
                let is_repeated = depth >= vars.ty(array).rank();
                *self.sweeps.entry(array).or_default() += if is_repeated { SWEEPS + 1 } else { 1 };
                self.sweeping.insert(stmt.results[0]);
            }
            let outer = self.loops.len();
            self.loops.extend(stmt.as_loop().map(Loop::index));
            for inner in stmt.op.regions() {
                self.region(inner, affine, vars);
            }
            self.loops.truncate(outer);
        }
    }

    /// A gather always is: it finds an item's scalars together.
    fn is_best_in_place(&self, leaf: Var, read: Var) -> bool {
        !self.sweeping.contains(&read) || self.sweeps[&leaf] <= SWEEPS
    }
}
