//! What a loop keeps from trip to trip for each of its outputs, and how a trip changes it.

use cotangent_runtime as runtime;

use super::Lowering;
use super::buffers::Destination;
use super::value::{Array, Form, Val};
use crate::codegen::{Compare, Kind, Reg, Regs};
use crate::ir::*;

/// The first room that a while loop's vectors get. Rows may be of any size, so they get none.
const FIRST_CAPACITY: i64 = 16;

/// A loop being lowered. Its state is a list of values, in which each output has a stretch.
#[derive(Clone)]
pub struct Running<'a> {
    pub looped: &'a Loop,
    pub results: &'a [Var],
    pub forms: Vec<Form>,
    /// Where each output's stretch starts.
    pub slots: Vec<usize>,
    /// The arrays that a counted loop fills. A while loop's grow, and so are part of its state.
    pub arrays: Vec<Option<Array>>,
}

/// What a search holds before its first trip.
pub fn worst(output: &Output, kind: Kind) -> Reg {
    match (output, kind) {
        (Output::ArgMin, Kind::Int) => Reg::int(i64::MAX),
        (Output::ArgMin, _) => Reg::float(f64::INFINITY),
        (_, Kind::Int) => Reg::int(i64::MIN),
        _ => Reg::float(f64::NEG_INFINITY),
    }
}

