//! Types with unknown parts, and their unification.

use smallvec::SmallVec;

use crate::builder::{Domain, Ty};
use crate::ir::Scalar;
use crate::limits;

/// In order of preference, for a type that nothing else decides.
const SCALARS: [Scalar; 5] = [
    Scalar::F64,
    Scalar::I64,
    Scalar::F32,
    Scalar::I32,
    Scalar::Bool,
];

/// How many parts of types a file's check may visit.
const EFFORT: usize = 16 * limits::OPERATIONS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeId(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Head {
    Tuple,
    Option,
    Either,
    Array(usize),
}

#[derive(Clone)]
pub enum Node {
    Unknown,
    /// One of the scalars whose bits are set, as an integer literal is `i64` or `i32`.
    Scalars(u8),
    Compound(Head, SmallVec<[TypeId; 4]>),
    Same(TypeId),
}

pub enum Clash {
    /// With the parts that differ.
    Different(TypeId, TypeId),
    /// A type passes a limit, or would have to contain itself.
    TooLarge,
}

pub struct Types {
    nodes: Vec<Node>,
    effort_left: usize,
}

impl TypeId {
    pub const I64: Self = Self(1);

    pub fn scalar(scalar: Scalar) -> Self {
        Self(
            SCALARS
                .iter()
                .position(|&s| s == scalar)
                .expect("all are listed") as u32,
        )
    }
}

impl Types {
    pub fn new() -> Self {
        Self {
            nodes: (0..SCALARS.len())
                .map(|bit| Node::Scalars(1 << bit))
                .collect(),
            effort_left: EFFORT,
        }
    }

    fn add(&mut self, node: Node) -> TypeId {
        self.nodes.push(node);
        TypeId(self.nodes.len() as u32 - 1)
    }

    pub fn unknown(&mut self) -> TypeId {
        self.add(Node::Unknown)
    }

    pub fn within(&mut self, domain: Domain) -> TypeId {
        let bits = SCALARS.iter().enumerate();
        self.add(Node::Scalars(
            bits.map(|(bit, &s)| u8::from(domain.holds(s)) << bit).sum(),
        ))
    }

    pub fn compound(&mut self, head: Head, children: &[TypeId]) -> TypeId {
        self.add(Node::Compound(head, children.into()))
    }

    /// An array of `element`, or at rank 0 the element itself.
    pub fn array(&mut self, element: TypeId, rank: usize) -> TypeId {
        match rank {
            0 => element,
            _ => self.compound(Head::Array(rank), &[element]),
        }
    }

    pub fn import(&mut self, ty: &Ty) -> TypeId {
        let head = match ty {
            Ty::Scalar(scalar) => return TypeId::scalar(*scalar),
            Ty::Tuple(_) => Head::Tuple,
            Ty::Option(_) => Head::Option,
            Ty::Either(_) => Head::Either,
            Ty::Array(_, rank) => Head::Array(*rank),
        };
        let children = ty
            .children()
            .iter()
            .map(|child| self.import(child))
            .collect();
        self.add(Node::Compound(head, children))
    }

    /// Whether the type is a scalar, and every one that it can still be is in the domain.
    pub fn is_within(&mut self, domain: Domain, id: TypeId) -> bool {
        let Node::Scalars(bits) = self.node(id) else {
            return false;
        };
        (SCALARS.iter().enumerate()).all(|(bit, &s)| bits & 1 << bit == 0 || domain.holds(s))
    }

    /// The same for all types that have been unified.
    pub fn root(&mut self, id: TypeId) -> TypeId {
        let mut root = id;
        while let Node::Same(next) = self.nodes[root.0 as usize] {
            root = next;
        }
        let mut on_path = id;
        while let Node::Same(next) = &mut self.nodes[on_path.0 as usize] {
            on_path = std::mem::replace(next, root);
        }
        root
    }

    /// What is known of a type. Never `Same`.
    pub fn node(&mut self, id: TypeId) -> Node {
        let root = self.root(id);
        self.nodes[root.0 as usize].clone()
    }

    /// Counts a unit of work.
    pub fn spend(&mut self) -> Result<(), Clash> {
        self.effort_left = self.effort_left.checked_sub(1).ok_or(Clash::TooLarge)?;
        Ok(())
    }

    /// Fails if the type passes a limit, as one that contains itself does.
    pub fn measure(&mut self, id: TypeId) -> Result<(), Clash> {
        self.measure_within(id, 0, &mut 0)
    }

    fn measure_within(&mut self, id: TypeId, depth: usize, size: &mut usize) -> Result<(), Clash> {
        self.spend()?;
        *size += 1;
        if *size > limits::TYPE_SIZE || depth > limits::TYPE_DEPTH {
            return Err(Clash::TooLarge);
        }
        let Node::Compound(head, children) = self.node(id) else {
            return Ok(());
        };
        let depth = depth
            + if let Head::Array(rank) = head {
                rank
            } else {
                1
            };
        children
            .into_iter()
            .try_for_each(|child| self.measure_within(child, depth, size))
    }

    pub fn unify(&mut self, a: TypeId, b: TypeId) -> Result<(), Clash> {
        self.unify_within(a, b, 0)
    }

    fn unify_within(&mut self, a: TypeId, b: TypeId, depth: usize) -> Result<(), Clash> {
        let (a, b) = (self.root(a), self.root(b));
        if a == b {
            return Ok(());
        }
        self.spend()?;
        match (self.node(a), self.node(b)) {
            _ if depth > limits::TYPE_DEPTH => Err(Clash::TooLarge),
            (Node::Unknown, _) => self.settle(a, b),
            (_, Node::Unknown) => self.settle(b, a),
            (Node::Scalars(x), Node::Scalars(y)) if x & y == x => self.settle(b, a),
            (Node::Scalars(x), Node::Scalars(y)) if x & y == y => self.settle(a, b),
            (Node::Scalars(x), Node::Scalars(y)) if x & y != 0 => {
                let both = self.add(Node::Scalars(x & y));
                self.settle(a, both)?;
                self.settle(b, both)
            }
            (Node::Compound(x, xs), Node::Compound(y, ys)) if x == y && xs.len() == ys.len() => xs
                .into_iter()
                .zip(ys)
                .try_for_each(|(x, y)| self.unify_within(x, y, depth + 1)),
            _ => Err(Clash::Different(a, b)),
        }
    }

    fn settle(&mut self, vague: TypeId, precise: TypeId) -> Result<(), Clash> {
        self.nodes[vague.0 as usize] = Node::Same(precise);
        self.measure(precise)
    }

    /// The type as it stands, with defaults for what is not known.
    pub fn export(&mut self, id: TypeId) -> Result<Ty, Clash> {
        self.measure(id)?;
        Ok(self.export_measured(id))
    }

    fn export_measured(&mut self, id: TypeId) -> Ty {
        let (head, children) = match self.node(id) {
            Node::Scalars(bits) => return Ty::Scalar(SCALARS[bits.trailing_zeros() as usize]),
            Node::Compound(head, children) => (head, children),
            Node::Unknown | Node::Same(_) => return Ty::F64,
        };
        let mut child = |k: usize| self.export_measured(children[k]);
        match head {
            Head::Tuple => Ty::tuple((0..children.len()).map(child)),
            Head::Option => Ty::option(child(0)),
            Head::Either => Ty::either(child(0), child(1)),
            Head::Array(rank) => Ty::array(child(0), rank),
        }
    }

    /// The type for a message, with `_` for what is not known.
    pub fn describe(&mut self, id: TypeId) -> String {
        match self.measure(id) {
            Ok(()) => self.describe_measured(id),
            Err(_) => "...".into(),
        }
    }

    fn describe_measured(&mut self, id: TypeId) -> String {
        let (head, children) = match self.node(id) {
            Node::Compound(head, children) => (head, children),
            Node::Scalars(bits) if bits.count_ones() <= 2 => {
                return self.export_measured(id).to_string();
            }
            _ => return "_".into(),
        };
        let parts: Vec<_> = children
            .iter()
            .map(|&child| self.describe_measured(child))
            .collect();
        let parts = parts.join(", ");
        match head {
            Head::Tuple if children.len() == 1 => format!("({parts},)"),
            Head::Tuple => format!("({parts})"),
            Head::Option => format!("Option<{parts}>"),
            Head::Either => format!("Either<{parts}>"),
            Head::Array(rank) => format!("[{parts}; {}]", vec!["_"; rank].join(", ")),
        }
    }
}
