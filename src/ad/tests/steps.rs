//! Over a family of programs, a derivative's steps stay within a constant of its function's.

use super::*;

/// The most steps of a derivative, for each step of the function or element of its argument.
const FIRST_ORDER: u64 = 10;
const SECOND_ORDER: u64 = 40;
/// Every function of the family takes O(n) steps: at most so many an element.
const FUNCTION: u64 = 60;
/// And any derivative of one holds at most so many bytes an element in native code.
const BYTES: usize = 2048;
const SIZES: [usize; 3] = [12, 120, 1200];

const DERIVATIVES: [(&str, u64); 5] = [
    (GRADIENT, FIRST_ORDER),
    (TANGENT, FIRST_ORDER),
    (FORWARD_OVER_REVERSE, SECOND_ORDER),
    (REVERSE_OVER_REVERSE, SECOND_ORDER),
    (REVERSE_OVER_FORWARD, SECOND_ORDER),
];

#[test]
fn reads_views_and_reductions() {
    check_family(include_str!("programs/reads.txt"));
}

#[test]
fn writes() {
    check_family(include_str!("programs/updates.txt"));
}

#[test]
fn chosen_arrays() {
    check_family(include_str!("programs/choices.txt"));
}

/// Newton's iteration gives a factor that has no derivative, but that every direction needs.
#[test]
fn jacobians_and_hessians_run_the_function_once() {
    let steps = |iterations: u64, derivative: &str| {
        let root = format!("iterate({iterations}, a, |s, _| 0.5 * (s + a / s))");
        let body = format!(
            "let g = |x| fold(x, x, |v, a| {{ let a = stop_gradient(a); sin(v * {root}) }});
            let j = {derivative};
            sum(j * j)"
        );
        interpret(&optimised(&source(&body, VALUE), Presence::Tracked), 12).steps
    };
    let for_more_iterations = |derivative| steps(200, derivative) - steps(100, derivative);
    for derivative in [
        "jacobian(g, x)",
        "jacobian(|x| slice(g(x), 0, n - 1), x)",
        "jacobian(|x| grad(|x| sum(g(x)), x), x)",
    ] {
        assert_eq!(for_more_iterations(derivative), for_more_iterations("g(x)"));
    }
}

fn check_family(text: &str) {
    let family = programs(text);
    assert!(!family.is_empty());
    for (name, body) in family {
        let function = optimised(&source(&body, VALUE), Presence::Tracked);
        let work = SIZES.map(|n| interpret(&function, n).steps + n as u64);
        assert!(work[2] <= FUNCTION * SIZES[2] as u64, "{name}: {work:?}");
        let [gradient, tangent, first, second, third] = DERIVATIVES.map(|(derivative, factor)| {
            let context = format!("{name}, {derivative}");
            let source = source(&body, derivative);
            let core = optimised(&source, Presence::Tracked);
            let outcomes = SIZES.map(|n| interpret(&core, n));
            for (Outcome { steps, .. }, work) in outcomes.iter().zip(work) {
                assert!(
                    *steps <= factor * work,
                    "{context}: {steps} steps for {work}"
                );
            }
            let (native, n) = (Native::new(&source), SIZES[2]);
            let expected = numbers(&outcomes[1].results);
            assert_close(&context, &native.run(SIZES[1]).numbers, &expected);
            let peak = native.run(n).peak_bytes;
            assert!(peak <= BYTES * n, "{context}: {peak} bytes");
            expected
        });
        let direction = numbers(&input(SIZES[1]));
        let along = gradient.iter().zip(direction).map(|(a, b)| a * b).sum();
        assert_close(name, &tangent, &[along]);
        assert_close(name, &second, &first);
        assert_close(name, &third, &first);
    }
}

/// Loosely, since some programs compute in `f32`.
pub fn assert_close(context: &str, found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len(), "{context}");
    for (a, b) in found.iter().zip(expected) {
        assert!(
            (a - b).abs() <= 1e-6 * (1.0 + b.abs()),
            "{context}: {a} is not {b}"
        );
    }
}

/// The `name: body` entries of a file, which continue on indented lines.
fn programs(text: &str) -> Vec<(&str, String)> {
    let mut programs: Vec<(&str, String)> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with("//")) {
        match (line.split_once(':'), programs.last_mut()) {
            (Some((name, body)), _) if !line.starts_with(' ') => programs.push((name, body.into())),
            (_, Some((_, body))) => body.push_str(line),
            _ => {}
        }
    }
    programs
}
