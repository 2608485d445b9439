//! Takes the matrix products out of loop nests, into bare nests that lowering hands to `gemm`.
//!
//! ```text
//! build i, j { .. sum k { a[i, k] * b[k, j] } .. }    =>    c = a · b;  build i, j { .. c[i, j] .. }
//! loop i, j { f = ..; loop k { t[i, k] += f * b[k, j] } }    =>    f = build i, j { .. };  t += f · bᵀ
//! ```
//! The second is what reverse mode makes of the first. Neither makes an array that is larger than
//! one that the nest already reads or writes. The products that would are left to `batch`.

use crate::analysis::{Matrix, Nest, Product, always_reads};
use crate::ir::*;

/// Gives whether it found any.
pub fn contract(program: &mut Program) -> bool {
    let mut found = false;
    program.replace_stmts(|e, mut stmt| {
        let mut additions = Vec::new();
        for site in sites(&stmt, &e.vars) {
            found |= extract_sums(e, &mut stmt, &site);
            additions.extend(extract_additions(e, &mut stmt, &site));
        }
        found |= !additions.is_empty();
        e.push(stmt);
        additions
            .iter()
            .for_each(|(total, product)| add_product(e, total, product));
    });
    found
}

/// A nest, with the positions of its middle and inner loops in their regions.
struct Site {
    nest: Nest,
    path: [usize; 2],
}

fn sites(stmt: &Stmt, vars: &Vars) -> Vec<Site> {
    fn loops_in(looped: &Loop) -> impl DoubleEndedIterator<Item = (usize, &Loop)> {
        looped
            .body
            .stmts
            .iter()
            .enumerate()
            .filter_map(|(at, stmt)| Some((at, stmt.as_loop()?)))
    }
    let outer = stmt
        .as_loop()
        .filter(|looped| Product::built_by(looped, vars).is_none());
    let mut sites = Vec::new();
    if let Some(outer) = outer {
        for (j, middle) in loops_in(outer) {
            // Last first, so that new statements leave the positions still to come as they are.
            for (k, inner) in loops_in(middle).rev() {
                sites.extend(
                    Nest::of([outer, middle, inner], vars).map(|nest| Site { nest, path: [j, k] }),
                );
            }
        }
    }
    sites
}

fn parts(stmt: &mut Stmt) -> (&mut VarList, &mut Loop) {
    match &mut stmt.op {
        Op::Loop(looped) => (&mut stmt.results, looped),
        _ => unreachable!("a loop of the nest"),
    }
}

/// Whether an array with an element for each iteration of the two outer loops exists already: the
/// outer loop builds one, or reads one outside any branch.
fn has_matrix(outer: &Loop, nest: &Nest) -> bool {
    let by_both = |indices: &[Var]| nest.indices[..2].iter().all(|i| indices.contains(i));
    let is_matrix = |o: &Output| matches!(o, Output::Stack(row) if row.contains(&nest.counts[1]));
    outer.outputs.iter().any(is_matrix) || always_reads(&outer.body, &by_both)
}

fn extract_sums(e: &mut Emitter, stmt: &mut Stmt, Site { nest, path }: &Site) -> bool {
    let builds = |looped: &Loop| looped.outputs.iter().any(Output::is_array);
    let (_, outer) = parts(stmt);
    let pays = builds(outer) && has_matrix(outer, nest);
    let (_, middle) = parts(&mut outer.body.stmts[path[0]]);
    if !pays || !builds(middle) {
        return false;
    }
    let place = [nest.indices[0], nest.indices[1]];
    let (results, inner) = parts(&mut middle.body.stmts[path[1]]);
    let mut replacements = Vec::new();
    for (k, output) in inner.outputs.iter().enumerate() {
        let product = |[a, b]: [Var; 2]| nest.product([nest.read(a)?, nest.read(b)?], place);
        let terms = nest.terms(inner.body.results[k], Nest::ADDITIONS);
        let products: Option<Vec<Product>> =
            terms.and_then(|terms| terms.into_iter().map(product).collect());
        let (&Output::Sum(init), Some(products)) = (output, products) else {
            continue;
        };
        let matrices: Vec<Var> = products.iter().map(|product| product.build(e)).collect();
        let mut reads = e.region(|e| {
            let add = |sum, &matrix: &Var| {
                let element = e.index(matrix, &place);
                e.binary(Binary::Add, sum, element)
            };
            vec![matrices.iter().fold(init, add)]
        });
        // The last addition defines the sum's variable, so the loop's own output becomes dead.
        std::mem::swap(
            &mut reads.stmts.last_mut().expect("an addition").results[0],
            &mut results[k],
        );
        replacements.extend(reads.stmts);
    }
    let found = !replacements.is_empty();
    middle
        .body
        .stmts
        .splice(path[1] + 1..path[1] + 1, replacements);
    found
}

