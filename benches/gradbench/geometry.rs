//! The messages of bundle adjustment and hand tracking, whose layouts take more work.

use cotangent::prelude::*;
use serde_json::{Value as Json, json};

use crate::evals::{field, matrix, rows, unknown};
use crate::models::{ba, ht};
use crate::runner::{Outcome, Runner};

pub fn ba(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let size = |name| -> Outcome<usize> {
        Ok(field::<std::num::NonZeroU32>(&input, name)?.get() as usize)
    };
    let (n, m, p) = (size("n")?, size("m")?, size("p")?);
    let entries = (2 * ba::ROW_WIDTH + 1) * p;
    if i32::try_from(entries.max(11 * n + 3 * m + p)).is_err() {
        return Err("the Jacobian is too large for 32-bit indices".into());
    }
    let copies = |name, count| -> Outcome<_> {
        let row: Vec<f64> = field(&input, name)?;
        Ok(Tensor::new([count, row.len()], row.repeat(count))?)
    };
    let scene = ba::Scene {
        cameras: copies("cam", n)?,
        points: copies("x", m)?,
        weights: vec![field(&input, "w")?; p],
        features: copies("feat", p)?,
        camera_index: (0..p).map(|i| (i % n) as i64).collect(),
        point_index: (0..p).map(|i| (i % m) as i64).collect(),
    };
    Ok(match function {
        "objective" => {
            let (errors, weight_errors) = runner.run(|| trace(ba::objective), scene)?;
            json!({
                "reproj_error": {"elements": errors.as_slice()[..2], "repeated": errors.shape()[0]},
                "w_err": {"element": weight_errors[0], "repeated": weight_errors.len()},
            })
        }
        "jacobian" => {
            let jacobian = runner.compile(|| trace(ba::jacobian))?;
            let (mut starts, mut columns) = (Vec::<i32>::new(), vec![0_i32; entries]);
            let mut values = vec![0.0; entries];
            runner.repeat(|workspace| {
                let columns = columns.split_at_mut(entries - p);
                let values = values.split_at_mut(entries - p);
                jacobian.call_into(workspace, &scene, (&mut starts, columns, values))
            })?;
            json!({"rows": ends(&starts), "cols": ends(&columns), "vals": ends(&values)})
        }
        _ => unknown(function)?,
    })
}

/// What the protocol sends of a list: as many items as one observation has entries, and the last.
fn ends<T>(list: &[T]) -> Vec<&T> {
    list.iter()
        .take(2 * ba::ROW_WIDTH)
        .chain(list.last())
        .collect()
}

pub fn ht(runner: &mut Runner, function: &str, input: Json) -> Outcome<Json> {
    let (data, model) = (&input["data"], &input["data"]["model"]);
    let transforms = |name| -> Outcome<_> {
        let all: Vec<[[f64; 4]; 4]> = field(model, name)?;
        Ok(Tensor::new([all.len(), 4, 4], all.concat().concat())?)
    };
    let hand = ht::Hand {
        parents: field(model, "parents")?,
        base_relatives: transforms("base_relatives")?,
        inverse_base_absolutes: transforms("inverse_base_absolutes")?,
        base_positions: matrix(model, "base_positions")?,
        weights: matrix(model, "weights")?,
        triangles: matrix(model, "triangles")?,
        is_mirrored: field(model, "is_mirrored")?,
        correspondences: field(data, "correspondences")?,
        points: matrix(data, "points")?,
    };
    let (theta, us) = (
        field::<Vec<f64>>(&input, "theta")?,
        matrix::<f64>(&input, "us")?,
    );
    Ok(match (function, us.as_slice().is_empty()) {
        ("objective", true) => {
            json!(
                runner
                    .run(|| trace(ht::vertex_errors), (theta, hand))?
                    .as_slice()
            )
        }
        ("objective", false) => {
            json!(
                runner
                    .run(|| trace(ht::surface_errors), (theta, us, hand))?
                    .as_slice()
            )
        }
        ("jacobian", true) => {
            let jacobian = || Ok(trace(ht::vertex_errors)?.wrt(|(theta, _)| theta).jacobian());
            json!(rows(&runner.run(jacobian, (theta, hand))?))
        }
        ("jacobian", false) => {
            let columns = runner.run(|| trace(ht::surface_jacobian), (theta, us, hand))?;
            let (entries, height) = (columns.as_slice(), 3 * columns.shape()[1]);
            let row = |r: usize| entries[r..].iter().step_by(height).collect::<Vec<_>>();
            json!((0..height).map(row).collect::<Vec<_>>())
        }
        _ => unknown(function)?,
    })
}
