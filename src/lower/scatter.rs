//! Additions at a different place for each lane, in wide vectors. They are made one after another,
//! so repeated indices add up. But an addition to the place just added to waits for that store.

use super::access::{Place, Storage, address, in_bytes};
use super::control::side;
use super::scalars::empty_sum;
use super::{Lowering, pairs};
use crate::lir::{Compare, Kind, Operand, Operands, Pure};

/// Adds one vector, or two to neighbouring elements. Lanes that do not count hold an empty sum.
pub fn add(f: &mut Lowering, place: &Place, storage: Storage, terms: &[Operand], is_shared: bool) {
    match (place, f.active().filter(|_| f.diverges())) {
        (&Place::Indexed(base, offsets, scale), Some(active)) if is_shared => {
            let (offsets, idle) = (in_bytes(f, offsets, scale), idle_offsets(f, base));
            let place = Place::Indexed(base, f.lir.select(active, offsets, idle), Operand::int(1));
            by_lane(f, &place, storage, terms);
        }
        // Sorted indices, as in a list of pairs, mostly have a run or two in a block.
        (&Place::Indexed(_, offsets, _), None) if is_shared => {
            let [is_first, is_last] = [0, f.width() - 1].map(|lane| {
                let end = f.lir.extract(offsets, lane);
                let end = f.lir.splat(end, f.width());
                f.lir.compare(Compare::Eq, offsets, end)
            });
            let is_either = f.lir.or(is_first, is_last);
            let has_runs = f.lir.all(is_either);
            let sides = [true, false].map(|has_runs| {
                side(f, false, |f| {
                    match has_runs {
                        true => by_run(f, place, storage, is_first, terms),
                        false => by_lane(f, place, storage, terms),
                    }
                    Operands::new()
                })
            });
            f.lir.branch(has_runs, sides, false);
        }
        _ => by_lane(f, place, storage, terms),
    }
}

/// Two words of the frame for each lane, so that inactive lanes do not wait for each other.
fn idle_offsets(f: &mut Lowering, base: Operand) -> Operand {
    let (width, slot) = (f.width(), f.lir.reserve(16 * f.width()));
    let start = f.lir.slot_address(slot);
    let start = f.lir.sub(start, base);
    let (start, own) = (
        f.lir.splat(start, width),
        f.lir.by_lane(width, |_, k| Operand::int(16 * k as i64)),
    );
    f.lir.add(start, own)
}

fn by_lane(f: &mut Lowering, place: &Place, storage: Storage, terms: &[Operand]) {
    let alternate = terms.try_into().ok().map(|both| pairs::transpose(f, both));
    for lane in 0..f.width() {
        let term = match alternate {
            Some(alternate) => pairs::of_lane(f, alternate, lane),
            None => f.lir.extract(terms[0], lane),
        };
        let address = address(f, place, storage, lane);
        f.lir.add_to(address, &[term]);
    }
}

/// The lanes of the mask add where the first lane does, and the others where the last does.
fn by_run(f: &mut Lowering, place: &Place, storage: Storage, mask: Operand, terms: &[Operand]) {
    let nothing = f.lir.splat(empty_sum(Kind::Float), f.width());
    let runs = |f: &mut Lowering, term| {
        [
            f.lir.select(mask, term, nothing),
            f.lir.select(mask, nothing, term),
        ]
    };
    let totals = match *terms {
        [low, high] => {
            let (low, high) = (runs(f, low), runs(f, high));
            [0, 1].map(|run| two_sums(f, [low[run], high[run]]))
        }
        _ => {
            let runs = runs(f, terms[0]);
            let both = two_sums(f, runs);
            [0, 1].map(|run| f.lir.extract(both, run))
        }
    };
    for (lane, total) in [0, f.width() - 1].into_iter().zip(totals) {
        let address = address(f, place, storage, lane);
        f.lir.add_to(address, &[total]);
    }
}

/// The sum of each vector's lanes, as a pair.
fn two_sums(f: &mut Lowering, vectors: [Operand; 2]) -> Operand {
    let [even, odd] = pairs::transpose(f, vectors);
    let mut rest = f.lir.add(even, odd);
    while rest.lanes > 2 {
        let [low, high] = [0, 1].map(|which| f.lir.pure(Pure::Half(which), &[rest]));
        rest = f.lir.add(low, high);
    }
    rest
}
