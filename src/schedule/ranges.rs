//! The least and the greatest value of each integer, where constants and tables show them.

use crate::ir::*;

type Interval = [i64; 2];

/// For an array, the range is that of its elements.
#[derive(Default)]
pub struct Ranges(VarMap<Interval>);

impl Ranges {
    pub fn of(Program { vars, body }: &Program) -> Self {
        let mut ranges = Self::default();
        body.walk(&mut |stmt| match (&stmt.op, &stmt.results[..]) {
            (Op::Loop(looped), _) => {
                let count = looped.count().and_then(|count| ranges.get(count, vars));
                let indices = count.map(|[_, most]| (looped.index(), [0, most.max(1) - 1]));
                ranges.0.extend(indices);
            }
            (Op::Prim(prim, args), &[result]) if !vars.ty(result).holds_floats() => {
                let range = ranges.result(prim, args, vars);
                // A narrowing cast wraps.
                let fits =
                    vars.ty(result).scalar() == Scalar::I64 || !matches!(prim, Prim::Cast(_));
                ranges
                    .0
                    .extend(range.filter(|_| fits).map(|range| (result, range)));
            }
            _ => {}
        });
        ranges
    }

    /// Whether `0 <= index < size`, wherever the index has been computed.
    pub fn is_within(&self, index: Var, size: i64) -> bool {
        (self.0.get(&index)).is_some_and(|&[least, most]| least >= 0 && most < size)
    }

    fn get(&self, var: Var, vars: &Vars) -> Option<Interval> {
        let constant = vars.int(var).map(|value| [value; 2]);
        constant.or_else(|| self.0.get(&var).copied())
    }

    fn result(&self, prim: &Prim, args: &[Var], vars: &Vars) -> Option<Interval> {
        let get = |var| self.get(var, vars);
        match (prim, args) {
            (Prim::Table(table), _) => match &table.1.elements {
                Elements::I64(elements) => span(elements.iter().copied()),
                Elements::I32(elements) => span(elements.iter().map(|&x| x.into())),
                _ => None,
            },
            (Prim::Index | Prim::Slice | Prim::Reshape | Prim::Cast(_), &[from, ..]) => get(from),
            (Prim::Select, &[_, a, b]) => span([get(a)?, get(b)?].into_iter().flatten()),
            (Prim::Binary(op), &[a, b]) => {
                let apply: fn(i64, i64) -> Option<i64> = match op {
                    Binary::Add => i64::checked_add,
                    Binary::Sub => i64::checked_sub,
                    Binary::Mul => i64::checked_mul,
                    Binary::Max => |a, b| Some(a.max(b)),
                    Binary::Min => |a, b| Some(a.min(b)),
                    _ => return None,
                };
                // Each is monotonic in either operand, so its extremes are at the corners.
                let ([a, b], [c, d]) = (get(a)?, get(b)?);
                span([apply(a, c)?, apply(a, d)?, apply(b, c)?, apply(b, d)?].into_iter())
            }
            _ => None,
        }
    }
}

fn span(mut values: impl Iterator<Item = i64>) -> Option<Interval> {
    let first = values.next()?;
    Some(values.fold([first; 2], |[least, most], x| [least.min(x), most.max(x)]))
}
