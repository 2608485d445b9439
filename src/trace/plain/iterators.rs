//! Iterators and their adapters. No code is built until one is consumed, by a single loop.

use std::rc::Rc;

use super::Tracer;
use super::calls::Method;
use super::types::{Data, Layout, Type};
use super::values::{Range, Val};
use crate::builder::integers::IntType;
use crate::builder::statements::Flow;
use crate::builder::{BinaryOp, Comparison, Term, UnaryOp};

type Item = dyn Fn(&Tracer, &Term) -> Flow<Val>;
pub type Body<'a> = &'a dyn Fn(Val) -> Flow<()>;
type Loops = dyn Fn(&Tracer, Body) -> Flow<()>;

#[derive(Clone)]
pub enum Iter {
    /// A count, which may be negative for none, and the item at each position below it.
    Indexed(Term, Rc<Item>),
    /// Builds the loops and branches that run a body for each item, as after `filter`.
    Streamed(Rc<Loops>),
}

impl Iter {
    pub fn indexed(count: Term, item: impl Fn(&Tracer, &Term) -> Flow<Val> + 'static) -> Self {
        Self::Indexed(count, Rc::new(item))
    }

    fn streamed(loops: impl Fn(&Tracer, Body) -> Flow<()> + 'static) -> Self {
        Self::Streamed(Rc::new(loops))
    }

    /// Hands each item to `stage`, with the body that it may pass items on to.
    fn staged(self, stage: impl Fn(&Tracer, Val, Body) -> Flow<()> + 'static) -> Self {
        Self::streamed(move |t, body| t.each(&self, &|item| stage(t, item, body)))
    }

    fn mapped(self, f: impl Fn(&Tracer, Val) -> Flow<Val> + 'static) -> Self {
        match self {
            Self::Indexed(count, item) => Self::indexed(count, move |t, k| f(t, item(t, k)?)),
            Self::Streamed(_) => self.staged(move |t, item, body| body(f(t, item)?)),
        }
    }
}

