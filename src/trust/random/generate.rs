//! Well-typed random programs, as the text of model files.

use std::fmt::Write;

use super::form::fill;
use super::forms::{self, Forms, LIBRARY, RISKY};
use super::tape::Tape;
use super::types::{ANY, Ty};

/// A function `f` of the parameters, and then of those sizes that they do not show.
#[derive(Clone)]
pub struct Case {
    /// Decides the arguments and the settings, so that shrinking keeps them.
    pub seed: u64,
    pub params: Vec<Ty>,
    pub result: Ty,
    pub body: String,
    /// Whether `reverse` is a gradient, whose cotangent the compiler knows.
    pub is_gradient: bool,
}

pub struct Generator<'t> {
    pub tape: &'t mut Tape,
    pub scope: Vec<(String, Ty)>,
    names: usize,
}

impl Case {
    pub fn new(tape: &mut Tape, seed: u64) -> Self {
        let mut generator = Generator {
            tape,
            scope: Vec::new(),
            names: 0,
        };
        let fuel = generator.tape.pick(&[40, 24, 24, 16, 16, 12, 8]);
        let fuel = fuel.min(crate::trust::count("COTANGENT_FUEL", 40) as usize);
        let is_scalar = !generator.tape.one_in(3);
        let is_gradient = is_scalar && !generator.tape.one_in(4);
        let mut params = vec![Ty::array(Ty::F64, &["n"])];
        for _ in 0..generator.tape.below(4) {
            let start = generator.tape.position();
            params.push(generator.any_type(2));
            generator.tape.end_span(start);
        }
        let result = if is_scalar {
            Ty::F64
        } else {
            generator.any_type(2)
        };
        for (k, ty) in params.iter().enumerate() {
            generator.bind(format!("p{k}"), ty.clone());
        }
        let body = generator.expression(&result, fuel);
        Self {
            seed,
            params,
            result,
            body,
            is_gradient,
        }
    }

    pub fn size(&self) -> usize {
        let types = self.params.iter().chain([&self.result]);
        self.body.len() + types.map(|ty| ty.text(true).len()).sum::<usize>()
    }

    pub fn is_narrow(&self) -> bool {
        self.functions().contains("f32")
    }

    pub fn is_risky(&self) -> bool {
        self.body.contains("risky_")
    }

    /// Whether `m` is a parameter of its own.
    pub fn takes_m(&self) -> bool {
        let shows_m = |ty: &Ty| matches!(ty, Ty::Array(_, sizes) if sizes.contains(&"m".into()));
        !self.params.iter().any(shows_m)
    }

    /// `f`, then `forward` with a tangent for the parameters, then `reverse` with a cotangent.
    pub fn functions(&self) -> String {
        let list = |item: &dyn Fn(usize, &Ty) -> String| -> String {
            let items = self.params.iter().enumerate();
            items.map(|(k, ty)| item(k, ty) + ", ").collect()
        };
        let (m, declared_m) = if self.takes_m() {
            ("m", "m: i64, ")
        } else {
            ("", "")
        };
        let params = list(&|k, ty| format!("p{k}: {}", ty.text(true))) + declared_m;
        let (at, all) = (list(&|k, _| format!("p{k}")), list(&|_, ty| ty.text(false)));
        let (result, body) = (self.result.text(false), &self.body);
        let closure = format!("|({at})| f({at}{m}), ({at})");
        let reverse = match self.is_gradient {
            true => format!("grad({closure})"),
            false => format!("vjp({closure}, d).1"),
        };
        format!(
            "fn f({params}) -> {result} {{\n    {body}\n}}\n\
             fn forward({params}d: ({all})) -> {result} {{ jvp({closure}, d).1 }}\n\
             fn reverse({params}d: {result}) -> ({all}) {{ {reverse} }}\n"
        )
    }

    /// The model file. With a stand-in, the functions that can fail give that number instead.
    pub fn text(&self, stand_in: Option<f64>) -> String {
        let is_called = |signature: &str| self.body.contains(signature.split('(').next().unwrap());
        let library = [LIBRARY, forms::library::FUNCTIONS, forms::small::FUNCTIONS]
            .into_iter()
            .flat_map(|text| text.split_inclusive('\n'));
        let mut text: String = library.filter(|line| is_called(&line[3..])).collect();
        for (signature, test, body) in RISKY.iter().filter(|risky| is_called(risky.0)) {
            let result = &signature[signature.len() - 3..];
            _ = match stand_in {
                None => writeln!(text, "fn {signature} {{ {body} }}"),
                Some(x) => writeln!(
                    text,
                    "fn {signature} {{ if {test} {{ {body} }} else {{ ({x:?}) as {result} }} }}"
                ),
            };
        }
        text + &self.functions()
    }
}

