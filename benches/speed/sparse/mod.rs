//! Sparse derivatives and their set-up, beside the function or gradient that they are Jacobians of.

mod problems;

use std::hint::black_box;

use cotangent::prelude::*;
use cotangent::{Input, SparseDerivative};
use criterion::{Criterion, SamplingMode};

use crate::contest::{assert_agree, uniform};

pub fn all(criterion: &mut Criterion) {
    pose_graph(criterion);

    let f = trace(problems::reaction_diffusion).unwrap();
    let fields = problems::concentrations(708);
    let set_up = || f.sparse_jacobian(&fields).unwrap();
    race(
        criterion,
        "sparse_diffusion",
        &f,
        &fields,
        set_up,
        |sparse| {
            let (_, (du, dv)) = (f.jvp().compile().unwrap().call((&fields, &fields))).unwrap();
            let direction = [fields.0.as_slice(), fields.1.as_slice()].concat();
            assert_product(sparse, &direction, &[du.as_slice(), dv.as_slice()].concat());
        },
    );

    let f = trace(problems::spring_energy).unwrap();
    let (f, mesh) = (f.wrt(|(points, _, _)| points), problems::spring_mesh(259));
    let set_up = || f.sparse_hessian(&mesh).unwrap();
    race(
        criterion,
        "sparse_springs",
        &f.grad(),
        &mesh,
        set_up,
        |sparse| {
            let direction = uniform(1, mesh.0.as_slice().len(), -1.0, 1.0);
            let direction = Tensor::new(mesh.0.shape(), direction).unwrap();
            let product = f
                .hvp()
                .compile()
                .unwrap()
                .call((&mesh, &direction))
                .unwrap();
            assert_product(sparse, direction.as_slice(), product.as_slice());
        },
    );
}

fn pose_graph(criterion: &mut Criterion) {
    let (graph, mut blocks) = (problems::pose_graph(10_000), Vec::new());
    let (poses, edges) = &graph;
    problems::blocks_by_hand(poses, edges, &mut blocks);
    let f = trace(problems::residuals).unwrap();
    let set_up = || f.wrt(|(poses, _)| poses).sparse_jacobian(&graph).unwrap();
    race(criterion, "sparse_poses", &f, &graph, set_up, |sparse| {
        let entry = |(row, column, _): (usize, usize, f64)| {
            let is_second = edges[row / 3].to as usize == column / 3;
            blocks[row / 3].1[row % 3][3 * usize::from(is_second) + column % 3]
        };
        let by_hand: Vec<f64> = sparse.matrix().triplets().map(entry).collect();
        assert_agree("sparse_poses", &by_hand, sparse.matrix().values());
    });
    criterion.bench_function("sparse_poses/by_hand", |bencher| {
        bencher.iter(|| problems::blocks_by_hand(black_box(poses), edges, black_box(&mut blocks)));
    });
}

fn assert_product<A: Value>(sparse: &SparseDerivative<A>, direction: &[f64], expected: &[f64]) {
    let mut product = vec![0.0; expected.len()];
    for (row, column, entry) in sparse.matrix().triplets() {
        product[row] += entry * direction[column];
    }
    assert_agree("a sparse product", &product, expected);
}

/// `check` sees the derivative after its first call.
fn race<A: Value, Y: Value>(
    criterion: &mut Criterion,
    name: &str,
    vector: &Traced<A, Y>,
    arguments: &impl Input<A>,
    set_up: impl Fn() -> SparseDerivative<A>,
    check: impl Fn(&SparseDerivative<A>),
) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    // Criterion runs these closures for each sample, and never for a bench that is filtered out.
    let (mut workspace, mut plain, mut sparse) = (Workspace::new(), None, None);
    group.bench_function("vector", |bencher| {
        let (compiled, result) = plain.get_or_insert_with(|| {
            let compiled = vector.compile().unwrap();
            let result = compiled.call(arguments).unwrap();
            (compiled, result)
        });
        bencher.iter(|| compiled.call_into(&mut workspace, black_box(arguments), &mut *result));
    });
    group.bench_function("native", |bencher| {
        let sparse = sparse.get_or_insert_with(|| {
            let mut sparse = set_up();
            sparse.call(arguments).unwrap();
            check(&sparse);
            sparse
        });
        bencher.iter(|| {
            sparse
                .call_with(&mut workspace, black_box(arguments))
                .is_ok()
        });
    });
    group.bench_function("set_up", |bencher| bencher.iter(&set_up));
}
