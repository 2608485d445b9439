//! Reading, writing and converting a sequence in each of its layouts.

use super::Tracer;
use super::types::{Data, Layout, Type};
use crate::Result;
use crate::builder::integers::IntType;
use crate::builder::{BinaryOp, Comparison, Extreme, Term};

fn pair(term: &Term) -> [Term; 2] {
    term.children().try_into().expect("a pair")
}

impl Tracer<'_> {
    /// The layout and the element of a sequence.
    pub(super) fn sequence<'t>(&self, ty: &'t Type) -> Result<(Layout, &'t Type)> {
        match ty {
            Type::Sequence(layout, element) => Ok((*layout, element)),
            _ => Err(self.b.error(
                "a `#[differentiable]` function can only index or iterate a slice, an array or a \
                 `Vec`: name the field that holds the elements",
            )),
        }
    }

    pub(super) fn size(&self, size: usize) -> Term {
        self.b.constant(size as i64)
    }

    /// Arithmetic on sizes and indices, which are `i64`s.
    pub(super) fn offset(&self, op: BinaryOp, a: &Term, b: &Term) -> Result<Term> {
        self.integers.binary(op, IntType::I64, a, b)
    }

    pub(super) fn is_less(&self, a: &Term, b: &Term) -> Result<Term> {
        self.b.compare(Comparison::Lt, a, b)
    }

    pub(super) fn length(&self, sequence: &Data) -> Result<Term> {
        self.integers.length(&match self.sequence(&sequence.ty)?.0 {
            Layout::Fixed(length) => self.size(length),
            Layout::Array => self.b.len(&sequence.term)?,
            Layout::Growing => self.b.field(&sequence.term, 1)?,
            Layout::Table => self.b.len(&self.b.field(&sequence.term, 1)?)?,
        })
    }

    pub(super) fn element(&self, sequence: &Data, index: &Term) -> Result<Data> {
        let (b, at) = (&self.b, std::slice::from_ref(index));
        let (layout, element) = self.sequence(&sequence.ty)?;
        Ok(element.of(match (layout, b.known_int(index)) {
            (Layout::Fixed(length), Some(k)) if (k as usize) < length => {
                b.field(&sequence.term, k as usize)?
            }
            (Layout::Fixed(_) | Layout::Array, _) => b.index(&self.as_array(sequence)?.term, at)?,
            (Layout::Growing, _) => {
                let [room, length] = pair(&sequence.term);
                b.require_index(index, &length)?;
                b.index(&room, at)?
            }
            (Layout::Table, _) => {
                let [cells, lengths] = pair(&sequence.term);
                b.slice(
                    &b.index(&cells, at)?,
                    &self.size(0),
                    &b.index(&lengths, at)?,
                )?
            }
        }))
    }

    /// `table[i][j]`, with no view of the row in between.
    pub(super) fn cell(&self, table: &Data, at: &[Term; 2]) -> Result<Data> {
        let element = self.sequence(self.sequence(&table.ty)?.1)?.1;
        Ok(element.of(self.b.index(&self.cells(table, at)?, at)?))
    }

    pub(super) fn with_cell(&self, table: &Data, at: &[Term; 2], new: &Term) -> Result<Term> {
        let cells = self.b.update(&self.cells(table, at)?, at, new)?;
        Ok(self.b.tuple(&[cells, self.b.field(&table.term, 1)?]))
    }

    /// A table's matrix, once the position is known to be within its row.
    fn cells(&self, table: &Data, [i, j]: &[Term; 2]) -> Result<Term> {
        let [cells, lengths] = pair(&table.term);
        let length = self.b.index(&lengths, std::slice::from_ref(i))?;
        self.b.require_index(j, &length)?;
        Ok(cells)
    }

    pub(super) fn with_element(&self, sequence: &Data, index: &Term, new: &Term) -> Result<Term> {
        let (b, at) = (&self.b, std::slice::from_ref(index));
        match self.sequence(&sequence.ty)?.0 {
            Layout::Fixed(length) => {
                b.require_index(index, &self.size(length))?;
                let choose = |(k, old): (usize, Term)| match b.known_int(index) {
                    Some(known) => Ok(if known == k as i64 { new.clone() } else { old }),
                    None => {
                        let is_here = b.compare(Comparison::Eq, index, &self.size(k))?;
                        b.branch(&is_here, || Ok(new.clone()), || Ok(old))
                    }
                };
                let elements = sequence.term.children().into_iter().enumerate().map(choose);
                Ok(b.tuple(&elements.collect::<Result<Vec<_>>>()?))
            }
            Layout::Array => b.update(&sequence.term, at, new),
            Layout::Growing => {
                let [room, length] = pair(&sequence.term);
                b.require_index(index, &length)?;
                Ok(b.tuple(&[b.update(&room, at, new)?, length]))
            }
            Layout::Table => {
                let ([cells, lengths], length) = (pair(&sequence.term), b.len(new)?);
                let [height, width] = b.shape(&cells)?.try_into().expect("a matrix");
                let wider = || {
                    b.build(&[height, length.clone()], |at| {
                        self.padded(&b.index(&cells, &at[..1])?, &at[1])
                    })
                };
                let cells =
                    b.branch(&self.is_less(&width, &length)?, wider, || Ok(cells.clone()))?;
                let row = b.build(&b.shape(&cells)?[1..], |j| self.padded(new, &j[0]))?;
                Ok(b.tuple(&[
                    b.update(&cells, at, &row)?,
                    b.update(&lengths, at, &length)?,
                ]))
            }
        }
    }

    /// The element of an array, or past its end a placeholder.
    fn padded(&self, array: &Term, index: &Term) -> Result<Term> {
        let b = &self.b;
        let inside = || b.index(array, std::slice::from_ref(index));
        let outside = || Ok(b.placeholder(array.ty.element()));
        b.branch(&self.is_less(index, &b.len(array)?)?, inside, outside)
    }

    /// The sequence with one more element. Only a growing one is not copied.
    pub(super) fn with_pushed(&self, sequence: &Data, new: &Term) -> Result<Term> {
        let b = &self.b;
        if self.sequence(&sequence.ty)?.0 != Layout::Growing {
            let array = self.as_array(sequence)?;
            let longer = b.concat(&array.term, &b.array(&new.ty, std::slice::from_ref(new))?)?;
            return self.convert(&array.ty.of(longer), &sequence.ty);
        }
        let [room, length] = pair(&sequence.term);
        let longer = self.offset(BinaryOp::Add, &length, &self.size(1))?;
        let doubled = || {
            let size = self.offset(BinaryOp::Add, &longer, &longer)?;
            b.build(&[size], |i| self.padded(&room, &i[0]))
        };
        let has_room = self.is_less(&length, &b.len(&room)?)?;
        let room = b.branch(&has_room, || Ok(room.clone()), doubled)?;
        Ok(b.tuple(&[b.update(&room, &[length], new)?, longer]))
    }

    pub(super) fn as_array(&self, sequence: &Data) -> Result<Data> {
        let (b, (layout, element)) = (&self.b, self.sequence(&sequence.ty)?);
        let term = match layout {
            Layout::Fixed(_) => b.array(&element.ty(), &sequence.term.children())?,
            Layout::Array => sequence.term.clone(),
            Layout::Growing => {
                let [room, length] = pair(&sequence.term);
                b.slice(&room, &self.size(0), &length)?
            }
            Layout::Table => b.build(&[self.length(sequence)?], |i| {
                Ok(self.element(sequence, &i[0])?.term)
            })?,
        };
        Ok(Type::sequence(Layout::Array, element.clone()).of(term))
    }

    pub(super) fn slice(&self, sequence: &Data, from: &Term, length: &Term) -> Result<Data> {
        let (array, to) = (
            self.as_array(sequence)?,
            self.offset(BinaryOp::Add, from, length)?,
        );
        Ok(array.ty.of(self.b.slice(&array.term, from, &to)?))
    }

    /// The same value in another layout.
    pub(super) fn convert(&self, value: &Data, to: &Type) -> Result<Term> {
        let b = &self.b;
        let each = |parts: Vec<Data>, types: &mut dyn Iterator<Item = &Type>| {
            let parts = parts
                .iter()
                .zip(types)
                .map(|(part, ty)| self.convert(part, ty));
            Ok(b.tuple(&parts.collect::<Result<Vec<_>>>()?))
        };
        match (&value.ty, to) {
            (from, to) if from == to => Ok(value.term.clone()),
            (Type::Tuple(..), Type::Tuple(_, fields)) => each(value.parts(), &mut fields.iter()),
            (Type::Option(_), Type::Option(payload)) => {
                let payload = self.convert(&value.parts()[0], payload)?;
                let leaves = [value.term.tag().leaves, payload.leaves].concat();
                Ok(Term {
                    ty: to.ty(),
                    leaves,
                })
            }
            (Type::Sequence(..), Type::Sequence(Layout::Fixed(length), element)) => {
                b.require_equal("a fixed array", &self.length(value)?, &self.size(*length))?;
                let parts = (0..*length).map(|k| self.element(value, &self.size(k)));
                each(
                    parts.collect::<Result<_>>()?,
                    &mut std::iter::repeat(&**element),
                )
            }
            (Type::Sequence(..), Type::Sequence(Layout::Table, row)) => self.tabulate(value, row),
            (Type::Sequence(_, old), Type::Sequence(layout, element)) => {
                let mut array = self.as_array(value)?.term;
                if old != element {
                    array = b.map(&array, |x| self.convert(&old.of(x), element))?;
                }
                Ok(match layout {
                    Layout::Growing => b.tuple(&[array.clone(), b.len(&array)?]),
                    _ => array,
                })
            }
            _ => Err(b.error(format!("expected `{}`, found `{}`", to.ty(), value.term.ty))),
        }
    }

    /// A sequence of rows as a table.
    fn tabulate(&self, rows: &Data, row: &Type) -> Result<Term> {
        let (b, height) = (&self.b, self.length(rows)?);
        let uniform = self.uniform.borrow().get(&rows.term.leaves[0]).cloned();
        let uniform = uniform.filter(|_| matches!(rows.ty, Type::Sequence(Layout::Array, _)));
        if let Some(None) = uniform {
            let table = self
                .b
                .placeholder(&Type::sequence(Layout::Table, row.clone()).ty());
            self.uniform.borrow_mut().insert(table.leaves[0], None);
            return Ok(table);
        }
        if let Some(Some(each)) = uniform {
            let each = self.convert(&each, row)?;
            let width = b.len(&each)?;
            let lengths = b.replicate(&height, &width)?;
            return Ok(b.tuple(&[
                b.build(&[height, width], |at| b.index(&each, &at[1..]))?,
                lengths,
            ]));
        }
        let rows = self.convert(rows, &Type::sequence(Layout::Array, row.clone()))?;
        let lengths = b.map(&rows, |row| b.len(&row))?;
        let width = b.binary(
            BinaryOp::Max,
            &b.extreme(Extreme::Maximum, &lengths)?,
            &self.size(0),
        )?;
        let cells = b.build(&[height, width], |at| {
            self.padded(&b.index(&rows, &at[..1])?, &at[1])
        })?;
        Ok(b.tuple(&[cells, lengths]))
    }
}
