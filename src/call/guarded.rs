//! For tests: calls whose arguments and destinations lie against protected pages.

use std::sync::Arc;

use cotangent_runtime::{GuardPages, GuardedFloats};

use super::{Executable, Packing, Reader, Workspace, datum};
use crate::Result;
use crate::ir::{Array, Datum, Elements};

type Guarded = Option<(Vec<usize>, GuardedFloats)>;

impl Workspace {
    /// A workspace that guards its buffers, and shares even the smallest loops among threads.
    pub(crate) fn guarded(side: GuardPages) -> Self {
        let mut workspace = Self::new();
        workspace.context.set_guard_pages(side);
        workspace.context.share_eagerly();
        workspace
    }
}

impl Executable {
    /// As `call_data`, for a function that was compiled with this packing.
    pub fn call_packed(
        &self,
        workspace: &mut Workspace,
        packing: &Packing,
        arguments: &[Datum],
    ) -> Result<Vec<Datum>> {
        let column = |leaf: usize| match &arguments[leaf] {
            Datum::Array(array) => &**array,
            Datum::Scalar(_) => unreachable!("a packed leaf is an array"),
        };
        self.call_for_data(workspace, arguments.len(), |leaf, place| {
            let Some(group) = packing.arguments.iter().find(|group| group.start == leaf) else {
                return datum::write(&arguments[leaf], place);
            };
            let Array { shape, elements } = column(leaf);
            place.copy_rows(shape, group.len(), 0..elements.count(), |item, row| {
                for leaf in group.clone() {
                    if let Datum::Scalar(literal) = column(leaf).elements.get(item) {
                        row.field(&literal.bits);
                    }
                }
            })
        })
    }

    /// As `call_data`. An output buffer is lent for each result that `like` shows to be an array of
    /// `f64`.
    pub fn call_guarded(
        &self,
        workspace: &mut Workspace,
        side: GuardPages,
        arguments: &[Datum],
        like: &[Datum],
    ) -> Result<Vec<Datum>> {
        let guard = |datum: &Datum| -> Guarded {
            let Datum::Array(array) = datum else {
                return None;
            };
            let Elements::F64(floats) = &array.elements else {
                return None;
            };
            Some((array.shape.clone(), GuardedFloats::new(side, floats)))
        };
        let guarded: Vec<_> = arguments.iter().map(guard).collect();
        let mut lent: Vec<_> = like.iter().map(guard).collect();
        for (_, floats) in lent.iter_mut().flatten() {
            floats.fill(f64::MAX);
        }
        let mut results = Vec::new();
        let read = |lent: &mut Vec<Guarded>, reader: Reader| {
            for (leaf, output_buffer) in lent.iter_mut().enumerate() {
                let view = reader.skip(leaf).leaf()?;
                results.push(match output_buffer {
                    Some((_, floats)) => {
                        view.copy_to(floats)?;
                        let (shape, elements) =
                            (view.shape().into(), Elements::F64(floats.to_vec()));
                        Datum::Array(Arc::new(Array { shape, elements }))
                    }
                    None => datum::read(view)?,
                });
            }
            Ok(())
        };
        self.call(
            workspace,
            arguments.len(),
            |leaf, place| match &guarded[leaf] {
                Some((shape, floats)) => place.borrow(shape, floats),
                None => datum::write(&arguments[leaf], place),
            },
            &mut lent,
            |lent, buffers| {
                for (leaf, output_buffer) in lent.iter_mut().enumerate() {
                    output_buffer
                        .iter_mut()
                        .for_each(|(_, floats)| buffers.lend(leaf, floats));
                }
            },
            read,
        )?;
        Ok(results)
    }
}
