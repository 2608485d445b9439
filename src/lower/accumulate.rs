//! An addition to an accumulator: a scalar one, a vector one, a sum across the lanes, or one for
//! each lane, by how its place varies.

use super::access::{Place, address, locate};
use super::control::side;
use super::lanes::{lane, vector};
use super::scalars::term;
use super::value::Val;
use super::{Lowering, pairs, scatter};
use crate::ir::*;
use crate::lir::{Compare, Operand, Operands, Pure};

pub fn accumulate(f: &mut Lowering, args: &[Var]) {
    let &[total, ref indices @ .., value] = args else {
        unreachable!("an accumulation has an accumulator and a value");
    };
    if let Some(pair) = f.pairs().and_then(|pairs| pairs.additions.get(args)) {
        let Some(partner) = pair else {
            return;
        };
        let counted = f.lanes.as_ref().and_then(|lanes| lanes.counted);
        let (place, storage) = pairs::locate(f, total, indices, partner);
        let values = if partner.is_higher {
            [value, partner.value]
        } else {
            [partner.value, value]
        };
        let terms = values.map(|value| {
            let term = term(f, value, counted);
            vector(f, &term)
        });
        return scatter::add(f, &place, storage, &terms, true);
    }
    let (place, storage) = locate(f, total, indices);
    let (mut is_shared, mut is_by_lane, mut mask) = (false, false, None);
    if let Some(lanes) = &f.lanes {
        let is_hazard = || lanes.plan.hazards.contains(&args[..=indices.len()]);
        is_by_lane =
            matches!(place, Place::Consecutive(_, None)) && !f.varies(total) && is_hazard();
        // An accumulator from outside the vectorised loop hears from every lane that counts. But a
        // lane that repeats an iteration stores its results again, so it needs its own totals.
        is_shared = !lanes
            .plan
            .uniformity
            .is_local(f.schedule.buffers.root(total));
        mask = match is_shared {
            true => lanes.counted,
            false => lanes.active.filter(|_| f.varies(total) && f.diverges()),
        };
    }
    if matches!(place, Place::Consecutive(_, own) if own == mask) {
        mask = None;
    }
    let factors = |f: &mut Lowering| -> Vec<Val> {
        match f
            .schedule
            .contractions
            .products
            .get(&value)
            .filter(|_| mask.is_none())
        {
            Some(factors) => factors.iter().map(|&factor| f.val(factor)).collect(),
            None => vec![term(f, value, mask)],
        }
    };
    let vectors =
        |f: &mut Lowering| -> Operands { factors(f).iter().map(|x| vector(f, x)).collect() };
    match place {
        Place::One(address) if is_shared => {
            let sum = match vectors(f)[..] {
                [a, b] => f.lir.dot(a, b),
                ref terms => f.lir.pure(Pure::Sum, terms),
            };
            f.lir.add_to(address, &[sum]);
        }
        Place::One(address) => {
            let scalars: Operands = factors(f).iter().map(Val::scalar).collect();
            f.lir.add_to(address, &scalars);
        }
        Place::Consecutive(address, mask) if !is_by_lane => {
            let mut vectors = vectors(f);
            vectors.extend(mask);
            f.lir.add_to(address, &vectors);
        }
        _ if f.is_wide() => {
            let term = term(f, value, mask);
            let term = vector(f, &term);
            scatter::add(f, &place, storage, &[term], is_shared);
        }
        _ => {
            let value = term(f, value, mask);
            let is_loaded = |&index: &Var| matches!(f.val(index), Val::Varying(_));
            let may_meet = is_shared && indices.iter().any(is_loaded);
            for k in (0..f.width()).step_by(2) {
                let addresses = [k, k + 1].map(|k| address(f, &place, storage, k));
                let terms = [k, k + 1].map(|k| lane(f, &value, k));
                add_neighbours(f, addresses, terms, may_meet);
            }
        }
    }
}

/// An addition to the place just added to waits for that store. So where grouped indices meet, the
/// two terms go in as one.
fn add_neighbours(f: &mut Lowering, addresses: [Operand; 2], terms: [Operand; 2], may_meet: bool) {
    let add = |f: &mut Lowering, meet: bool| {
        if meet {
            let both = f.lir.add(terms[0], terms[1]);
            f.lir.add_to(addresses[0], &[both]);
        } else {
            (0..2).for_each(|k| f.lir.add_to(addresses[k], &[terms[k]]));
        }
        Operands::new()
    };
    if may_meet {
        let meet = f.lir.compare(Compare::Eq, addresses[0], addresses[1]);
        let sides = [true, false].map(|meet| side(f, false, |f| add(f, meet)));
        f.lir.branch(meet, sides, false);
    } else {
        add(f, false);
    }
}
