//! The Rust module that calls an object file. It is safe because both are made from one
//! [`Side`] for each direction, and share a symbol that has a hash of their types.

use std::ops::Range;

use super::interface::{Part, Side};
use super::names::{Language, distinct};
use crate::ir::Type;

/// The patterns of the first and the second case of a variant with so many payloads.
fn cases(payloads: &[Part]) -> [&'static str; 2] {
    match payloads.len() {
        1 => ["Some", "None"],
        _ => ["export::Either::Left", "export::Either::Right"],
    }
}

fn tuple(parts: impl Iterator<Item = String>) -> String {
    match &parts.collect::<Vec<_>>()[..] {
        [only] => format!("({only},)"),
        parts => format!("({})", parts.join(", ")),
    }
}

fn leaf_type(ty: &Type, is_borrowed: bool) -> String {
    if ty.is_scalar() {
        return ty.to_string();
    }
    let element = leaf_type(ty.element(), false);
    match (ty.rank(), is_borrowed) {
        (1, true) => format!("&[{element}]"),
        (1, false) => format!("Vec<{element}>"),
        (rank, true) => format!("export::TensorView<'_, {element}, {rank}>"),
        (rank, false) => format!("export::Tensor<{element}, {rank}>"),
    }
}

fn type_of(side: &Side, part: &Part, is_borrowed: bool) -> String {
    let inner = |part| type_of(side, part, is_borrowed);
    match part {
        Part::Leaf(leaf) => leaf_type(&side.leaves[*leaf].ty, is_borrowed),
        Part::Unit(_) => "()".into(),
        Part::Tuple(parts) => tuple(parts.iter().map(inner)),
        Part::Variant(_, payloads) => match &payloads[..] {
            [left, right] => format!("export::Either<{}, {}>", inner(left), inner(right)),
            _ => format!("Option<{}>", inner(&payloads[0])),
        },
    }
}

fn blank(part: &Part) -> String {
    match part {
        Part::Leaf(_) | Part::Unit(_) => "Default::default()".into(),
        Part::Tuple(parts) => tuple(parts.iter().map(blank)),
        Part::Variant(_, payloads) if payloads.len() == 1 => "None".into(),
        Part::Variant(_, payloads) => format!("export::Either::Left({})", blank(&payloads[0])),
    }
}

fn leaves(part: &Part) -> Range<usize> {
    let end = |parts: &[Part]| leaves(&parts[parts.len() - 1]).end;
    match part {
        Part::Leaf(leaf) | Part::Unit(leaf) => *leaf..leaf + 1,
        Part::Tuple(parts) => leaves(&parts[0]).start..end(parts),
        Part::Variant(tag, payloads) => *tag..end(payloads),
    }
}

/// Lines of a function's body.
#[derive(Default)]
struct Body {
    text: String,
    depth: usize,
}

impl Body {
    fn line(&mut self, line: String) {
        self.text += &format!("{:1$}{line}\n", "", 12 + 4 * self.depth);
    }

    fn block(&mut self, head: String, inside: impl FnOnce(&mut Self)) {
        self.line(head + " {");
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line("}".into());
    }

    fn write(&mut self, part: &Part, place: &str) {
        match part {
            Part::Leaf(leaf) => self.line(format!("call.write({leaf}, &{place})?;")),
            Part::Unit(_) => self.line(format!("call.write_unused({:?});", leaves(part))),
            Part::Tuple(parts) => (parts.iter().enumerate())
                .for_each(|(k, part)| self.write(part, &format!("{place}.{k}"))),
            Part::Variant(tag, payloads) => {
                self.line(format!("call.write_unused({:?});", leaves(part)));
                for (k, (payload, case)) in payloads.iter().zip(cases(payloads)).enumerate() {
                    self.block(format!("if let {case}(part) = {place}"), |body| {
                        body.line(format!("call.write({tag}, &{})?;", k == 0));
                        body.write(payload, "part");
                    });
                }
            }
        }
    }

