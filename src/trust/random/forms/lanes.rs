//! Loops whose iterations differ, and scattered reads and additions.

use super::Forms;

pub const F64: Forms = &[
    // Ragged histories: as rows of their own, as slices, and by a count.
    (
        3,
        "{ let $w = $[[f;_];s]; sum(map($w, |row| fold(row, $f, |$x:f, $y:f| $f))) }",
    ),
    (
        1,
        "{ let $w = $[[U;_];s]; sum(build($s, |$z:#s| fold($w[$s - 1 - $z], $f, |$x:f, $y:U| $f))) }",
    ),
    (
        3,
        "{ let $w = $[f;t]; sum(build($s, |$z:#s| fold(slice($w, $z * 3 % ($t + 1), $t), $f, |$x:f, $y:f| $f))) }",
    ),
    (
        1,
        "{ let $w = $[f;t,s]; sum(build($t, |$z:#t| fold(slice($w[$t - 1 - $z], 0, $z * 5 % ($s + 1)), $f, |$x:f, $y:f| $f))) }",
    ),
    (
        3,
        "sum(build($s, |$x:#s| iterate($x * 7 % 6, $f, |$y:f, $z:i| $f)))",
    ),
    (
        1,
        "sum(build($s, |$x:#s| { let $w=[f;_] = scan(build($x * 3 % 5, |j| j as f64), $f, |v, u| sin(v + u)); maximum(concat($w, [0.5])) + $f }))",
    ),
    // A state that is an array.
    (
        2,
        "sum(build($s, |$x:#s| sum(iterate($x * 5 % 4, $[f;t] * cos($x as f64), |$y:[f;t], $z:i| build($t, |$w:#t| $1($y[$t - 1 - $w]) + $f)))))",
    ),
    // Steps that make and drop vectors, and a call that is the same in every lane.
    (
        2,
        "sum(iterate($t, $[f;s], |$y:[f;s], step| { let $w = build($s, |$z:#s| if $z == 0 { $f } else { $1($y[$z - 1]) }); let v = build($s, |k| sin($w[k] * $w[$s - 1 - k])); build($s, |k| v[k] - v[k / 2] * 0.5) }))",
    ),
    (
        2,
        "{ let $w = $[f;t]; sum(build($s, |$x:#s| fold($w, $f, |y, z| sin(y) * $1(z) + cos($x as f64)))) }",
    ),
    // Loops that end at different times, also inside another and under a branch.
    (
        3,
        "sum(build($s, |$x:#s| while_loop(($x % 3, $f), |(k, v)| k < 6 && sin(v) < 0.6, |($y:i, $z:f)| ($y + 1, $f)).1))",
    ),
    (
        2,
        "sum(build($s, |$x:#s| iterate($t, $f, |$w:f, step| while_loop((0, $w), |(k, v)| k < ($x + step) % 4, |($y:i, $z:f)| ($y + 1, $f)).1)))",
    ),
    (
        3,
        "sum(build($s, |$x:#s| if $x % 3 == 1 { $f } else { fold($[f;t], $f, |$y:f, $z:f| $1($y) * $f) }))",
    ),
    // Gathers, whose reverses scatter: in runs, of neighbours, and under a branch.
    (
        2,
        "{ let $w = concat($[f;t], [$f]); sum(build($s + 17, |$x| { let $y=f = $w[$x / 7 % ($t + 1)] * $w[$x * 5 % ($t + 1)]; $1($y) * $f })) }",
    ),
    (
        2,
        "{ let $w = concat($[f;t], [$f, 0.5, $f]); sum(build($s + 9, |$x| { let j = $x * $x % ($t / 3 + 1); $2($w[3 * j], $w[3 * j + 1]) * $w[3 * j + 2] })) }",
    ),
    (
        2,
        "{ let $w = build(($t + 1, 3), |$y:i, $z:i| $f~); sum(build($s + 9, |$x:i| { let j = $x / 5 % ($t + 2); if j <= $t && $b { $2($w[j, 0], $w[j, 1]) * $w[j, 2] } else { $f } })) }",
    ),
];

/// Rows that are copied from a different place in each lane.
pub const MATRIX: Forms = &[(
    3,
    "{ let $w = $[f;n,m]; reshape(stack(build($n, |$x:#n| $w[$#n])), ($n, $m)) }",
)];
