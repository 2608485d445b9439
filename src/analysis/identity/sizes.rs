//! The identities of arrays' sizes, as the simplifier finds them.

use crate::ir::{Var, VarList, VarMap};

#[derive(Default)]
pub struct Shapes {
    /// For every array, variables that hold its sizes wherever the array is visible.
    pub dims: VarMap<VarList>,
    /// For a size, an earlier variable that a check in the size's own region proves equal to it.
    pub equal: VarMap<Var>,
}

impl Shapes {
    pub fn canonical(&self, mut size: Var) -> Var {
        while let Some(&older) = self.equal.get(&size) {
            size = older;
        }
        size
    }

    pub fn same(&self, a: Var, b: Var) -> bool {
        self.canonical(a) == self.canonical(b)
    }

    pub fn of(&self, array: Var) -> VarList {
        let dims = self.dims[&array].iter();
        dims.map(|&size| self.canonical(size)).collect()
    }
}
