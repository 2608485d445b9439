//! Makes one loop of two that only sweep whole matrices, so that short rows fill vectors too.
//!
//! ```text
//! y = loop i { loop j { f(a[i, j]) } }    =>    v = reshape a;  y = reshape (loop k { f(v[k]) })
//! ```

use crate::analysis::Shapes;
use crate::ir::*;

/// Gives whether it changed anything. `shapes` may lack some arrays.
pub fn collapse(program: &mut Program, shapes: &Shapes) -> bool {
    let mut changed = false;
    program.replace_stmts(|e, stmt| match Nest::of(&stmt, shapes, &e.vars) {
        Some(nest) => {
            nest.emit(e, &stmt.results);
            changed = true;
        }
        None => e.push(stmt),
    });
    changed
}

struct Nest<'a> {
    inner: &'a Loop,
    /// Each of the outer loop's, as the one loop has it.
    outputs: Vec<Output>,
    yields: Vec<Var>,
    /// The two indices, which are used only to read these.
    indices: [Var; 2],
    matrices: VarList,
}

impl<'a> Nest<'a> {
    fn of(stmt: &'a Stmt, shapes: &Shapes, vars: &Vars) -> Option<Self> {
        let outer = stmt.as_loop()?;
        let [row] = &outer.body.stmts[..] else {
            return None;
        };
        let inner = row
            .as_loop()
            .filter(|inner| inner.is_parallel() && !inner.has_loops())?;
        let (indices, counts) = (
            [outer.index(), inner.index()],
            [outer.count()?, inner.count()?],
        );
        let (mut outputs, mut yields) = (Vec::new(), Vec::new());
        for (output, part) in outer.outputs.iter().zip(&outer.body.results) {
            let k = row.results.iter().position(|result| result == part)?;
            let is_zero = |var| vars.float(var) == Some(0.0) || vars.int(var) == Some(0);
            let yielded = inner.body.results[k];
            outputs.push(match (output, &inner.outputs[k]) {
                (&Output::Sum(init), &Output::Sum(own)) if init == own && is_zero(own) => {
                    Output::Sum(init)
                }
                (Output::Stack(dims), Output::Collect) if dims[..] == counts[1..] => {
                    Output::Collect
                }
                _ => return None,
            });
            yields.push(vars.ty(yielded).is_scalar().then_some(yielded)?);
        }
        let (mut matrices, mut reads, mut uses) = (VarList::new(), 0, 0);
        inner.body.walk(&mut |stmt| {
            if let Some(matrix) = swept(stmt, indices) {
                matrices.extend((!matrices.contains(&matrix)).then_some(matrix));
                reads += indices.len();
            }
        });
        row.uses(&mut |var| uses += usize::from(indices.contains(&var)));
        let free = stmt.free();
        let is_whole = |matrix: &Var| {
            let dims = shapes.dims.get(matrix).map_or(&[][..], |dims| dims);
            let fits = |(&size, count): (&Var, Var)| shapes.same(size, count);
            dims.len() == 2
                && dims.iter().zip(counts).all(fits)
                && free.contains(matrix)
                && !vars.ty(*matrix).is_nested()
                && !vars.ty(*matrix).is_accumulator()
        };
        (reads > 0 && reads == uses && matrices.iter().all(is_whole)).then_some(Self {
            inner,
            outputs,
            yields,
            indices,
            matrices,
        })
    }

    fn emit(self, e: &mut Emitter, results: &[Var]) {
        let dims = [0, 1].map(|axis| e.prim(Prim::Dim(axis), &self.matrices[..1]));
        let count = e.binary(Binary::Mul, dims[0], dims[1]);
        let flatten = |&matrix: &Var| (matrix, e.prim(Prim::Reshape, &[matrix, count]));
        let vectors: VarMap<Var> = self.matrices.iter().map(flatten).collect();
        let mut body = Region {
            results: self.yields,
            ..self.inner.body.clone()
        };
        body.rewrite(&mut |region| {
            for stmt in &mut region.stmts {
                if let Some(matrix) = swept(stmt, self.indices) {
                    stmt.op = Op::Prim(Prim::Index, [vectors[&matrix], self.indices[1]][..].into());
                }
            }
        });
        let mut flat = e.statement(Op::Loop(Box::new(Loop {
            iterations: Iterations::Count(count),
            outputs: self.outputs,
            body,
            is_statement: false,
        })));
        let mut reshapes = Vec::new();
        for (own, &result) in flat.results.iter_mut().zip(results) {
            if e.ty(result).is_scalar() {
                *own = result;
            } else {
                let args = [*own, dims[0], dims[1]][..].into();
                reshapes
                    .push_mut(e.statement(Op::Prim(Prim::Reshape, args)))
                    .results[0] = result;
            }
        }
        e.push(flat);
        reshapes.into_iter().for_each(|stmt| e.push(stmt));
    }
}

/// The array that a statement reads at these indices.
fn swept(stmt: &Stmt, indices: [Var; 2]) -> Option<Var> {
    match stmt.prim()? {
        (Prim::Index, [array, at @ ..]) if *at == indices => Some(*array),
        _ => None,
    }
}
