//! Forms for small arrays of constant size: nests that unroll, indices that are one of a few
//! constants, products with constant zeros, and Jacobians of recurrences.

use super::Forms;

pub const F64: Forms = &[
    (
        2,
        "{ let $x = [$f, $f, $f, 0.5]; $x[(if $b { 0 } else { 2 }) + (if $b { 1 } else { 0 })] }",
    ),
    (
        1,
        "{ let $x = $[f;c,c]; sum(sin(update($x, argmax(build($c, |$y:#c| ($y * 5 + $i) % 7~)), $[f;c]))) }",
    ),
    (
        1,
        "sum(sin(update($[f;c], if $b { 0 } else { $c - 1 }, $f)))",
    ),
    (1, "sum(pivoted(shifted($[f;c,c]), $[f;c]))"),
    (
        2,
        "{ let $x = [$f, 0.0, -0.0, 1.0]; dot($x, [0.0, $f, $f, $f]) - 0.0 * $f }",
    ),
    (1, "atan(1.0 / (0.0 * $f + -0.0 * $f))"),
    (
        2,
        "{ let $x = $f; let $y = $f; sum(fold($[f;s], [$x, 0.5, $y], |u, v| matvec(stack([[0.5, 0.0, 0.25], [0.0, 0.5, 0.0], [v, 0.0, 0.0]]), u))) }",
    ),
    (2, "sum(sin(orbit_slopes([$f, $f, $f], $[f;s])))"),
    // Gradients by a few numbers through a recurrence over data, which are preaccumulated.
    (
        2,
        "{ let $w = $[f;s]; grad(|$x:f| fold($w, $f, |$y:f, $z:f| $1($y) * $x + $f)~, $f) }",
    ),
    (
        2,
        "{ let $w = $[f;s]; let g = grad(|(a, b)| { let (u, t) = fold($w, (a, 0.0), |(u, t), v| (0.5 * sqrt(1.0 + u * u * sin(b + v) + u * u), t + $1(u) * v)); $2(u, t) }, ($f, $f)); g.0 - g.1 }",
    ),
    (1, "{ let $x = $f; exp(-$x * $x) }"),
    (1, "{ let $x = $g; exp(-$x * $x) as f64 }"),
];

/// As [`super::LIBRARY`]. The orbit contracts, since no tolerance suits a chaotic one.
pub const FUNCTIONS: &str = "\
fn pivoted(a: [f64; n, n], b: [f64; n]) -> [f64; n] { let (u, c) = iterate(n, (a, b), |(u, c), k| { let p = k + argmax(build(n - k, |i| abs(u[k + i, k]))); let from = |i| if i == k { p } else if i == p { k } else { i }; let by = |i| if i > k { u[from(i), k] / u[p, k] } else { 0.0 }; (build((n, n), |i, j| u[from(i), j] - by(i) * u[p, j]), build(n, |i| c[from(i)] - by(i) * c[p])) }); iterate(n, c, |x, k| { let i = n - 1 - k; update(x, i, (x[i] - dot(slice(u[i], i + 1, n), slice(x, i + 1, n))) / u[i, i]) }) }
fn orbit_slopes(at: [f64; 3], v: [f64; n]) -> [f64; n, 3] { jacobian(|p| map(scan(v, (p[0], 0.5), |(a, b), x| while_loop((0, (a, b)), |s| s.0 < 2, |(k, (a, b))| (k + 1, (sin(b * tanh(p[1]) + x), 0.5 * a - 0.4 * cos(tanh(p[2]) * b)))).1), |s| s.0 + s.1), at) }
";
