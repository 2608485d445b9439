//! Passes small arrays through branches and loops as their elements, which stay in registers.

use crate::analysis::Shapes;
use crate::ir::*;

/// The most elements of an array that is passed on, and of a row that is collected, as scalars.
const ELEMENTS: usize = 64;
const ROW_ELEMENTS: usize = 16;

/// `shapes` must describe this very program. Gives whether it changed.
pub fn unpack(program: &mut Program, shapes: &Shapes) -> bool {
    let (mut packed, mut placeholders) = (VarSet::default(), VarSet::default());
    program.body.walk(&mut |stmt| match stmt.prim() {
        Some((Prim::Pack, _)) if !program.vars.ty(stmt.results[0]).is_nested() => {
            _ = packed.insert(stmt.results[0])
        }
        Some((Prim::Reshape, args)) if packed.contains(&args[0]) => {
            _ = packed.insert(stmt.results[0])
        }
        Some((Prim::Empty(_), _)) => _ = placeholders.insert(stmt.results[0]),
        _ => {}
    });
    if packed.is_empty() {
        return false;
    }
    let mut found = split_rows(program);
    program.replace_stmts(|e, mut stmt| {
        let mut after = Vec::new();
        for k in 0..stmt.results.len() {
            let is_carried = match &stmt.op {
                Op::Loop(looped) => matches!(
                    looped.outputs[k],
                    Output::Carry {
                        same_shape: true,
                        ..
                    }
                ),
                // An array hoisted out of a loop is empty if that loop does not run, whatever shape
                // is recorded for it.
                Op::If(_, sides) => !sides.iter().any(|s| placeholders.contains(&s.results[k])),
                _ => false,
            };
            if is_carried
                && stmt
                    .op
                    .regions()
                    .iter()
                    .any(|inner| packed.contains(&inner.results[k]))
                // The canonical sizes are not used, since a later check of this same array may be
                // what proves them.
                && let Some(dims) = shapes.dims.get(&stmt.results[k])
                && let Some(small) = Small::of(dims, &e.vars)
            {
                after.extend(small.unpack(e, &mut stmt, k));
                found = true;
            }
        }
        e.push(stmt);
        after.into_iter().for_each(|stmt| e.push(stmt));
    });
    found
}

/// Where a loop collects short vectors that are only read back, it collects each of their elements
/// instead, so that no iteration allocates.
fn split_rows(program: &mut Program) -> bool {
    let mut packs = VarMap::default();
    // For each collection, the elements that an iteration yields, and its uses that are not reads.
    let mut rows: VarMap<(VarList, isize)> = VarMap::default();
    let mut read = VarSet::default();
    program.body.walk(&mut |stmt| {
        if let Some((Prim::Pack, elements)) = stmt.prim()
            && (1..=ROW_ELEMENTS).contains(&elements.len())
            && program.vars.ty(elements[0]).is_scalar()
        {
            packs.insert(stmt.results[0], elements);
        }
    });
    program.body.walk(&mut |stmt| {
        if let Some(looped) = stmt.as_loop() {
            for (k, output) in looped.outputs.iter().enumerate() {
                if let (Output::Collect, Some(&row)) = (output, packs.get(&looped.body.results[k]))
                {
                    rows.insert(stmt.results[k], (row.into(), 0));
                }
            }
        } else if let Some((Prim::Index, &[array, _]) | (Prim::Dim(0), &[array])) = stmt.prim()
            && let Some((_, others)) = rows.get_mut(&array)
        {
            *others -= 1;
            read.insert(array);
        }
    });
    if read.is_empty() {
        return false;
    }
    program.body.uses(&mut |var| {
        if let Some((_, others)) = rows.get_mut(&var) {
            *others += 1;
        }
    });
    rows.retain(|array, (_, others)| *others == 0 && read.contains(array));
    let mut columns: VarMap<VarList> = VarMap::default();
    let mut arrays: Vec<Var> = rows.keys().copied().collect();
    arrays.sort();
    for array in arrays {
        let row = &rows[&array].0;
        let ty = Type::array(program.vars.ty(row[0]).clone(), 1);
        let fresh = row.iter().map(|_| program.vars.fresh(ty.clone()));
        columns.insert(array, fresh.collect());
    }
    program.replace_stmts(|e, mut stmt| {
        match &mut stmt.op {
            Op::Loop(looped) => {
                for array in stmt.results.clone() {
                    if let Some((row, _)) = rows.get(&array) {
                        looped.outputs.extend(row.iter().map(|_| Output::Collect));
                        looped.body.results.extend(row.iter().copied());
                        stmt.results.extend(columns[&array].iter().copied());
                    }
                }
            }
            Op::Prim(prim, args) => match (&prim, args.first().and_then(|a| columns.get(a))) {
                (Prim::Index, Some(columns)) => {
                    *args = columns.iter().map(|&c| e.index(c, &args[1..])).collect();
                    *prim = Prim::Pack;
                }
                (_, Some(columns)) => args[0] = columns[0],
                _ => {}
            },
            _ => {}
        }
        e.push(stmt);
    });
    !rows.is_empty()
}

