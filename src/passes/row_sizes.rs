//! Gives constant sizes to the short rows that a parallel loop stacks, so that it can run in lanes.
//! An empty `stack` has rows of size 0, which hides the constant.
//!
//! ```text
//! s = select 0 < n, 3, 0;  a = loop n (stack [s])    =>    b = loop n (stack [3]);  a = reshape b, n, s
//! ```
//! It runs late, because fusion does not see through a reshape.

use crate::ir::*;

const LONGEST: i64 = 64;

pub fn row_sizes(program: &mut Program) {
    // The count that each test is of, and for each size that count and the constant.
    let (mut tests, mut sizes) = (VarMap::default(), VarMap::default());
    let int = |var| program.vars.int(var);
    program.body.walk(&mut |stmt| match stmt.prim() {
        Some((Prim::Binary(Binary::Lt), &[zero, count])) if int(zero) == Some(0) => {
            tests.insert(stmt.results[0], count);
        }
        Some((Prim::Select, &[test, size, zero]))
            if int(zero) == Some(0) && matches!(int(size), Some(1..=LONGEST)) =>
        {
            sizes.extend(tests.get(&test).map(|&n| (stmt.results[0], (n, size))));
        }
        _ => {}
    });
    if sizes.is_empty() {
        return;
    }
    program.replace_stmts(|e, mut stmt| {
        let mut reshaped = Vec::new();
        if let Op::Loop(looped) = &mut stmt.op
            && let Some(count) = looped.count().filter(|_| looped.is_parallel())
        {
            let constant = |size: &Var| match sizes.get(size) {
                Some(&(tested, constant)) if tested == count => constant,
                _ => *size,
            };
            for (output, result) in looped.outputs.iter_mut().zip(&mut stmt.results) {
                let dims = VarList::from_slice(output.row_dims());
                let constants: VarList = dims.iter().map(constant).collect();
                if constants != dims && constants.iter().all(|&size| e.vars.int(size).is_some()) {
                    let stacked = e.vars.fresh_like(*result);
                    *output = Output::Stack(constants);
                    reshaped.push((std::mem::replace(result, stacked), stacked, dims));
                }
            }
        }
        e.push(stmt);
        for (result, stacked, dims) in reshaped {
            let rows = e.prim(Prim::Dim(0), &[stacked]);
            e.push(Stmt {
                results: [result][..].into(),
                op: Op::Prim(
                    Prim::Reshape,
                    [stacked, rows].into_iter().chain(dims).collect(),
                ),
                at: e.at,
            });
        }
    });
}
