//! The C interface.

use std::fmt::Write;
use std::fs;

use cotangent::model::{Array, Model, Value};
use cotangent::{CpuLevel, Options};

use super::{add_runtime, command, printed};
use crate::api::harness::numbers;
use crate::models::harness::Folder;

const STRICT: &str = "-Wall -Wextra -Werror -pedantic";
const LINK: &str = "libcotangent_runtime.a -lm -Wl,--gc-sections -Wl,--strip-debug";

fn run_c(folder: &Folder, source: &str, objects: &str) -> String {
    add_runtime(folder);
    folder.write("main.c", source);
    let words = format!("cc -std=c99 {STRICT} main.c {objects} {LINK} -o main");
    printed(&mut command(folder, &words));
    printed(&mut command(folder, "./main"))
}

/// A folder in which the manual's commands have run.
fn after_the_manual() -> Folder {
    let (folder, mut commands) = (Folder::new(), Vec::new());
    for block in include_str!("../../../docs/export.md")
        .split("```")
        .skip(1)
        .step_by(2)
    {
        match block.split_once('\n').unwrap() {
            ("ct" | "c" | "python", source) => {
                _ = folder.write(source.split_whitespace().nth(1).unwrap(), source)
            }
            ("sh", lines) => commands.extend(lines.lines()),
            _ => {}
        }
    }
    add_runtime(&folder);
    for words in commands {
        match words.split_once(' ').unwrap() {
            ("cotangent", words) => _ = folder.text(words),
            ("cc", _) => _ = printed(command(&folder, words).arg("-Wl,--strip-debug")),
            _ => {}
        }
    }
    folder
}

#[test]
fn the_manuals_program_in_c_runs() {
    let spring = printed(&mut command(&after_the_manual(), "./spring"));
    assert_eq!(spring, "10 4 8\n");
}

#[test]
fn the_manuals_program_in_python_runs() {
    let python = printed(&mut command(&after_the_manual(), "python3 main.py"));
    assert_eq!(python, "0 10.0 [4.0, 8.0]\n");
}

/// Between them they name each kind of symbol, share a loop and need the fallback.
const BODIES: [&str; 6] = [
    "sum(build(200 * n, |k| { let i = k % n; \
     softplus(dot(m[i], x)) + sin(x[i]) * cos(x[i]) + floor(3.0 * x[i]) * erf(x[i]) }))",
    "sin(x[0]) * cos(x[0]) + atan2(x[1], x[2]) + powi(x[3], n) + gammainc(2.0, exp(x[4])) \
     + random_normal(7, n) * x[5]",
    "sum(sum(matmul(m, transpose(m))) * exp(x))",
    "let a = matmul(m, transpose(m)) + identity(n); \
     sum(solve(a, x)) + log_det(a) + sum(solve_lower(cholesky(a), sort(x))) + eigh(a).0[n - 1]",
    "let table = [0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 8.5, 9.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]; \
     let mut s = 0.0; let mut i = 0; \
     while i < n && s < 1e9 { s = tanh(s * table[i % 17] + x[i]); i += 1; } s",
    "sum(build(n, |i| sqrt(exp(-2000.0 * abs(x[i])))))",
];

