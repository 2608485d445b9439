//! Forms for statements, subscripts and densities.

use super::Forms;

#[rustfmt::skip]
pub const F64: Forms = &[
    (2, "{ let mut $x = $f; for $y in 0..$s { let $z:f = $y as f64; $x += $f; } $x }"),
    (1, "{ let mut $x = $f; for $y in $[f;s] { let $z:f = $y; if $b { continue; } $x -= $f; if $b { break; } } $x }"),
    (1, "{ let mut $x = $f; for _ in 0..$s { for $y in $[f;t] { let $z:f = $y; if $b { $x += $f; } } } $x }"),
    (1, "{ let $x = || { for $y in $[f;s] { let $z:f = $y; if $b { return $f; } }~ $f }; $x() }"),
    (1, "{ let (mut $x, mut $y, mut $z) = ($f, $f, 0); while $z < $s { let $w:f = $x; ($x, $y) = ($y, $f); $z += 1; } $x }"),
    (1, "normal_lpdf($[f;s], $f, 1.5 + sin($f))"),
    (1, "student_t_lpdf($[f;s], 3.0, $f, 2.0)"),
];

#[rustfmt::skip]
pub const VECTOR: Forms = &[
    (1, "{ let mut $x = $T; for $y in 0..$n { $x[$y] *= $f; } $x }"),
    (1, "{ let mut $x = $T; for $y in (1..$n - 1).rev() { if $b { $x[$y] = $f; } } $x }"),
    (1, "{ let mut $x = $T; for $y in 1..$n { $x[$y] += $x[$y - 1] * sin($f); } $x }"),
    (1, "{ let mut $x = $T; for $y in 0..$n { $x[$y / 2] += $f; $x[$n - 1 - $y] -= $f; } $x }"),
    (1, "{ let $x = $[f;p]; $x[2..] }"),
    (1, "{ let $x = $T; $x[build($n, |k| k / 2)] }"),
];

#[rustfmt::skip]
pub const MATRIX: Forms = &[
    (2, "{ let mut $x = $T; for $y in 0..$n { for $z in 0..$m { $x[$y, $z] += $f; } } $x }"),
];
