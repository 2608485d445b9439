//! A tangent that the solver carries only to choose its steps.
//!
//! A solution at rest has no error at any step, but its derivatives have. So every float that is
//! being differentiated, in the start or among what the slope captures, is shifted by a multiple of
//! one number, which is 0. The derivative by that number mixes all the others, and steps that suit
//! it suit them. Under two derivatives there is also its second derivative.

use super::super::external::Site;
use crate::builder::library::formula::Num;
use crate::error::Result;
use crate::ir::{Op, Prim, Region, Renamer, Situation, Stmt, Var, VarMap, VarSet};

/// Each order doubles the solver's code.
const HIGHEST_ORDER: usize = 2;

pub struct Probe<'b, 's> {
    site: &'s Site<'b>,
    order: usize,
    varied: &'s VarSet,
}

/// Takes the system, and the shift if there is one.
type Shifted<'b, 'f> = &'f dyn Fn(&[Num<'b>], Option<Num<'b>>) -> Result<Vec<Num<'b>>>;

impl<'b, 's> Probe<'b, 's> {
    pub fn new(site: &'s Site<'b>, at: &Situation<'s>) -> Self {
        let mut is_varied = at.varied.contains(&site.args[0].var);
        site.functions[0].uses(&mut |var| is_varied |= at.varied.contains(&var));
        let order = if is_varied {
            at.order.min(HIGHEST_ORDER)
        } else {
            0
        };
        Self {
            site,
            order,
            varied: at.varied,
        }
    }

    /// Runs `f` on a system that is followed by its tangents, and gives its results likewise.
    pub fn run(&self, system: &[Num<'b>], f: Shifted<'b, '_>) -> Result<Vec<Num<'b>>> {
        let mut results = self.nested(self.order, system, None, f)?;
        let own = results.len() >> self.order;
        results[own..].iter_mut().for_each(|x| *x = x.frozen());
        Ok(results)
    }

    fn nested(
        &self,
        order: usize,
        system: &[Num<'b>],
        shift: Option<Num<'b>>,
        f: Shifted<'b, '_>,
    ) -> Result<Vec<Num<'b>>> {
        if order == 0 {
            return f(system, shift);
        }
        let (b, (values, tangents)) = (self.site.b, system.split_at(system.len() / 2));
        let at = [&[shift.unwrap_or(b.num(0.0))], values].concat();
        let direction = [&[b.num(1.0)], tangents].concat();
        b.with_tangents(&at, &direction, &|at| {
            self.nested(order - 1, &at[1..], Some(at[0]), f)
        })
    }

    pub fn shifted_start(&self, y0: Num<'b>, shift: Option<Num<'b>>) -> Num<'b> {
        let shift = shift.filter(|_| self.varied.contains(&y0.var));
        shift.map_or(y0, |shift| shifted(y0, shift, y0.b.int(0)))
    }

    /// The user's slope, with what it captures shifted.
    pub fn slope(&self, shift: Option<Num<'b>>, at: &[Num<'b>]) -> Result<Vec<Num<'b>>> {
        let (b, slope) = (self.site.b, &self.site.functions[0]);
        let Some(shift) = shift else {
            return b.apply(slope, at);
        };
        let mut slope = b.emit(|e| Renamer::default().copy_region(&mut e.vars, slope));
        let (whole, parts) = self.captured(&slope);
        let mut count = 1;
        let mut serial = || {
            count += 1;
            b.int(count * count)
        };
        let mut renamer = Renamer::default();
        for var in whole {
            renamer
                .0
                .insert(var, shifted(b.num(var), shift, serial()).var);
        }
        slope.rewrite(&mut |region| {
            b.emit(|e| e.open());
            for stmt in std::mem::take(&mut region.stmts) {
                let read = stmt
                    .prim()
                    .filter(|(prim, args)| **prim == Prim::Index && parts.contains(&args[0]));
                let element = read.map(|_| stmt.results[0]).filter(|x| !parts.contains(x));
                b.emit(|e| e.push(stmt));
                if let Some(element) = element {
                    self.shift_last(element, shift, serial(), &mut renamer);
                }
            }
            region.stmts = b.emit(|e| e.close(Vec::new(), Vec::new())).stmts;
        });
        slope.substitute(&mut |var| renamer.get(var));
        b.apply(&slope, at)
    }

    /// Shifts the element that the last statement reads. That statement gets a new result.
    fn shift_last(&self, element: Var, shift: Num<'b>, serial: Num<'b>, renamer: &mut Renamer) {
        let b = self.site.b;
        let (read, scalar) = b.emit(|e| {
            let read = e.vars.fresh_like(element);
            let last = e.frames.last_mut().and_then(|frame| frame.last_mut());
            last.expect("a read").results[0] = read;
            (read, e.ty(element).scalar())
        });
        let value = shifted(b.num(read).float(), shift, serial).cast(scalar);
        renamer.0.insert(element, value.var);
    }

    /// What the slope captures that varies: the values to shift whole, and the arrays, with their
    /// views, that it only reads elements of. Shifting those whole could cost more than the solve.
    fn captured(&self, slope: &Region) -> (Vec<Var>, VarSet) {
        let b = self.site.b;
        let ty = |var| b.emit(|e| e.ty(var).clone());
        let mut roots = VarMap::default();
        slope.uses(&mut |var| {
            if self.varied.contains(&var) && ty(var).holds_floats() {
                roots.insert(var, var);
            }
        });
        let mut whole = slope.results.clone();
        slope.walk(&mut |stmt: &Stmt| match &stmt.op {
            Op::Prim(Prim::Dim(_), _) => {}
            Op::Prim(prim, args) if prim.is_view() => {
                let root = roots
                    .get(&args[0])
                    .filter(|_| !ty(stmt.results[0]).is_scalar());
                roots.extend(root.map(|&root| (stmt.results[0], root)));
            }
            op => {
                op.operands(|&var| whole.push(var));
                whole.extend(op.regions().iter().flat_map(|region| &region.results));
            }
        });
        let mut whole: Vec<Var> = whole
            .iter()
            .filter_map(|var| roots.get(var))
            .copied()
            .collect();
        whole.retain(|&var| !ty(var).is_nested());
        whole.sort();
        whole.dedup();
        let parts = roots.iter().filter(|(_, root)| !whole.contains(root));
        let parts = parts.map(|(&var, _)| var).collect();
        (whole, parts)
    }
}

/// Each float less `shift` times its own size, or 1, and a weight that `serial` and its place
/// scatter, so that the shifts of two floats do not cancel.
fn shifted<'b>(value: Num<'b>, shift: Num<'b>, serial: Num<'b>) -> Num<'b> {
    const GOLDEN: f64 = 0.618033988749895;
    let scalar = value.b.emit(|e| e.ty(value.var).scalar());
    value.mapped(|x, at| {
        let turns = at
            .iter()
            .fold(serial, |place, &i| place * 31_i64 + i)
            .float()
            * GOLDEN;
        let weight = turns - turns.unary(crate::ir::Unary::Floor) + 0.5;
        let size = x.float().abs().max(1.0).min(1e300).frozen();
        (x.float() - shift * (weight * size)).cast(scalar)
    })
}
