//! Blocks, branches, loops and jumps.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Block, Expr, ExprForLoop, ExprIf, Item, Label, Lifetime, Local, Pat, Result, Stmt,
    parse_quote_spanned,
};

use crate::facts::Facts;
use crate::macros::only_panics;
use crate::methods::{ITERABLE, require_kind};
use crate::translator::{Slot, Target, Translator, bare, node, optional, refuse, store, unit};

/// The operands of a chain of `&&`.
fn conditions(e: &Expr) -> Vec<&Expr> {
    match e {
        Expr::Binary(both) if matches!(both.op, BinOp::And(_)) => {
            [conditions(&both.left), conditions(&both.right)].concat()
        }
        _ => vec![e],
    }
}

fn binds(condition: &Expr) -> bool {
    conditions(condition)
        .iter()
        .any(|part| matches!(part, Expr::Let(_)))
}

fn loop_target(label: &Option<Label>) -> Target {
    Target::Loop(label.as_ref().map(|label| label.name.ident.clone()))
}

/// In the copy every jump names its target, since a bare one cannot cross a labelled block.
fn own_label(slot: Slot) -> Label {
    Label {
        name: Lifetime::new(&format!("'__{slot}"), Span::call_site()),
        colon_token: Default::default(),
    }
}

/// Refuses a branch whose value plainly exists only while tracing.
fn check_choice(value: &Expr) -> Result<()> {
    match bare(value) {
        Expr::Closure(_) => refuse(
            value,
            "choose a closure at run time",
            "branch inside one closure",
        ),
        Expr::Range(_) => refuse(value, "choose a range at run time", "choose its ends"),
        Expr::Block(block) => check_tail(&block.block),
        _ => Ok(()),
    }
}

fn check_tail(block: &Block) -> Result<()> {
    match block.stmts.last() {
        Some(Stmt::Expr(value, None)) => check_choice(value),
        _ => Ok(()),
    }
}

