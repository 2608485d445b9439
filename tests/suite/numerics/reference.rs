//! Every scalar rule to the third order, against high-precision values.

use super::*;

/// The variables of each partial derivative up to the third, in the table's order.
fn partials(names: &[&'static str]) -> Vec<Vec<&'static str>> {
    let mut all = vec![Vec::new()];
    for k in 0.. {
        let Some(lower) = all.get(k).filter(|lower| lower.len() < 3).cloned() else {
            break;
        };
        let later = names.iter().filter(|&name| lower.last() <= Some(name));
        all.extend(later.map(|&name| [&lower[..], &[name]].concat()));
    }
    all
}

fn parse(numbers: &str) -> Vec<f64> {
    let words = numbers.split_whitespace();
    words.map(|word| word.parse().unwrap()).collect()
}

/// Functions of one number take every mix of modes at each order. With more operands, the mixes
/// take turns among the partials.
fn check(heading: &str, rows: &[&str]) {
    let (expression, tolerance) = heading.split_once(" within ").unwrap();
    let rows = rows.iter().map(|row| row.split_once(':').unwrap());
    let rows: Vec<_> = rows.map(|(at, all)| (parse(at), parse(all))).collect();
    let names = &["a", "b", "c"][..rows[0].0.len()];
    let (mut columns, mut terms) = (Vec::new(), Vec::new());
    for (column, partial) in partials(names).iter().enumerate() {
        let stride = if names.len() == 1 { 1 } else { 8 };
        for mix in (column..column + (1 << partial.len())).step_by(stride) {
            let next = |inner: String, (k, by): (usize, &&str)| {
                derivative(&inner, by, (mix >> k) & 1 == 0)
            };
            terms.push(partial.iter().enumerate().fold(expression.into(), next));
            columns.push(column);
        }
    }
    let (parameters, terms) = (names.join(": f64, "), terms.join(", "));
    let text = format!("fn f({parameters}: f64) -> [f64; _] {{ [{terms}] }}");
    for options in backends() {
        let function = compile(&text, &options);
        for (at, all) in &rows {
            let arguments: Vec<Value> = at.iter().map(|&x| Value::F64(x)).collect();
            let expected: Vec<f64> = columns.iter().map(|&column| all[column]).collect();
            let (found, context) = (
                numbers(&function, &arguments),
                format!("{heading} at {at:?}"),
            );
            assert_close(&found, &expected, tolerance.parse().unwrap(), &context);
        }
    }
}

#[test]
fn every_rule_is_accurate_in_every_mix_of_modes() {
    let lines = include_str!("reference.txt").lines();
    let lines: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let tables = lines.chunk_by(|_, next| next.starts_with(' '));
    assert!(tables.map(|table| check(table[0], &table[1..])).count() > 40);
}
