//! Random functions, compiled by rustc and compared with their traced forms.
//!
//! `COTANGENT_SEED` gives other functions.

use super::rustc::compile;
use crate::emulator;

const FUNCTIONS: usize = 12;

const MAIN: &str = r#"
use cotangent::{Backend, Int, prelude::*};

fn check(name: &str, traced: fn(Vector, Int<usize>) -> Scalar, plain: fn(&[f64], usize) -> f64) {
    let gradient = trace(traced).unwrap().wrt(|(x, _)| x).value_and_grad();
    for backend in [Backend::Interpreter, Backend::Native] {
        let gradient = gradient.compile_with(&Options::new().backend(backend)).unwrap();
        for n in [0, 1, 3, 6] {
            let at = |h: f64| Vec::from_iter((0..2 + 2 * n).map(|k| (1.3 * (k + n) as f64 + 0.4).sin() + h * (k + 1) as f64));
            let (value, slopes) = gradient.call((at(0.0), n)).unwrap();
            let slope: f64 = slopes.iter().zip(1..).map(|(slope, k)| slope * k as f64).sum();
            let expected = (plain(&at(0.0), n), (plain(&at(1e-7), n) - plain(&at(-1e-7), n)) / 2e-7);
            let scale = 1.0 + value.abs() + slope.abs();
            let agrees = (value - expected.0).abs() < 1e-10 * scale && (slope - expected.1).abs() < 1e-4 * scale;
            assert!(agrees, "{name} at {n}, {backend:?}: {value} and {slope}, not {expected:?}");
        }
    }
}
"#;

struct Writer {
    random: fastrand::Rng,
    /// How many loops are open. Loop `k` has the label `'lk` and the counter `ik`.
    loops: usize,
}

impl Writer {
    fn pick(&mut self, choices: &[&str]) -> String {
        choices[self.random.usize(..choices.len())].to_owned()
    }

    fn integer(&mut self) -> String {
        match self.random.u8(..6) {
            0..3 if self.loops > 0 => format!("i{}", self.random.usize(..self.loops)),
            0..5 => self.pick(&["n", "count", "v.len()", "1usize", "usize::from(byte)"]),
            _ => format!("({} + {})", self.integer(), self.integer()),
        }
    }

    fn place(&mut self) -> String {
        match self.random.u8(..8) {
            0 => format!("v[{} % 2]", self.integer()),
            1 => format!("m[{} % 2][{} % (n + 1)]", self.integer(), self.integer()),
            2 => format!("t.1[{} % 3]", self.integer()),
            _ => self.pick(&["a", "b", "c", "t.0"]),
        }
    }

    fn float(&mut self, depth: u8) -> String {
        let less = depth.saturating_sub(1);
        match self.random.u8(..if depth == 0 { 3 } else { 9 }) {
            0 => format!("x[{} % x.len()]", self.integer()),
            1 | 2 => self.place(),
            3 => format!("({} + 0.3 * {})", self.float(less), self.float(less)),
            4 => format!("({} * {}).sin()", self.float(less), self.float(less)),
            5 => format!(
                "(if {} {{ {} }} else {{ {} }})",
                self.condition(),
                self.float(less),
                self.float(less)
            ),
            6 => format!(
                "v.iter().zip(x).map(|(p, q)| (p * q + {}).cos()).sum::<f64>()",
                self.float(0)
            ),
            7 => format!(
                "({{ if {} {{ {} }} {} }})",
                self.condition(),
                self.jump(),
                self.float(less)
            ),
            _ => format!("last.unwrap_or({})", self.float(less)),
        }
    }

    fn condition(&mut self) -> String {
        match self.random.u8(..5) {
            0 | 1 => format!("{} > 0.137", self.float(0)),
            2 | 3 => format!("{} % 3 == {}", self.integer(), self.random.u8(..3)),
            _ => format!(
                "({} {} {})",
                self.condition(),
                self.pick(&["&&", "||"]),
                self.condition()
            ),
        }
    }

    fn jump(&mut self) -> String {
        match self.loops == 0 || self.random.u8(..5) == 0 {
            true => format!("return a + {};", self.float(0)),
            false => format!(
                "{} 'l{};",
                self.pick(&["break", "continue"]),
                self.random.usize(..self.loops)
            ),
        }
    }

