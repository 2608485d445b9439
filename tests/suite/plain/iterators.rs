//! Adapters and consumers.
#![allow(clippy::filter_map_bool_then)]

use super::harness::cases;

cases! {
    fn positions(x: &[f64], n: usize) -> f64 {
        let weigh = |(i, (a, b)): (usize, (&f64, &f64))| (i + 1) as f64 * a * b;
        let zipped: f64 = x.iter().zip(x.iter().skip(n).rev()).enumerate().rev().map(weigh).sum();
        let strided: f64 = x.iter().step_by(n + 1).take(3).zip(2..).map(|(v, k)| v.powi(k)).sum();
        let signed: f64 = (-2..n as i32 - 3).rev().step_by(2).map(|k| x[0] * k as f64).sum();
        zipped + strided + signed + x.iter().skip(99).len() as f64
    }

    fn closures_borrow_their_own_variables(x: &[f64], n: usize) -> f64 {
        let products = x.iter().fold(vec![1.0], |mut all, v| {
            all.push(v * all.last().unwrap());
            all
        });
        let end = |v: &[f64]| *v.last().unwrap();
        products[n] + end(&products)
    }

    fn pieces(x: &[f64], n: usize) -> f64 {
        let windows: f64 = x.windows(2 * n + 1).map(|w| w[0] * w[w.len() - 1]).sum();
        let chunks: f64 = x.chunks(n + 2).map(|c| c.iter().product::<f64>()).sum();
        let mut v = x.to_vec();
        v.chunks_exact_mut(3).for_each(|c| c[0] *= c[2]);
        windows + chunks + v.iter().rev().fold(0.0, |s, v| 0.5 * s + v) + x.windows(9).count() as f64
    }

    fn streams(x: &[f64], n: usize) -> f64 {
        let kept: Vec<f64> = x.iter().copied().filter(|&v| v > 0.4).collect();
        let pairs = (0..n).flat_map(|i| (0..i).map(move |j| x[i] * x[j])).sum::<f64>();
        let roots = x.iter().filter_map(|v| (*v < 0.5).then(|| v.sqrt())).enumerate();
        let prefix: f64 = x.iter().take_while(|v| **v < 0.8).sum();
        kept.iter().sum::<f64>() * pairs + roots.map(|(k, v)| k as f64 * v).sum::<f64>() + prefix
    }

    fn searches(x: &[f64], n: usize) -> f64 {
        let largest = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let least = x[..n].iter().cloned().reduce(f64::min).map_or(0.0, |v| v * v);
        let found = x.iter().find(|v| **v > 0.7).unwrap_or(&0.0);
        let at = x.iter().position(|&v| v < 0.3).unwrap_or(0);
        let tests = x.iter().any(|&v| v > 0.85) as u8 + 2 * x.iter().all(|&v| v > 0.15) as u8;
        let longest = (0..n).map(|i| i * (3 - i)).max().unwrap_or(7);
        let mut spare = Some(x[1]);
        let taken = spare.take().unwrap() + spare.unwrap_or(0.0) + f64::from([1, 3].contains(&n));
        taken + largest + least + found * x[at] + f64::from(tests) + longest as f64
    }

    fn closures_with_state(x: &[f64], n: usize) -> f64 {
        let mut discount = 1.0;
        let flows: Vec<f64> = x.iter().map(|f| { discount /= 1.0 + x[0]; f * discount }).rev().collect();
        let total: f64 = flows.iter().map(|f| { discount += f; discount }).sum();
        total + flows[n] * discount
    }
}
