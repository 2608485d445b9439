//! Loads, stores and additions to memory: one address, consecutive ones, or one for each lane.

use super::Lowering;
use super::value::{Array, Lanes, Val, kind_of, word_bytes};
use crate::codegen::{Compare, Kind, Reg, Regs};
use crate::ir::*;

/// Where the lanes' elements are.
pub enum Place {
    One(Reg),
    Consecutive(Reg),
    Each(Vec<Reg>),
}

/// How an array holds its elements.
#[derive(Clone, Copy)]
pub struct Storage {
    /// In a wide array, every kind of scalar takes a word.
    scalar: Scalar,
    pub bytes: i64,
    pub nested: bool,
}

impl Lowering<'_> {
    pub fn storage(&self, array: &Type, wide: bool) -> Storage {
        let (scalar, nested) = (array.scalar(), array.is_nested());
        let (scalar, bytes) = match (nested, wide) {
            (true, _) => (scalar, word_bytes(array.element())),
            (_, true) if scalar.is_float() => (Scalar::F64, 8 * self.width() as i64),
            (_, true) => (Scalar::I64, 8 * self.width() as i64),
            _ => (scalar, scalar.bytes() as i64),
        };
        Storage {
            scalar,
            bytes,
            nested,
        }
    }

    /// Checks the indices, and finds the place that they name.
    pub fn locate(&mut self, var: Var, indices: &[Var]) -> (Place, Storage) {
        let staged = self
            .lanes
            .as_ref()
            .filter(|lanes| lanes.index == indices[0]);
        let (array, indices) = match staged.and_then(|lanes| lanes.staged.get(&var)) {
            Some(rows) => (rows.clone(), &indices[1..]),
            None => (self.array(var), indices),
        };
        let mut is_safe = true;
        for (&index, &size) in indices.iter().zip(&array.dims) {
            is_safe &= self.require_within(index, size, &Failure::Index);
        }
        let storage = self.storage(self.vars.ty(var), array.wide);
        let indices: Vec<Val> = indices.iter().map(|&index| self.val(index)).collect();
        let place = self.place(&array, storage, &indices);
        (
            if is_safe {
                place
            } else {
                self.parked(&place, storage)
            },
            storage,
        )
    }

    /// The place at indices that are within bounds.
    pub fn place(&mut self, array: &Array, storage: Storage, indices: &[Val]) -> Place {
        let mut strides = vec![Reg::int(storage.bytes); array.dims.len()];
        for axis in (1..strides.len()).rev() {
            strides[axis - 1] = self.asm.mul(strides[axis], array.dims[axis]);
        }
        let is_wide = array.wide && !storage.nested;
        let moving: Vec<usize> = (0..indices.len())
            .filter(|&k| !indices[k].is_one())
            .collect();
        let address = |this: &mut Self, lane| {
            let mut terms = Regs::from_slice(&[array.data]);
            for (index, &stride) in indices.iter().zip(&strides) {
                let index = this.lane(index, lane, Kind::Int);
                terms.push(this.asm.mul(index, stride));
            }
            // Adding the slowest-changing terms first lets the partial sums leave the inner loops.
            terms.sort_by_key(|&term| this.asm.depth(term));
            terms
                .into_iter()
                .fold(Reg::int(0), |sum, term| this.asm.add(sum, term))
        };
        let is_consecutive = |axis: usize| {
            matches!(indices[axis], Val::Stepped { step, .. } if step == Reg::int(1))
                && strides[axis] == Reg::int(storage.bytes)
        };
        match moving[..] {
            [] if is_wide => Place::Consecutive(address(self, 0)),
            [] => Place::One(address(self, 0)),
            [axis] if !is_wide && is_consecutive(axis) => Place::Consecutive(address(self, 0)),
            _ => {
                let own_word = |lane: usize| if is_wide { 8 * lane as i64 } else { 0 };
                let lanes = 0..self.width();
                Place::Each(
                    lanes
                        .map(|lane| address(self, lane).plus(own_word(lane)))
                        .collect(),
                )
            }
        }
    }

    fn addresses(&self, place: &Place, storage: Storage) -> Vec<Reg> {
        let lanes = 0..self.width() as i64;
        match place {
            Place::One(address) => lanes.map(|_| *address).collect(),
            Place::Consecutive(first) => lanes
                .map(|k| first.plus(k * storage.scalar.bytes() as i64))
                .collect(),
            Place::Each(addresses) => addresses.clone(),
        }
    }

    /// Points the inactive lanes, whose indices may be anything, at harmless memory.
    fn parked(&mut self, place: &Place, storage: Storage) -> Place {
        let harmless = self.asm.slot_address(self.scratch);
        let addresses = self.addresses(place, storage);
        let park = |(lane, address)| match self.is_active(lane) {
            Some(active) => self.asm.select(active, address, harmless),
            None => address,
        };
        Place::Each(addresses.into_iter().enumerate().map(park).collect())
    }

    fn load_one(&mut self, scalar: Scalar, address: Reg) -> Reg {
        match scalar {
            Scalar::F32 | Scalar::I32 => self.asm.load_narrow(kind_of(scalar), address),
            _ => self.asm.load(kind_of(scalar), address),
        }
    }

    fn store_one(&mut self, scalar: Scalar, address: Reg, value: Reg) {
        match scalar {
            Scalar::F32 | Scalar::I32 => self.asm.store_narrow(address, value),
            _ => self.asm.store(address, value),
        }
    }

    pub fn load(&mut self, place: &Place, storage: Storage) -> Val {
        let (scalar, pairs) = (storage.scalar, 0..self.width() as i64 / 2);
        let kind = kind_of(scalar).vector();
        match (place, scalar) {
            (Place::One(address), _) => Val::One(self.load_one(scalar, *address)),
            // Integers are mostly indices, which are wanted one by one; so they take the last arm.
            (Place::Consecutive(first), Scalar::F64) => Val::Each(
                pairs
                    .map(|k| self.asm.load(kind, first.plus(16 * k)))
                    .collect(),
            ),
            (Place::Consecutive(first), Scalar::F32) => Val::Each(
                pairs
                    .map(|k| self.asm.load_narrow(kind, first.plus(8 * k)))
                    .collect(),
            ),
            _ => {
                let addresses = self.addresses(place, storage);
                self.gather_lanes(|this, lane| this.load_one(scalar, addresses[lane]))
            }
        }
    }

    pub fn store(&mut self, place: &Place, storage: Storage, value: &Val) {
        match (place, storage.scalar) {
            (Place::One(address), _) if storage.nested => self.store_words(*address, value),
            (Place::One(address), scalar) => self.store_one(scalar, *address, value.reg()),
            (Place::Consecutive(first), Scalar::F64 | Scalar::I64) => {
                for (k, reg) in (0..).zip(self.regs(value)) {
                    self.asm.store(first.plus(16 * k), reg);
                }
            }
            (_, scalar) => {
                for (lane, address) in self.addresses(place, storage).into_iter().enumerate() {
                    let element = self.lane(value, lane, kind_of(scalar));
                    self.store_one(scalar, address, element);
                }
            }
        }
    }

    pub fn accumulate(&mut self, args: &[Var]) {
        let &[total, ref indices @ .., term] = args else {
            unreachable!("an accumulation has an accumulator and a value");
        };
        let (mut place, storage) = self.locate(total, indices);
        let is_crowded =
            |lanes: &Lanes| (lanes.plan.variance.crowded).contains(&args[..=indices.len()]);
        if matches!(place, Place::Consecutive(_))
            && !self.varies(total)
            && self.lanes.as_ref().is_some_and(is_crowded)
        {
            place = Place::Each(self.addresses(&place, storage));
        }
        // An accumulator from outside the vectorised loop hears from every lane that counts.
        let root = self.survey.root(total);
        let is_shared = self
            .lanes
            .as_ref()
            .is_some_and(|lanes| !lanes.plan.variance.is_local(root));
        let mask = match &self.lanes {
            Some(lanes) if is_shared => lanes.counted.clone(),
            // A lane that repeats a trip stores that trip's results again, so it needs its own totals.
            Some(lanes) if self.varies(total) => lanes.active.clone(),
            _ => None,
        };
        match place {
            Place::One(address) if is_shared => {
                let sum = self.sum_across_lanes(term, mask);
                self.add_at(address, &[sum]);
            }
            Place::Each(addresses) => {
                let term = self.term(term, mask);
                let is_loaded = |&index: &Var| matches!(self.val(index), Val::Each(_));
                let may_meet = is_shared && indices.iter().any(is_loaded);
                for (k, pair) in addresses.chunks(2).enumerate() {
                    let terms = [0, 1].map(|n| self.lane(&term, 2 * k + n, Kind::Float));
                    self.add_pair_at([pair[0], pair[1]], terms, may_meet);
                }
            }
            Place::One(address) | Place::Consecutive(address) => {
                let parts = match self.survey.products.get(&term).filter(|_| mask.is_none()) {
                    Some(factors) => factors.iter().map(|&factor| self.val(factor)).collect(),
                    None => vec![self.term(term, mask)],
                };
                if let Place::One(_) = place {
                    return self.add_at(address, &parts.iter().map(Val::reg).collect::<Regs>());
                }
                let held: Vec<Regs> = parts.iter().map(|part| self.held_regs(part)).collect();
                for k in 0..self.width() / 2 {
                    let factors: Regs = parts
                        .iter()
                        .zip(&held)
                        .map(|(part, held)| self.pair(part, held, k))
                        .collect();
                    self.add_at(address.plus(16 * k as i64), &factors);
                }
            }
        }
    }

    /// An addition to the place just added to waits for that store. So where grouped indices meet,
    /// the two terms go in as one.
    fn add_pair_at(&mut self, addresses: [Reg; 2], terms: [Reg; 2], may_meet: bool) {
        let apart = |this: &mut Self| (0..2).for_each(|k| this.add_at(addresses[k], &[terms[k]]));
        if !may_meet {
            return apart(self);
        }
        let [met, missed, done] = [(); 3].map(|()| self.asm.label([]));
        let meet = self.asm.compare(Compare::Eq, addresses[0], addresses[1]);
        self.asm.branch(meet, (met, &[]), (missed, &[]));
        for label in [met, missed] {
            self.asm.enter(label);
            self.open_scope();
            if label == met {
                let both = self.asm.add(terms[0], terms[1]);
                self.add_at(addresses[0], &[both]);
            } else {
                apart(self);
            }
            self.asm.jump(done, &[]);
            self.close_scope();
        }
        self.asm.enter(done);
    }

    /// Adds one value, or the product of two, to memory.
    pub fn add_at(&mut self, address: Reg, factors: &[Reg]) {
        let before = self.asm.load(factors[0].kind, address);
        let after = match *factors {
            [a, b] => self.asm.mul_add(a, b, before),
            _ => self.asm.add(factors[0], before),
        };
        self.asm.store(address, after);
    }

    fn sum_across_lanes(&mut self, term: Var, mask: Option<Regs>) -> Reg {
        let pair = match self.survey.products.get(&term).filter(|_| mask.is_none()) {
            Some(factors) => {
                let factors = factors.map(|factor| self.val(factor));
                let held = factors.each_ref().map(|factor| self.held_regs(factor));
                let sum = (0..self.width() / 2).fold(None, |sum, k| {
                    let [a, b] = [0, 1].map(|n| self.pair(&factors[n], &held[n], k));
                    Some(match sum {
                        Some(sum) => self.asm.mul_add(a, b, sum),
                        None => self.asm.mul(a, b),
                    })
                });
                sum.expect("at least two lanes")
            }
            None => {
                let term = self.term(term, mask);
                let regs = self.regs(&term);
                regs[1..]
                    .iter()
                    .fold(regs[0], |sum, &reg| self.asm.add(sum, reg))
            }
        };
        let [low, high] = [0, 1].map(|lane| self.asm.lane(pair, lane, Kind::Float));
        self.asm.add(low, high)
    }
}