    fn lend(&mut self, side: &Side, part: &Part, place: &str) {
        match part {
            Part::Leaf(leaf) if !side.leaves[*leaf].ty.is_scalar() => {
                self.line(format!("call.lend({leaf}, &mut {place});"))
            }
            Part::Tuple(parts) => (parts.iter().enumerate())
                .for_each(|(k, part)| self.lend(side, part, &format!("{place}.{k}"))),
            _ => {}
        }
    }

    fn read(&mut self, part: &Part, place: &str) {
        match part {
            Part::Leaf(leaf) => self.line(format!("call.read({leaf}, &mut {place})?;")),
            Part::Unit(_) => {}
            Part::Tuple(parts) => (parts.iter().enumerate())
                .for_each(|(k, part)| self.read(part, &format!("{place}.{k}"))),
            Part::Variant(tag, payloads) => {
                for (k, case) in cases(payloads).into_iter().enumerate() {
                    let head = format!("if {}call.tag({tag})", ["", "!"][k]);
                    self.block(head, |body| match payloads.get(k) {
                        Some(payload) => body.read_payload(payload, case, place),
                        None => body.line(format!("{place} = None;")),
                    });
                }
            }
        }
    }

    /// Keeps the memory of the payload that is there, if it is of the same case.
    fn read_payload(&mut self, payload: &Part, case: &str, place: &str) {
        self.block(format!("if !matches!({place}, {case}(_))"), |body| {
            body.line(format!("{place} = {case}({});", blank(payload)))
        });
        self.block(format!("if let {case}(part) = &mut {place}"), |body| {
            body.read(payload, "(*part)")
        });
    }
}

pub fn wrapper(
    name: &str,
    symbol: &str,
    names: &[&str],
    arguments: &Side,
    result: &Side,
) -> String {
    let name = &distinct(Language::Rust, &[name])[0];
    let (names, output) = (distinct(Language::Rust, names), &result.parts[0]);
    let (mut body, mut parameters, mut passed) = (Body::default(), String::new(), String::new());
    for (name, part) in names.iter().zip(&arguments.parts) {
        parameters += &format!("        {name}: {},\n", type_of(arguments, part, true));
        passed += &format!("{name}, ");
        body.write(part, name);
    }
    body.lend(result, output, "(*output)");
    body.line("call.run()?;".into());
    body.read(output, "(*output)");
    let (body, version) = (body.text, env!("CARGO_PKG_VERSION"));
    let (output, blank) = (type_of(result, output, false), blank(output));
    format!(
        r#"/// A function that cotangent {version} compiled ahead of time.
#[allow(nonstandard_style, unsafe_code, unused, clippy::all, clippy::pedantic)]
pub mod {name} {{
    use ::cotangent_runtime::export::{{self, __private}};

    #[link(name = "{symbol}", kind = "static")]
    unsafe extern "C" {{
        #[link_name = "{symbol}"]
        static FUNCTION: __private::Function;
    }}

    /// What the function gives.
    pub type Output = {output};

    /// Calls the function, in a workspace that the thread keeps until it ends.
    #[inline]
    pub fn call(
{parameters}    ) -> Result<Output, export::Error> {{
        let mut output: Output = {blank};
        __private::in_thread_workspace(|workspace| call_into(workspace, {passed}&mut output))?;
        Ok(output)
    }}

    /// Calls the function, and overwrites `output` in its own memory where it can. After an error,
    /// what that holds is unspecified.
    #[inline]
    pub fn call_into(
        workspace: &mut export::Workspace,
{parameters}        output: &mut Output,
    ) -> Result<(), export::Error> {{
        // SAFETY: the object file was made with this module, and has a leaf of each type here.
        unsafe {{
            let mut call = __private::Call::new(&FUNCTION, workspace)?;
{body}        }}
        Ok(())
    }}
}}
"#
    )
}
