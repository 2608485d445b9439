//! Rank-normalised split R-hat and bulk effective sample size, as defined by Vehtari, Gelman,
//! Simpson, Carpenter and Bürkner (2021).

use cotangent_runtime::math::Function;

/// Autocorrelation beyond this lag is taken to stay as it is there, which understates the sample size.
const MAX_LAG: usize = 4096;

pub struct Summary {
    pub mean: f64,
    pub sd: f64,
    /// This and the next are NaN for a constant, and for chains of under four draws.
    pub r_hat: f64,
    pub ess: f64,
}

fn mean(values: &[f64]) -> f64 {
    // Taken about the first, so that a constant's is exact.
    values[0] + values.iter().map(|x| x - values[0]).sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

/// The normal score of each rank among all the split chains' draws, in steps of a half for ties.
pub fn normal_scores(chains: usize, length: usize) -> Vec<f64> {
    let count = chains * (length / 2 * 2);
    let score =
        |halves| Function::Ndtri.eval((halves as f64 / 2.0 + 0.625) / (count as f64 + 0.25));
    (0..(2 * count).saturating_sub(1)).map(score).collect()
}

/// Each value's normal score, and the median.
fn normalised(values: &[f64], scores: &[f64]) -> (Vec<f64>, f64) {
    let mut sorted: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut normalised, mut rank) = (vec![0.0; values.len()], 0);
    for ties in sorted.chunk_by(|a, b| a.0 == b.0) {
        for &(_, place) in ties {
            normalised[place] = scores[2 * rank + ties.len() - 1];
        }
        rank += ties.len();
    }
    (
        normalised,
        sorted[rank / 2 - 1].0.midpoint(sorted[rank / 2].0),
    )
}

/// The mean variance within chains of this length, and the estimate of the variance across them.
fn variances(values: &[f64], length: usize) -> (f64, f64) {
    let each =
        |statistic: fn(&[f64]) -> f64| values.chunks(length).map(statistic).collect::<Vec<_>>();
    let within = mean(&each(variance));
    (
        within,
        within * (1.0 - 1.0 / length as f64) + variance(&each(mean)),
    )
}

fn r_hat(values: &[f64], length: usize) -> f64 {
    let (within, across) = variances(values, length);
    (across / within).sqrt()
}

/// Sums pairs of autocorrelations while they are positive and falling, as Geyer (1992) does.
fn effective_size(values: &[f64], length: usize) -> f64 {
    let (count, (within, across)) = (values.len() as f64, variances(values, length));
    let centre = |chain: &[f64]| {
        let mean = mean(chain);
        chain.iter().map(|x| x - mean).collect::<Vec<_>>()
    };
    let centred: Vec<_> = values.chunks(length).map(centre).collect();
    let correlation = |lag: usize| {
        let products = |chain: &Vec<f64>| {
            chain
                .iter()
                .zip(&chain[lag..])
                .map(|(a, b)| a * b)
                .sum::<f64>()
        };
        let covariance = centred.iter().map(products).sum::<f64>() / count;
        if lag == 0 {
            1.0
        } else {
            1.0 - (within - covariance) / across
        }
    };
    let (mut time, mut pair) = (-1.0, f64::INFINITY);
    for lag in (0..length - 1).step_by(2) {
        if lag < MAX_LAG {
            let even = correlation(lag);
            pair = pair.min(even + correlation(lag + 1));
            if pair <= 0.0 {
                time += even.max(0.0);
                break;
            }
        }
        time += 2.0 * pair;
    }
    count / f64::max(time, 1.0 / count.log10())
}

impl Summary {
    /// The chains have one length, and `scores` were made for them.
    pub fn of(chains: &[Vec<f64>], scores: &[f64]) -> Self {
        let (all, half) = (chains.concat(), chains[0].len() / 2);
        let mut summary = Self {
            mean: mean(&all),
            sd: variance(&all).sqrt(),
            r_hat: f64::NAN,
            ess: f64::NAN,
        };
        if half >= 2 && summary.sd != 0.0 {
            let halves = chains
                .iter()
                .flat_map(|c| [&c[..half], &c[c.len() - half..]]);
            let split: Vec<f64> = halves.flatten().copied().collect();
            let (bulk, median) = normalised(&split, scores);
            let folded: Vec<f64> = split.iter().map(|x| (x - median).abs()).collect();
            summary.r_hat = r_hat(&bulk, half).max(r_hat(&normalised(&folded, scores).0, half));
            summary.ess = effective_size(&bulk, half);
        }
        summary
    }
}
