//! The graph that gives each entry as a sum of products of stored partials.

use cotangent_runtime::assemble::Signed;

use super::forms::{ONE, PARTIAL_BITS};
use super::segments::Addend;
use crate::sparse::pattern::Pattern;
use crate::sparse::survey::{Graph, NONE, Node, Value};

/// How many steps along paths there may be for each node, row and column. The paths of a long
/// recurrence are far more.
const STEPS: usize = 6;

/// `partial * x + rest`.
#[derive(Clone, Copy)]
struct Term {
    /// Twice the partial's number, plus 1 if it is negated.
    partial: u32,
    /// The iteration that stored it.
    position: u32,
    x: Node,
    rest: Node,
}

pub struct Terms {
    /// Nodes up to this one are `NONE` and the columns, and the terms follow.
    columns: Node,
    terms: Vec<Term>,
    /// Whether every number is a sum of terms, whatever the floats.
    is_exact: bool,
}

/// Every entry, as a sum of stored partials and of products that follow them in the buffer.
pub struct Expansion {
    pub pattern: Pattern,
    pub addends: Vec<Addend>,
    pub products: Vec<[Signed; 2]>,
}

/// The two constants are the first numbers of the buffer.
const UNIT: Signed = 2 * ONE as Signed;

impl Terms {
    pub fn new(columns: usize) -> Self {
        Self {
            columns: columns as Node,
            terms: Vec::new(),
            is_exact: true,
        }
    }

    fn push(&mut self, partial: u32, position: u32, x: Node, rest: Node) -> Node {
        if x == NONE {
            return rest;
        }
        self.terms.push(Term {
            partial,
            position,
            x,
            rest,
        });
        self.columns + self.terms.len() as Node
    }

    /// Follows every path from each row to a column, unless there are too many. `starts` says where
    /// each partial is among the `stored` numbers.
    pub fn expand(
        self,
        rows: &[Node],
        starts: &[usize],
        stored: usize,
        most: usize,
    ) -> Option<Expansion> {
        let nodes = self.terms.len() + rows.len() + self.columns as usize;
        let mut steps = (super::FEW + STEPS * nodes).min(most);
        let mut pattern = Pattern::new(self.columns as usize);
        let (mut addends, mut products) = (Vec::with_capacity(self.terms.len()), Vec::new());
        let (mut pending, mut row) = (Vec::new(), Vec::<(Node, Signed)>::new());
        for &root in rows {
            pending.push((root, UNIT));
            while let Some((mut node, weight)) = pending.pop() {
                while let Some(slot) = node.checked_sub(self.columns + 1) {
                    steps = steps.checked_sub(1)?;
                    let term = self.terms[slot as usize];
                    let at = starts[term.partial as usize / 2] + term.position as usize;
                    let partial = 2 * at as Signed + term.partial % 2;
                    let product = match [weight & !1, partial & !1] {
                        [UNIT, other] | [other, UNIT] => other + (weight ^ partial) % 2,
                        _ => {
                            products.push([weight, partial]);
                            2 * (stored + products.len() - 1) as Signed
                        }
                    };
                    pending.push((term.x, product));
                    node = term.rest;
                }
                if node != NONE {
                    row.push((node, weight));
                }
            }
            row.sort_unstable();
            for entry in row.chunk_by(|a, b| a.0 == b.0) {
                let at = pattern.columns.len() as u32;
                pattern.columns.push(entry[0].0 as usize - 1);
                addends.extend(entry.iter().map(|term| (at, term.1)));
            }
            pattern.end_row();
            row.clear();
        }
        self.is_exact.then_some(Expansion {
            pattern,
            addends,
            products,
        })
    }
}

impl Graph for Terms {
    fn sum(&mut self, a: Node, b: Node) -> Node {
        match a {
            NONE => b,
            _ => self.push(UNIT, 0, b, a),
        }
    }

    /// A branch on floats gives a number on one side alone, and a partial of 0 on the other.
    fn either(&mut self, a: Node, b: Node) -> Node {
        self.is_exact &= a == b || a == NONE || b == NONE;
        a.max(b)
    }

    fn multiply_add(&mut self, factor: &Value, x: Node, rest: Node) -> Node {
        let Value::Known(code) = factor else {
            self.is_exact &= x == NONE;
            return rest;
        };
        let code = code.float() as u64;
        let partial = code % (1 << PARTIAL_BITS);
        self.push(partial as u32, (code >> PARTIAL_BITS) as u32, x, rest)
    }

    /// No loop of unknown length holds a linear number.
    fn variable(&mut self) -> Node {
        NONE
    }

    fn feed(&mut self, _: Node, value: Node) {
        self.is_exact &= value == NONE;
    }

    fn set_open(&mut self, _: bool) -> bool {
        false
    }

    fn bytes(&self) -> usize {
        match self.columns as usize + self.terms.len() {
            nodes if nodes > Node::MAX as usize / 2 => usize::MAX,
            _ => size_of_val(&self.terms[..]),
        }
    }
}
