//! Replaces an array that control flow chose with a [`Reference`] to the arrays that it may be.
//!
//! ```text
//! a = if c { x } else { y[k] };    =>    tag, offset = if c { X, 0 } else { Y, k * width };
//! a[i]                                   if tag == X { x[offset + i] } else { flat(y)[offset + i] }
//! ```
//! Each read then names its array, and so its accumulator: the reverse of choosing an array costs
//! O(1), whatever the array's size.
//!
//! A branch's result or a loop's state *borrows* the arrays from outside the loop. Where it may
//! also be an array that the loop makes or writes, the original variable stays as one more root,
//! its *own*, and holds a placeholder while another is chosen. So writes stay in place.

mod joins;
mod reference;

use super::{checkpoints, is_derivative};
use crate::analysis::identity::{Aliases, Depth, is_float_array};
use crate::ir::*;
use reference::{Reference, Root, Roots};

/// Prepares the functions of the innermost derivatives.
pub fn resolve_selections(program: Program) -> Program {
    let Program { vars, mut body } = program;
    let mut e = Emitter::new(vars);
    body.rewrite(&mut |region| {
        for stmt in &mut region.stmts {
            if let Op::Derive(derive) = &mut stmt.op
                && !derive.function.any(&mut is_derivative)
            {
                checkpoints::dissolve_wasteful(&mut derive.function, &e.vars);
                resolve(&mut e, &mut derive.function);
            }
        }
    });
    let vars = e.vars;
    Program { vars, body }
}

fn resolve(e: &mut Emitter, function: &mut Region) {
    let mut resolver = Resolver {
        aliases: Aliases::of(function, &e.vars),
        e,
        depth: Depth::default(),
        references: VarMap::default(),
        tables: VarMap::default(),
        definitions: VarMap::default(),
        renamer: Renamer::default(),
    };
    resolver.closure(function);
    function.substitute(&mut |var| resolver.renamer.get(var));
}

struct Resolver<'a> {
    e: &'a mut Emitter,
    aliases: Aliases,
    depth: Depth,
    /// The arrays that have been replaced. Such a variable is gone, or is now its own root.
    references: VarMap<Reference>,
    /// For an array of arrays, a reference whose integers are arrays, with an element for each row.
    tables: VarMap<Reference>,
    /// The views of other arrays, and the placeholders.
    definitions: VarMap<(Prim, VarList)>,
    renamer: Renamer,
}

impl Resolver<'_> {
    /// Rewrites a region whose results are needed as arrays.
    fn closure(&mut self, region: &mut Region) {
        self.stmts(region);
        let results = std::mem::take(&mut region.results);
        region.results = self.append(region, |this| {
            results.iter().map(|&var| this.whole(var)).collect()
        });
    }

    fn stmts(&mut self, region: &mut Region) {
        let (stmts, at) = (std::mem::take(&mut region.stmts), self.e.at);
        self.append(region, |this| {
            stmts.into_iter().for_each(|stmt| this.stmt(stmt))
        });
        self.e.at = at;
    }

    /// Emits at the end of a region.
    fn append<T>(&mut self, region: &mut Region, emit: impl FnOnce(&mut Self) -> T) -> T {
        self.e.frames.push(std::mem::take(&mut region.stmts));
        let emitted = emit(self);
        region.stmts = self.e.close(Vec::new(), Vec::new()).stmts;
        emitted
    }

    fn stmt(&mut self, mut stmt: Stmt) {
        self.e.at = stmt.at;
        match &mut stmt.op {
            Op::Prim(prim, args) => {
                if let Some(&result) = stmt.results.first()
                    && self.replaces(prim, args, result)
                {
                    return;
                }
                args.iter_mut().for_each(|var| *var = self.whole(*var));
            }
            Op::If(..) | Op::Recompute(_) => self.branch(&mut stmt),
            Op::Loop(_) => self.repeat(&mut stmt),
            op => {
                op.operands_mut(|var| *var = self.whole(*var));
                let outside = self.depth;
                self.depth = outside.inside(op);
                (op.regions_mut().into_iter()).for_each(|region| self.closure(region));
                self.depth = outside;
            }
        }
        self.e.push(stmt);
    }

    /// Whether the primitive was replaced by operations on a reference, so that its statement must
    /// be dropped.
    fn replaces(&mut self, prim: &Prim, args: &[Var], result: Var) -> bool {
        let ty = self.e.ty(result).clone();
        let known = |map: &VarMap<Reference>| map.get(args.first()?).cloned();
        match (prim, known(&self.references), known(&self.tables)) {
            (Prim::Dim(axis), Some(array), _) => {
                _ = self.renamer.0.insert(result, array.dims[*axis])
            }
            (Prim::Index, Some(array), _) if ty.is_scalar() => {
                let element = array.read(self.e, &args[1..], &ty);
                self.renamer.0.insert(result, element);
            }
            (_, Some(array), _) if prim.is_view() => {
                let view = array.view(self.e, prim, &args[1..], &ty);
                self.references.insert(result, view);
            }
            (Prim::Index, _, Some(table)) => {
                let columns = table.fields(self.e, table.offsets.len());
                let read = |&column| self.e.index(column, &args[1..]);
                let fields: Vec<Var> = columns.iter().map(read).collect();
                let row = Reference::from_fields(table.roots, &fields, ty.rank());
                self.references.insert(result, row);
            }
            _ => {
                if is_float_array(&ty) && (prim.is_view() || matches!(prim, Prim::Empty(_))) {
                    self.definitions.insert(result, (prim.clone(), args.into()));
                } else if *prim == Prim::Pack && is_float_array(ty.element()) {
                    self.pack(args, result);
                }
                return false;
            }
        }
        true
    }

    /// A variable's value, for a use that takes no reference.
    fn whole(&mut self, var: Var) -> Var {
        let Some(reference) = self.references.get(&var) else {
            return var;
        };
        let ty = self.e.ty(var).clone();
        reference.array(self.e, &ty, |_| true)
    }

    /// The roots of [`Self::reference`], without emitting it.
    fn roots(&self, array: Var) -> Roots {
        let mut root = array;
        while let Some((_, args)) = self.definitions.get(&root) {
            let Some(&viewed) = args.first() else {
                return Roots::new();
            };
            root = viewed;
        }
        match self.references.get(&array) {
            Some(reference) => reference.roots.clone(),
            None => [(
                root,
                Root {
                    array: root,
                    is_whole: root == array,
                },
            )]
            .into(),
        }
    }

    fn reference(&mut self, array: Var) -> Reference {
        let ty = self.e.ty(array).clone();
        match (
            self.references.get(&array),
            self.definitions.get(&array).cloned(),
        ) {
            (Some(reference), _) => reference.clone(),
            (_, Some((Prim::Empty(_), _))) => Reference::placeholder(self.e, ty.rank()),
            (_, Some((prim, args))) => self.reference(args[0]).view(self.e, &prim, &args[1..], &ty),
            _ => Reference::to(self.e, array),
        }
    }
}
