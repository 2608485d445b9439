//! Refuses nested derivatives whose code grows exponentially, long before it is made.

use super::Rejection;
use crate::ErrorKind;
use crate::ir::{Op, Position, Program, Region};
use crate::limits;

/// Smaller code is quick to make, and its growth often slows down.
const TRIED: usize = 20_000;
/// Derivatives may always be this many times as large as their function, even past the limit.
const FACTOR: usize = 100;

/// The sizes that the most deeply nested derivative has had, order by order.
#[derive(Default)]
pub struct Growth(Vec<usize>);

/// Derivatives inside one another.
#[derive(Default)]
struct Nest {
    orders: i32,
    size: usize,
    at: Position,
}

impl Growth {
    /// Call it before each order is taken.
    pub fn check(&mut self, program: &Program) -> Result<(), Rejection> {
        let Nest { orders, size, at } = deepest(&program.body);
        self.0.push(size);
        let [source, .., before, last] = self.0[..] else {
            return Ok(());
        };
        let earlier = self.0[self.0.len() - 3];
        let rate = (last as f64 / before as f64).min(before as f64 / earlier as f64);
        let limit = limits::OPERATIONS.max(FACTOR * source);
        if size <= TRIED || size as f64 * rate.powi(orders) <= limit as f64 {
            return Ok(());
        }
        let message = format!(
            "the derivatives are nested too deeply: each order makes the code {rate:.1} times as \
             large, so {orders} more would pass the limit of {limit} operations"
        );
        let kind = ErrorKind::Limit;
        Err(Rejection { kind, message, at })
    }
}

fn deepest(region: &Region) -> Nest {
    let nests = region.stmts.iter().flat_map(|stmt| {
        stmt.op.regions().into_iter().map(|inner| match stmt.op {
            Op::Derive(_) => Nest {
                orders: deepest(inner).orders + 1,
                size: stmt.size(),
                at: stmt.at,
            },
            _ => deepest(inner),
        })
    });
    let nest = nests.max_by_key(|nest| (nest.orders, nest.size));
    nest.unwrap_or_default()
}
