//! Takes the products of an iteration's vectors with shared matrices out of the nests that compute
//! them.
//!
//! A factor that is such a vector stands in a [`Product`] as a matrix with a row for each
//! iteration.

use crate::analysis::{Matrix, Nest, Product};
use crate::ir::*;

/// What replaces one statement of an iteration, in this order.
#[derive(Default)]
pub struct Parts {
    /// Makes the vectors that the statement reads along its inner loops.
    pub copies: Vec<Stmt>,
    /// Each with the vector that it gives.
    pub before: Vec<(Var, Product)>,
    /// The statement itself comes here.
    pub after: Vec<(Var, Product)>,
    /// Adds the vectors of `after` to their accumulators.
    pub delivery: Vec<Stmt>,
    /// Outer products to add to shared accumulators, at any later time.
    pub additions: Vec<(Matrix, Product)>,
}

/// The vectors that an iteration has made so far.
#[derive(Default)]
pub struct Vectors {
    pub lengths: VarMap<Var>,
    /// Each with the read that it copies, in which `None` is the index that moves.
    copies: Vec<(Var, Vec<Option<Var>>)>,
}

impl Vectors {
    /// Notes the length of a statement's vectors, if it is plain to see.
    pub fn note(&mut self, stmt: &Stmt) {
        let length = match stmt.prim() {
            Some((Prim::Fill, &[_, length])) => Some(length),
            Some((prim, args)) if prim.takes_over() => self.lengths.get(&args[0]).copied(),
            _ => (stmt.as_loop().filter(|l| l.is_parallel())).and_then(Loop::count),
        };
        let results = stmt.results.iter();
        self.lengths
            .extend(results.filter_map(|&var| Some((var, length?))));
    }
}

/// Rewrites a statement of `outer`'s body to do without its products. Dead code is left behind.
pub fn take_products(
    e: &mut Emitter,
    outer: &Loop,
    stmt: &mut Stmt,
    vectors: &mut Vectors,
) -> Parts {
    let mut parts = Parts::default();
    let Op::Loop(middle) = &mut stmt.op else {
        return parts;
    };
    let mut inside = VarSet::from_iter([middle.index()]);
    inside.extend(middle.body.stmts.iter().flat_map(|s| s.results.clone()));
    for at in (0..middle.body.stmts.len()).rev() {
        let inner = middle.body.stmts[at].as_loop();
        let Some(nest) = inner.and_then(|inner| Nest::of([outer, middle, inner], &e.vars)) else {
            continue;
        };
        let Stmt {
            results,
            op: Op::Loop(inner),
            ..
        } = &mut middle.body.stmts[at]
        else {
            unreachable!("the inner loop of a nest");
        };
        let mut site = Site {
            e,
            parts: &mut parts,
            vectors,
            nest,
            inside: &inside,
            stmts: inner.body.stmts.clone(),
            collected: Vec::new(),
        };
        let mut reads = Vec::new();
        for (k, output) in inner.outputs.iter().enumerate() {
            if let Output::Sum(init) = *output
                && let Some(mut sum) = site.sum(init, inner.body.results[k])
            {
                // The last statement defines the sum's variable, so the loop's own output becomes
                // dead.
                let last = sum.last_mut().expect("a statement");
                std::mem::swap(&mut last.results[0], &mut results[k]);
                reads.extend(sum);
            }
        }
        inner.body.stmts.retain(|stmt| site.add(stmt).is_none());
        for (value, vector) in site.collected {
            middle.outputs.push(Output::Collect);
            middle.body.results.push(value);
            stmt.results.push(vector);
        }
        middle.body.stmts.splice(at + 1..at + 1, reads);
    }
    parts
}

/// A factor of a product in the inner loop.
enum Factor {
    Shared(Matrix),
    /// A value of the middle loop.
    Across(Var),
    /// The operands of a read that is the same in every iteration of the middle loop.
    Along(VarList),
}

struct Site<'a> {
    e: &'a mut Emitter,
    parts: &'a mut Parts,
    vectors: &'a mut Vectors,
    nest: Nest,
    /// The middle loop's index, and the values of its body.
    inside: &'a VarSet,
    /// The inner loop's body.
    stmts: Vec<Stmt>,
    /// The values that the middle loop must collect, each with its vector.
    collected: Vec<(Var, Var)>,
}

