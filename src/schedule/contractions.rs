//! Which statements become part of another's instruction or call.

use rustc_hash::FxHashMap;

use crate::ir::*;

#[derive(Default)]
pub struct Contractions {
    /// The elements whose one use is by arithmetic in the region that reads them.
    pub folded_loads: VarSet,
    /// The factors of products whose one use is an addition, which they are fused into. A loop's
    /// sum is fused only in wide vectors. Elsewhere its chain of additions is what takes the time.
    pub products: VarMap<[Var; 2]>,
    /// The states of loops that an iteration reads only once. A product is not fused into one: the
    /// fused instruction overwrites a factor, so the state would need a second register.
    pub totals: VarSet,
    /// Where a region takes both the sine and the cosine of a number, as a derivative of either
    /// does: for the earlier result, the later one that the same call gives.
    pub sines_and_cosines: VarMap<Var>,
}

impl Contractions {
    pub fn of(program: &Program, is_used_once: &dyn Fn(Var) -> bool) -> Self {
        let mut found = Self::default();
        found.region(&program.body, &[], &program.vars, is_used_once);
        found
    }

    /// `outputs` are those of the loop whose body it is.
    fn region(
        &mut self,
        region: &Region,
        outputs: &[Output],
        vars: &Vars,
        is_used_once: &dyn Fn(Var) -> bool,
    ) {
        let (mut elements, mut fusible) = (VarSet::default(), VarMap::default());
        let mut angles = FxHashMap::default();
        for stmt in &region.stmts {
            let states = stmt.as_loop().into_iter().flat_map(Loop::carried);
            (self.totals).extend(
                states
                    .map(|state| state.0)
                    .filter(|&param| is_used_once(param)),
            );
            let own = stmt.as_loop().map_or(&[][..], |looped| &looped.outputs);
            (stmt.op.regions().into_iter())
                .for_each(|inner| self.region(inner, own, vars, is_used_once));
            let Some((prim, args)) = stmt.prim() else {
                continue;
            };
            if let Prim::Binary(_) = prim {
                (self.folded_loads).extend(args.iter().filter(|arg| elements.contains(arg)));
            }
            let is_lone_float = |result| vars.ty(result).is(Scalar::F64) && is_used_once(result);
            match (prim, args, &stmt.results[..]) {
                (Prim::Index, _, &[element]) if is_lone_float(element) => {
                    _ = elements.insert(element)
                }
                (Prim::Binary(Binary::Mul), &[a, b], &[product]) if is_lone_float(product) => {
                    fusible.insert(product, [a, b]);
                }
                (Prim::Binary(Binary::Add | Binary::Sub) | Prim::Accumulate, ..) => {
                    let product = args.iter().rev().find_map(|arg| fusible.remove_entry(arg));
                    self.products.extend(product);
                }
                (
                    &Prim::Unary(Unary::Call(f @ (Function::Sin | Function::Cos))),
                    &[x],
                    &[result],
                ) => {
                    let is_sine = f == Function::Sin;
                    match angles.remove(&(x, !is_sine)) {
                        Some(first) => self.sines_and_cosines.insert(first, result),
                        None => angles.insert((x, is_sine), result),
                    };
                }
                _ => {}
            }
        }
        for (output, yielded) in outputs.iter().zip(&region.results) {
            if let Output::Sum(_) = output {
                self.products.extend(fusible.remove_entry(yielded));
            }
        }
    }
}
