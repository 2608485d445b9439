//! Binding data: fixing some of a traced function's arguments.

use super::{Input, Value};
use crate::builder::{Builder, Built, Term, Ty};
use crate::call;
use crate::contain::contained;
use crate::error::Location;
use crate::ir::{Var, VarMap};
use crate::{Error, ErrorKind, Result};

/// The function of the first part of what `split` gives, with `data` for the second.
pub fn bind<Fixed: Value>(
    function: &Built,
    split: &Built,
    data: impl Input<Fixed>,
    location: Location,
) -> Result<Built> {
    let [free, fixed] = split.result.children() else {
        unreachable!("a split gives a pair");
    };
    require_partition(split)?;
    let data = call::collect(&fixed.leaf_types(), |leaf, to| data.write(leaf, to))
        .map_err(|error| error.at(location.clone()))?;
    contained(|| {
        let b = Builder::new(location);
        let parameter = b.parameter(free);
        let parts = b.tuple(&[parameter.clone(), b.known(fixed, &data)]);
        let body = &split.program.body;
        let given: VarMap<Var> = body.results.iter().copied().zip(parts.leaves).collect();
        let unit = b.tuple(&[]).leaves[0];
        let leaves = body
            .params
            .iter()
            .map(|leaf| *given.get(leaf).unwrap_or(&unit));
        let arguments = Term {
            ty: split.params[0].clone(),
            leaves: leaves.collect(),
        };
        let result = b.call(function, &[arguments])?;
        Ok(b.finish(&[parameter], &result))
    })
}

fn require_partition(split: &Built) -> Result<()> {
    let body = &split.program.body;
    let [given, taken] = [
        (&split.params[0], &body.params),
        (&split.result, &body.results),
    ]
    .map(|(ty, leaves)| {
        let leaves = leaves.iter().zip(units(ty));
        let mut leaves: Vec<Var> = leaves.filter(|leaf| !leaf.1).map(|leaf| *leaf.0).collect();
        leaves.sort();
        leaves
    });
    if body.stmts.is_empty() && given == taken {
        return Ok(());
    }
    let message =
        "`bind` must put each argument or field in one of its two parts, once, and compute nothing";
    Err(Error::new(ErrorKind::Program, message).at(split.locations[0].clone()))
}

/// For each leaf, whether it is that of a `()`, which may be left out or made up.
fn units(ty: &Ty) -> Vec<bool> {
    match ty {
        Ty::Tuple(parts) if parts.is_empty() => vec![true],
        Ty::Tuple(parts) => parts.iter().flat_map(units).collect(),
        _ => vec![false; ty.width()],
    }
}
