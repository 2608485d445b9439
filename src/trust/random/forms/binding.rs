//! Forms whose loops read data that repeat, or that choose a length or a side, once sizes are
//! bound; and those for `matvec` and `windows`.

use super::Forms;

#[rustfmt::skip]
pub const F64: Forms = &[
    (1, "sum(build($s, |k| { let $x:i = k * k % 3; $x as f64 * $f }))"),
    (1, "{ let $x = [$f, $f]; sum(build($s, |k| { let $y:f = $x[k * k % 2]; $f })) }"),
    (1, "sum(build($s, |$x:#s| sum(build($x * $x % 3 + 1, |$y:i| $f))))"),
    (1, "sum(build($s, |$x:#s| if $x % 3 == 0 { sin($f) } else { $f }))"),
    (1, "{ let $x = build(19, |k| $f + k as f64); sum(sin(matvec(build(($s, 19), |i, k| cos((i * k) as f64)), $x))) }"),
    (1, "sum(sin(matvec($[f;s,t], $[f;t])))"),
    (1, "{ let $x = $[f;s]; sum(build(max($s - 3, 0), |k| sin($x[k] + $x[k + 1] + $f * $x[k + 3]))) }"),
];

#[rustfmt::skip]
pub const VECTOR: Forms = &[
    (1, "build($n, |$x:#n| sum(build($x % 3, |$y:i| $f)))"),
];
