//! Makes a read of an array that a branch chose into a branch between reads.
//!
//! ```text
//! a = if c { x } else { y[k] };  ... a[i]    =>    k' = if c { 0 } else { k };
//!                                                  ... if c { x[i] } else { y[k'][i] }
//! ```
//! Each read then names its array, and so its accumulator: the reverse of choosing an array costs
//! O(1), whatever the array's size.

use crate::ir::*;

/// An array as a chain of views, outermost last.
#[derive(Clone)]
struct Path {
    root: Var,
    views: Vec<(Prim, VarList)>,
}

/// The array that `paths[tag]` leads to.
#[derive(Clone)]
struct Choice {
    tag: Var,
    paths: Vec<Path>,
}

/// A choice among more arrays than this is left to be made when it is written.
const CANDIDATES: usize = 64;

pub fn resolve_selections(program: Program) -> Program {
    let Program { vars, mut body } = program;
    let mut resolver = Resolver {
        e: Emitter::new(vars),
        choices: VarMap::default(),
        views: VarMap::default(),
        renamer: Renamer::default(),
        loops: 0,
    };
    resolver.region(&mut body);
    body.substitute(&mut |var| resolver.renamer.get(var));
    let vars = resolver.e.vars;
    Program { vars, body }
}

struct Resolver {
    e: Emitter,
    choices: VarMap<Choice>,
    views: VarMap<(Prim, VarList)>,
    renamer: Renamer,
    loops: usize,
}

impl Resolver {
    fn region(&mut self, region: &mut Region) {
        self.e.open();
        for mut stmt in std::mem::take(&mut region.stmts) {
            let is_loop = usize::from(stmt.as_loop().is_some());
            self.loops += is_loop;
            stmt.op
                .regions_mut()
                .into_iter()
                .for_each(|inner| self.region(inner));
            self.loops -= is_loop;
            self.e.at = stmt.at;
            match &stmt.op {
                Op::If(..) if self.loops > 0 => self.branch(&mut stmt),
                Op::Prim(prim, args) if prim.is_view() => self.view(stmt.results[0], prim, args),
                _ => {}
            }
            self.e.push(stmt);
        }
        region.stmts = self.e.close(Vec::new(), Vec::new()).stmts;
    }

    fn view(&mut self, result: Var, prim: &Prim, args: &[Var]) {
        let step = (prim.clone(), VarList::from(&args[1..]));
        let Some(mut choice) = self.choices.get(&args[0]).cloned() else {
            self.views.insert(result, (prim.clone(), args.into()));
            return;
        };
        choice
            .paths
            .iter_mut()
            .for_each(|path| path.views.push(step.clone()));
        if self.e.ty(result).is_scalar() {
            let read = read(&mut self.e, choice.tag, &choice.paths);
            self.renamer.0.insert(result, read);
        } else {
            self.choices.insert(result, choice);
        }
    }

    fn choice(&mut self, array: Var) -> Choice {
        let mut path = Path {
            root: array,
            views: Vec::new(),
        };
        while let Some((prim, args)) = self.views.get(&path.root) {
            path.views.insert(0, (prim.clone(), args[1..].into()));
            path.root = args[0];
        }
        let only = Choice {
            tag: self.e.constant(0_i64),
            paths: vec![path],
        };
        self.choices.get(&array).cloned().unwrap_or(only)
    }

    fn branch(&mut self, stmt: &mut Stmt) {
        let Stmt {
            results,
            op: Op::If(_, sides),
            ..
        } = stmt
        else {
            return;
        };
        let locals: [VarSet; 2] = sides.each_ref().map(|side| {
            side.stmts
                .iter()
                .flat_map(|stmt| stmt.results.iter().copied())
                .collect()
        });
        let mut is_written = |stmt: &Stmt| matches!(stmt.prim(), Some((Prim::Update, _)));
        for k in 0..results.len() {
            if !self.e.ty(results[k]).holds_floats() || self.e.ty(results[k]).is_scalar() {
                continue;
            }
            let mut choices = sides.each_ref().map(|side| self.choice(side.results[k]));
            let is_outer = |s: usize| {
                choices[s]
                    .paths
                    .iter()
                    .any(|path| !locals[s].contains(&path.root))
            };
            let count = choices[0].paths.len() + choices[1].paths.len();
            if !(0..2).any(is_outer)
                || count > CANDIDATES
                || sides.iter().any(|s| s.any(&mut is_written))
            {
                continue;
            }
            for (s, choice) in choices.iter_mut().enumerate() {
                for path in &mut choice.paths {
                    let operands = path.views.iter_mut().flat_map(|(_, args)| args);
                    for var in operands
                        .chain([&mut path.root])
                        .filter(|var| locals[s].contains(var))
                    {
                        *var = self.e.export(sides, s, *var);
                        results.push(*var);
                    }
                }
            }
            let [first, second] = choices;
            let shift = self.e.constant(first.paths.len() as i64);
            let shifted = self
                .e
                .region(|e| vec![e.binary(Binary::Add, second.tag, shift)]);
            sides[0].results.push(first.tag);
            sides[1].stmts.extend(shifted.stmts);
            sides[1].results.extend(shifted.results);
            let tag = self.e.vars.fresh(Type::I64);
            results.push(tag);
            let paths = [first.paths, second.paths].concat();
            self.choices.insert(results[k], Choice { tag, paths });
        }
    }
}

fn read(e: &mut Emitter, tag: Var, paths: &[Path]) -> Var {
    let (last, earlier) = paths.split_last().expect("a choice of at least one array");
    let follow = |e: &mut Emitter| {
        let step = |array, (prim, args): &(Prim, VarList)| {
            e.prim(prim.clone(), &[&[array], &args[..]].concat())
        };
        last.views.iter().fold(last.root, step)
    };
    if earlier.is_empty() {
        return follow(e);
    }
    let position = e.constant(earlier.len() as i64);
    let is_last = e.binary(Binary::Eq, tag, position);
    let then = e.region(|e| vec![follow(e)]);
    let otherwise = e.region(|e| vec![read(e, tag, earlier)]);
    e.branch(is_last, then, otherwise)[0]
}
