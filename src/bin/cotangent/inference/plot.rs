//! Draws grids of small charts as SVG.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::ops::Range;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::Result;

/// Plotters rounds to whole units, so it draws this many times too large and the SVG shrinks it.
const FINE: u32 = 4;
const PANEL: (u32, u32) = (480, 220);
/// A series with more points is thinned.
const MAX_POINTS: usize = 2000;
const EXTREMES: usize = 20;

/// Okabe and Ito's colours, which stay distinct for colour-blind readers.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
];

pub type Series = Vec<(f64, f64)>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marks {
    /// Points, about a line at zero.
    Dots,
    Lines,
    /// Lines, on an axis that includes zero.
    Curves,
    /// Lines that are thin and faint, since they overlap.
    Traces,
}

pub struct Panel {
    /// What the horizontal and the vertical axis show.
    pub axes: [String; 2],
    pub marks: Marks,
    pub series: Vec<Series>,
}

fn unwritable(path: &Path, cause: std::io::Error) -> String {
    format!("cannot write {}: {cause}", path.display())
}

/// Fails now, and not after the work, if the file cannot be written.
pub fn probe(path: &Path) -> Result<()> {
    let is_new = !path.exists();
    let opened = OpenOptions::new().append(true).create(true).open(path);
    drop(opened.map_err(|cause| unwritable(path, cause))?);
    if is_new {
        fs::remove_file(path)?;
    }
    Ok(())
}

/// Values against their positions, counted from 1.
pub fn numbered(values: &[f64]) -> Series {
    (1..).map(f64::from).zip(values.iter().copied()).collect()
}

/// A Gaussian kernel estimate with Silverman's bandwidth, reflected at the ends of the sample so
/// that it shows no mass past a bound.
fn density(values: &[f64]) -> Series {
    const BINS: usize = 200;
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len();
    let (low, width) = (sorted[0], (sorted[count - 1] - sorted[0]) / BINS as f64);
    let spread = (sorted[count * 3 / 4] - sorted[count / 4]) / 1.34;
    let bandwidth = (0.9 * spread * (count as f64).powf(-0.2) / width).max(1.0);
    let mut counts = [0.0; BINS];
    for value in sorted {
        counts[(((value - low) / width) as usize).min(BINS - 1)] += 1.0;
    }
    let kernel: Vec<f64> = (0..=2 * BINS)
        .map(|bins| (-0.5 * (bins as f64 / bandwidth).powi(2)).exp())
        .collect();
    let area = count as f64 * width * bandwidth * std::f64::consts::TAU.sqrt();
    let point = |at: usize| {
        let weight =
            |k: usize| kernel[at.abs_diff(k)] + kernel[at + k + 1] + kernel[2 * BINS - at - k - 1];
        let total: f64 = (0..BINS).map(|k| counts[k] * weight(k)).sum();
        (low + (at as f64 + 0.5) * width, total / area)
    };
    (0..BINS).map(point).collect()
}

/// A range that holds the values, with a margin.
fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let ends = values.map(|x| (x, x));
    let (low, high) = (ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))).unwrap_or_default();
    let size = low.abs().max(high.abs());
    let margin = match size > 1e-290 {
        true => (0.04 * (high - low)).max(1e-9 * size),
        false => 1.0,
    };
    low - margin..high + margin
}

/// A tick's label, without the rounding error of its position.
fn tick(value: f64, range: &Range<f64>) -> String {
    let grain = (range.end - range.start) * 1e-3;
    let digits = (value.abs() / grain).log10().clamp(0.0, 15.0) as usize;
    match format!("{value:.digits$e}").parse::<f64>() {
        _ if value.abs() < grain => "0".into(),
        Ok(value) if (1e-4..1e7).contains(&value.abs()) => value.to_string(),
        rounded => format!("{:e}", rounded.unwrap_or(value)),
    }
}