impl Translator {
    pub fn control(&mut self, e: &mut Expr) -> Result<TokenStream> {
        let span = e.span();
        if let Some(plainer) = self.without_sugar(e) {
            *e = plainer;
            return self.expr(e);
        }
        let kind = match e {
            Expr::Block(block) => {
                let Some(label) = &block.label else {
                    return Ok(self.block(&mut block.block)?.0);
                };
                let target = Target::Block(label.name.ident.clone());
                let (slot, (body, _)) = self.within(target, |this| this.block(&mut block.block))?;
                block.label = Some(own_label(slot));
                if !self.jumps.contains(&slot) {
                    return Ok(body);
                }
                quote!(Labelled(#slot, #body))
            }
            Expr::If(branch) => self.branch(branch)?,
            Expr::Match(choice) if !choice.arms.is_empty() => {
                let (value, mut arms) = (self.expr(&mut choice.expr)?, Vec::new());
                for arm in &mut choice.arms {
                    check_choice(&arm.body)?;
                    arm.comma.get_or_insert_default();
                    arms.push(self.scoped(|this| {
                        let pattern = this.pattern(&mut arm.pat, true)?;
                        let guard =
                            this.optional(arm.guard.as_mut().map(|(_, guard)| &mut **guard))?;
                        let body = this.expr(&mut arm.body)?;
                        Ok(quote!(__p::Arm { pattern: #pattern, guard: #guard, body: #body }))
                    })?);
                }
                quote!(Match(#value, ::std::vec![#(#arms),*]))
            }
            Expr::ForLoop(looped) => self.for_loop(looped)?,
            Expr::While(looped) => {
                let (slot, (condition, (body, _))) = self
                    .within(loop_target(&looped.label), |this| {
                        Ok((this.expr(&mut looped.cond)?, this.block(&mut looped.body)?))
                    })?;
                looped.label = Some(own_label(slot));
                quote!(While(#slot, #condition, #body))
            }
            Expr::Loop(looped) => {
                let target = loop_target(&looped.label);
                let (slot, (body, _)) = self.within(target, |this| this.block(&mut looped.body))?;
                looped.label = Some(own_label(slot));
                quote!(Loop(#slot, #body))
            }
            Expr::Break(jump) => {
                let slot = self.jump(span, |target| is_target(target, &jump.label))?;
                jump.label = Some(own_label(slot).name);
                self.leave(span, slot, jump.expr.as_deref_mut())?
            }
            Expr::Continue(jump) => {
                let slot = self.jump(span, |target| is_target(target, &jump.label))?;
                jump.label = Some(own_label(slot).name);
                quote!(Continue(#slot))
            }
            Expr::Return(jump) => {
                let slot = self.jump(span, |target| *target == Target::Function)?;
                self.leave(span, slot, jump.expr.as_deref_mut())?
            }
            Expr::Unsafe(block) => {
                return refuse(block.unsafe_token, "use `unsafe`", "write the safe form");
            }
            Expr::Let(_) => return refuse(e, "use `let` here", "use a `match`"),
            _ => {
                return refuse(
                    e,
                    "use this kind of expression",
                    "do it outside, and pass the result",
                );
            }
        };
        let chooses = match e {
            Expr::If(branch) => branch.else_branch.is_some(),
            Expr::Match(choice) => choice.arms.len() > 1,
            _ => false,
        };
        if chooses {
            store(e);
        }
        Ok(node(span, kind))
    }

    /// `?`, `if let` and `while let`, as `match` and `loop`.
    fn without_sugar(&mut self, e: &Expr) -> Option<Expr> {
        let span = e.span();
        Some(match e {
            Expr::Try(tried) => {
                let option = &tried.expr;
                parse_quote_spanned!(span=> match (#option) { Some(value) => value, None => return None })
            }
            Expr::While(looped) if binds(&looped.cond) => {
                let (label, condition, body) = (&looped.label, &looped.cond, &looped.body);
                parse_quote_spanned!(span=> #label loop { if #condition #body else { break } })
            }
            Expr::If(branch) if binds(&branch.cond) => {
                let (then, parts) = (&branch.then_branch, conditions(&branch.cond));
                let otherwise = branch
                    .else_branch
                    .as_ref()
                    .map_or(quote!({}), |(_, e)| quote!(#e));
                let test = |part: &Expr, then: TokenStream, otherwise: &TokenStream| match part {
                    Expr::Let(syn::ExprLet { pat, expr, .. }) => {
                        quote_spanned!(span=> match (#expr) { #pat => #then, _ => #otherwise })
                    }
                    _ => quote_spanned!(span=> if #part { #then } else { #otherwise }),
                };
                if let [only] = parts[..] {
                    return syn::parse2(test(only, quote!(#then), &otherwise)).ok();
                }
                // The `else` must not see the chain's names.
                let done = Lifetime::new(&format!("'__chain{}", self.slot()), span);
                let taken = quote_spanned!(span=> break #done (#then));
                let tests = parts
                    .iter()
                    .rfold(taken, |then, part| test(part, then, &quote!({})));
                parse_quote_spanned!(span=> #done: { #tests; #otherwise })
            }
            _ => return None,
        })
    }

    fn jump(&mut self, span: Span, is_wanted: impl Fn(&Target) -> bool) -> Result<Slot> {
        let found = self
            .targets
            .iter()
            .rev()
            .find(|(target, _)| is_wanted(target));
        let &(_, slot) =
            found.ok_or_else(|| syn::Error::new(span, "this jump has no loop to leave"))?;
        self.jumps.push(slot);
        Ok(slot)
    }

    fn leave(&mut self, span: Span, slot: Slot, value: Option<&mut Expr>) -> Result<TokenStream> {
        let value = match value {
            Some(value) => {
                check_choice(value)?;
                self.expr(value).inspect(|_| store(value))?
            }
            None => unit(span),
        };
        Ok(quote!(Break(#slot, #value)))
    }

    fn branch(&mut self, branch: &mut ExprIf) -> Result<TokenStream> {
        let condition = self.expr(&mut branch.cond)?;
        if let (Some(message), None) = (only_panics(&branch.then_branch), &branch.else_branch) {
            branch.then_branch.stmts.clear();
            return Ok(quote!(PanicIf(#condition, #message)));
        }
        check_tail(&branch.then_branch)?;
        let then = self.block(&mut branch.then_branch)?.0;
        let otherwise = match &mut branch.else_branch {
            Some((_, otherwise)) => check_choice(otherwise).and_then(|()| self.expr(otherwise))?,
            None => unit(branch.if_token.span),
        };
        Ok(quote!(If(#condition, #then, #otherwise)))
    }

    fn for_loop(&mut self, looped: &mut ExprForLoop) -> Result<TokenStream> {
        let items = self.expr(&mut looped.expr)?;
        require_kind(&mut looped.expr, ITERABLE);
        let (before, earlier_jumps) = (self.uses.clone(), self.jumps.len());
        let (label, (pattern, (body, mut pushed))) =
            self.within(loop_target(&looped.label), |this| {
                Ok((
                    this.pattern(&mut looped.pat, false)?,
                    this.block(&mut looped.body)?,
                ))
            })?;
        looped.label = Some(own_label(label));
        let runs_whole = self.jumps[earlier_jumps..].iter().all(|&slot| slot > label);
        pushed.retain(|&slot| runs_whole && slot < label && self.uses[slot] == before[slot] + 1);
        Ok(quote!(For(__p::For {
            label: #label,
            pattern: #pattern,
            items: #items,
            body: #body,
            pushed: ::std::vec![#(#pushed),*],
        })))
    }

    /// Also gives the variables that its own statements `push` to.
    fn block(&mut self, block: &mut Block) -> Result<(TokenStream, Vec<Slot>)> {
        let (span, outer) = (block.span(), self.variables.len());
        let (mut items, mut statements, mut pushed) = (Vec::new(), Vec::new(), Vec::new());
        let (mut has_value, count) = (false, block.stmts.len());
        for (k, statement) in block.stmts.iter_mut().enumerate() {
            if let Stmt::Macro(call) = statement {
                let (attrs, mac) = (Vec::new(), call.mac.clone());
                *statement =
                    Stmt::Expr(Expr::Macro(syn::ExprMacro { attrs, mac }), call.semi_token);
            }
            match statement {
                Stmt::Local(local) => statements.push(self.local(local)?),
                Stmt::Expr(e, semicolon) => {
                    if let Expr::MethodCall(call) = e
                        && call.method == "push"
                    {
                        pushed.extend(self.variable(&call.receiver));
                    }
                    has_value = semicolon.is_none() && k + 1 == count;
                    statements.push(self.expr(e)?);
                    if !has_value {
                        semicolon.get_or_insert_default();
                    }
                }
                Stmt::Item(
                    item @ (Item::Const(_)
                    | Item::Static(_)
                    | Item::Use(_)
                    | Item::Fn(_)
                    | Item::Type(_)
                    | Item::Struct(_)),
                ) => {
                    items.push(item.clone());
                }
                _ => return refuse(statement, "hold this item", "move it out of the function"),
            }
        }
        self.variables.truncate(outer);
        statements.extend((!has_value).then(|| unit(span)));
        let sequence = node(span, quote!(Sequence(::std::vec![#(#statements),*])));
        Ok((quote!({ #(#items)* #sequence }), pushed))
    }

    fn local(&mut self, local: &mut Local) -> Result<TokenStream> {
        let (mut value, mut otherwise, mut facts) = (None, None, Facts::default());
        if let Some(init) = &mut local.init {
            facts = self.facts_of(&init.expr);
            value = Some(self.expr(&mut init.expr)?);
            otherwise = init
                .diverge
                .as_mut()
                .map(|(_, e)| self.expr(e))
                .transpose()?;
        }
        let is_name = match &local.pat {
            Pat::Type(typed) => matches!(*typed.pat, Pat::Ident(_)),
            pattern => matches!(pattern, Pat::Ident(_)),
        };
        let pattern = self.pattern(&mut local.pat, otherwise.is_some())?;
        if let Some(&(_, slot)) = self
            .variables
            .last()
            .filter(|_| is_name && otherwise.is_none())
        {
            facts.is_mutable = self.facts[slot].is_mutable;
            self.facts[slot] = facts;
        }
        let (value, otherwise) = (optional(value), optional(otherwise));
        Ok(node(
            local.let_token.span,
            quote!(Let(#pattern, #value, #otherwise)),
        ))
    }
}

fn is_target(target: &Target, label: &Option<Lifetime>) -> bool {
    match (target, label) {
        (Target::Loop(_), None) => true,
        (Target::Loop(Some(name)) | Target::Block(name), Some(label)) => *name == label.ident,
        _ => false,
    }
}
