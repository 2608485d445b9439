//! Each processor level. CI also runs these on emulated processors without AVX2.

use cotangent::CpuLevel;
use cotangent::prelude::*;

use super::{SIZE, square};
use crate::api::harness::assert_close;

const LEVELS: [CpuLevel; 3] = [CpuLevel::Baseline, CpuLevel::Avx2, CpuLevel::Avx512];

#[test]
fn a_matrix_product_keeps_to_the_level() {
    let product = trace(|a: Matrix, b: Matrix| a.matmul(b).reshape(a.len() * a.len())).unwrap();
    let (a, b) = (square(1), square(2));
    let element = |at: usize| (0..SIZE).map(|k| a[at / SIZE][k] * b[k][at % SIZE]).sum();
    let expected: Vec<f64> = (0..SIZE * SIZE).map(element).collect();
    for level in LEVELS {
        let options = Options::new().max_cpu_level(level);
        let compiled = product.compile_with(&options).unwrap();
        let found = compiled.call((&a, &b)).unwrap();
        assert_close(&found, &expected, 1e-13, &format!("{level:?}"));
        if level == CpuLevel::Baseline && cfg!(target_arch = "x86_64") {
            let remarks = product.listing("remarks", &options).unwrap();
            assert!(!remarks.contains("a matrix product"), "{remarks}");
        }
    }
}

/// On x86-64's baseline these are calls, which no build can find by `dlsym`.
#[test]
fn floor_and_ceil_work_at_every_level() {
    let round = trace(|x: Vector, y: Scalar<f32>| (x.floor(), x.ceil(), y.floor(), y.ceil()));
    let round = round.unwrap();
    let x = [-2.5, -0.5, -0.0, 0.0, 0.5, 3.0, 1e300, f64::INFINITY, 7.25];
    let bits = |x: &[f64]| x.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
    for level in LEVELS {
        let compiled = round.compile_with(&Options::new().max_cpu_level(level));
        let (floors, ceilings, floor, ceiling) = compiled.unwrap().call((x, -1.5f32)).unwrap();
        assert_eq!(bits(&floors), bits(&x.map(f64::floor)));
        assert_eq!(bits(&ceilings), bits(&x.map(f64::ceil)));
        assert_eq!((floor, ceiling), (-2.0, -1.0));
    }
}
