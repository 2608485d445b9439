//! The probabilities of one count or category. Each may give NaN in place of `-INFINITY`.

use super::kernels::{LARGE, SMALL, beta_saddle, gamma_saddle};
use crate::builder::library::formula::Num;
use crate::error::Result;
use crate::ir::Output;

pub fn bernoulli_logit([k, alpha]: [Num; 2]) -> Num {
    let is_one = k.eq(1_i64);
    (-is_one.select(-alpha, alpha).softplus()).given(is_one | k.eq(0_i64))
}

pub fn binomial_logit([k, n, alpha]: [Num; 3]) -> Num {
    let [log_p, log_q] = alpha.log_odds_split();
    let (successes, failures) = (k.float(), (n - k).float());
    let odds = successes.count_times_log(log_p) + failures.count_times_log(log_q);
    let tabled = || {
        let [n, rest, k] = [n, n - k, k].map(Num::log_small_factorial);
        n - rest - k + odds
    };
    let saddle = || {
        let counts = [successes, failures];
        beta_saddle(counts, [log_p, log_q]) + (n.float() / (successes * failures)).log()
    };
    let lopsided = || {
        let choose = -n.float().log1p() - (successes + 1.0).lbeta(failures + 1.0);
        (k.eq(0_i64) | k.eq(n)).select(0.0, choose) + odds
    };
    let large = || (successes.is_large() & failures.is_large()).branch(saddle, lopsided);
    (n.lt(LARGE).branch(tabled, large)).given(k.ge(0_i64) & k.le(n))
}

fn small_poisson<'b>(k: Num<'b>, eta: Num<'b>) -> Num<'b> {
    k.float().count_times_log(eta) - eta.exp() - k.log_small_factorial()
}

pub fn poisson_log([k, eta]: [Num; 2]) -> Num {
    let (count, plain) = (k.float(), small_poisson(k, eta));
    let saddle = || gamma_saddle(count, eta) - count.log();
    k.lt(LARGE).branch(|| plain, saddle).given(k.ge(0_i64))
}

pub fn has_large_operand([k, _, phi]: [Num; 3]) -> Num {
    k.ge(LARGE) | phi.is_large()
}

/// The negative binomial, given the logarithm of its coefficient.
fn neg_binomial<'b>([k, eta, phi]: [Num<'b>; 3], choose: Num<'b>) -> Num<'b> {
    let [log_p, log_q] = (eta - phi.log()).log_odds_split();
    let odds = k.float().count_times_log(log_p) + phi * log_q;
    (odds + k.eq(0_i64).select(0.0, choose)).given(k.ge(0_i64) & phi.gt(0.0))
}

pub fn small_neg_binomial(operands @ [k, _, phi]: [Num; 3]) -> Num {
    let rising = (k.float() + phi).lgamma_inline() - phi.lgamma_inline();
    neg_binomial(operands, rising - k.log_small_factorial())
}

pub fn large_neg_binomial(operands @ [k, eta, phi]: [Num; 3]) -> Num {
    let count = k.float();
    let saddle = || beta_saddle([count, phi], (eta - phi.log()).log_odds_split()) - count.log();
    let lopsided = || neg_binomial(operands, -(count + phi).log() - (count + 1.0).lbeta(phi));
    let (t, u) = (count / phi, eta.exp() / phi);
    // The slope by `phi` is that of the correction alone.
    let nearly_poisson = || {
        let remainders = t.log1p_remainder() - u.log1p_remainder();
        let stirling = t * (1.0 / (120.0 * phi * phi * phi) - 1.0 / (12.0 * (count + phi)));
        let correction = (phi + count) * remainders + count * (t - u) - 0.5 * t.log1p() + stirling;
        small_poisson(k, eta).given(k.ge(0_i64)) + correction
    };
    let one_large = || (t.lt(SMALL) & u.lt(SMALL) & k.lt(LARGE)).branch(nearly_poisson, lopsided);
    (count.is_large() & phi.is_large()).branch(saddle, one_large)
}

/// The log probability of a category, among `size`.
pub fn categorical_logit<'b>(logits: Num<'b>, size: Num<'b>) -> impl Fn([Num<'b>; 1]) -> Num<'b> {
    let logit = move |k| logits.at(&[k]);
    // The likeliest is kept out of the sum, so that it keeps its digits when it is nearly certain.
    let [top] = size.repeat([Output::ArgMax], |k| [logit(k)]);
    let rest = size.sum(|k| k.eq(top).select(0.0, (logit(k) - logit(top)).exp()));
    let normaliser = rest.log1p();
    move |[k]| {
        let within = || k.eq(top).select(0.0, logit(k) - logit(top)) - normaliser;
        (k.ge(0_i64) & k.lt(size)).branch(within, || k.b.num(f64::NEG_INFINITY))
    }
}

/// The log probability of a category and a location, with `size` cutpoints.
///
/// `sigmoid(hi - eta) - sigmoid(lo - eta)` is the product of `sigmoid(hi - eta)`,
/// `sigmoid(eta - lo)` and `1 - exp(lo - hi)`, in which nothing cancels.
pub fn ordered_logistic<'b>(
    cuts: Num<'b>,
    size: Num<'b>,
) -> Result<impl Fn([Num<'b>; 2]) -> Num<'b>> {
    let zero = move || size.b.num(0.0);
    // Category `k` lies between `edges[k]` and `edges[k + 1]`. The outermost are not used.
    let is_cut = move |edge: Num<'b>| edge.gt(0_i64) & edge.le(size);
    let edges = (size + 2_i64).build(|k| is_cut(k).branch(|| cuts.at(&[k - 1_i64]), zero));
    let is_inner = move |k: Num<'b>| is_cut(k) & is_cut(k + 1_i64);
    let gap = move |k: Num<'b>| edges.at(&[k]) - edges.at(&[k + 1_i64]);
    let gaps = (size + 1_i64).build(|k| is_inner(k).select(gap(k), f64::NEG_INFINITY));
    let widths = size.b.num(size.b.log1mexp(&gaps.term())?.var());
    let disorder = size.sum(|k| gaps.at(&[k]).lt(0.0).select(0.0, 1.0));
    Ok(move |[k, eta]: [Num<'b>; 2]| {
        let category = k.max(0_i64).min(size);
        let below = is_cut(category).select(edges.at(&[category]) - eta, f64::NEG_INFINITY);
        let next = category + 1_i64;
        let above = is_cut(next).select(eta - edges.at(&[next]), f64::NEG_INFINITY);
        let value = widths.at(&[category]) - below.softplus() - above.softplus();
        value.given(k.eq(category) & disorder.eq(0.0))
    })
}
