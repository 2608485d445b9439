//! The graph that gives each number the set of columns that it depends on.
//!
//! A union is one node, and a set is listed only when it is asked for. That alone would walk a long
//! recurrence again for each of its results, so a node is also listed once it lies deeper than the
//! largest list beneath it is long. The lists of a growing sum then double in length.

use super::value::{Graph, NONE, Node, Value};

/// No node is listed for its depth until it is deeper than this.
const SHALLOW: u32 = 32;

/// In place of a first operand: the second is the number of a list.
const LISTED: Node = Node::MAX;

#[derive(Clone, Copy)]
struct Union {
    operands: [Node; 2],
    depth: u32,
    /// The length of the largest list beneath it.
    largest: u32,
}

pub struct Sets {
    /// Nodes up to this one are `NONE` and the columns, and the unions follow.
    columns: Node,
    unions: Vec<Union>,
    lists: Vec<Box<[Node]>>,
    listed: usize,
    /// For each node, the last walk that saw it.
    seen: Vec<u32>,
    walks: u32,
    pending: Vec<Node>,
    is_open: bool,
}

impl Sets {
    pub fn new(columns: usize) -> Self {
        Self {
            columns: columns as Node,
            unions: Vec::new(),
            lists: Vec::new(),
            listed: 0,
            seen: Vec::new(),
            walks: 0,
            pending: Vec::new(),
            is_open: false,
        }
    }

    /// Overwrites `found` with the nodes of a set's columns, in no order.
    pub fn list(&mut self, set: Node, found: &mut Vec<Node>) {
        found.clear();
        if self.walks == u32::MAX {
            (self.walks, self.seen) = (0, Vec::new());
        }
        self.walks += 1;
        self.seen
            .resize(self.columns as usize + 1 + self.unions.len(), 0);
        self.pending.push(set);
        while let Some(node) = self.pending.pop() {
            if std::mem::replace(&mut self.seen[node as usize], self.walks) == self.walks {
                continue;
            }
            match self.slot(node).map(|slot| self.unions[slot].operands) {
                None if node == NONE => {}
                None => found.push(node),
                Some([LISTED, list]) => self.pending.extend(&self.lists[list as usize]),
                Some(operands) => self.pending.extend(operands),
            }
        }
    }

    #[inline]
    fn slot(&self, node: Node) -> Option<usize> {
        node.checked_sub(self.columns + 1).map(|slot| slot as usize)
    }

    /// The depth of a node and the largest list beneath it, once it is listed if that is due.
    #[inline]
    fn settle(&mut self, node: Node) -> [u32; 2] {
        let Some(slot) = self.slot(node) else {
            return [0, 1];
        };
        let Union { depth, largest, .. } = self.unions[slot];
        if depth <= largest.max(SHALLOW) || self.is_open {
            return [depth, largest];
        }
        let mut found = Vec::new();
        self.list(node, &mut found);
        self.unions[slot] = Union {
            operands: [LISTED, self.lists.len() as u32],
            depth: 0,
            largest: found.len() as u32,
        };
        self.listed += found.len();
        self.lists.push(found.into());
        [0, self.unions[slot].largest]
    }

    fn push(&mut self, operands: [Node; 2], depth: u32, largest: u32) -> Node {
        self.unions.push(Union {
            operands,
            depth,
            largest,
        });
        self.columns + self.unions.len() as Node
    }
}

impl Graph for Sets {
    fn sum(&mut self, a: Node, b: Node) -> Node {
        if a == b || a == NONE || b == NONE {
            return a.max(b);
        }
        let ([first, one], [second, other]) = (self.settle(a), self.settle(b));
        self.push([a, b], first.max(second) + 1, one.max(other))
    }

    fn either(&mut self, a: Node, b: Node) -> Node {
        self.sum(a, b)
    }

    fn multiply_add(&mut self, factor: &Value, x: Node, rest: Node) -> Node {
        let product = self.sum(factor.node(), x);
        self.sum(product, rest)
    }

    fn variable(&mut self) -> Node {
        self.push([NONE; 2], 0, 0)
    }

    fn feed(&mut self, variable: Node, value: Node) {
        if let Some(slot) = self.slot(variable) {
            let all = self.sum(self.unions[slot].operands[0], value);
            let [depth, largest] = self.settle(all);
            self.unions[slot] = Union {
                operands: [all, NONE],
                depth: depth + 1,
                largest,
            };
        }
    }

    fn set_open(&mut self, is_open: bool) -> bool {
        std::mem::replace(&mut self.is_open, is_open)
    }

    fn bytes(&self) -> usize {
        match self.columns as usize + self.unions.len() {
            nodes if nodes > Node::MAX as usize / 2 => usize::MAX,
            nodes => size_of_val(&self.unions[..]) + size_of::<Node>() * (nodes + self.listed),
        }
    }
}
