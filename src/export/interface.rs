//! A function's arguments and result as its callers see them: a list of named leaves for C, and a
//! tree of those for Rust.

use super::names::{Language, distinct};
use crate::builder::Ty;
use crate::ir::Type;

pub struct Leaf {
    /// Its field in C.
    pub name: String,
    pub ty: Type,
    /// At how many levels of nesting it has the shape of the leaf before it.
    pub shared_levels: usize,
}

impl Leaf {
    /// The rank at each level of nesting, outermost first.
    pub fn ranks(&self) -> Vec<usize> {
        let levels = std::iter::successors(Some(&self.ty), |ty| Some(ty.element()));
        let ranks = levels.map(Type::rank);
        ranks.take_while(|&rank| rank > 0).collect()
    }
}

/// A value, with the indices of its leaves. An array of anything but scalars and arrays is a tuple
/// of its leaves.
pub enum Part {
    Leaf(usize),
    Unit(usize),
    Tuple(Vec<Part>),
    /// The tag, and the payload of an `Option` or the two of an `Either`.
    Variant(usize, Vec<Part>),
}

/// The arguments, or the result.
pub struct Side {
    pub leaves: Vec<Leaf>,
    pub parts: Vec<Part>,
}

/// A name for the part that these indices of tuples lead to.
pub type Renaming = (Vec<usize>, String);

struct Walk<'a> {
    leaves: Vec<Leaf>,
    renamings: &'a [Renaming],
    path: Vec<usize>,
    /// The rank of each array around the type at hand.
    ranks: Vec<usize>,
    /// How many of those were around the last leaf too.
    shared_levels: usize,
}

impl Side {
    /// The renamings are for the parts of the one value, if there is just one.
    pub fn new(values: &[(String, Ty)], renamings: &[Renaming]) -> Self {
        let mut walk = Walk {
            leaves: Vec::new(),
            renamings,
            path: Vec::new(),
            ranks: Vec::new(),
            shared_levels: 0,
        };
        let parts = values.iter().map(|(name, ty)| walk.part(name, ty));
        let (parts, mut leaves) = (parts.collect(), walk.leaves);
        let names: Vec<_> = leaves.iter().map(|leaf| leaf.name.as_str()).collect();
        let names = distinct(Language::C, &names);
        (leaves.iter_mut().zip(names)).for_each(|(leaf, name)| leaf.name = name);
        Self { leaves, parts }
    }
}

impl Walk<'_> {
    fn leaf(&mut self, name: String, element: Type) -> usize {
        let ranks = self.ranks.iter().rev();
        self.leaves.push(Leaf {
            name,
            ty: ranks.fold(element, |ty, &rank| Type::array(ty, rank)),
            shared_levels: std::mem::replace(&mut self.shared_levels, self.ranks.len()),
        });
        self.leaves.len() - 1
    }

    fn part(&mut self, name: &str, ty: &Ty) -> Part {
        let renaming = self.renamings.iter().rfind(|(path, _)| *path == self.path);
        let name = renaming.map_or(name, |(_, name)| name);
        self.named(name, ty)
    }

    fn named(&mut self, name: &str, ty: &Ty) -> Part {
        match ty {
            Ty::Scalar(scalar) => Part::Leaf(self.leaf(name.into(), Type::Scalar(*scalar))),
            Ty::Tuple(parts) if parts.is_empty() => Part::Unit(self.leaf(name.into(), Type::BOOL)),
            Ty::Tuple(parts) => {
                let part = |(k, ty)| {
                    self.path.push(k);
                    let part = self.part(&format!("{name}_{k}"), ty);
                    self.path.pop();
                    part
                };
                Part::Tuple(parts.iter().enumerate().map(part).collect())
            }
            Ty::Option(payload) => {
                let tag = self.leaf(format!("{name}_is_some"), Type::BOOL);
                Part::Variant(tag, vec![self.named(name, payload)])
            }
            Ty::Either(payloads) => {
                let tag = self.leaf(format!("{name}_is_left"), Type::BOOL);
                let sides = ["left", "right"].into_iter().zip(&**payloads);
                let part = |(side, ty)| self.named(&format!("{name}_{side}"), ty);
                Part::Variant(tag, sides.map(part).collect())
            }
            Ty::Array(element, rank) => {
                let first = self.leaves.len();
                self.ranks.push(*rank);
                self.named(name, element);
                self.ranks.pop();
                self.shared_levels = self.ranks.len();
                match self.leaves.len() - first {
                    1 => Part::Leaf(first),
                    _ => Part::Tuple((first..self.leaves.len()).map(Part::Leaf).collect()),
                }
            }
        }
    }
}