/// A small constant shape.
struct Small {
    dims: VarList,
    /// The indices of each element, in row-major order.
    places: Vec<Vec<i64>>,
}

impl Small {
    fn of(dims: &[Var], vars: &Vars) -> Option<Self> {
        let mut places = vec![Vec::new()];
        for &size in dims {
            let size = vars
                .int(size)
                .filter(|&size| (1..=(ELEMENTS / places.len()) as i64).contains(&size))?;
            let longer = |place: Vec<i64>| (0..size).map(move |i| [&place[..], &[i]].concat());
            places = places.into_iter().flat_map(longer).collect();
        }
        Some(Self {
            dims: dims.into(),
            places,
        })
    }

    fn elements(&self, e: &mut Emitter, array: Var) -> Vec<Var> {
        let element = |place: &Vec<i64>| {
            let indices: VarList = place.iter().map(|&i| e.constant(i)).collect();
            e.index(array, &indices)
        };
        self.places.iter().map(element).collect()
    }

    /// Statements that define `array` from its elements, in place of its old definition.
    fn define(&self, e: &mut Emitter, array: &mut Var, elements: &[Var]) -> Vec<Stmt> {
        let mut region = e.region(|e| {
            let flat = e.prim(Prim::Pack, elements);
            if self.dims.len() > 1 {
                e.prim(Prim::Reshape, &[&[flat], &self.dims[..]].concat());
            }
            Vec::new()
        });
        std::mem::swap(
            &mut region.stmts.last_mut().expect("a pack").results[0],
            array,
        );
        region.stmts
    }

    /// Adds results for the elements of the `k`th, and gives the statements that rebuild it.
    fn unpack(&self, e: &mut Emitter, stmt: &mut Stmt, k: usize) -> Vec<Stmt> {
        let ty = e.ty(stmt.results[k]).element().clone();
        let fresh = |e: &mut Emitter| -> Vec<Var> {
            self.places
                .iter()
                .map(|_| e.vars.fresh(ty.clone()))
                .collect()
        };
        for region in stmt.op.regions_mut() {
            let reads = e.region(|e| self.elements(e, region.results[k]));
            region.stmts.extend(reads.stmts);
            region.results.extend(reads.results);
        }
        if let Op::Loop(looped) = &mut stmt.op
            && let Output::Carry { param, init, .. } = &mut looped.outputs[k]
        {
            let (params, inits) = (fresh(e), self.elements(e, *init));
            looped
                .body
                .stmts
                .splice(..0, self.define(e, param, &params));
            looped.outputs.extend(
                params
                    .into_iter()
                    .zip(inits)
                    .map(|(param, init)| Output::carry(param, init)),
            );
        }
        let results = fresh(e);
        stmt.results.extend(results.iter().copied());
        self.define(e, &mut stmt.results[k], &results)
    }
}
