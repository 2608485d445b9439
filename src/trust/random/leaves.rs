//! The smallest expressions. They favour the latest names, so that little of a program is dead.

use super::form::fill;
use super::generate::Generator;
use super::types::{ANY, Ty};

impl Generator<'_> {
    pub fn leaf(&mut self, target: &Ty) -> String {
        if *target == Ty::F64 && !self.tape.one_in(10) {
            let (name, ty) = self.latest(|_| true).unwrap();
            return self.float_from(name, &ty);
        }
        let is_free = matches!(target, Ty::Index(_)) || !self.tape.one_in(5);
        if is_free && let Some((name, _)) = self.latest(|ty| ty.fits(target)) {
            return name;
        }
        let forms: &[&'static str] = match target {
            Ty::F64 => &[
                "0.75", "1.0", "0.0", "2.0", "(-1.0)", "(-0.3)", "PI", "0.5", "(-0.0)", "1.5",
                "0.1",
            ],
            Ty::F32 => &["($f as f32)", "($f as f32)", "0.3f32"],
            Ty::I64 => &["1", "0", "2", "3", "(-1)", "$s", "$s"],
            Ty::I32 => &["($i as i32)", "2i32"],
            Ty::Bool => &[
                "($f > 0.1)",
                "($f < $f)",
                "($i < $i)",
                "($i % 2 == 0)",
                "($i > 0)",
            ],
            Ty::Index(_) => &["0", "($n - 1)", "($n / 2)", "(($i % $n + $n) % $n)"],
            Ty::Array(_, sizes) if sizes[0] == ANY => &["$[E;s]"],
            Ty::Array(_, sizes) if sizes.len() == 1 => &["build($n, |$x:#n| $E)"],
            Ty::Array(..) => &["build(($n, $m), |$x:#n, $y:#m| $E)"],
            Ty::Pair(_) => &["($E, $F)"],
            Ty::Option(_) => &["Some($E)", "(if $b { Some($E) } else { None })"],
            Ty::Either(_) => &["(if $b { Left($E) } else { Right($F) })"],
        };
        let form = self.tape.pick(forms);
        fill(self, form, target, 0)
    }

    fn latest(&mut self, wanted: impl Fn(&Ty) -> bool) -> Option<(String, Ty)> {
        let scope = self.scope.iter().rev();
        let found: Vec<_> = scope.filter(|(_, ty)| wanted(ty)).collect();
        (!found.is_empty()).then(|| found[self.tape.near(found.len())].clone())
    }

    /// An `f64` that depends on this value.
    fn float_from(&mut self, value: String, ty: &Ty) -> String {
        match ty {
            Ty::F64 => value,
            Ty::Index(size) => {
                let is_indexed =
                    |ty: &Ty| matches!(ty, Ty::Array(_, sizes) if sizes.contains(size));
                let is_array = |ty: &Ty| matches!(ty, Ty::Array(..));
                match (self.latest(is_indexed), self.latest(is_array)) {
                    (Some((name, ty)), _) => self.float_from(name, &ty),
                    (_, Some((name, Ty::Array(element, sizes)))) if sizes.len() == 1 => {
                        let size = &sizes[0];
                        let read = self.float_from(format!("{name}[{value} % {size}]"), &element);
                        format!("(if {size} > 0 {{ {read} }} else {{ 0.5 }})")
                    }
                    _ => format!("(0.25 * {value} as f64)"),
                }
            }
            Ty::F32 | Ty::I64 | Ty::I32 => format!("({value} as f64)"),
            Ty::Bool => format!("(if {value} {{ 0.5 }} else {{ -1.5 }})"),
            Ty::Array(element, sizes) => {
                let index = |size: &String| self.latest(|ty| *ty == Ty::Index(size.clone()));
                let indices: Option<Vec<_>> = sizes.iter().map(index).collect();
                if let Some(indices) = indices {
                    let indices: Vec<_> = indices.into_iter().map(|(name, _)| name).collect();
                    return self.float_from(format!("{value}[{}]", indices.join(", ")), element);
                }
                if sizes.len() == 1 && sizes[0] != ANY && self.tape.one_in(2) {
                    let (size, index) = (&sizes[0], self.leaf(&Ty::Index(sizes[0].clone())));
                    let read = self.float_from(format!("{value}[{index}]"), element);
                    return format!("(if {size} > 0 {{ {read} }} else {{ 0.5 }})");
                }
                if **element == Ty::F64 {
                    return format!("sum({value})");
                }
                let name = self.name();
                let float = self.float_from(name.clone(), element);
                format!("sum(map({value}, |{name}| {float}))")
            }
            Ty::Pair(parts) => {
                let k = self.tape.below(2);
                self.float_from(format!("({value}).{k}"), &parts[k])
            }
            Ty::Option(payload) => {
                let name = self.name();
                let some = self.float_from(name.clone(), payload);
                format!("(match {value} {{ Some({name}) => {some}, None => 0.25 }})")
            }
            Ty::Either(parts) => {
                let name = self.name();
                let [left, right] = [0, 1].map(|k| self.float_from(name.clone(), &parts[k]));
                format!("(match {value} {{ Left({name}) => {left}, Right({name}) => {right} }})")
            }
        }
    }
}
