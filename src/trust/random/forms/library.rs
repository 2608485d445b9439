//! Forms for the library's arrays, linear algebra and solvers. Their matrices are well conditioned,
//! and their equations always have solutions.

use super::Forms;

pub const F64: Forms = &[
    (1, "mean(concat($[f;s], [$f]))"),
    (
        1,
        "interp($f, [-1.5, -0.25 + 0.125 * sin($f), 0.375, 2.25], [$f, 0.5, $f, -1.0])",
    ),
    (1, "(searchsorted(sort($[f;s]), $f) as f64)"),
    (1, "sum(cross([$f, $f, 0.5], [1.5, $f, $f]))"),
    (1, "sin(det(shifted($[f;c,c])) / 64.0)"),
    (1, "log_det(shifted($[f;s,s]))"),
    (1, "spectral($[f;s,s])"),
    (
        1,
        "{ let $x = bounded($f); root(|x| x + 0.5 * sin(x + $x) - $x, 0.0) }",
    ),
    (
        1,
        "{ let $x = bounded($f); implicit(|x| exp(x) - 2.0 - $x, stop_gradient(log(2.0 + $x))) }",
    ),
    (1, "decayed(bounded($f), bounded($f))"),
];

pub const VECTOR: Forms = &[
    (2, "cumsum($T)"),
    (2, "softmax($T)"),
    (1, "log_softmax($T)"),
    (1, "sort($T)"),
    (1, "take($T, argsort(build($n, |k| k * 7 % 5)))"),
    (1, "diagonal($[f;n,n])"),
    (1, "column($[f;n,p], 1)"),
    (2, "solve(shifted($[f;n,n]), $T)"),
    (1, "solve_upper(definite($[f;n,n]), $T)"),
    (1, "lstsq(definite($[f;n,n]), $T)"),
    (1, "banded($T, $T)"),
    (1, "balanced(map($T, |x| bounded(x)))"),
];

pub const MATRIX: Forms = &[
    (2, "outer($[f;n], $[f;m])"),
    (1, "matmul(diag($[f;n]) + identity($n), $T)"),
    (2, "solve(shifted($[f;n,n]), $T)"),
    (1, "cholesky_solve(definite($[f;n,n]), $T)"),
    (1, "matmul(inverse(shifted($[f;n,n])), $T)"),
    (1, "matmul(expm(sin($[f;n,n])), $T)"),
    (1, "matmul(qr(definite($[f;n,n])).0, $T)"),
];

/// As [`super::LIBRARY`].
pub const FUNCTIONS: &str = "\
fn bounded(x: f64) -> f64 { if abs(x) < 1e3 { sin(x) } else { 0.5 } }
fn shifted(a: [f64; n, n]) -> [f64; n, n] { build((n, n), |i, j| sin(a[i, j]) + if (i + 1) % n == j { n as f64 + 1.0 } else { 0.0 }) }
fn spectral(a: [f64; n, n]) -> f64 { let m = build((n, n), |i, j| sin(a[i, j]) + if i == j { (4 * n * (i + 1)) as f64 } else { 0.0 }); let ((w, v), (u, s, vt)) = (eigh(m), svd(m)); sum(sin(w) + cos(s)) + sum(sin(v + u * vt)) }
fn banded(a: [f64; n], b: [f64; n]) -> [f64; n] { let k = max(n - 1, 0); solve_tridiagonal(slice(sin(a), 0, k), 3.0 + cos(a), slice(cos(b), 0, k), b) }
fn balanced(b: [f64; n]) -> [f64; n] { root(|x| x + 0.25 * sin(x + sum(x) / (n + 1) as f64) - b, b) }
fn decayed(rate: f64, start: f64) -> f64 { ode(|t, y| [-rate * y[0]], [start], 0.0, [0.01], 1e-13)[0, 0] + ode_stiff(|t, y| [t * rate - y[0]], [start], 0.0, [0.001], 1e-13)[0, 0] }
";
