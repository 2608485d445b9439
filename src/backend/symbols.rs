//! The addresses that symbols have in this process.

use std::sync::Arc;

use cotangent_runtime as runtime;
use cotangent_runtime::kernel::{self, Bound};
use cotangent_runtime::math::{self, Level};

use super::tables::Tables;
use crate::lir::{Routine, Symbol};

/// Keeps alive the data whose addresses it has given out.
pub struct Symbols {
    level: Level,
    tables: Tables,
    kernels: Vec<Arc<Bound>>,
}

impl Symbols {
    pub fn new(level: Level) -> Self {
        Self {
            level,
            tables: Tables::default(),
            kernels: Vec::new(),
        }
    }

    /// Of any symbol but a function of the module itself.
    pub fn address(&mut self, symbol: &Symbol) -> *const () {
        match symbol {
            Symbol::Runtime(routine) => routine_address(*routine),
            Symbol::Math(function) => function.scalar(self.level) as _,
            Symbol::Math2(function) => function.scalar() as _,
            Symbol::Random(distribution) => distribution.draw() as _,
            Symbol::Table(table) => self.tables.address(table),
            Symbol::Kernel(kernel) => {
                let (kernel, level) = (kernel.clone(), self.level);
                let bound = self.kernels.push_mut(Arc::new(Bound { kernel, level }));
                Arc::as_ptr(bound).cast()
            }
            Symbol::Function(_) => unreachable!("the module knows its own functions"),
        }
    }
}

fn routine_address(routine: Routine) -> *const () {
    match routine {
        Routine::Allocate => runtime::allocate as _,
        Routine::Release => runtime::release as _,
        Routine::Duplicate => runtime::duplicate as _,
        Routine::Grow => runtime::grow as _,
        Routine::Copy => runtime::copy as _,
        Routine::Fill => runtime::fill as _,
        Routine::Group => runtime::group as _,
        Routine::Multiply => runtime::multiply as _,
        Routine::Share => runtime::share as _,
        Routine::RunKernel => kernel::run_kernel as _,
        Routine::Powi => math::powi as _,
        Routine::Special => math::special as _,
        Routine::SinCos => math::sin_cos as _,
    }
}
