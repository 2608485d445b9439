//! The forms of expression, with their weights.
//!
//! | in a form | stands for |
//! |---|---|
//! | `$f $g $i $j $b` | an `f64`, `f32`, `i64`, `i32`, `bool` |
//! | `$T $E` | the wanted type, and its element or first part |
//! | `$F` | its second part |
//! | `$U $V` | a random type |
//! | `$X $Y` | a random type of floats with known sizes |
//! | `$[f;s,t] $?U $/UV $(UV)` | an array, an `Option`, an `Either`, a pair |
//! | `$#s` | an index below a size |
//! | `$n $m` | the wanted sizes. `$h` and `$r` are the halves of `$n`, and `$p` is `$n + 2` |
//! | `$s $t`, `$c` | a random size, and a constant one |
//! | `$x $y $z $w` | a new name. `$x:T` is in scope until `~`, and `$x=T` from the next `;` |
//! | `$'T` | the type itself |
//! | `$1 $2` | a function of one or two floats, in a safe range |
//! | `^` | hides all but the latest name from here on |

pub mod binding;
pub mod lanes;
pub mod library;
pub mod small;
pub mod statements;

pub type Forms = &'static [(usize, &'static str)];

pub const ANY_TYPE: Forms = &[
    (14, "{ let $x=U = $U; $T }"),
    (8, "{ let $x=[f;s] = $[f;s]; $T }"),
    (4, "{ let $x=T = $T; $T }"),
    (10, "(if $b { $T } else { $T })"),
    (3, "(if $s > 0 { $[T;s][$#s] } else { $T })"),
    (1, "$[T;c][$#c]"),
    (1, "(if $s * $t > 0 { $[T;s,t][$#s, $#t] } else { $T })"),
    (1, "$(TU).0"),
    (1, "{ let ($x=U, $y=V) = $(UV); $T }"),
    (2, "(match $?U { Some($x:U) => $T~, None => $T })"),
    (2, "(match $/UV { Left($x:U) => $T~, Right($y:V) => $T })"),
    (4, "fold($[f;s], $T, |$x:T, $y:f| $T)"),
    (1, "fold($[U;s], $T, |$x:T, $y:U| $T)"),
    (6, "iterate($s, $T, |$x:T, $y:#s| $T)"),
    (2, "{ let $x=U = iterate($s, $U, |$y:U, $z:#s| $U~); $T }"),
    (
        2,
        "while_loop((0, $T), |($x:i, $y:T)| $x < $s && $b~, |($z:i, $w:T)| ($z + 1, $T)).1",
    ),
    (2, "recompute(|| $T)"),
    (1, "stop_gradient($T)"),
    (
        1,
        "{ let $x = |$y:U| $T~; if $b { $x($U) } else { $x($U) } }",
    ),
    (2, "{ let $x=X = grad(|$y:X| $f~, $X); $T }"),
    (2, "{ let ($x=Y, $y=Y) = jvp(|$z:X| $Y~, $X, $X); $T }"),
    (2, "{ let ($x=Y, $y=X) = vjp(|$z:X| $Y~, $X, $Y); $T }"),
    (1, "{ let $x=U = grad(|$y:U| $f~, $U); $T }"),
];

/// For floats and arrays of them, with known sizes.
pub const DIFFERENTIABLE: Forms = &[
    (4, "grad(|$x:T| $f~, $T)"),
    (3, "jvp(|$x:X| $T~, $X, $X).1"),
    (2, "vjp(|$x:T| $Y~, $T, $Y).1"),
    (
        3,
        "{ let $x = $X; let $y = |$z:X| ^$T; custom_vjp($x, |x| ($y(x), x), |x, d| vjp($y, x, d).1) }",
    ),
    (
        1,
        "custom_vjp($T, |x| (sin(x), cos(x)), |slope, d| slope * d)",
    ),
];

