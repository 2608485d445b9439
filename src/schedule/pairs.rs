//! Scattered accesses to neighbouring elements, such as a point's coordinates, which each lane makes
//! as one access of two words.

use rustc_hash::FxHashMap;

use super::Context;
use super::uniformity::{Spread, Uniformity};
use crate::ir::*;

/// The other access of a pair.
pub struct Partner {
    /// Its last index, and whether that is the higher of the two.
    pub index: Var,
    pub is_higher: bool,
    /// What it reads or adds.
    pub value: Var,
    pub at: Position,
}

#[derive(Default)]
pub struct Pairs {
    /// By the result of the earlier read, which makes the later one too.
    pub reads: VarMap<Partner>,
    /// By the operands of each addition. The earlier has no partner, and is left to the later.
    pub additions: FxHashMap<VarList, Option<Partner>>,
}

/// An element that is read or added to.
#[derive(Clone, Copy)]
struct Element<'a> {
    stmt: &'a Stmt,
    args: &'a [Var],
    /// The array, and all its indices but the last.
    row: &'a [Var],
    index: Var,
    value: Var,
}

impl<'a> Element<'a> {
    fn of(stmt: &'a Stmt) -> Option<Self> {
        let (prim, args) = stmt.prim()?;
        let (row, index, value) = match (prim, args) {
            (Prim::Index, &[ref row @ .., index]) => (row, index, stmt.results[0]),
            (Prim::Accumulate, &[ref row @ .., index, value]) => (row, index, value),
            _ => return None,
        };
        Some(Self {
            stmt,
            args,
            row,
            index,
            value,
        })
    }

    fn adds(self) -> bool {
        self.stmt.results.is_empty()
    }

    fn as_partner(self, is_higher: bool) -> Partner {
        Partner {
            index: self.index,
            is_higher,
            value: self.value,
            at: self.stmt.at,
        }
    }
}

impl Pairs {
    pub(super) fn of(cx: &Context, looped: &Loop, uniformity: &Uniformity) -> Self {
        let (mut regions, mut repeats) = (vec![&looped.body], FxHashMap::<_, usize>::default());
        looped.body.walk(&mut |stmt| {
            regions.extend(stmt.op.regions());
            if let Some(element) = Element::of(stmt).filter(|element| element.adds()) {
                *repeats.entry(element.args).or_default() += 1;
            }
        });
        let may_pair = |element: &Element| {
            let is_named = !element.adds() || repeats[element.args] == 1;
            is_named && is_scattered(cx, *element, looped.index(), uniformity)
        };
        // A check that moved past these could replace their error by its own.
        let is_plain = |stmt: &Stmt| !matches!(stmt.prim(), None | Some((Prim::Check(_), _)));
        let mut pairs = Self::default();
        for stmts in regions
            .iter()
            .flat_map(|r| r.stmts.split(|stmt| !is_plain(stmt)))
        {
            pairs.find(cx, stmts.iter().filter_map(Element::of).filter(may_pair));
        }
        pairs
    }

    /// The lower of a pair has an even offset, so that all additions to a row are cut alike. A load
    /// that straddled two stores would stall.
    fn find<'a>(&mut self, cx: &Context, elements: impl Iterator<Item = Element<'a>>) {
        let mut single = FxHashMap::<_, Element>::default();
        for later in elements {
            let (base, offset) = match (
                cx.vars.int(later.index),
                cx.affine.offset(later.index, cx.vars),
            ) {
                (Some(constant), _) => (None, constant),
                (_, (base, offset)) => (Some(base), offset),
            };
            let Some(earlier) = single.remove(&(later.row, base, offset ^ 1)) else {
                single.insert((later.row, base, offset), later);
                continue;
            };
            let is_higher = offset & 1 == 1;
            if later.adds() {
                self.additions.insert(earlier.args.into(), None);
                (self.additions).insert(later.args.into(), Some(earlier.as_partner(!is_higher)));
            } else {
                self.reads
                    .insert(earlier.value, later.as_partner(is_higher));
            }
        }
    }
}

fn is_scattered(cx: &Context, element: Element, lanes: Var, uniformity: &Uniformity) -> bool {
    let (array, ty) = (element.row[0], cx.vars.ty(element.value));
    let is_word = ty.is(Scalar::F64) || ty.is(Scalar::I64);
    if !is_word || uniformity.varies(array) || uniformity.staged.contains(&array) {
        return false;
    }
    let linear = cx.affine.in_loop(element.index, lanes, cx.vars);
    match uniformity.spread(element.index) {
        Spread::Uniform => element.row.iter().any(|&var| uniformity.differs(var)),
        Spread::Varying if !element.adds() => true,
        // Neighbouring lanes' pairs must not overlap.
        _ => {
            let moving = linear.terms.iter().filter(|term| uniformity.varies(term.0));
            let mut steps = moving.map(|term| term.1).chain([linear.stride]);
            steps.all(|step| step.unsigned_abs() != 1)
        }
    }
}
