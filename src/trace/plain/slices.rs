//! The methods of slices, arrays and `Vec`.

use super::Tracer;
use super::calls::Method;
use super::iterators::Iter;
use super::places::{Change, Place};
use super::types::{Data, Layout, SMALL, Type};
use super::values::{Range, Val};
use crate::builder::integers::IntType;
use crate::builder::statements::Flow;
use crate::builder::{BinaryOp, Comparison, Term};

impl Tracer<'_> {
    pub(super) fn slice_method(
        &self,
        receiver: Val,
        sequence: &Data,
        method: &Method,
    ) -> Flow<Val> {
        let (name, site, length) = (method.name, method.site, &self.length_of(&receiver)?);
        // Only the methods that lend `&mut` pass the place on.
        let whole = &if name.contains("_mut") {
            receiver.clone()
        } else {
            sequence.clone().into()
        };
        let (zero, one) = (&self.size(0), &self.size(1));
        let get = |index: &Term| {
            let is_inside = self
                .integers
                .compare(Comparison::Lt, IntType::USIZE, index, length)?;
            self.some_if(site, &is_inside, || self.element_of(whole, index))
        };
        match (name, method.arguments) {
            ("len", []) => Ok(Type::USIZE.of(length.clone()).into()),
            ("is_empty", []) => Ok(Type::Bool
                .of(self.b.compare(Comparison::Eq, length, zero)?)
                .into()),
            ("as_slice" | "as_mut_slice" | "as_ref", []) => Ok(whole.clone()),
            ("to_vec", []) => Ok(self.as_array(sequence)?.into()),
            ("into", []) if matches!(method.result(), Type::Sequence(..)) => {
                Ok(self.as_array(sequence)?.into())
            }
            ("iter" | "iter_mut", []) => Ok(Val::Iterator(self.iterate(whole.clone())?)),
            ("first", []) => get(zero),
            ("last", []) => get(&self.offset(BinaryOp::Sub, length, one)?),
            ("get", [Val::Range(range)]) => self.some_if(site, &self.fits(range, length)?, || {
                self.subslice(whole, range)
            }),
            ("get", [index]) => get(&self.load(index)?.term),
            ("contains", [wanted]) => {
                let (found, wanted) = (
                    self.variable(site, Some(self.truth(false).into()))?,
                    self.load(wanted)?,
                );
                self.until(&self.iterate(whole.clone())?, &|x| {
                    let is_equal = self.compare(Comparison::Eq, &self.load(&x)?, &wanted)?;
                    self.assign(&found, &Type::Bool.of(is_equal.clone()))
                        .map(|()| is_equal)
                })?;
                Ok(self.read(&found)?.into())
            }
            ("map", [f]) => match sequence.ty {
                Type::Sequence(Layout::Fixed(1..=SMALL), _) => {
                    let each = |x: Data| self.stored(self.call(f, vec![x.into()])?);
                    let elements = sequence.parts().into_iter().map(each);
                    Ok(self
                        .list(&elements.collect::<Flow<Vec<_>>>()?, true)?
                        .into())
                }
                _ => self.collect_calls(&self.iterate(whole.clone())?, f),
            },
            ("split_at" | "split_at_mut", [middle]) => {
                let middle = &self.load(middle)?.term;
                self.b.require_slice(zero, middle, length)?;
                let rest =
                    self.window_of(whole, middle, &self.offset(BinaryOp::Sub, length, middle)?)?;
                Ok(self.tuple_of(vec![self.window_of(whole, zero, middle)?, rest]))
            }
            ("windows" | "chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut", [size]) => {
                self.pieces(name, whole.clone(), length.clone(), self.load(size)?.term)
            }
            _ => match &receiver {
                Val::Reference(place) => self.changing_method(&receiver, place, length, method),
                _ => Err(self.no_method(name)),
            },
        }
    }

    /// Whether a sequence of this length has the slice.
    fn fits(&self, range: &Range, length: &Term) -> Flow<Term> {
        use Comparison::{Le, Lt};
        let is = |a, op, b| self.integers.compare(op, IntType::USIZE, a, b);
        let to = range.to.as_ref().map_or(length, |to| &to.term);
        let (is_inside, end) = match range.is_inclusive {
            true => (
                is(to, Lt, length)?,
                self.offset(BinaryOp::Add, to, &self.size(1))?,
            ),
            false => (is(to, Le, length)?, to.clone()),
        };
        Ok(match &range.from {
            Some(from) => (self.b).binary(BinaryOp::And, &is_inside, &is(&from.term, Le, &end)?)?,
            None => is_inside,
        })
    }

    fn changing_method(
        &self,
        sequence: &Val,
        place: &Place,
        length: &Term,
        method: &Method,
    ) -> Flow<Val> {
        let (zero, one) = (&self.size(0), &self.size(1));
        let each = |count: &Term, body: &dyn Fn(&Term) -> Flow<()>| {
            self.statements.for_count(count, |k, _| body(&k))
        };
        let set = |index: &Term, value: &Data| match self.element_of(sequence, index)? {
            Val::Reference(element) => self.assign(&element, value),
            _ => unreachable!("a part of a place is a place"),
        };
        let swap = |i: &Term, j: &Term| {
            self.swap(
                &self.element_of(sequence, i)?,
                &self.element_of(sequence, j)?,
            )
        };
        let shorten = |to: &Term| {
            let kept = self
                .integers
                .binary(BinaryOp::Min, IntType::USIZE, to, length)?;
            self.truncate(place, &kept)
        };
        match (method.name, method.arguments) {
            ("push", [element]) => {
                self.change(place, Change::Push, &self.stored(element.clone())?)?
            }
            ("extend" | "extend_from_slice", [items]) => self.extend(place, items.clone())?,
            ("clear", []) => self.truncate(place, zero)?,
            ("truncate", [to]) => shorten(&self.load(to)?.term)?,
            ("resize", [to, value]) => {
                let (to, value) = (&self.load(to)?.term, self.load(value)?);
                self.b.require_slice(zero, to, to)?;
                shorten(to)?;
                let more = self.offset(BinaryOp::Sub, to, length)?;
                each(&more, &|_| self.change(place, Change::Push, &value))?;
            }
            ("pop", []) => {
                return self.some_if(method.site, &self.is_less(zero, length)?, || {
                    let last = self.offset(BinaryOp::Sub, length, one)?;
                    let element = self.shared(self.element_of(sequence, &last)?)?;
                    self.truncate(place, &last).map(|()| element)
                });
            }
            ("swap", [i, j]) => return swap(&self.load(i)?.term, &self.load(j)?.term),
            ("reverse", []) => each(&self.offset(BinaryOp::Div, length, &self.size(2))?, &|k| {
                let last = self.offset(BinaryOp::Sub, length, one)?;
                swap(k, &self.offset(BinaryOp::Sub, &last, k)?).map(drop)
            })?,
            ("fill", [value]) => each(length, &|k| set(k, &self.load(value)?))?,
            ("copy_from_slice" | "clone_from_slice", [source]) => {
                let source = self.load(source)?;
                let what = "the source and the destination of a copy";
                self.b.require_equal(what, &self.length(&source)?, length)?;
                each(length, &|k| set(k, &self.element(&source, k)?))?;
            }
            (name, _) => return Err(self.no_method(name)),
        }
        Ok(self.unit())
    }

    /// A growing vector keeps its room.
    fn truncate(&self, place: &Place, length: &Term) -> Flow<()> {
        let mut vector = self.read(place)?;
        match vector.ty {
            Type::Sequence(Layout::Growing, _) => {
                vector.term = self
                    .b
                    .tuple(&[self.b.field(&vector.term, 0)?, length.clone()]);
            }
            _ => vector = self.slice(&vector, &self.size(0), length)?,
        }
        self.assign(place, &vector)
    }

    pub(super) fn extend(&self, place: &Place, items: Val) -> Flow<()> {
        let vector = self.read(place)?;
        let is_empty = matches!(
            self.uniform.borrow().get(&vector.term.leaves[0]),
            Some(None)
        );
        let items = self.iterate(items)?;
        if is_empty && matches!(items, Iter::Indexed(..)) {
            return self.assign(
                place,
                &self.collect_indexed(&items, &|item| self.load(&item))?,
            );
        }
        self.each(&items, &|item| {
            self.change(place, Change::Push, &self.load(&item)?)
        })
    }

    pub(super) fn swap(&self, a: &Val, b: &Val) -> Flow<Val> {
        let (Val::Reference(a), Val::Reference(b)) = (a, b) else {
            return Err(self.no_method("swap"));
        };
        let (first, second) = (self.read(a)?, self.read(b)?);
        self.assign(a, &second)?;
        self.assign(b, &first)?;
        Ok(self.unit())
    }

    /// `std::array::from_fn`.
    pub(super) fn array_from(&self, ty: &Type, f: &Val) -> Flow<Val> {
        let Type::Sequence(Layout::Fixed(length), _) = *ty else {
            unreachable!("it gives a fixed array");
        };
        if !(1..=SMALL).contains(&length) {
            let indices = Iter::indexed(self.size(length), |_, k| {
                Ok(Type::USIZE.of(k.clone()).into())
            });
            return self.collect_calls(&indices, f);
        }
        let element = |k| self.stored(self.call(f, vec![Type::USIZE.of(self.size(k)).into()])?);
        Ok(self
            .list(&(0..length).map(element).collect::<Flow<Vec<_>>>()?, true)?
            .into())
    }

    fn collect_calls(&self, items: &Iter, f: &Val) -> Flow<Val> {
        Ok(self
            .collect_indexed(items, &|x| self.stored(self.call(f, vec![x])?))?
            .into())
    }

    /// `windows` and the kinds of `chunks`.
    fn pieces(&self, name: &str, whole: Val, length: Term, size: Term) -> Flow<Val> {
        use BinaryOp::{Add, Div, Min, Mul, Sub};
        let one = &self.size(1);
        let size = self.positive(&size, "the size of a window or chunk must not be zero")?;
        let (is_window, is_exact) = (name == "windows", name.contains("exact"));
        let count = match () {
            () if is_window => self.offset(Add, &self.offset(Sub, &length, &size)?, one)?,
            () if is_exact => self.offset(Div, &length, &size)?,
            () => self.steps(&length, &size)?,
        };
        Ok(Val::Iterator(Iter::indexed(count, move |t, k| {
            let from = if is_window {
                k.clone()
            } else {
                t.offset(Mul, k, &size)?
            };
            match is_window || is_exact {
                true => t.window_of(&whole, &from, &size),
                false => t.window_of(
                    &whole,
                    &from,
                    &t.offset(Min, &size, &t.offset(Sub, &length, &from)?)?,
                ),
            }
        })))
    }
}