    fn block(&mut self, depth: u8) -> String {
        let statements = (0..self.random.u8(1..4)).map(|_| self.statement(depth));
        statements.collect::<Vec<_>>().join("\n")
    }

    fn repeat(&mut self, depth: u8) -> String {
        let (k, range) = (
            self.loops,
            self.pick(&[
                "0..n",
                "(1..=n).rev()",
                "0..3usize",
                "(0..x.len()).step_by(2)",
            ]),
        );
        self.loops += 1;
        let body = self.block(depth);
        self.loops -= 1;
        match self.random.u8(..4) {
            0 => format!("let mut i{k} = 0; 'l{k}: while i{k} < n {{ i{k} += 1; {body} }}"),
            1 => format!(
                "let mut i{k} = 0usize; 'l{k}: loop {{ i{k} += 1; if i{k} > n {{ break; }} {body} }}"
            ),
            _ => format!("'l{k}: for i{k} in {range} {{ {body} }}"),
        }
    }

    fn statement(&mut self, depth: u8) -> String {
        let less = depth.saturating_sub(1);
        match self.random.u8(..if depth == 0 { 7 } else { 14 }) {
            0..3 => format!(
                "{} {} {};",
                self.place(),
                self.pick(&["=", "+=", "-="]),
                self.float(2)
            ),
            3 => format!("let new = {}; v.push(new);", self.float(1)),
            4 => format!(
                "count += 1; byte = byte.wrapping_mul(37) ^ {} as u8;",
                self.integer()
            ),
            5 => format!(
                "last = Some({}); let mut b = c; b *= 0.5; c += b.sin();",
                self.float(1)
            ),
            6 => format!(
                "if {} {{ a += {}; {} }}",
                self.condition(),
                self.float(0),
                self.jump()
            ),
            7 | 8 => format!(
                "if {} {{ {} }} else {{ {} }}",
                self.condition(),
                self.block(less),
                self.block(less)
            ),
            9 => format!(
                "match {} % 4 {{ 0 => {{ {} }} 1 | 2 if n > 1 => {{ {} }} _ => {{}} }}",
                self.integer(),
                self.block(less),
                self.jump()
            ),
            _ => self.repeat(less),
        }
    }

    fn function(&mut self, name: &str) -> String {
        format!(
            "#[cotangent::differentiable] fn {name}(x: &[f64], n: usize) -> f64 {{
                let (mut a, mut b, mut c, mut t) = (x[0], x[1], 0.5f64, (x[1], [x[0]; 3]));
                let (mut v, mut m) = (x.to_vec(), vec![vec![0.25f64; n + 1]; 2]);
                let (mut count, mut byte, mut last) = (0usize, 1u8, None::<f64>);
                {}
                {}
                a + b * c + t.0 * t.1[1] + v.iter().sum::<f64>() + m[1][n] + count as f64 * last.unwrap_or(1.0)
            }}\n",
            self.repeat(2),
            self.block(1)
        )
    }
}

#[test]
fn random_functions_agree_with_plain_rust() {
    let seed = std::env::var("COTANGENT_SEED").map_or(0, |seed| seed.parse().unwrap());
    let (random, loops) = (fastrand::Rng::with_seed(seed), 0);
    let (mut writer, mut source, mut checks) =
        (Writer { random, loops }, MAIN.to_owned(), String::new());
    for name in (0..FUNCTIONS).map(|k| format!("f{k}")) {
        source += &writer.function(&name);
        checks += &format!("check({name:?}, {name}::traced, {name});\n");
    }
    let (program, compiled) = compile(
        "generated",
        &format!("{source}fn main() {{ {checks} }}"),
        &[],
    );
    assert!(
        compiled.status.success(),
        "{}",
        String::from_utf8_lossy(&compiled.stderr)
    );
    let ran = emulator::command(&program).output().unwrap();
    let said = String::from_utf8_lossy(&ran.stderr);
    assert!(ran.status.success(), "in {}.rs: {said}", program.display());
}
