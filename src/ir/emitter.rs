//! Writes statements into a stack of open regions. It rewrites nothing.

use smallvec::SmallVec;

use super::*;

pub struct Emitter {
    pub vars: Vars,
    /// The position that new statements get.
    pub at: Position,
    /// The statements of each open region, outermost first.
    pub frames: Vec<Vec<Stmt>>,
    /// Whether new derivative code will itself be differentiated.
    pub is_inside_derivative: bool,
}

impl Emitter {
    /// An emitter with one open region.
    pub fn new(vars: Vars) -> Self {
        Self {
            vars,
            at: Position::default(),
            frames: vec![Vec::new()],
            is_inside_derivative: false,
        }
    }

    pub fn ty(&self, var: Var) -> &Type {
        self.vars.ty(var)
    }

    pub fn constant(&mut self, value: impl Into<Literal>) -> Var {
        self.vars.constant(value)
    }

    pub fn open(&mut self) {
        self.frames.push(Vec::new());
    }

    pub fn close(&mut self, params: Vec<Var>, results: Vec<Var>) -> Region {
        let stmts = self.frames.pop().expect("a region is open");
        Region {
            params,
            stmts,
            results,
        }
    }

    pub fn finish(mut self, params: Vec<Var>, results: Vec<Var>) -> Program {
        let body = self.close(params, results);
        let vars = self.vars;
        Program { vars, body }
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.frames.last_mut().expect("a region is open").push(stmt);
    }

    /// A statement of `op` with fresh results, which is not yet in any region.
    pub fn statement(&mut self, op: Op) -> Stmt {
        let types = op.result_types(&self.vars).unwrap_or_else(|| {
            panic!("ill-typed operation: {}", print::heading(&self.vars, &op));
        });
        let results = types.into_iter().map(|ty| self.vars.fresh(ty)).collect();
        let at = self.at;
        Stmt { results, op, at }
    }

    pub fn emit(&mut self, op: Op) -> VarList {
        let stmt = self.statement(op);
        let results = VarList::from_slice(&stmt.results);
        self.push(stmt);
        results
    }

    pub fn prim(&mut self, prim: Prim, args: &[Var]) -> Var {
        self.emit(Op::Prim(prim, VarList::from_slice(args)))[0]
    }

    pub fn unary(&mut self, op: Unary, x: Var) -> Var {
        self.prim(Prim::Unary(op), &[x])
    }

    pub fn binary(&mut self, op: Binary, a: Var, b: Var) -> Var {
        self.prim(Prim::Binary(op), &[a, b])
    }

    pub fn select(&mut self, condition: Var, a: Var, b: Var) -> Var {
        self.prim(Prim::Select, &[condition, a, b])
    }

    pub fn cast(&mut self, to: Scalar, x: Var) -> Var {
        if self.ty(x).scalar() == to {
            return x;
        }
        self.prim(Prim::Cast(to), &[x])
    }

    pub fn check(&mut self, failure: Failure, a: Var, b: Var) {
        self.emit(Op::Prim(Prim::Check(failure), [a, b][..].into()));
    }

    pub fn index(&mut self, array: Var, indices: &[Var]) -> Var {
        self.prim(Prim::Index, &[&[array], indices].concat())
    }

    pub fn accumulate(&mut self, total: Var, indices: &[Var], value: Var) {
        let args = [&[total], indices, &[value]].concat();
        self.emit(Op::Prim(Prim::Accumulate, args.into()));
    }

    /// The size of each axis; none for a scalar.
    pub fn dims(&mut self, array: Var) -> VarList {
        let axes = 0..self.ty(array).rank();
        axes.map(|k| self.prim(Prim::Dim(k), &[array])).collect()
    }

    /// A value of this type, for a place that is never read.
    pub fn placeholder(&mut self, ty: &Type) -> Var {
        match ty {
            Type::Scalar(scalar) => self.constant(Literal::zero(*scalar)),
            _ => self.prim(Prim::Empty(ty.clone()), &[]),
        }
    }

    pub fn region(&mut self, fill: impl FnOnce(&mut Self) -> Vec<Var>) -> Region {
        self.open();
        let results = fill(self);
        self.close(Vec::new(), results)
    }

    pub fn branch(&mut self, condition: Var, then: Region, otherwise: Region) -> VarList {
        self.emit(Op::If(condition, Box::new([then, otherwise])))
    }

    /// Makes one side of a branch yield a variable of its own too, and the other a placeholder.
    /// Gives a variable for the new result, which the caller adds to the statement's.
    pub fn export(&mut self, sides: &mut [Region; 2], side: usize, var: Var) -> Var {
        let ty = self.ty(var).clone();
        let placeholder = self.region(|e| vec![e.placeholder(&ty)]);
        sides[side].results.push(var);
        sides[1 - side].stmts.extend(placeholder.stmts);
        sides[1 - side].results.extend(placeholder.results);
        self.vars.fresh(ty)
    }