#[test]
fn results_have_the_bits_of_the_jit_at_each_level() {
    const N: usize = 77;
    let (x, m) = (numbers(N, 1), numbers(N * N, 2));
    let list = |x: &[f64]| String::from_iter(x.iter().map(|x| format!("{x:?},")));
    let (mut source, mut calls) = (String::from("#include <stdio.h>\n"), String::new());
    let (folder, mut objects, mut expected) = (Folder::new(), String::new(), String::new());
    let arguments = [
        x.clone().into(),
        Array::new(&[N, N], m.clone()).unwrap().into(),
    ];
    let levels = [CpuLevel::Baseline, CpuLevel::Avx2, CpuLevel::Avx512];
    for (k, body) in BODIES.iter().enumerate() {
        let text = format!("fn f(x: [f64; n], m: [f64; n, n]) -> f64 {{ {body} }}");
        let function = Model::parse("f.ct", &text)
            .unwrap()
            .last_function()
            .unwrap();
        let gradient = function.value_and_grad(&["x"]).unwrap();
        // The factorisations take longest to compile, and differ least between levels.
        for level in levels.into_iter().skip(if k == 3 { 2 } else { 0 }) {
            // One workspace serves them all, so it changes its threads and back.
            let threads = match (k, level) {
                (0, CpuLevel::Avx2) => 3,
                (0, _) => 2,
                _ => 1,
            };
            let options = Options::new().max_cpu_level(level).threads(threads);
            let name = format!("f{k}_{level:?}");
            let export = gradient.export(&name, &options).unwrap();
            export.write(folder.path().join(&name)).unwrap();
            _ = writeln!(source, "#include \"{name}.h\"");
            _ = writeln!(calls, "RUN({name})");
            _ = write!(objects, " {name}.o");

            let result = gradient
                .compile_with(&options)
                .unwrap()
                .call(&arguments)
                .unwrap();
            let [Value::F64(value), Value::Tuple(by)] = result.as_tuple().unwrap() else {
                panic!("{result:?}");
            };
            let slopes = by[0].as_array().unwrap().as_slice::<f64>().unwrap();
            for number in slopes.iter().chain([value]) {
                assert!(number.is_finite(), "{body}: {result:?}");
                _ = writeln!(expected, "{name} {:x}", number.to_bits());
            }
        }
    }
    source += &format!(
        r#"#include <inttypes.h>
        static const double x[] = {{{}}}, m[] = {{{}}};
        static void show(const char *name, double number) {{
            union {{ double number; uint64_t bits; }} both = {{number}};
            printf("%s %" PRIx64 "\n", name, both.bits);
        }}
        #define RUN(f) {{ \
            double slopes[{N}]; \
            f##_arguments in = {{{{x, {{{N}}}}}, {{m, {{{N}, {N}}}}}}}; \
            f##_results out = {{0, {{slopes, {N}, {{0}}}}}}; \
            if (f##_call(workspace, &in, &out)) puts(f##_message(workspace)); \
            for (int i = 0; i < {N}; i++) show(#f, slopes[i]); \
            show(#f, out.result_0); }}
        int main(void) {{
            cotangent_workspace *workspace = f0_Baseline_workspace_new();
            {calls}
            f0_Baseline_workspace_free(workspace);
        }}
        "#,
        list(&x),
        list(&m),
    );
    let found = run_c(&folder, &source, &objects);
    assert_eq!(found.lines().count(), expected.lines().count(), "{found}");
    (found.lines().zip(expected.lines())).for_each(|(found, jit)| assert_eq!(found, jit));
}

#[test]
fn each_failure_has_a_status_and_a_message_and_the_workspace_goes_on() {
    let folder = Folder::with_model(
        r#"fn f(x: [f64; n], i: i64, count: i64) -> [f64; count] {
            if i == -7 { error("{a} is %s */") } else { cumsum(replicate(count, x[i])) }
        }"#,
    );
    folder.text("export m.ct --output f");
    let source = r#"#include <stdio.h>
        #include "f.h"
        static cotangent_workspace *workspace;
        static double x[] = {1, 2}, y[4];
        static void run(f_arguments in, size_t capacity) {
            f_results out = {{y, capacity, {0}}};
            int status = f_call(workspace, &in, &out);
            printf("%d %zu %g %s\n", status, out.value.shape[0], status ? 0 : y[2], status ? f_message(workspace) : "");
        }
        int main(void) {
            printf("%d %s\n", f_call(NULL, NULL, NULL), f_message(NULL));
            workspace = f_workspace_new();
            printf("%d\n", f_call(workspace, NULL, NULL));
            run((f_arguments){{NULL, {2}}, 0, 3}, 3);
            run((f_arguments){{x, {SIZE_MAX}}, 0, 3}, 3);
            run((f_arguments){{NULL, {0}}, 0, 3}, 3);
            run((f_arguments){{x, {2}}, -7, 3}, 3);
            run((f_arguments){{x, {2}}, 1, 3}, 2);
            f_set_memory_limit(workspace, 1 << 20);
            run((f_arguments){{x, {2}}, 1, 1 << 20}, 3);
            run((f_arguments){{x, {2}}, 1, 3}, 3);
            run((f_arguments){{x, {2}}, 0, 3}, 4);
            f_workspace_free(workspace);
            f_workspace_free(NULL);
        }
        "#;
    let found = run_c(&folder, source, "f.o");
    let jit = folder.fails(r#"eval m.ct --data '{"x": [], "i": 0, "count": 3}'"#, &[]);
    assert!(found.contains(&jit.replace("error: ", "2 0 0 ")), "{found}");
    let is_first = |line: &&str| line.starts_with(char::is_numeric) && !line.contains(" | ");
    assert_eq!(
        Vec::from_iter(found.lines().filter(is_first)),
        [
            "1 the workspace is null",
            "1",
            "1 0 0 the array `x` is not empty, but its data is null",
            "1 0 0 the array `x` has more elements than can be counted",
            "2 0 0 index 0 is out of bounds for an axis of size 0",
            "2 0 0 {a} is %s */",
            "5 3 0 `value` needs room for 3 elements, but has room for 2",
            "3 0 0 memory refused for 1048576 elements of 8 bytes",
            "0 3 6 ",
            "0 3 3 ",
        ]
    );
}

#[test]
fn every_type_crosses_under_an_escaped_name() {
    let folder = Folder::with_model(
        "fn f(int: i32, α: f32, EOF: bool, B0: bool, int_: Option<f64>, _rows: [[f32; _]; n], class: [(i64, f64); k])
            -> (bool, f32, i32, [[f32; _]; n], [bool; k], Option<f64>) {
            (!EOF && B0, 2.0f32 * α, int - 1i32, map(_rows, |row| row * α), map(class, |p| p.0 > 1 && p.1 > 0.0), int_)
        }",
    );
    folder.text("export m.ct --output 'my model.v2'");
    let source = r#"#include <stdio.h>
        #include "my model.v2.h"
        int main(void) {
            float a[] = {1, 2}, b[] = {3}, c[2], d[1];
            int64_t counts[] = {1, 2};
            double weights[] = {1, 1};
            bool flags[2];
            cotangent_array_f32_1 rows[] = {{a, {2}}, {b, {1}}};
            cotangent_buffer_f32_1 scaled[] = {{c, 2, {0}}, {d, 1, {0}}};
            my_model_v2_arguments in = {
                .int__ = -4, .u03b1 = 0.5f, .EOF_ = false, .B0_ = true, .int__is_some = true, .int_ = 8,
                .x_rows = {rows, {2}}, .class_0 = {counts, {2}}, .class_1 = {weights, {2}}};
            my_model_v2_results out = {.value_3 = {scaled, 2, {0}}, .value_4 = {flags, 2, {0}}};
            cotangent_workspace *workspace = my_model_v2_workspace_new();
            int status = my_model_v2_call(workspace, &in, &out);
            printf("%d %d %g %d [%g %g] [%g] ", status, out.value_0, out.value_1, out.value_2, c[0], c[1], d[0]);
            printf("%zu %d %d %d %g\n", scaled[1].shape[0], flags[0], flags[1], out.value_5_is_some, out.value_5);
            scaled[1].data = NULL;
            status = my_model_v2_call(workspace, &in, &out);
            printf("%d %s\n", status, my_model_v2_message(workspace));
            in.class_1.shape[0] = 1;
            status = my_model_v2_call(workspace, &in, &out);
            printf("%d %s\n", status, my_model_v2_message(workspace));
            my_model_v2_workspace_free(workspace);
        }
        "#;
    let object = folder.path().join("my model.v2.o");
    fs::rename(object, folder.path().join("f.o")).unwrap();
    assert_eq!(
        run_c(&folder, source, "f.o"),
        "0 1 1 -5 [0.5 1] [1.5] 1 0 1 1 8\n\
         1 the array `value_3` is not empty, but its data is null\n\
         1 `class_0` and `class_1` are parts of one array, but differ in shape\n"
    );
    let words = format!("c++ -fsyntax-only -xc++ {STRICT}");
    printed(command(&folder, &words).arg("my model.v2.h"));
}

#[test]
fn an_object_for_another_runtime_does_not_link_or_does_not_run() {
    let folder = Folder::with_model("fn f(x: f64) -> f64 { x * x }");
    folder.text("export m.ct --output f");
    let object = fs::read(folder.path().join("f.o")).unwrap();
    // Changes the last byte of each copy of these.
    let altered = |bytes: &[u8]| {
        let mut altered = object.clone();
        let places = (0..object.len()).filter(|&at| object[at..].starts_with(bytes));
        places.for_each(|at| altered[at + bytes.len() - 1] ^= 1);
        folder.write("f.o", altered);
    };
    let source = r#"#include <stdio.h>
        #include "f.h"
        int main(void) {
            cotangent_workspace *workspace = f_workspace_new();
            f_results out;
            int status = f_call(workspace, &(f_arguments){3}, &out);
            printf("%d %s", status, f_message(workspace));
        }
        "#;
    altered(&cotangent_runtime::export::__private::INTERFACE.to_le_bytes());
    let found = run_c(&folder, source, "f.o");
    assert!(
        found.starts_with("4 ") && found.contains("another version"),
        "{found}"
    );

    altered(format!("cotangent_{}", env!("CARGO_PKG_VERSION").replace('.', "_")).as_bytes());
    let linked = command(&folder, &format!("cc main.c f.o {LINK}"))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&linked.stderr);
    assert!(
        !linked.status.success() && said.contains("cotangent_"),
        "{said}"
    );
}