pub const F64: Forms = &[
    (16, "($f + $f)"),
    (1, "random_uniform($i, $i)"),
    (1, "random_normal(7, $i)"),
    (8, "($f - $f)"),
    (22, "($f * $f)"),
    (4, "($f / (abs($f) + 0.5))"),
    (2, "($f / $f)"),
    (3, "(-$f)"),
    (24, "$1($f)"),
    (10, "$2($f, $f)"),
    (3, "powi($f, $i % 4)"),
    (2, "powi($f, 2)"),
    (2, "($i as f64)"),
    (3, "($g as f64)"),
    (26, "sum(build($s, |$x:#s| $f))"),
    (6, "sum($[f;s])"),
    (2, "sum($[f;_])"),
    (4, "sum($[f;s,t])"),
    (4, "dot($[f;s], $[f;s])"),
    (
        3,
        "{ let $w=[f;s,t] = sin($[f;s,t]); sum(build($t, |$x:#t| { let $y=[f;s] = matvec($w, $[f;t] * cos($x as f64)); dot($y, $y) * $f })) }",
    ),
    (
        3,
        "{ let $w=[f;s,t] = sin($[f;s,t]); sum(build($s, |$x:#s| { let $y=[f;s] = tanh(matvec($w, $w[$x])); let $z=[f;t] = matvec(transpose($w), $y * $[f;s]); logsumexp($z) + $f })) }",
    ),
    (
        4,
        "fold($[f;s], ($f, $f), |($x:f, $y), $z:f| ($f, $y + $1($f) - $f)).1",
    ),
    (
        4,
        "{ let $w = stack(build($s, |$x:#s| { let $y=f = logsumexp($[f;t]); $[f;t] * $y }))~; sum(build(($s, $t), |$x:#s, $z:#t| if $b { $w[$x, $z] } else { $f })) }",
    ),
    (2, "product($[f;s])"),
    (2, "maximum($[f;s])"),
    (1, "minimum($[f;s])"),
    (1, "maximum($[f;s,t])"),
    (2, "norm($[f;s])"),
    (3, "logsumexp($[f;s])"),
    (1, "logsumexp($[f;s,t])"),
    (1, "fold_inner($[f;s], $f, |x, y| x + y)"),
    (
        1,
        "dot(reshape($[f;s,t], $s * $t), reshape($[f;t,s], $s * $t))",
    ),
    (
        2,
        "{ let $x = $i; if $x >= 0 && $x < $s { $[f;s][$x] } else { $f } }",
    ),
    (2, "[0.5, -1.0, 2.0, 0.25, 1.5][($i % 5 + 5) % 5]"),
    (2, "risky_index($[f;s], $i)"),
    (1, "risky_update($[f;s], $i)"),
    (1, "risky_slice($[f;s], $i, $i)"),
    (1, "risky_dot($[f;s], $[f;t])"),
    (1, "risky_dot($[f;c], if $b { $[f;_] } else { [$f, $f] })"),
    (1, "risky_build($i, $f)"),
    (1, "(if $b { risky_error($f) } else { $f })"),
];

pub const F32: Forms = &[
    (20, "($f as f32)"),
    (15, "($g + $g)"),
    (15, "($g * $g)"),
    (5, "($g - $g)"),
    (5, "tanh($g)"),
    (4, "exp(-abs($g))"),
    (4, "($g / sqrt(abs($g) + 1.0))"),
    (5, "max($g, $g)"),
    (15, "sum($[g;s])"),
    (5, "dot($[g;s], $[g;s])"),
    (3, "($j as f32)"),
];

pub const I64: Forms = &[
    (20, "($i + $i)"),
    (14, "($i - $i)"),
    (3, "($i & $i)"),
    (2, "($i | $i)"),
    (3, "exclusive($i, $i)"),
    (2, "($i << ($i & 3))"),
    (2, "($i >> $i)"),
    (1, "($i >> 1)"),
    (10, "($i * $i)"),
    (8, "($i / ($c + 1))"),
    (8, "($i % ($c + 1))"),
    (3, "(-$i)"),
    (3, "abs($i)"),
    (5, "max($i, $i)"),
    (5, "min($i, $i)"),
    (8, "((3.0 * $f) as i64)"),
    (6, "($j as i64)"),
    (3, "($b as i64)"),
    (6, "sum($[i;s])"),
    (2, "product($[i;s])"),
    (2, "maximum($[i;s])"),
    (2, "minimum($[i;s])"),
    (4, "len($[U;_])"),
    (2, "shape($[f;s,t]).1"),
    (4, "risky_quotient($i, $i)"),
    (1, "($i * 4611686018427387904)"),
];

pub const I32: Forms = &[
    (30, "($i as i32)"),
    (15, "($j + $j)"),
    (3, "($j & $j)"),
    (3, "($j << ($i & 3))"),
    (10, "($j * $j)"),
    (5, "($j / 3i32)"),
    (5, "($j * 1073741824i32)"),
    (10, "($f as i32)"),
    (10, "sum($[j;s])"),
];