    pub fn repeat(
        &mut self,
        iterations: Iterations,
        outputs: Vec<Output>,
        body: Region,
    ) -> VarList {
        self.emit(Op::Loop(Box::new(Loop {
            iterations,
            outputs,
            body,
            is_statement: false,
        })))
    }

    /// A counted loop whose body, given the index, yields values with what to do with each.
    pub fn counted(
        &mut self,
        count: Var,
        body: impl FnOnce(&mut Self, Var) -> Vec<(Output, Var)>,
    ) -> VarList {
        let index = self.vars.fresh(Type::I64);
        self.open();
        let (outputs, results) = body(self, index).into_iter().unzip();
        let body = self.close(vec![index], results);
        self.repeat(Iterations::Count(count), outputs, body)
    }

    /// An array with these sizes, from its element at given indices. No sizes give the element.
    pub fn build(
        &mut self,
        dims: &[Var],
        element: &mut dyn FnMut(&mut Self, &[Var]) -> Var,
    ) -> Var {
        let Some((&count, rest)) = dims.split_first() else {
            return element(self, &[]);
        };
        self.counted(count, |e, i| {
            let row = e.build(rest, &mut |e, inner| element(e, &[&[i], inner].concat()));
            vec![(Output::rows(rest), row)]
        })[0]
    }

    /// Combines the scalars of values of one shape, at any nesting.
    pub fn map_scalars(
        &mut self,
        values: &[Var],
        combine: &mut dyn FnMut(&mut Self, &[Var]) -> Var,
    ) -> Var {
        if self.ty(values[0]).is_scalar() {
            return combine(self, values);
        }
        let dims = self.dims(values[0]);
        self.build(&dims, &mut |e, indices| {
            let elements: VarList = values.iter().map(|&v| e.index(v, indices)).collect();
            e.map_scalars(&elements, combine)
        })
    }

    /// Ordinary floats, at any nesting, as linear values that are present.
    pub fn inject(&mut self, value: Var) -> Var {
        self.map_scalars(&[value], &mut |e, x| {
            let wide = e.cast(Scalar::F64, x[0]);
            e.prim(Prim::Inject, &[wide])
        })
    }

    /// Linear values, at any nesting, as ordinary floats of this kind.
    pub fn total(&mut self, linear: Var, to: Scalar) -> Var {
        self.map_scalars(&[linear], &mut |e, x| {
            let total = e.prim(Prim::Total, x);
            e.cast(to, total)
        })
    }

    /// Copies a region's statements here, with `args` for its parameters, and gives its results.
    pub fn inline(&mut self, region: &Region, args: &[Var]) -> Vec<Var> {
        let mut renamer = Renamer(region.params.iter().copied().zip(args.to_vec()).collect());
        for stmt in &region.stmts {
            let copy = renamer.copy(&mut self.vars, stmt);
            self.push(copy);
        }
        region.results.iter().map(|&v| renamer.get(v)).collect()
    }
}

impl Program {
    /// Hands over each statement, inner ones first, to be emitted again or replaced.
    pub fn replace_stmts(&mut self, mut replace: impl FnMut(&mut Emitter, Stmt)) {
        let mut e = Emitter::new(std::mem::take(&mut self.vars));
        self.body.rewrite(&mut |region| {
            e.open();
            for stmt in std::mem::take(&mut region.stmts) {
                e.at = stmt.at;
                replace(&mut e, stmt);
            }
            region.stmts = e.close(Vec::new(), Vec::new()).stmts;
        });
        self.vars = e.vars;
    }
}

impl Output {
    /// Gathers rows with these sizes, or with none elements, into an array.
    pub fn rows(dims: &[Var]) -> Self {
        match dims {
            [] => Self::Collect,
            _ => Self::Stack(dims.into()),
        }
    }
}

impl Op {
    /// `None` if the operands of a primitive do not fit it.
    pub fn result_types(&self, vars: &Vars) -> Option<SmallVec<[Type; 1]>> {
        let types = |list: &[Var]| list.iter().map(|&v| vars.ty(v).clone()).collect();
        Some(match self {
            Self::Prim(prim, args) => {
                let args: SmallVec<[&Type; 4]> = args.iter().map(|&v| vars.ty(v)).collect();
                prim.infer(&args)?.into_iter().collect()
            }
            Self::If(_, branches) => types(&branches[0].results),
            Self::Loop(looped) => (looped.outputs.iter().zip(&looped.body.results))
                .map(|(output, &value)| output.result_type(vars.ty(value)))
                .collect(),
            Self::Recompute(region) => types(&region.results),
            Self::Custom(custom) => types(&custom.forward.results),
            Self::External(call) => call.result_types().collect(),
            Self::Derive(derive) => {
                let Region {
                    params, results, ..
                } = &derive.function;
                let derived = match derive.mode {
                    Mode::Forward => results,
                    Mode::Reverse => params,
                };
                let floats = derived.iter().map(|&v| vars.ty(v));
                let mut all: SmallVec<_> = types(results);
                all.extend(
                    floats
                        .filter(|ty| ty.holds_floats())
                        .map(|ty| derive.linear_type(ty)),
                );
                all
            }
        })
    }
}