/// Evenly spaced points of a long series, and its highest and lowest, so that no outlier is lost.
fn thinned(series: &Series) -> Series {
    let mut ranked: Vec<usize> = (0..series.len()).collect();
    ranked.sort_unstable_by(|&a, &b| series[a].1.total_cmp(&series[b].1));
    let extremes = ranked
        .iter()
        .take(EXTREMES)
        .chain(ranked.iter().rev().take(EXTREMES));
    let stride = series.len().div_ceil(MAX_POINTS).max(1);
    let kept: BTreeSet<usize> = (0..series.len())
        .step_by(stride)
        .chain(extremes.copied())
        .collect();
    let can_be_drawn = |&(x, y): &(f64, f64)| x.abs() < 1e300 && y.abs() < 1e300;
    kept.into_iter()
        .map(|k| series[k])
        .filter(can_be_drawn)
        .collect()
}

impl Panel {
    /// The density of each sample.
    pub fn densities(name: &str, samples: &[Vec<f64>]) -> Self {
        Self {
            axes: [name.into(), "density".into()],
            marks: Marks::Curves,
            series: samples.iter().map(|sample| density(sample)).collect(),
        }
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>) -> Result<()> {
        let series: Vec<Series> = self.series.iter().map(thinned).collect();
        let points = || series.iter().flatten();
        let zero = matches!(self.marks, Marks::Dots | Marks::Curves).then_some(0.0);
        let across = span(points().map(|point| point.0));
        let up = span(points().map(|point| point.1).chain(zero));
        let mut chart = ChartBuilder::on(area)
            .margin(10 * FINE)
            .margin_right(20 * FINE)
            .x_label_area_size(36 * FINE)
            .y_label_area_size(68 * FINE)
            .build_cartesian_2d(across.clone(), up.clone())?;
        let grey = RGBColor(110, 110, 110).stroke_width(FINE);
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(236, 236, 236).stroke_width(FINE))
            .axis_style(grey)
            .set_all_tick_mark_size(4 * FINE)
            .x_labels(7)
            .y_labels(6)
            .x_label_formatter(&|&x| tick(x, &across))
            .y_label_formatter(&|&y| tick(y, &up))
            .label_style(("sans-serif", 13 * FINE))
            .axis_desc_style(("sans-serif", 16 * FINE))
            .x_desc(&self.axes[0])
            .y_desc(&self.axes[1])
            .draw()?;
        for (points, colour) in series.into_iter().zip(COLOURS.iter().cycle()) {
            let line = |style| LineSeries::new(points.iter().copied(), style);
            match self.marks {
                Marks::Lines | Marks::Curves => {
                    chart.draw_series(line(colour.stroke_width(3 * FINE / 2)))?
                }
                Marks::Traces => chart.draw_series(line(colour.mix(0.6).stroke_width(FINE / 2)))?,
                Marks::Dots => {
                    let level = [(across.start, 0.0), (across.end, 0.0)];
                    chart.draw_series(LineSeries::new(level, grey))?;
                    let dot = |&point| Circle::new(point, 5 * FINE / 2, colour.mix(0.7).filled());
                    chart.draw_series(points.iter().map(dot))?
                }
            };
        }
        Ok(())
    }
}

/// Writes the panels, two to a row.
pub fn write(path: &Path, panels: &[Panel]) -> Result<()> {
    let (rows, columns) = (panels.len().div_ceil(2), panels.len().min(2));
    let (width, height) = (columns as u32 * PANEL.0, rows as u32 * PANEL.1);
    let mut svg = String::new();
    {
        let size = (FINE * width, FINE * height);
        let page = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        page.fill(&WHITE)?;
        for (panel, area) in panels.iter().zip(page.split_evenly((rows, columns))) {
            panel.draw(&area)?;
        }
        page.present()?;
    }
    let size = |scale| format!(r#"width="{}" height="{}""#, scale * width, scale * height);
    let svg = svg.replacen(&size(FINE), &size(1), 1);
    Ok(fs::write(path, svg).map_err(|cause| unwritable(path, cause))?)
}