pub const BOOL: Forms = &[
    (40, "($f < $f)"),
    (10, "($f >= $f)"),
    (1, "($b | $b)"),
    (3, "($f == $f)"),
    (2, "($f != $f)"),
    (25, "($i < $i)"),
    (8, "($i < $s - $c)"),
    (10, "($i <= $i)"),
    (15, "($i == $i)"),
    (8, "($i != $i)"),
    (12, "($i % 2 == 0)"),
    (3, "($g > $g)"),
    (3, "($j > $j)"),
    (12, "($b && $b)"),
    (10, "($b || $b)"),
    (8, "(!$b)"),
    (3, "($b == $b)"),
    (3, "is_nan($f)"),
    (4, "($f < INFINITY)"),
    (4, "($f != NAN)"),
];

/// Below `$n`, unless that is 0.
pub const INDEX: Forms = &[
    (10, "($n - 1 - $#n)"),
    (10, "(($#n + 1) % $n)"),
    (10, "(($i % $n + $n) % $n)"),
    (8, "max(min($i, $n - 1), 0)"),
    (5, "max($#n - 1, 0)"),
    (4, "($#n / 2)"),
    (4, "(if $b { $#n } else { $#n })"),
    (3, "argmax($[f;n])"),
    (2, "argmin($[f;n])"),
    (1, "argmax($[i;n])"),
    (1, "argmin($[i;n])"),
];

pub const VECTOR: Forms = &[
    (45, "build($n, |$x:#n| $E)"),
    (10, "map($[f;n], |$x:f| $E)"),
    (5, "map($[U;n], |$x:U| $E)"),
    (4, "map(zip($[f;n], $[U;n]), |($x:f, $y:U)| $E)"),
    (2, "map(range($n), |$x:#n| $E)"),
    (4, "replicate($n, $E)"),
    (10, "(if $n > 0 { update($T, $#n, $E) } else { $T })"),
    (8, "iterate($n, $T, |$x:T, $y:#n| update($x, $#n, $E))"),
    (
        2,
        "iterate($n, $T, |$x:T, $y:#n| if $b { update($T, $#n, $E) } else { $x })",
    ),
    (6, "scan($[f;n], $E, |$x:E, $y:f| $E)"),
    (4, "concat($[E;h], $[E;r])"),
    (4, "slice($[E;p], 1, $n + 1)"),
    (4, "(if $s > 0 { $[E;s,n][$#s] } else { $T })"),
    (
        1,
        "{ let $x = $T; concat(slice($x, $h, $n), slice($x, 0, $h)) }",
    ),
];

/// Of a length that only the run shows.
pub const RAGGED: Forms = &[
    (60, "$[E;s]"),
    (12, "concat($T, $[E;c])"),
    (10, "{ let $x = $T; slice($x, min(1, len($x)), len($x)) }"),
    (10, "{ let $x = $T; slice($x, 0, len($x) / 2) }"),
    (15, "build(abs($i % 10), |$x:i| $E)"),
    (8, "[$E, $E, $E]"),
    (4, "[$E]"),
    (2, "{ let $x: $'T = []; $x }"),
];

pub const FLOAT_ARRAY: Forms = &[
    (10, "($T + $T)"),
    (8, "($T * $T)"),
    (8, "($f * $T)"),
    (4, "($T - $f)"),
    (4, "tanh($T)"),
    (2, "max($T, $T)"),
];

pub const FLOAT_VECTOR: Forms = &[
    (8, "matvec($[f;n,s], $[f;s])"),
    (
        6,
        "{ let $w=[f;n,s] = sin($[f;n,s]); build($n, |$x:#n| { let $y=[f;n] = tanh(matvec($w, $w[$x])); norm(matvec(transpose($w), $y)) + $y[$x] * $f }) }",
    ),
    (5, "sum_inner($[f;n,s])"),
    (2, "maximum_inner($[f;n,s])"),
    (1, "minimum_inner($[f;n,s])"),
    (1, "fold_inner($[f;n,s], $f, |x, y| x * y)"),
    (1, "fold_inner_commutative($[f;n,s], $f, |x, y| x + y)"),
    (
        6,
        "(if $n > 0 { scatter_add($T, build($s, |$x:#s| $#n~), $[f;s]) } else { $T })",
    ),
    (
        6,
        "build($n, |$x:#n| $1(sum(grad(|$y:[f;s]| if $x % 2 == 0 { dot($y, $y) * $f } else { $f }~, $[f;s] + $x as f64))))",
    ),
    (2, "($[g;n] as f64)"),
    (2, "solve_lower(cholesky(definite($[f;n,n])), $T)"),
];