impl Generator<'_> {
    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("x{}", self.names)
    }

    pub fn bind(&mut self, name: String, mut ty: Ty) {
        if let Ty::Array(_, sizes) = &mut ty
            && sizes[0] == ANY
        {
            sizes[0] = format!("len({name})");
        }
        self.scope.push((name, ty));
    }

    /// A custom rule may capture nothing that has a derivative.
    pub fn hide_floats(&mut self) {
        let latest = self.scope.pop();
        self.scope.retain(|(_, ty)| matches!(ty, Ty::Index(_)));
        self.scope.extend(latest);
    }

    /// Constants lie either side of 2, 4 and 8 lanes.
    pub fn size(&mut self) -> String {
        let kind = self.tape.below(12);
        let local = self.scope.iter().rev().filter_map(|(name, ty)| match ty {
            Ty::Array(_, sizes) if kind < 10 => sizes.last().cloned(),
            Ty::Index(_) if kind == 10 => Some(name.clone()),
            Ty::Index(_) if kind == 11 => Some(format!("({name} + 1)")),
            _ => None,
        });
        let local: Vec<_> = local.collect();
        match kind {
            0..3 => "n".into(),
            3..5 => "m".into(),
            7.. if !local.is_empty() => local[self.tape.near(local.len())].clone(),
            _ => self.tape.pick(&[2, 1, 3, 3, 4, 5, 7, 8, 9, 17]).to_string(),
        }
    }

    pub fn float_type(&mut self) -> Ty {
        match self.tape.below(12) {
            0..5 => Ty::F64,
            5..9 => Ty::Array(Ty::F64.into(), vec![self.size()]),
            9 => Ty::Array(Ty::F64.into(), vec![self.size(), self.size()]),
            10 => Ty::Pair([Ty::F64, Ty::Array(Ty::F64.into(), vec![self.size()])].into()),
            _ => Ty::F32,
        }
    }

    pub fn any_type(&mut self, depth: usize) -> Ty {
        let part = |generator: &mut Self| generator.any_type(depth - 1);
        match self.tape.below(if depth == 0 { 20 } else { 36 }) {
            0..7 => Ty::F64,
            7..13 => Ty::Array(Ty::F64.into(), vec![self.size()]),
            13..15 => Ty::I64,
            15 => Ty::F32,
            16 => Ty::I32,
            17 => Ty::Bool,
            18..20 => Ty::array(Ty::F64, &[ANY]),
            20..24 => Ty::Array(Ty::F64.into(), vec![self.size(), self.size()]),
            24 => Ty::Array(part(self).into(), vec![self.size(), self.size()]),
            25..29 => Ty::Array(part(self).into(), vec![self.size()]),
            29 => Ty::Array(Ty::array(Ty::F64, &[ANY]).into(), vec![self.size()]),
            30 => Ty::array(part(self), &[ANY]),
            31..34 => Ty::Pair([part(self), part(self)].into()),
            34 => Ty::Option(part(self).into()),
            _ => Ty::Either([part(self), part(self)].into()),
        }
    }

    pub fn expression(&mut self, ty: &Ty, fuel: usize) -> String {
        let start = self.tape.position();
        let forms = || forms_of(ty).into_iter().flatten();
        let total: usize = forms().map(|(weight, _)| weight).sum();
        // The first few choices are leaves, so that a tape of zeros ends.
        let choice = self.tape.below(total + 4).checked_sub(4);
        let text = match choice.filter(|_| fuel > 1) {
            None => self.leaf(ty),
            Some(mut choice) => {
                let is_chosen = |&&(weight, _): &&(usize, _)| {
                    let is_chosen = choice < weight;
                    choice = choice.saturating_sub(weight);
                    is_chosen
                };
                fill(self, forms().find(is_chosen).unwrap().1, ty, fuel - 1)
            }
        };
        self.tape.end_span(start);
        text
    }
}

fn forms_of(ty: &Ty) -> Vec<Forms> {
    use forms::*;
    match ty {
        Ty::F64 => vec![
            F64,
            library::F64,
            small::F64,
            statements::F64,
            binding::F64,
            lanes::F64,
            ANY_TYPE,
            DIFFERENTIABLE,
        ],
        Ty::F32 => vec![F32, F32, ANY_TYPE, DIFFERENTIABLE],
        Ty::I64 => vec![I64, I64, ANY_TYPE],
        Ty::I32 => vec![I32, I32, ANY_TYPE],
        Ty::Bool => vec![BOOL, BOOL, ANY_TYPE],
        Ty::Index(_) => vec![INDEX],
        Ty::Pair(_) => vec![PAIR, ANY_TYPE],
        Ty::Option(_) => vec![OPTION, ANY_TYPE],
        Ty::Either(_) => vec![EITHER, ANY_TYPE],
        Ty::Array(element, sizes) => match (&**element, &sizes[..]) {
            (_, [size]) if size == ANY => vec![RAGGED, ANY_TYPE],
            (Ty::F64, [_]) => vec![
                VECTOR,
                FLOAT_ARRAY,
                FLOAT_VECTOR,
                library::VECTOR,
                statements::VECTOR,
                binding::VECTOR,
                ANY_TYPE,
                DIFFERENTIABLE,
            ],
            (Ty::F64, _) => vec![
                MATRIX,
                FLOAT_ARRAY,
                FLOAT_MATRIX,
                lanes::MATRIX,
                library::MATRIX,
                statements::MATRIX,
                ANY_TYPE,
                DIFFERENTIABLE,
            ],
            (_, [_]) => vec![VECTOR, ANY_TYPE],
            _ => vec![MATRIX, ANY_TYPE],
        },
    }
}