impl Lowering<'_> {
    /// Gives the loop, and its state before the first trip.
    pub fn start<'l>(
        &mut self,
        stmt: &'l Stmt,
        looped: &'l Loop,
        count: Option<Reg>,
    ) -> (Running<'l>, Vec<Val>) {
        let inits: Vec<Var> = looped.carried().map(|(_, init, _)| init).collect();
        let mut read = Vec::new();
        if inits.iter().any(|&init| !self.vars.ty(init).is_scalar()) {
            looped.body.uses(&mut |var| read.push(var));
        }
        let mut inits = self.take_all(&inits, &read).into_iter();
        let results = &stmt.results[..];
        let mut running = Running {
            looped,
            results,
            forms: Vec::new(),
            slots: Vec::new(),
            arrays: Vec::new(),
        };
        let mut state = Vec::new();
        for (k, (output, &result)) in looped.outputs.iter().zip(results).enumerate() {
            let (form, mut array) = (self.form(result), None);
            running.slots.push(state.len());
            let parts = match output {
                Output::Carry { same_shape, .. } => {
                    self.own(result);
                    let init = inits.next().expect("a first value for each carry");
                    match (&init, same_shape) {
                        (Val::Array(Array { dims, wide, .. }), true) => {
                            vec![(
                                Form::Shaped {
                                    dims: dims.clone(),
                                    wide: *wide,
                                },
                                init.clone(),
                            )]
                        }
                        _ => vec![(form, init)],
                    }
                }
                Output::Sum(init) => vec![(form, self.val(*init))],
                Output::Max => vec![(form, Val::One(worst(output, Kind::Float)))],
                Output::ArgMax | Output::ArgMin => {
                    let best = self.form(looped.body.results[k]);
                    let (Form::One(kind) | Form::Each(kind)) = best else {
                        unreachable!("a search among scalars");
                    };
                    vec![
                        (form, Val::One(Reg::int(0))),
                        (best, Val::One(worst(output, kind))),
                    ]
                }
                Output::Collect | Output::Stack(_) => {
                    let sizes = if let Output::Stack(sizes) = output {
                        &sizes[..]
                    } else {
                        &[]
                    };
                    let mut dims: Regs = sizes
                        .iter()
                        .map(|&size| self.size(self.reg(size)))
                        .collect();
                    let capacity = if dims.is_empty() { FIRST_CAPACITY } else { 0 };
                    dims.insert(0, count.unwrap_or(Reg::int(capacity)));
                    match count {
                        Some(_) => array = Some(self.new_array(result, dims)),
                        None => state.push(self.growable(result, dims, &mut running.forms)),
                    }
                    Vec::new()
                }
            };
            running.arrays.push(array);
            for (form, value) in parts {
                running.forms.push(form);
                state.push(value);
            }
        }
        (running, state)
    }

    /// An array whose first size is its capacity.
    fn growable(&mut self, result: Var, dims: Regs, forms: &mut Vec<Form>) -> Val {
        let (wide, count) = (self.varies(result), self.element_count(&dims));
        let [data, owner] = self.pooled(count, self.storage(self.vars.ty(result), wide));
        self.own(result);
        forms.push(self.form(result));
        Val::Array(Array {
            data,
            owner,
            dims,
            wide,
        })
    }

    fn with_room_for(&mut self, array: &Array, trip: Reg) -> Array {
        let has_room = self.asm.compare(Compare::Lt, trip, array.dims[0]);
        let mut dims = array.dims.clone();
        let [data, owner, capacity] =
            self.unless(has_room, [array.data, array.owner, dims[0]], |this| {
                let doubled = this.asm.add(dims[0], dims[0]);
                dims[0] = this.asm.add(doubled, Reg::int(1));
                let count = this.element_count(&dims);
                let [data, owner] = this.request(runtime::grow as *const (), &[array.owner, count]);
                [data, owner, dims[0]]
            });
        dims[0] = capacity;
        Array {
            data,
            owner,
            dims,
            wide: array.wide,
        }
    }

    /// Runs the body once, and gives the next state.
    pub fn trip(&mut self, running: &Running, index: &Val, state: &[Val]) -> Vec<Val> {
        let Running {
            looped,
            results,
            slots,
            ..
        } = running;
        let (body, mut next, mut owned) = (&looped.body, state.to_vec(), Vec::new());
        self.values.insert(looped.index(), index.clone());
        for (k, output) in looped.outputs.iter().enumerate() {
            match (output, &running.arrays[k], index) {
                (&Output::Carry { param, .. }, ..) => {
                    self.values.insert(param, state[slots[k]].clone());
                    owned.extend((!self.vars.ty(param).is_scalar()).then_some(param));
                }
                (Output::Stack(_), Some(array), Val::One(_)) => {
                    let (row, yielded) = (
                        self.row(array, self.vars.ty(results[k]), std::slice::from_ref(index)),
                        body.results[k],
                    );
                    self.destinations
                        .insert(self.unreshaped(yielded), Destination::Row(row));
                }
                _ => {}
            }
        }
        // A scalar is stored as soon as it is known, which frees its register.
        let mut stores = Vec::new();
        for (k, &yielded) in body.results.iter().enumerate() {
            if let Some(array) = running.arrays[k]
                .as_ref()
                .filter(|_| self.vars.ty(yielded).is_scalar())
            {
                stores.push((
                    yielded,
                    array,
                    self.storage(self.vars.ty(results[k]), array.wide),
                ));
            }
        }
        let defined: VarSet = body
            .stmts
            .iter()
            .flat_map(|stmt| stmt.results.iter().copied())
            .collect();
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        self.run_region_with(body, owned, |this, done| {
            let is_known =
                |var: &Var| done.map_or(!defined.contains(var), |stmt| stmt.results.contains(var));
            for (yielded, array, storage) in stores.iter().filter(|store| is_known(&store.0)) {
                let place = this.place(array, *storage, std::slice::from_ref(index));
                this.store(&place, *storage, &this.val(*yielded));
            }
        });
        self.is_in_loop = was_in_loop;
        let is_taken =
            |k: &usize| matches!(looped.outputs[*k], Output::Carry { .. } | Output::Collect);
        let taken: Vec<Var> = (0..results.len())
            .filter(is_taken)
            .map(|k| body.results[k])
            .collect();
        let mut taken = self.take_all(&taken, &[]).into_iter();
        let is_own_vector = !index.is_one();
        for (k, (output, &yielded)) in looped.outputs.iter().zip(&body.results).enumerate() {
            let slot = slots[k];
            match output {
                Output::Carry { .. } => {
                    next[slot] = self.carried(&running.forms[slot], taken.next())
                }
                Output::Sum(_) => {
                    let lanes = self.lanes.as_ref().filter(|_| is_own_vector);
                    let term = self.term(yielded, lanes.and_then(|lanes| lanes.counted.clone()));
                    next[slot] = self.arithmetic(Binary::Add, &state[slot], &term);
                }
                Output::Max => {
                    next[slot] = self.arithmetic(Binary::Max, &state[slot], &self.val(yielded))
                }
                Output::ArgMax | Output::ArgMin => {
                    let found = self.search(
                        output,
                        [&state[slot], &state[slot + 1]],
                        [index, &self.val(yielded)],
                    );
                    next[slot..slot + 2].clone_from_slice(&found);
                }
                Output::Collect if stores.iter().any(|store| store.0 == yielded) => {
                    _ = taken.next()
                }
                Output::Collect | Output::Stack(_) => {
                    let array = running.arrays[k].clone().unwrap_or_else(|| {
                        let grown = self.with_room_for(state[slot].array(), index.reg());
                        next[slot] = Val::Array(grown.clone());
                        grown
                    });
                    let (ty, indices) = (self.vars.ty(results[k]), std::slice::from_ref(index));
                    if *output == Output::Collect {
                        let storage = self.storage(ty, array.wide);
                        let place = self.place(&array, storage, indices);
                        self.store(&place, storage, &taken.next().expect("a value to collect"));
                    } else {
                        self.destinations.remove(&self.unreshaped(yielded));
                        self.copy_row(&array, ty, indices, &self.array(yielded));
                    }
                }
            }
        }
        self.end_region();
        next
    }

    /// Memory safety does not rest on the simplifier's word that a shape stays the same.
    fn carried(&mut self, form: &Form, next: Option<Val>) -> Val {
        let next = next.expect("a value to carry");
        if let Form::Shaped { dims, .. } = form {
            for (&expected, &found) in dims.iter().zip(&next.array().dims) {
                self.require_test(
                    Failure::Sizes("a loop's state".into()),
                    expected,
                    found,
                    None,
                );
            }
        }
        next
    }

    /// The winner so far and a later candidate, each as its trip and value, give the new winner.
    pub fn search(
        &mut self,
        output: &Output,
        [winner, best]: [&Val; 2],
        [trip, value]: [&Val; 2],
    ) -> [Val; 2] {
        let stays = self.apply([best, value], |asm, [best, value]| {
            let (low, high) = if *output == Output::ArgMax {
                (value, best)
            } else {
                (best, value)
            };
            let no_better = asm.compare(Compare::Le, low, high);
            if !best.kind.is_float() {
                return no_better;
            }
            let is_nan = asm.compare(Compare::Unordered, best, best);
            asm.or(no_better, is_nan)
        });
        [
            self.select(&stays, winner, trip),
            self.select(&stays, best, value),
        ]
    }

    /// The loop's results, from its last state and the number of trips that it made.
    pub fn results(&mut self, running: &Running, state: &[Val], trips: Reg) -> Vec<Val> {
        let result = |(k, output): (usize, &Output)| match &running.arrays[k] {
            Some(array) => Val::Array(array.clone()),
            None if output.is_array() => {
                let mut array = state[running.slots[k]].array().clone();
                array.dims[0] = trips;
                Val::Array(array)
            }
            None => state[running.slots[k]].clone(),
        };
        running
            .looped
            .outputs
            .iter()
            .enumerate()
            .map(result)
            .collect()
    }
}
