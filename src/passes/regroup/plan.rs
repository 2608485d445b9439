//! Which of a loop's iterations run, and in what groups.

use rustc_hash::FxHashMap;

use crate::interp;
use crate::ir::*;

/// Merging must leave at most this share of the iterations, to pay for the weights.
const DISTINCT_SHARE: f64 = 0.75;
/// The most loops that one becomes, and the most statements in them all.
const GROUPS: usize = 8;
const STATEMENTS: usize = 1500;
/// The most operations between the data and a key.
const KEY_DEPTH: usize = 6;

pub struct Plan {
    /// The tables of which each iteration reads its own row.
    pub columns: Vec<(Var, Table)>,
    /// By iteration, how many it stands for.
    pub weights: Option<Vec<i64>>,
    /// The values of the body that are constant within a group.
    pub keys: Vec<Var>,
    pub groups: Vec<Group>,
}

pub struct Group {
    pub iterations: Vec<usize>,
    /// Of the keys.
    pub values: Vec<Literal>,
}

/// What a key decides, from the most useful to know to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Length,
    Side,
    /// An element of one of the iteration's own arrays, which can then stay in registers.
    Element,
}

impl Plan {
    pub fn of(looped: &Loop, tables: &VarMap<Table>, vars: &Vars, least: usize) -> Option<Self> {
        let count = usize::try_from(vars.int(looped.count()?)?).ok()?;
        let can_move = |(output, &value): (&Output, &Var)| match output {
            Output::Sum(_) | Output::Max => true,
            Output::Collect => *vars.ty(value) == Type::F64,
            _ => false,
        };
        if count < least
            || !looped
                .outputs
                .iter()
                .zip(&looped.body.results)
                .all(can_move)
        {
            return None;
        }
        let (columns, reads_only_columns) = columns(looped, tables, count);
        if columns.is_empty() {
            return None;
        }
        let may_merge = reads_only_columns && looped.is_reduction();
        let weights = may_merge.then(|| weights(&columns, count)).flatten();
        let runs = |&i: &usize| weights.as_ref().is_none_or(|weights| weights[i] > 0);
        let whole = Group {
            iterations: (0..count).filter(runs).collect(),
            values: Vec::new(),
        };
        let most = (whole.iterations.len() / least).min(STATEMENTS / looped.body.size());
        let mut plan = Self {
            columns,
            weights,
            keys: Vec::new(),
            groups: vec![whole],
        };
        for (role, key) in keys(looped, vars) {
            // A length is worth the gathers and scatters that come with the new order.
            let pays = match role {
                Role::Length => true,
                Role::Side => looped.is_reduction() || !plan.keys.is_empty(),
                Role::Element => !plan.keys.is_empty(),
            };
            if pays
                && !plan.keys.contains(&key)
                && let Some(formula) = plan.formula(key, looped, vars, KEY_DEPTH)
                && let Some(groups) = split(&plan.groups, &formula, most.clamp(1, GROUPS))
            {
                plan.keys.push(key);
                plan.groups = groups;
            }
        }
        (plan.weights.is_some() || !plan.keys.is_empty()).then_some(plan)
    }

    /// How a value of the body follows from the columns, if it does.
    fn formula(&self, var: Var, looped: &Loop, vars: &Vars, depth: usize) -> Option<Formula> {
        if let Some(literal) = vars.literal(var) {
            return Some(Formula::Constant(literal));
        }
        let mut stmts = looped.body.stmts.iter();
        let (prim, args) = stmts.find(|stmt| stmt.results.contains(&var))?.prim()?;
        if let (Prim::Index, &[table, index]) = (prim, args) {
            let (_, column) = self.columns.iter().find(|column| column.0 == table)?;
            let is_own = index == looped.index() && vars.ty(var).is_scalar();
            return is_own.then(|| Formula::Column(column.clone()));
        }
        let depth = depth.checked_sub(1)?;
        let operands = args
            .iter()
            .map(|&arg| self.formula(arg, looped, vars, depth));
        Some(Formula::Apply(
            prim.clone(),
            operands.collect::<Option<_>>()?,
        ))
    }
}

enum Formula {
    Constant(Literal),
    Column(Table),
    Apply(Prim, Vec<Formula>),
}

