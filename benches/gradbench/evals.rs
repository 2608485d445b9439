//! Each eval's messages: from its JSON to its model's arguments, and from the result back.

use cotangent::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::geometry;
use crate::models::descent::Mode;
use crate::models::{det, gmm, hello, kmeans, llsq, lse, lstm, ode, particle, saddle};
use crate::runner::{Outcome, Runner};

/// From a function's name and its input to its output.
type Eval = fn(&mut Runner, &str, Json) -> Outcome<Json>;

pub fn find(module: &str) -> Outcome<Eval> {
    Ok(match module {
        "ba" => geometry::ba,
        "det" => det,
        "gmm" => gmm,
        "hello" => hello,
        "ht" => geometry::ht,
        "kmeans" => kmeans,
        "llsq" => llsq,
        "lse" => lse,
        "lstm" => lstm,
        "ode" => ode,
        "particle" => particle,
        "saddle" => saddle,
        _ => return Err(format!("there is no module `{module}`").into()),
    })
}

pub fn unknown<T>(function: &str) -> Outcome<T> {
    Err(format!("the module has no function `{function}`").into())
}

pub fn field<T: DeserializeOwned>(input: &Json, name: &str) -> Outcome<T> {
    T::deserialize(&input[name]).map_err(|cause| format!("in `{name}`: {cause}").into())
}

pub fn matrix<T: DeserializeOwned + Clone>(input: &Json, name: &str) -> Outcome<Tensor<T, 2>> {
    let rows: Vec<Vec<T>> = field(input, name)?;
    let width = rows.first().map_or(0, Vec::len);
    if rows.iter().any(|row| row.len() != width) {
        return Err(format!("the rows of `{name}` differ in length").into());
    }
    Ok(Tensor::new([rows.len(), width], rows.concat())?)
}

pub fn rows(matrix: &Tensor<f64, 2>) -> Vec<&[f64]> {
    let [height, width] = matrix.shape();
    (0..height)
        .map(|i| &matrix.as_slice()[i * width..][..width])
        .collect()
}

fn hello(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let x: f64 = serde_json::from_value(input)?;
    Ok(match function {
        "square" => json!(runner.run(|| trace(hello::square), x)?),
        "double" => json!(runner.run(|| Ok(trace(hello::square)?.grad()), x)?),
        _ => unknown(function)?,
    })
}

fn lse(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let x: Vec<f64> = field(&input, "x")?;
    Ok(match function {
        "primal" => json!(runner.run(|| trace(lse::objective), x)?),
        "gradient" => json!(runner.run(|| Ok(trace(lse::objective)?.grad()), x)?),
        _ => unknown(function)?,
    })
}

fn llsq(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let arguments: (Vec<f64>, i64) = (field(&input, "x")?, field(&input, "n")?);
    let gradient = || Ok(trace(llsq::objective)?.wrt(|(x, _)| x).grad());
    Ok(match function {
        "primal" => json!(runner.run(|| trace(llsq::objective), arguments)?),
        "gradient" => json!(runner.run(gradient, arguments)?),
        _ => unknown(function)?,
    })
}

fn gmm(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let mixture = gmm::Mixture {
        alpha: field(&input, "alpha")?,
        mu: matrix(&input, "mu")?,
        q: matrix(&input, "q")?,
        l: matrix(&input, "l")?,
    };
    let (m, gamma): (f64, f64) = (field(&input, "m")?, field(&input, "gamma")?);
    let arguments = (mixture, matrix::<f64>(&input, "x")?, m, gamma);
    let gradient = || Ok(trace(gmm::objective)?.wrt(|(mixture, ..)| mixture).grad());
    Ok(match function {
        "objective" => json!(runner.run(|| trace(gmm::objective), arguments)?),
        "jacobian" => {
            let gmm::Mixture { alpha, mu, q, l } = runner.run(gradient, arguments)?;
            json!({"alpha": alpha, "mu": rows(&mu), "q": rows(&q), "l": rows(&l)})
        }
        _ => unknown(function)?,
    })
}

fn kmeans(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let arguments = (
        matrix::<f64>(&input, "points")?,
        matrix::<f64>(&input, "centroids")?,
    );
    Ok(match function {
        "cost" => json!(runner.run(|| trace(kmeans::cost), arguments)?),
        "dir" => json!(rows(&runner.run(|| trace(kmeans::direction), arguments)?)),
        _ => unknown(function)?,
    })
}

fn lstm(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let read = |name| matrix::<f64>(&input, name);
    let arguments = (
        read("main_params")?,
        read("extra_params")?,
        read("state")?,
        read("sequence")?,
    );
    let gradient = || {
        Ok(trace(lstm::objective)?
            .wrt(|(main, extra, ..)| (main, extra))
            .grad())
    };
    Ok(match function {
        "objective" => json!(runner.run(|| trace(lstm::objective), arguments)?),
        "jacobian" => {
            let (main, extra) = runner.run(gradient, arguments)?;
            json!([main.as_slice(), extra.as_slice()].concat())
        }
        _ => unknown(function)?,
    })
}

fn ode(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let arguments: (Vec<f64>, i64) = (field(&input, "x")?, field(&input, "s")?);
    let gradient = || Ok(trace(ode::objective)?.wrt(|(x, _)| x).grad());
    Ok(match function {
        "primal" => json!(runner.run(|| trace(ode::solve), arguments)?),
        "gradient" => json!(runner.run(gradient, arguments)?),
        _ => unknown(function)?,
    })
}

fn det(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let size = field(&input, "ell")?;
    let a = Tensor::<f64, 2>::new([size, size], field(&input, "A")?)?;
    let primal = || trace(|a: Matrix| det::determinant(a, size));
    Ok(match function {
        "primal" => json!(runner.run(primal, a)?),
        "gradient" => json!(runner.run(|| Ok(primal()?.grad()), a)?.as_slice()),
        _ => unknown(function)?,
    })
}

/// The outer mode and the inner one.
fn modes(function: &str) -> Outcome<(Mode, Mode)> {
    Ok(match function {
        "ff" => (Mode::Forward, Mode::Forward),
        "fr" => (Mode::Forward, Mode::Reverse),
        "rf" => (Mode::Reverse, Mode::Forward),
        "rr" => (Mode::Reverse, Mode::Reverse),
        _ => unknown(function)?,
    })
}

fn particle(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let ((outer, inner), w) = (modes(function)?, field::<f64>(&input, "w")?);
    let control = || trace(|w: Scalar| particle::control(outer, inner, w));
    Ok(json!(runner.run(control, w)?))
}

fn saddle(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let ((outer, inner), start) = (modes(function)?, field::<[f64; 2]>(&input, "start")?);
    let search = || trace(|start: [Scalar; 2]| saddle::saddle(outer, inner, start));
    Ok(json!(runner.run(search, start)?.concat()))
}