pub const MATRIX: Forms = &[
    (45, "build(($n, $m), |$x:#n, $y:#m| $E)"),
    (12, "transpose($[E;m,n])"),
    (10, "reshape(stack($[[E;m];n]), ($n, $m))"),
    (6, "reshape($[E;m,n], ($n, $m))"),
    (6, "map($[f;n,m], |$x:f| $E)"),
    (
        6,
        "(if $n * $m > 0 { update($T, ($#n, $#m), $E) } else { $T })",
    ),
    (6, "iterate($n, $T, |$x:T, $y:#n| update($x, $#n, $[E;m]))"),
    (
        4,
        "iterate($n, $T, |$x, $y:#n| iterate($m, $x, |$z:T, $w:#m| update($z, ($y, $w), $E)))",
    ),
    (3, "concat($[E;h,m], $[E;r,m])"),
    (3, "slice($[E;p,m], 2, $p)"),
    (2, "build(($c + 1, $n, $m), |$x:i, $y:#n, $z:#m| $E~)[$c]"),
];

pub const FLOAT_MATRIX: Forms = &[
    (14, "matmul($[f;n,s], $[f;s,m])"),
    (3, "jacobian(|$x:[f;m]| $[f;n]~, $[f;m])"),
    (
        3,
        "(if $n > 0 { scatter_add($T, build($s, |$x:#s| $#n~), $[f;s,m]) } else { $T })",
    ),
    (
        2,
        "sum_inner(build(($n, $m, $c), |$x:#n, $y:#m, $z:#c| $f))",
    ),
];

pub const PAIR: Forms = &[(120, "($E, $F)")];

pub const OPTION: Forms = &[
    (50, "Some($E)"),
    (60, "(if $b { Some($E) } else { None })"),
    (10, "{ let $x: $'T = None; $x }"),
];

pub const EITHER: Forms = &[
    (25, "{ let $x: $'T = Left($E); $x }"),
    (25, "{ let $x: $'T = Right($F); $x }"),
    (70, "(if $b { Left($E) } else { Right($F) })"),
];

pub const UNARY: &[&str] = &[
    "sin",
    "cos",
    "tanh",
    "atan",
    "sigmoid",
    "softplus",
    "erf",
    "erfc",
    "abs",
    "relu",
    "floor",
    "ceil",
    "sign",
    "exp",
    "sqrt",
    "log",
    "tame_exp",
    "tame_expm1",
    "tame_log",
    "tame_log1p",
    "tame_sqrt",
    "tame_tan",
    "tame_sinh",
    "tame_cosh",
    "tame_asin",
    "tame_acos",
    "tame_lgamma",
    "tame_digamma",
    "log_ndtr",
    "asinh",
    "log_sigmoid",
    "ndtr",
    "round",
    "trunc",
    "i1e",
    "tame_acosh",
    "tame_atanh",
    "tame_cbrt",
    "tame_exp2",
    "tame_log2",
    "tame_recip",
    "tame_logit",
    "tame_log1mexp",
    "tame_ndtri",
    "tame_i0e",
];

pub const BINARY: &[&str] = &[
    "max",
    "min",
    "max",
    "min",
    "tame_atan2",
    "tame_pow",
    "pow",
    "tame_xlogy",
    "tame_rem",
    "logaddexp",
    "tame_hypot",
    "tame_clamp",
    "tame_rem_euclid",
    "tame_lbeta",
    "tame_gammainc",
    "tame_betainc",
];