impl Site<'_> {
    fn definition(&self, var: Var) -> Option<&Stmt> {
        self.stmts.iter().find(|stmt| stmt.results.contains(&var))
    }

    /// Whether a place moves with the inner loop, and with nothing else inside the middle one.
    fn is_along(&self, place: &[Var]) -> bool {
        let is_fixed = |var: &Var| !self.inside.contains(var) && self.definition(*var).is_none();
        place.contains(&self.nest.indices[2]) && place.iter().all(is_fixed)
    }

    fn is_shared(&self, matrix: &Matrix) -> bool {
        matrix.spans(self.nest.indices[1], self.nest.indices[2])
    }

    fn factor(&self, var: Var) -> Option<Factor> {
        if self.inside.contains(&var) {
            return Some(Factor::Across(var));
        }
        if let Some(matrix) = self.nest.read(var).filter(|m| self.is_shared(m)) {
            return Some(Factor::Shared(matrix));
        }
        match self.definition(var)?.prim()? {
            (Prim::Index, args) if self.is_along(args) => Some(Factor::Along(args.into())),
            _ => None,
        }
    }

    /// A value as a sum of products, if each has factors that fit in one order or the other.
    fn terms(&self, value: Var, fits: fn(&[Factor; 2]) -> bool) -> Option<Vec<[Factor; 2]>> {
        let pair = |[a, b]: [Var; 2]| Some([self.factor(a)?, self.factor(b)?]).filter(fits);
        let terms = self.nest.terms(value, Nest::ADDITIONS)?.into_iter();
        terms.map(|[a, b]| pair([a, b]).or(pair([b, a]))).collect()
    }

    fn vector(&mut self) -> Var {
        self.e.vars.fresh(Type::array(Type::F64, 1))
    }

    /// A loop like the inner one, whose body is given a place with the new index in it.
    fn along(
        &mut self,
        place: &[Var],
        body: impl FnOnce(&mut Emitter, Var, Vec<Var>) -> Vec<(Output, Var)>,
    ) -> Region {
        let (old, count) = (self.nest.indices[2], self.nest.counts[2]);
        self.e.region(|e| {
            let moved = |new| place.iter().map(move |&v| if v == old { new } else { v });
            (e.counted(count, |e, k| body(e, k, moved(k).collect()))).to_vec()
        })
    }

    fn collect(&mut self, value: Var) -> Var {
        let known = self.collected.iter().find(|pair| pair.0 == value);
        known.map(|pair| pair.1).unwrap_or_else(|| {
            let vector = self.vector();
            self.collected.push((value, vector));
            vector
        })
    }

    /// A vector of exactly what the inner loop reads at a place.
    fn copy(&mut self, place: &[Var]) -> Var {
        let (k, count) = (self.nest.indices[2], self.nest.counts[2]);
        let read: Vec<_> = place.iter().map(|&v| (v != k).then_some(v)).collect();
        let copies = self.vectors.copies.iter().filter(|copy| copy.1 == read);
        let itself = (place.len() == 2).then_some(place[0]);
        let mut known = itself.into_iter().chain(copies.map(|copy| copy.0));
        if let Some(vector) = known.find(|v| self.vectors.lengths.get(v) == Some(&count)) {
            return vector;
        }
        let copy = self.along(place, |e, _, place| {
            vec![(Output::Collect, e.prim(Prim::Index, &place))]
        });
        self.vectors.lengths.insert(copy.results[0], count);
        self.vectors.copies.push((copy.results[0], read));
        self.parts.copies.extend(copy.stmts);
        copy.results[0]
    }

    fn product(&mut self, factors: [Factor; 2], axes: [Var; 2]) -> Product {
        let [i, j, k] = self.nest.indices;
        let matrices = factors.map(|factor| {
            let (array, axis) = match factor {
                Factor::Shared(matrix) => return matrix,
                Factor::Across(value) => (self.collect(value), j),
                Factor::Along(place) => (self.copy(&place), k),
            };
            Matrix {
                array,
                leading: VarList::new(),
                axes: [i, axis],
            }
        });
        (self.nest.product(matrices, axes)).expect("factors that span the three loops")
    }

    /// The statements that give the inner loop's sum of `term`, from products made beforehand.
    fn sum(&mut self, init: Var, term: Var) -> Option<Vec<Stmt>> {
        let [i, j, _] = self.nest.indices;
        let mut vectors = Vec::new();
        for factors in self.terms(term, |f| matches!(f, [Factor::Shared(_), Factor::Along(_)]))? {
            let made = (self.vector(), self.product(factors, [i, j]));
            vectors.push(made.0);
            self.parts.before.push(made);
        }
        let reads = self.e.region(|e| {
            // A product's sums start from zero too.
            let start = (e.vars.float(init) != Some(0.0)).then_some(init);
            let elements: Vec<Var> = vectors.iter().map(|&v| e.index(v, &[j])).collect();
            let terms = start.into_iter().chain(elements);
            Vec::from_iter(terms.reduce(|a, b| e.binary(Binary::Add, a, b)))
        });
        Some(reads.stmts)
    }

    /// Takes over an accumulation of the inner loop, if it is a product.
    fn add(&mut self, stmt: &Stmt) -> Option<()> {
        use Factor::*;
        let (Prim::Accumulate, [place @ .., value]) = stmt.prim()? else {
            return None;
        };
        if let Some(total) = Matrix::at(place, &self.nest).filter(|m| self.is_shared(m)) {
            for factors in self.terms(*value, |f| matches!(f, [Across(_), Along(_)]))? {
                let product = self.product(factors, total.axes);
                self.parts.additions.push((total.clone(), product));
            }
            return Some(());
        }
        let ([i, _, k], is_along) = (self.nest.indices, self.is_along(place));
        let terms = self.terms(*value, |f| matches!(f, [Across(_), Shared(_)]));
        for factors in terms.filter(|_| is_along)? {
            let (vector, product) = (self.vector(), self.product(factors, [i, k]));
            self.parts.after.push((vector, product));
            let delivery = self.along(place, |e, k, place| {
                let element = e.index(vector, &[k]);
                e.accumulate(place[0], &place[1..], element);
                Vec::new()
            });
            self.parts.delivery.extend(delivery.stmts);
        }
        Some(())
    }
}
