//! Matrix products.

use cotangent_runtime::math::Level;
use cotangent_runtime::{Context, Product, multiply};

const LEVELS: [Level; 3] = [Level::Baseline, Level::Avx2, Level::Avx512];

/// A matrix's rows are contiguous, or its columns are, or neither.
const LAYOUTS: [fn(usize, usize) -> [usize; 2]; 3] = [
    |_, columns| [columns, 1],
    |rows, _| [1, rows],
    |_, columns| [2 * columns + 1, 2],
];

#[derive(Clone)]
struct Matrix {
    data: Vec<f64>,
    strides: [usize; 2],
}

impl Matrix {
    /// What lies between the elements is NaN.
    fn new([rows, columns]: [usize; 2], layout: usize, element: impl Fn(usize) -> f64) -> Self {
        let strides = LAYOUTS[layout](rows, columns);
        let place = |k| k / columns * strides[0] + k % columns * strides[1];
        let last = (rows * columns).checked_sub(1);
        let mut data = vec![f64::NAN; last.map_or(0, |last| place(last) + 1)];
        (0..rows * columns).for_each(|k| data[place(k)] = element(k));
        Self { data, strides }
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.data[row * self.strides[0] + column * self.strides[1]]
    }

    /// But for the sign of a zero.
    fn bits(&self) -> Vec<u64> {
        self.data.iter().map(|x| (x + 0.0).to_bits()).collect()
    }
}

#[derive(Clone, Copy, Debug)]
struct Case {
    sizes: [usize; 3],
    layouts: [usize; 3],
    add: bool,
}

impl Case {
    /// Small integers over `divisor`: with 1, every grouping of a sum is exact.
    fn factors(&self, divisor: f64) -> [Matrix; 2] {
        let [rows, columns, inner] = self.sizes;
        let number = |k: usize| ((k * k / 3 % 11) as f64 - 5.0) / divisor;
        [
            Matrix::new([rows, inner], self.layouts[1], number),
            Matrix::new([inner, columns], self.layouts[2], |k| number(k + 4)),
        ]
    }

    fn run(&self, context: &mut Context, level: Level, [left, right]: &[Matrix; 2]) -> Matrix {
        let [rows, columns, inner] = self.sizes;
        let before = if self.add { 1.0 } else { f64::NAN };
        let mut to = Matrix::new([rows, columns], self.layouts[0], |_| before);
        let strides = |matrix: &Matrix| matrix.strides.map(|stride| stride as i64);
        let product = Product {
            rows: rows as u64,
            columns: columns as u64,
            inner: inner as u64,
            to: to.data.as_mut_ptr(),
            to_strides: strides(&to),
            left: left.data.as_ptr(),
            left_strides: strides(left),
            right: right.data.as_ptr(),
            right_strides: strides(right),
            add: self.add.into(),
            kernels: Product::kernels(level),
        };
        // SAFETY: the three matrices have these sizes.
        unsafe { multiply(context, &product) };
        assert_eq!(context.live_bytes(), 0);
        to
    }
}

/// Shapes for each kind of kernel, and either side of each size of tile and block.
fn cases() -> impl Iterator<Item = Case> {
    let sizes = [0, 1, 2, 9];
    let small = (0..64).map(move |k| [sizes[k / 16], sizes[k / 4 % 4], sizes[k % 4]]);
    let large = [
        [16, 16, 3],
        [33, 50, 7],
        [131, 67, 5],
        [300, 1, 19],
        [1, 300, 19],
        [3, 5, 1030],
        [35, 8, 515],
        [4101, 3, 3],
        [67, 1540, 3],
    ];
    small.chain(large).flat_map(|sizes| {
        (0..27).map(move |k| Case {
            sizes,
            layouts: [k / 9, k / 3 % 3, k % 3],
            add: (k + sizes[0] + sizes[2]) % 2 == 1,
        })
    })
}

fn guarded() -> Context {
    #[allow(unused_mut)]
    let mut context = Context::default();
    #[cfg(all(unix, feature = "guard-pages"))]
    context.set_guard_pages(cotangent_runtime::GuardPages::End);
    context
}

#[test]
fn products_match_plain_loops_at_any_size_layout_and_level() {
    let mut context = guarded();
    for case in cases() {
        let [rows, columns, inner] = case.sizes;
        let factors @ [left, right] = &case.factors(1.0);
        let expected = Matrix::new([rows, columns], case.layouts[0], |at| {
            let term = |k| left.at(at / columns, k) * right.at(k, at % columns);
            f64::from(case.add) + (0..inner).map(term).sum::<f64>()
        });
        for level in LEVELS {
            let found = case.run(&mut context, level, factors);
            assert!(found.bits() == expected.bits(), "{case:?} at {level:?}");
        }
    }
}

#[test]
fn a_product_without_memory_gives_the_same_bits() {
    let (mut roomy, mut starved) = (Context::default(), Context::default());
    starved.set_memory_limit(0);
    for case in cases() {
        let factors = &case.factors(7.0);
        for level in LEVELS {
            let [a, b] = [&mut roomy, &mut starved].map(|c| case.run(c, level, factors).bits());
            assert!(a == b, "{case:?} at {level:?}");
        }
    }
    assert!(roomy.held_bytes() > 0 && starved.held_bytes() == 0);
}
