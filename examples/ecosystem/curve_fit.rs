//! Fits a damped oscillation with the levenberg-marquardt crate, takes standard errors from the
//! Jacobian, and plots the fit as SVG: to the path given, or else to `curve_fit.svg`.

use std::error::Error;
use std::f64::consts::TAU;

use cotangent::prelude::*;
use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt};
use nalgebra::{DMatrix, DVector, Dyn, Owned};

const TRUTH: [(&str, f64); 4] = [
    ("amplitude", 2.0),
    ("decay", 0.3),
    ("frequency", 2.5),
    ("phase", 0.4),
];

fn curve(p: Vector, t: Vector) -> Vector {
    let [amplitude, decay, frequency, phase] = p.unpack();
    amplitude * (-decay * t).exp() * (frequency * t + phase).cos()
}

struct Fit<'a> {
    p: DVector<f64>,
    t: &'a [f64],
    y: &'a [f64],
    residuals: Compiled<(Vector, Vector, Vector), Vector>,
    jacobian: Compiled<(Vector, Vector, Vector), Matrix>,
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Fit<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, p: &DVector<f64>) {
        self.p.copy_from(p);
    }

    fn params(&self) -> DVector<f64> {
        self.p.clone()
    }

    fn residuals(&self) -> Option<DVector<f64>> {
        let residuals = self.residuals.call((self.p.as_slice(), self.t, self.y));
        residuals.ok().map(DVector::from_vec)
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        let jacobian = self
            .jacobian
            .call((self.p.as_slice(), self.t, self.y))
            .ok()?;
        let [rows, columns] = jacobian.shape();
        Some(DMatrix::from_row_slice(rows, columns, jacobian.as_slice()))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let model = trace(curve)?.compile()?;
    let t: Vec<f64> = (0..=200).map(|i| f64::from(i) / 20.0).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut y = model.call((TRUTH.map(|(_, value)| value), &t))?;
    for y in &mut y {
        *y += 0.1 * (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
    }

    let residuals = trace(|p: Vector, t: Vector, y: Vector| curve(p, t) - y)?;
    let (fit, report) = LevenbergMarquardt::new().minimize(Fit {
        p: DVector::from_vec(vec![1.0, 0.5, 2.2, 0.0]),
        t: &t,
        y: &y,
        residuals: residuals.compile()?,
        jacobian: residuals.wrt(|(p, ..)| p).jacobian().compile()?,
    });
    assert!(report.termination.was_successful(), "{report:?}");

    let jacobian = fit.jacobian().ok_or("the Jacobian failed")?;
    let variance = 2.0 * report.objective_function / (t.len() - TRUTH.len()) as f64;
    let information = jacobian.tr_mul(&jacobian) / variance;
    let covariance = information.try_inverse().ok_or("the fit is degenerate")?;
    for (k, (name, truth)) in TRUTH.into_iter().enumerate() {
        let (estimate, error) = (fit.p[k], covariance[(k, k)].sqrt());
        println!("{name:10} {estimate:.3} ± {error:.3}   (true {truth})");
        assert!((estimate - truth).abs() < 4.0 * error && error < 0.05);
    }

    let path = std::env::args_os().nth(1).unwrap_or("curve_fit.svg".into());
    std::fs::write(&path, plot(&t, &y, &model.call((fit.p.as_slice(), &t))?))?;
    println!("wrote {}", path.display());
    Ok(())
}

fn plot(t: &[f64], observed: &[f64], fitted: &[f64]) -> String {
    let place = |(t, y): (&f64, &f64)| (40.0 + 58.0 * t, 190.0 - 80.0 * y);
    let dots: String = (t.iter().zip(observed).map(place))
        .map(|(x, y)| format!("<circle cx='{x:.1}' cy='{y:.1}' r='2' fill='gray'/>\n"))
        .collect();
    let line: String = (t.iter().zip(fitted).map(place))
        .map(|(x, y)| format!("{x:.1},{y:.1} "))
        .collect();
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 380' font-family='sans-serif'>
<rect width='640' height='380' fill='white'/>
<path d='M40 20V360M40 190H620' stroke='black'/>
<text x='20' y='35'>2</text><text x='20' y='195'>0</text><text x='14' y='355'>-2</text>
<text x='578' y='225'>t = 10</text>
{dots}<polyline points='{line}' fill='none' stroke='crimson' stroke-width='2'/>
</svg>\n"
    )
}