fn extract_additions(
    e: &mut Emitter,
    stmt: &mut Stmt,
    Site { nest, path }: &Site,
) -> Vec<(Matrix, Product)> {
    let [i, j, _] = nest.indices;
    let (outer_results, outer) = parts(stmt);
    let may_store = has_matrix(outer, nest);
    let (middle_results, middle) = parts(&mut outer.body.stmts[path[0]]);
    let (before, rest) = middle.body.stmts.split_at_mut(path[1]);
    let (_, inner) = parts(&mut rest[0]);
    // Values of the middle loop's body, each with the matrix that will hold it.
    let mut stored: Vec<(Var, Var)> = Vec::new();
    let mut factor = |var: Var| {
        nest.read(var).or_else(|| {
            before
                .iter()
                .find(|stmt| may_store && stmt.results.contains(&var))?;
            if !stored.iter().any(|pair| pair.0 == var) {
                stored.push((var, e.vars.fresh(Type::array(Type::F64, 2))));
            }
            let array = stored.iter().find(|pair| pair.0 == var)?.1;
            Some(Matrix {
                array,
                leading: VarList::new(),
                axes: [i, j],
            })
        })
    };
    let mut additions = Vec::new();
    inner.body.stmts.retain(|stmt| {
        let mut found = || {
            let (Prim::Accumulate, [place @ .., value]) = stmt.prim()? else {
                return None;
            };
            let total = Matrix::at(place, nest)?;
            let product = |[a, b]: [Var; 2]| {
                Some((
                    total.clone(),
                    nest.product([factor(a)?, factor(b)?], total.axes)?,
                ))
            };
            nest.terms(*value, Nest::ADDITIONS)?
                .into_iter()
                .map(product)
                .collect::<Option<Vec<_>>>()
        };
        found().map(|products| additions.extend(products)).is_none()
    });
    let mut rows = Vec::new();
    for &(value, _) in &stored {
        rows.push(e.vars.fresh(Type::array(Type::F64, 1)));
        middle.outputs.push(Output::Collect);
        middle.body.results.push(value);
    }
    middle_results.extend(rows.iter().copied());
    outer
        .outputs
        .extend(rows.iter().map(|_| Output::rows(&nest.counts[1..2])));
    outer.body.results.extend(rows);
    outer_results.extend(stored.iter().map(|pair| pair.1));
    additions
}

pub fn add_product(e: &mut Emitter, total: &Matrix, product: &Product) {
    let matrix = product.build(e);
    // If the inner loop is empty it adds nothing, so its indices may be out of bounds.
    let zero = e.constant(0_i64);
    let is_empty = e.binary(Binary::Le, product.counts[2], zero);
    let rows = e.select(is_empty, zero, product.counts[0]);
    e.counted(rows, |e, i| {
        e.counted(product.counts[1], |e, j| {
            let (place, element) = (total.place([i, j]), e.index(matrix, &[i, j]));
            e.accumulate(place[0], &place[1..], element);
            Vec::new()
        });
        Vec::new()
    });
}