impl Tracer<'_> {
    /// `into_iter`.
    pub(super) fn iterate(&self, value: Val) -> Flow<Iter> {
        match value {
            Val::Iterator(iter) => Ok(iter),
            Val::Range(range) => self.range(&range),
            _ => match self.load(&value)? {
                Data {
                    ty: Type::Option(_),
                    term,
                } => Ok(Iter::streamed(move |t, body| {
                    t.when(&term.tag(), || body(t.part(&value, 0)?))
                })),
                _ => Ok(Iter::indexed(self.length_of(&value)?, move |t, k| {
                    t.element_of(&value, k)
                })),
            },
        }
    }

    fn range(&self, range: &Range) -> Flow<Iter> {
        let Some(Data {
            ty: Type::Int(int),
            term: from,
        }) = range.from.clone()
        else {
            return Err(self.no_method("a range"));
        };
        let integers = &self.integers;
        let most = integers.constant(int, (1 << (int.bits - u32::from(int.is_signed))) - 1);
        let to = range.to.as_ref().map_or(&most, |to| &to.term);
        let is_inclusive = range.is_inclusive || range.to.is_none();
        let count = integers.count(int, &from, to, is_inclusive)?;
        let last = if is_inclusive {
            to.clone()
        } else {
            integers.before(int, to)?
        };
        Ok(Iter::indexed(count, move |t, k| {
            Ok(Type::Int(int)
                .of(t.integers.element(int, [&from, &last], k)?)
                .into())
        }))
    }

    pub(super) fn each(&self, items: &Iter, body: Body) -> Flow<()> {
        match items {
            Iter::Indexed(count, item) => (self.statements).for_count(count, |k, _| {
                body(item(self, &self.integers.below(&k, count)?)?)
            }),
            Iter::Streamed(loops) => loops(self, body),
        }
    }

    /// The array of what `element` makes of each item.
    pub(super) fn collect_indexed(
        &self,
        items: &Iter,
        element: &dyn Fn(Val) -> Flow<Data>,
    ) -> Flow<Data> {
        let Iter::Indexed(count, item) = items else {
            unreachable!("the caller has looked");
        };
        let mut ty = None;
        let array = self
            .statements
            .collect(&self.integers.at_least_zero(count)?, |k| {
                let element = element(item(self, &self.integers.below(&k, count)?)?)?;
                Ok(self.convert(&element, ty.insert(element.ty.settled()))?)
            })?;
        Ok(Type::sequence(Layout::Array, ty.expect("there is an element")).of(array))
    }

    /// A `usize` as an `i64`, or if it is too large the largest.
    fn capped(&self, size: &Term) -> Flow<Term> {
        Ok(self.integers.binary(
            BinaryOp::Min,
            IntType::USIZE,
            size,
            &self.b.constant(i64::MAX),
        )?)
    }

    pub(super) fn positive(&self, size: &Term, text: &str) -> Flow<Term> {
        self.b
            .require(&self.b.compare(Comparison::Ne, size, &self.size(0))?, text)?;
        self.capped(size)
    }

    /// How many steps of this size begin below `count`.
    pub(super) fn steps(&self, count: &Term, size: &Term) -> Flow<Term> {
        use BinaryOp::{Add, Div, Min, Rem};
        let count = &self.integers.at_least_zero(count)?;
        let part = self.offset(Min, &self.offset(Rem, count, size)?, &self.size(1))?;
        Ok(self.offset(Add, &self.offset(Div, count, size)?, &part)?)
    }

    /// A count that has not been cut short to fit an `i64`.
    pub(super) fn exact(&self, count: &Term) -> Flow<Term> {
        let is_exact = self.is_less(count, &self.b.constant(i64::MAX))?;
        self.b
            .require(&is_exact, "the range has too many items to count")?;
        Ok(count.clone())
    }

    /// The count and the items of an iterator of which some may be passed over. Rust runs the
    /// closures for those too, so they must change nothing.
    fn skippable(&self, iter: Iter, name: &str) -> Flow<(Term, Rc<Item>)> {
        let (count, item) = self.positioned(iter, name)?;
        let checked = move |t: &Tracer, k: &Term| {
            let (first_own, oldest) = (
                t.variables_made.get(),
                t.oldest_assigned.replace(usize::MAX),
            );
            let item = item(t, k)?;
            if t.oldest_assigned.replace(oldest) < first_own {
                return Err(t.unsupported(
                    "assign to an outer variable in a closure before `zip`, `skip`, `step_by`, or `take` and `rev`",
                    "`collect` the items first",
                ));
            }
            Ok(item)
        };
        Ok((count, Rc::new(checked)))
    }

    fn positioned(&self, iter: Iter, name: &str) -> Flow<(Term, Rc<Item>)> {
        match iter {
            Iter::Indexed(count, item) => Ok((count, item)),
            Iter::Streamed(_) => Err(self.unsupported(
                &format!("use `{name}` after `filter`, `chain` or their like"),
                "`collect` the items first",
            )),
        }
    }

    pub(super) fn adapt(&self, iter: Iter, method: &Method) -> Flow<Val> {
        use BinaryOp::{Add, Min, Mul, Sub};
        let (name, site) = (method.name, method.site);
        let number = |k: &Term| Val::Data(Type::USIZE.of(k.clone()));
        Ok(Val::Iterator(
            match (name, method.arguments.to_vec().pop()) {
                ("copied" | "cloned", None) => iter,
                ("map", Some(f)) => iter.mapped(move |t, item| t.call(&f, vec![item])),
                ("enumerate", None) => match iter {
                    Iter::Indexed(count, item) => Iter::indexed(count, move |t, k| {
                        Ok(t.tuple_of(vec![number(k), item(t, k)?]))
                    }),
                    Iter::Streamed(loops) => Iter::streamed(move |t, body| {
                        let counter = t.variable(site, Some(number(&t.size(0))))?;
                        loops(t, &|item| {
                            let k = t.read(&counter)?;
                            t.assign(&counter, &k.ty.of(t.offset(Add, &k.term, &t.size(1))?))?;
                            body(t.tuple_of(vec![k.into(), item]))
                        })
                    }),
                },
                ("rev", None) => {
                    let (count, item) = self.positioned(iter, name)?;
                    let last = self.offset(Sub, &self.exact(&count)?, &self.size(1))?;
                    Iter::indexed(count.clone(), move |t, k| {
                        let k = t.integers.below(&t.offset(Sub, &last, k)?, &count)?;
                        let outer = t.is_reversing.replace(true);
                        let item = item(t, &k);
                        t.is_reversing.set(outer);
                        item
                    })
                }
                ("zip", Some(other)) => {
                    let (count, first) = self.skippable(iter, name)?;
                    let (other_count, second) = self.skippable(self.iterate(other)?, name)?;
                    Iter::indexed(self.offset(Min, &count, &other_count)?, move |t, k| {
                        Ok(t.tuple_of(vec![first(t, k)?, second(t, k)?]))
                    })
                }
                ("take", Some(most)) => {
                    let (count, item) = self.positioned(iter, name)?;
                    // From the back, it passes over the items that it leaves out.
                    let (count, checked) =
                        self.skippable(Iter::Indexed(count, item.clone()), name)?;
                    let count = self.offset(Min, &count, &self.capped(&self.load(&most)?.term)?)?;
                    Iter::indexed(count, move |t, k| match t.is_reversing.get() {
                        true => checked(t, k),
                        false => item(t, k),
                    })
                }
                ("skip", Some(skipped)) => {
                    let ((count, item), skipped) = (
                        self.skippable(iter, name)?,
                        self.capped(&self.load(&skipped)?.term)?,
                    );
                    let rest = self.offset(Sub, &self.integers.at_least_zero(&count)?, &skipped)?;
                    Iter::indexed(rest, move |t, k| {
                        item(t, &t.integers.below(&t.offset(Add, k, &skipped)?, &count)?)
                    })
                }
                ("step_by", Some(step)) => {
                    let (count, item) = self.skippable(iter, name)?;
                    let step =
                        self.positive(&self.load(&step)?.term, "the step must not be zero")?;
                    Iter::indexed(self.steps(&count, &step)?, move |t, k| {
                        item(t, &t.integers.below(&t.offset(Mul, k, &step)?, &count)?)
                    })
                }
                ("filter", Some(f)) => {
                    iter.staged(move |t, item, body| t.when(&t.passes(&f, &item)?, || body(item)))
                }
                ("filter_map" | "flat_map", Some(f)) => iter.staged(move |t, item, body| {
                    t.each(&t.iterate(t.call(&f, vec![item])?)?, body)
                }),
                ("flatten", None) => iter.staged(|t, item, body| t.each(&t.iterate(item)?, body)),
                ("chain", Some(other)) => {
                    let other = self.iterate(other)?;
                    Iter::streamed(move |t, body| {
                        t.each(&iter, body).and_then(|()| t.each(&other, body))
                    })
                }
                ("take_while", Some(f)) => Iter::streamed(move |t, body| {
                    t.until(&iter, &|item| {
                        let passes = t.passes(&f, &item)?;
                        t.when(&passes, || body(item))?;
                        Ok(t.b.unary(UnaryOp::Not, &passes)?)
                    })
                }),
                _ => return self.consume(&iter, method),
            },
        ))
    }

    /// The value of a predicate that takes `&item`.
    pub(super) fn passes(&self, predicate: &Val, item: &Val) -> Flow<Term> {
        Ok(self
            .load(&self.call(predicate, vec![self.shared(item.clone())?])?)?
            .term)
    }

    /// Runs a body for each item, until it gives `true`.
    pub(super) fn until(&self, items: &Iter, body: &dyn Fn(Val) -> Flow<Term>) -> Flow<()> {
        let (s, unit) = (&self.statements, self.b.tuple(&[]));
        let all = |exit| {
            self.each(items, &|item| {
                self.when(&body(item)?, || Err(s.leave(exit, &unit)))
            })
        };
        s.block(|exit| all(exit).map(|()| unit.clone())).map(drop)
    }
}
