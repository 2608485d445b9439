//! What a file is made of: functions, constants and `use`.

use std::sync::Arc;

use super::scope::Scope;
use super::{Names, Parser};
use crate::builder::{BinaryOp, Ty};
use crate::error::Result;
use crate::syntax::Span;
use crate::syntax::ast::{
    Callback, Declared, Expr, ExprKind, Function, Link, Magnitude, Operator, Param, Signature,
};
use crate::syntax::lex::Token;

impl<'a> Parser<'a, '_> {
    /// `earlier` holds the names that each file before this one defines or uses.
    pub(super) fn item(&mut self, earlier: &[Names<'a>]) -> Result<()> {
        (self.scope, self.size_names, self.integer_params) =
            (Scope::default(), Vec::new(), Vec::new());
        let item = if self.eat_word("use")? {
            return self.import(earlier);
        } else if self.eat_word("const")? {
            self.constant()?
        } else {
            self.function()?
        };
        let span = item.signature.span;
        self.tree.items.push(item);
        self.define(self.files.text(span), self.tree.items.len() - 1, span)
    }

    fn define(&mut self, name: &'a str, item: usize, site: Span) -> Result<()> {
        let Some(other) = self.names.insert(name, item).filter(|&other| other != item) else {
            return Ok(());
        };
        let [first, second] = [other, item].map(|k| self.tree.items[k].signature.span);
        let [first, second] = [first, second].map(|span| self.files.location(span));
        let kind = if self.tree.items[item].is_constant {
            "constant"
        } else {
            "function"
        };
        let message =
            format!("duplicate {kind}: `{name}` is defined twice, at {first} and {second}");
        Err(self.files.error(site, message))
    }

    fn import(&mut self, earlier: &[Names<'a>]) -> Result<()> {
        let Token::Text(_) = self.token else {
            return Err(self.unexpected("a file's name in quotes, as in `use \"priors.ct\";`"));
        };
        let site = self.advance()?;
        self.expect(";")?;
        let Some(&file) = self.files.used.get(&site) else {
            let message =
                "`use` needs a model that is loaded from a path, to find the file beside it";
            return Err(self.files.error(site, message));
        };
        let mut names = Vec::from_iter(&earlier[file as usize]);
        names.sort_by_key(|&(_, item)| item);
        (names.into_iter()).try_for_each(|(name, &item)| self.define(name, item, site))
    }

    /// A constant is a function of nothing, which its name calls.
    fn constant(&mut self) -> Result<Function> {
        let (span, name) = (self.span, self.name("a constant's name")?);
        self.expect(":")?;
        let result = self.declared()?;
        self.expect("=")?;
        let body = self.expression()?;
        self.expect(";")?;
        if let Some(value) = self.integer(&body) {
            self.tree.integers.insert(self.tree.items.len(), value);
        }
        let signature = Signature {
            name: name.into(),
            span,
            params: Vec::new(),
            bound_inputs: Vec::new(),
            first_callback: None,
            size_names: Vec::new(),
            result,
        };
        Ok(Function {
            signature: Arc::new(signature),
            params: Vec::new(),
            constraints: Vec::new(),
            body,
            is_constant: true,
            has_statements: self.scope.has_statements(),
        })
    }

    /// The value of plain arithmetic on integer literals and such constants, which can be a size.
    fn integer(&self, expr: &Expr) -> Option<i64> {
        let step = |left: i64, (link, _): &(Link, Span)| {
            let Link::Operator(Operator::Arithmetic(op), right) = link else {
                return None;
            };
            let right = self.integer(right)?;
            match op {
                BinaryOp::Add => left.checked_add(right),
                BinaryOp::Sub => left.checked_sub(right),
                BinaryOp::Mul => left.checked_mul(right),
                BinaryOp::Div => left.checked_div(right),
                _ => left.checked_rem(right),
            }
        };
        match &expr.kind {
            ExprKind::Number(number) => match number.value {
                Magnitude::Integer { digits, negative } => {
                    Some(i64::try_from(digits).ok()? * if negative { -1 } else { 1 })
                }
                Magnitude::Float(..) => None,
            },
            ExprKind::Item(item) => self.tree.integers.get(item).copied(),
            ExprKind::Chain(first, links) => links.iter().try_fold(self.integer(first)?, step),
            _ => None,
        }
    }

    fn function(&mut self) -> Result<Function> {
        self.expect("fn")?;
        let (span, name) = (self.span, self.name("a function's name")?);
        self.expect("(")?;
        self.in_parameters = true;
        let (mut values, mut attributes) = (Vec::new(), Vec::new());
        let (params, _) = self.list(")", |p| {
            let pending = p.attributes()?;
            let param = p.parameter(&mut values)?;
            if pending.is_some() && attributes.len() == values.len() {
                return Err(p.files.error(p.previous, "a function takes no constraint"));
            }
            attributes.extend((attributes.len() < values.len()).then_some(pending));
            Ok(param)
        })?;
        self.in_parameters = false;
        self.bind_sizes(&params, &values)?;
        let result = self.result_type(span)?;
        let (mut constraints, mut bound_inputs) = (Vec::new(), Vec::new());
        for (position, pending) in attributes.iter().enumerate() {
            let parsed =
                (pending.as_ref()).map(|pending| self.constraint(pending, &values, position));
            let (constraint, inputs) = parsed.transpose()?.unzip();
            constraints.push(constraint);
            bound_inputs.push(inputs.unwrap_or_default());
        }
        let body = self.block()?;
        let signature = Signature {
            name: name.into(),
            span,
            params: values,
            bound_inputs,
            first_callback: params.iter().find_map(|p| Some(p.callback.as_ref()?.name)),
            size_names: self.size_names.iter().map(|&name| name.into()).collect(),
            result,
        };
        Ok(Function {
            signature: Arc::new(signature),
            params,
            constraints,
            body,
            is_constant: false,
            has_statements: self.scope.has_statements(),
        })
    }

    /// The type after `->`, or else the unit.
    fn result_type(&mut self, span: Span) -> Result<Declared> {
        if self.eat("->")? {
            return self.declared();
        }
        let (ty, sizes) = (Ty::unit(), Vec::new());
        Ok(Declared { ty, sizes, span })
    }

    /// Adds it to `values` unless it is a function.
    fn parameter(&mut self, values: &mut Vec<(String, Declared)>) -> Result<Param> {
        let is_mut = self.eat_mut()?;
        let (span, name) = (self.span, self.name("a parameter's name")?);
        if self.scope.find(name).is_some() {
            let message = format!("duplicate parameter: `{name}` is declared twice");
            return Err(self.files.error(span, message));
        }
        self.expect(":")?;
        if self.eat_word("impl")? {
            if !self.eat_word("Fn")? {
                return Err(self.unexpected("`Fn`, as in `impl Fn(f64) -> f64`"));
            }
            self.expect("(")?;
            let (params, _) = self.list(")", Self::declared)?;
            let result = self.result_type(span)?;
            return Ok(Param {
                local: self.scope.bind(name, false),
                callback: Some(Callback {
                    name: span,
                    params,
                    result,
                }),
            });
        }
        let mut declared = self.declared()?;
        declared.span = span.to(declared.span);
        self.integer_params
            .extend((declared.ty == Ty::I64).then_some(name));
        values.push((name.into(), declared));
        Ok(Param {
            local: self.scope.bind(name, is_mut),
            callback: None,
        })
    }

    /// Makes a local of each size name that no parameter has.
    fn bind_sizes(&mut self, params: &[Param], values: &[(String, Declared)]) -> Result<()> {
        for size in self.size_names.clone() {
            let Some(local) = self.scope.find(size) else {
                self.scope.bind(size, false);
                continue;
            };
            let (span, kind) = match values.iter().find(|(name, _)| name == size) {
                Some((_, declared)) if declared.ty == Ty::I64 => continue,
                Some((_, Declared { ty, span, .. })) => (*span, format!("of type `{ty}`")),
                None => {
                    let callback = params[local.index as usize].callback.as_ref();
                    (
                        callback.expect("it is no value").name,
                        "that is a function".into(),
                    )
                }
            };
            let message =
                format!("`{size}` names both a size, which is an `i64`, and a parameter {kind}");
            return Err(self.files.error(span, message));
        }
        let callbacks = params.iter().filter_map(|param| param.callback.as_ref());
        for declared in
            callbacks.flat_map(|callback| callback.params.iter().chain([&callback.result]))
        {
            let is_given = |size: &usize| {
                self.integer_params.contains(&self.size_names[*size])
                    || (values.iter()).any(|(_, value)| value.named_sizes().any(|own| own == *size))
            };
            if let Some(size) = declared.named_sizes().find(|size| !is_given(size)) {
                let name = self.size_names[size];
                let message = format!(
                    "no array or `i64` parameter gives the size `{name}`: write `_` for any size"
                );
                return Err(self.files.error(declared.span, message));
            }
        }
        Ok(())
    }
}