impl Formula {
    fn at(&self, iteration: usize) -> Option<Literal> {
        match self {
            Self::Constant(literal) => Some(*literal),
            Self::Column(table) => Some(literal(&table.1, iteration)),
            Self::Apply(prim, operands) => {
                let operands = operands.iter().map(|operand| operand.at(iteration));
                interp::scalar(prim, &operands.collect::<Option<Vec<_>>>()?)
            }
        }
    }
}

fn literal(table: &Array, offset: usize) -> Literal {
    match table.elements.get(offset) {
        Datum::Scalar(literal) => literal,
        Datum::Array(_) => unreachable!("a table holds scalars"),
    }
}

/// The tables that are read at the loop's index, and whether it has no other use.
fn columns(looped: &Loop, tables: &VarMap<Table>, count: usize) -> (Vec<(Var, Table)>, bool) {
    let (mut columns, mut reads, mut uses) = (Vec::<(Var, Table)>::new(), 0, 0);
    looped.body.walk(&mut |stmt| {
        if let Some((Prim::Index, &[array, index, ..])) = stmt.prim()
            && let Some(table) = tables.get(&array).filter(|_| index == looped.index())
            && table.1.shape[0] >= count
        {
            reads += 1;
            if columns.iter().all(|column| column.0 != array) {
                columns.push((array, table.clone()));
            }
        }
    });
    (looped.body).uses(&mut |var| uses += usize::from(var == looped.index()));
    (columns, reads == uses)
}

/// For the first of each set of equal rows their number, and 0 for the rest, if enough are equal.
fn weights(columns: &[(Var, Table)], count: usize) -> Option<Vec<i64>> {
    let most = (DISTINCT_SHARE * count as f64) as usize;
    // Each iteration's class so far, refined by one scalar of the rows after another.
    let mut firsts = vec![0; count];
    for (_, Table(_, array)) in columns {
        let width = array.elements.count() / array.shape[0];
        for offset in 0..width {
            let mut classes = FxHashMap::default();
            for (i, first) in firsts.iter_mut().enumerate() {
                let value = literal(array, i * width + offset);
                *first = *classes.entry((*first, value.bits)).or_insert(i);
            }
            if classes.len() > most {
                return None;
            }
        }
    }
    let mut weights = vec![0; count];
    firsts.into_iter().for_each(|first| weights[first] += 1);
    Some(weights)
}

/// The values that the body would gain from knowing.
fn keys(looped: &Loop, vars: &Vars) -> Vec<(Role, Var)> {
    let (mut keys, mut own) = (Vec::new(), VarSet::default());
    let mut is_heavy = |stmt: &Stmt| stmt.prim().is_none_or(|(prim, _)| prim.is_call());
    looped.body.walk(&mut |stmt| {
        own.extend(&stmt.results);
        match (&stmt.op, stmt.prim()) {
            (Op::Loop(inner), _) => keys.extend(inner.count().map(|count| (Role::Length, count))),
            (Op::If(condition, sides), _) if sides.iter().any(|side| side.any(&mut is_heavy)) => {
                keys.push((Role::Side, *condition));
            }
            (_, Some((Prim::Index | Prim::Accumulate, &[array, index, ..])))
                if own.contains(&array) =>
            {
                keys.push((Role::Element, index));
            }
            _ => {}
        }
    });
    keys.retain(|&(_, key)| vars.literal(key).is_none());
    keys.sort();
    keys.dedup();
    keys
}

/// The groups parted by one more key, unless that makes too many.
fn split(groups: &[Group], key: &Formula, most: usize) -> Option<Vec<Group>> {
    let mut parts = Vec::<Group>::new();
    for group in groups {
        let first = parts.len();
        for &iteration in &group.iterations {
            let value = key.at(iteration)?;
            let mut own = parts[first..].iter_mut();
            if let Some(part) = own.find(|part| part.values.last() == Some(&value)) {
                part.iterations.push(iteration);
            } else if parts.len() == most {
                return None;
            } else {
                parts.push(Group {
                    iterations: vec![iteration],
                    values: [&group.values[..], &[value]].concat(),
                });
            }
        }
    }
    Some(parts)
}