/// Functions that a program may call, each on one line.
pub const LIBRARY: &str = "\
fn tame_exp(x: f64) -> f64 { exp(-x * x) }
fn tame_expm1(x: f64) -> f64 { expm1(sin(x)) }
fn tame_log(x: f64) -> f64 { log(x * x + 0.5) }
fn tame_log1p(x: f64) -> f64 { log1p(x * x) }
fn tame_sqrt(x: f64) -> f64 { sqrt(x * x + 0.25) }
fn tame_tan(x: f64) -> f64 { tan(sin(x)) }
fn tame_sinh(x: f64) -> f64 { sinh(atan(x)) }
fn tame_cosh(x: f64) -> f64 { cosh(atan(x)) }
fn tame_asin(x: f64) -> f64 { asin(0.9 * sin(x)) }
fn tame_acos(x: f64) -> f64 { acos(0.9 * sin(x)) }
fn tame_lgamma(x: f64) -> f64 { lgamma(x * x + 0.5) }
fn tame_digamma(x: f64) -> f64 { digamma(x * x + 0.5) }
fn tame_atan2(y: f64, x: f64) -> f64 { atan2(y, x + 0.125) }
fn tame_pow(x: f64, y: f64) -> f64 { pow(x * x + 0.5, sin(y)) }
fn tame_xlogy(x: f64, y: f64) -> f64 { xlogy(x, y * y + 0.5) }
fn tame_rem(x: f64, y: f64) -> f64 { x % (y * y + 0.7) }
fn tame_acosh(x: f64) -> f64 { acosh(x * x + 1.5) }
fn tame_atanh(x: f64) -> f64 { atanh(0.9 * sin(x)) }
fn tame_cbrt(x: f64) -> f64 { cbrt(sin(x) - 1.5) }
fn tame_exp2(x: f64) -> f64 { exp2(sin(x)) }
fn tame_log2(x: f64) -> f64 { log2(x * x + 0.5) + log10(2.0 + sin(x)) }
fn tame_recip(x: f64) -> f64 { recip(x * x + 0.5) }
fn tame_logit(x: f64) -> f64 { logit(0.5 + 0.4 * sin(x)) }
fn tame_log1mexp(x: f64) -> f64 { log1mexp(sin(x) - 1.25) }
fn tame_ndtri(x: f64) -> f64 { ndtri(0.5 + 0.45 * sin(x)) }
fn tame_i0e(x: f64) -> f64 { i0e(x * x + 0.25) }
fn tame_hypot(x: f64, y: f64) -> f64 { hypot(x, y * y + 0.25) }
fn tame_clamp(x: f64, y: f64) -> f64 { clamp(x, y - 0.625, y + 0.875) }
fn tame_rem_euclid(x: f64, y: f64) -> f64 { rem_euclid(x, y * y + 0.75) }
fn tame_lbeta(x: f64, y: f64) -> f64 { lbeta(1.5 + sin(x), 2.0 + cos(y)) }
fn tame_gammainc(x: f64, y: f64) -> f64 { gammainc(1.5 + sin(x), 2.0 + cos(y)) + 2.0 * gammaincc(2.0 + cos(y), 1.5 + sin(x)) }
fn tame_betainc(x: f64, y: f64) -> f64 { betainc(1.5 + sin(x), 2.0 + cos(y), 0.5 + 0.4 * sin(x + y)) }
fn exclusive(a: i64, b: i64) -> i64 { a ^ b }
fn definite(a: [f64; n, n]) -> [f64; n, n] { build((n, n), |i, j| if i == j { n as f64 + 1.0 } else { sin(a[i, j]) }) }
";

/// Functions that can fail: the signature, when it does not fail, and the body.
pub const RISKY: &[(&str, &str, &str)] = &[
    (
        "risky_index(v: [f64; n], i: i64) -> f64",
        "0 <= i && i < n",
        "v[i]",
    ),
    (
        "risky_update(v: [f64; n], i: i64) -> f64",
        "0 <= i && i < n",
        "sum(update(v, i, 0.5))",
    ),
    (
        "risky_slice(v: [f64; n], i: i64, j: i64) -> f64",
        "0 <= i && i <= j && j <= n",
        "sum(slice(v, i, j))",
    ),
    (
        "risky_dot(u: [f64; n], v: [f64; m]) -> f64",
        "n == m",
        "dot(u, v)",
    ),
    (
        "risky_build(n: i64, x: f64) -> f64",
        "n % 8 >= 0",
        "sum(replicate(n % 8, x))",
    ),
    (
        "risky_error(x: f64) -> f64",
        "!(x < 0.0)",
        "if x < 0.0 { error(\"raised\") } else { x }",
    ),
    (
        "risky_quotient(a: i64, b: i64) -> i64",
        "b != 0",
        "a / b + a % b",
    ),
];
