//! Exported code, called through its C interface, beside the JIT's.
//!
//! It needs the runtime's static library, as `docs/export.md` builds it.

use std::ffi::{CString, c_char, c_int, c_void};
use std::hint::black_box;
use std::mem::transmute;
use std::path::Path;
use std::process::Command;

use cotangent::prelude::*;
use criterion::{Criterion, SamplingMode};

use crate::contest::{matrix, uniform};

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

const RTLD_NOW: c_int = 2;

#[repr(C)]
struct Arguments(*const f64, [usize; 1], *const f64, [usize; 2]);

#[repr(C)]
struct Results(f64, *mut f64, usize, [usize; 1]);

type New = extern "C" fn() -> *mut c_void;
type Call = unsafe extern "C" fn(*mut c_void, &Arguments, &mut Results) -> c_int;

fn load(export: cotangent::Export, name: &str, runtime: &Path) -> (New, Call) {
    let stem = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let [object, library] = ["o", "so"].map(|extension| stem.with_extension(extension));
    export.write(&stem).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-Wl,--gc-sections", "-o"]);
    cc.args([&library, &object, runtime]).arg("-lm");
    assert!(cc.status().unwrap().success());
    let library = CString::new(library.to_str().unwrap()).unwrap();
    // SAFETY: the names are C strings, and the header declares the functions with these types.
    unsafe {
        let library = dlopen(library.as_ptr(), RTLD_NOW);
        let [new, call] = [c"f_workspace_new", c"f_call"].map(|name| dlsym(library, name.as_ptr()));
        assert!(!library.is_null() && !new.is_null() && !call.is_null());
        (
            transmute::<*mut _, New>(new),
            transmute::<*mut _, Call>(call),
        )
    }
}

fn logistic(w: Vector, x: Matrix) -> Scalar {
    build(x.len(), |i| x.row(i).dot(w).softplus()).sum()
}

fn recurrence(w: Vector, x: Matrix) -> Scalar {
    iterate(x.len(), 0.0, |state: Scalar, i| {
        (state * w.at(0) + x.row(i).dot(w)).tanh()
    })
}

fn gaussian(w: Vector, x: Matrix) -> Scalar {
    let factor = (x.transpose().matmul(x) + (w * w).diag()).cholesky();
    factor.solve_lower(w).powi(2).sum()
}

pub fn all(criterion: &mut Criterion) {
    let runtime = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../release/libcotangent_runtime.a");
    if !runtime.exists() {
        return eprintln!("Skipped exported code: there is no {}.", runtime.display());
    }
    type Function = fn(Vector, Matrix) -> Scalar;
    for (name, function, rows, columns) in [
        ("export_logistic_16", logistic as Function, 16, 4),
        ("export_logistic_10000", logistic, 10_000, 16),
        ("export_recurrence", recurrence, 1000, 4),
        ("export_gaussian", gaussian, 64, 16),
    ] {
        let gradient = trace(function).unwrap().wrt(|(w, _)| w).value_and_grad();
        let (w, x) = (uniform(1, columns, -1.0, 1.0), matrix(2, rows, columns));
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);

        let (native, mut workspace) = (gradient.compile().unwrap(), Workspace::new());
        let mut expected = native.call((&w, &x)).unwrap();
        group.bench_function("native", |bencher| {
            bencher.iter(|| native.call_into(&mut workspace, black_box((&w, &x)), &mut expected));
        });

        let (new, call) = load(
            gradient.export("f", &Options::new()).unwrap(),
            name,
            &runtime,
        );
        let (workspace, mut slopes) = (new(), vec![0.0; columns]);
        let arguments = Arguments(w.as_ptr(), [columns], x.as_slice().as_ptr(), x.shape());
        let mut results = Results(0.0, slopes.as_mut_ptr(), columns, [0]);
        // SAFETY: the arrays have these shapes, and outlive the calls.
        let mut run = || assert_eq!(unsafe { call(workspace, &arguments, &mut results) }, 0);
        run();
        group.bench_function("exported", |bencher| bencher.iter(&mut run));
        assert_eq!((results.0, slopes), expected, "{name}");
    }
}
