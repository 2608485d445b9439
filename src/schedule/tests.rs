//! What is decided for programs of known kinds.

use super::*;
use crate::call::listing;
use crate::pipeline::{self, Presence};
use crate::syntax::Module;

const PARAMETERS: &str = "x: [f64; n], y: [f64; n], a: [f64; m, n], at: [i64; n], k: i64";

fn text(result: &str, body: &str) -> String {
    format!("fn f({PARAMETERS}) -> {result} {{\n{body}\n}}")
}

struct Scheduled(Program, Schedule);

impl Scheduled {
    fn of(result: &str, body: &str) -> Self {
        Self::with(result, body, Settings::default())
    }

    fn with(result: &str, body: &str, settings: Settings) -> Self {
        let function = Module::new("f.ct", &text(result, body)).and_then(|module| module.build(0));
        let source = function.unwrap_or_else(|error| panic!("{error}")).program;
        let core = pipeline::run(source, Presence::Ignored, &settings, &mut |_, _| {}).unwrap();
        let schedule = Schedule::of(&core, &settings);
        Self(core, schedule)
    }

    /// Outer loops first.
    fn loops(&self) -> Vec<&LoopSchedule> {
        let mut indices = Vec::new();
        (self.0.body).walk(&mut |stmt| indices.extend(stmt.as_loop().map(Loop::index)));
        indices.iter().map(|index| &self.1.loops[index]).collect()
    }

    /// For each loop, why it has no lanes of its own.
    fn reasons(&self) -> Vec<Option<Reason>> {
        let reason = |own: &LoopSchedule| match own.execution {
            Execution::Scalar(reason) => Some(reason),
            _ => None,
        };
        self.loops().into_iter().map(reason).collect()
    }

    fn hoisted_checks(&self) -> usize {
        let count = |own: &LoopSchedule| match &own.execution {
            Execution::Vector(plan) => own.preheader.checks.len() + plan.segment.checks.len(),
            _ => own.preheader.checks.len(),
        };
        self.loops().into_iter().map(count).sum()
    }

    fn stored_arrays(&self) -> Vec<Var> {
        let mut arrays = Vec::new();
        self.0.body.walk(&mut |stmt| {
            if stmt.as_loop().is_some() || matches!(stmt.prim(), Some((Prim::Fill | Prim::Pack, _)))
            {
                let results = stmt.results.iter();
                arrays.extend(results.filter(|&&var| !self.0.vars.ty(var).is_scalar()));
            }
        });
        arrays
    }
}

#[test]
fn maps_sums_and_their_gradients_have_lanes() {
    for (result, body) in [
        ("[f64; n]", "build(n, |i| x[i] * y[i] + 1.0)"),
        ("f64", "sum(build(n, |i| exp(x[i]) * y[i]))"),
        (
            "f64",
            "sum(build(n, |i| if x[i] > 0.0 { x[i] } else { y[i] * y[i] }))",
        ),
        (
            "[f64; n]",
            "grad(|x| sum(build(n, |i| sin(x[i]) * y[i])), x)",
        ),
    ] {
        assert_eq!(Scheduled::of(result, body).reasons(), [None], "{body}");
    }
}

#[test]
fn a_loop_without_lanes_has_its_reason() {
    let recurrence = Scheduled::of("f64", "fold(x, 0.0, |s, v| sin(s) + v)");
    assert_eq!(recurrence.reasons(), [Some(Reason::Recurrence)]);

    let triangle = "build(n, |i| sum(build(i, |j| x[j] * y[i - j])))";
    let triangle = Scheduled::of("[f64; n]", triangle);
    assert_eq!(triangle.reasons(), [Some(Reason::InnerIsBetter), None]);

    let settings = Settings {
        vectorise: false,
        ..Settings::default()
    };
    let off = Scheduled::with("f64", "sum(x)", settings);
    assert_eq!(off.reasons(), [Some(Reason::TurnedOff)]);
}

#[test]
fn lanes_go_across_the_loop_of_a_nest_that_suits_them() {
    let rows = Scheduled::of(
        "[f64; m]",
        "build(m, |i| sum(build(n, |j| a[i, j] * x[j])))",
    );
    assert_eq!(rows.reasons()[1], None);

    let recurrences = Scheduled::of("[f64; n]", "build(n, |i| fold(y, x[i], |s, v| sin(s) + v))");
    assert_eq!(recurrences.reasons(), [None, Some(Reason::Recurrence)]);
}

#[test]
fn recurrences_of_different_lengths_run_side_by_side() {
    // Each with how many of its loops are ragged, how many count down, and whether it is grouped.
    for (element, expected) in [
        ("iterate(at[i], x[i], |s, t| exp(-s * s))", (2, 1, true)),
        (
            "fold(slice(y, at[i], n), x[i], |s, v| exp(-s * v))",
            (2, 1, true),
        ),
        ("iterate(i, x[i], |s, t| exp(-s * s))", (2, 1, false)),
        (
            "iterate(at[i], x[i], |s, t| exp(-s * a[t, i]))",
            (2, 1, false),
        ),
        ("while_loop(x[i], |s| s < 9.0, |s| exp(s))", (2, 1, false)),
        (
            "if x[i] > 0.0 { fold(y, x[i], |s, v| exp(-s * v)) } else { 0.0 }",
            (0, 0, false),
        ),
    ] {
        let body = format!("grad(|x| sum(build(n, |i| {element})), x)");
        let scheduled = Scheduled::of("[f64; n]", &body);
        let Execution::Vector(plan) = &scheduled.loops()[0].execution else {
            panic!("{element}: {:?}", scheduled.reasons())
        };
        let ragged = &plan.uniformity.ragged;
        let reverses = ragged.values().filter(|own| !own.countdowns.is_empty());
        let found = (ragged.len(), reverses.count(), plan.grouping.is_some());
        assert_eq!(found, expected, "{element}");
    }
}

#[test]
fn neighbouring_elements_are_gathered_and_scattered_in_pairs() {
    for (element, expected) in [
        ("a[j, 0] * a[j, 1] * a[j, 2] * a[j, 3]", 2),
        ("a[j, 0] * a[j, 2]", 0),
        ("a[0, 2 * j] * a[0, 2 * j + 1]", 1),
    ] {
        let body = format!("grad(|a| sum(map(at, |j| exp({element}))), a)");
        let settings = Settings {
            greedy_lanes: true,
            ..Settings::default()
        };
        let scheduled = Scheduled::with("[f64; m, n]", &body, settings);
        let Execution::Vector(plan) = &scheduled.loops()[0].execution else {
            panic!("{element}: {:?}", scheduled.reasons())
        };
        let expected = expected * usize::from(scheduled.1.isa.is_wide(plan.width));
        let additions = plan.pairs.additions.values().flatten().count();
        assert_eq!(
            [plan.pairs.reads.len(), additions],
            [expected; 2],
            "{element}"
        );
    }
}

#[test]
fn lanes_never_turn_an_update_into_a_copy() {
    let body = "build(n, |i| sum(iterate(at[i], y * x[i], |s, t| update(s, t, exp(s[0])))))";
    let updates = Scheduled::of("[f64; n]", body);
    assert_eq!(updates.reasons()[0], Some(Reason::InnerLengthVaries));
}

#[test]
fn a_row_is_not_copied_for_a_ragged_loop() {
    for (count, copies) in [("k", 1), ("at[i]", 0)] {
        let step = "fold(y, s, |s, v| exp(-s * v * a[i, t]) * a[i, t / 2 + (v as i64)])";
        let body = format!("build(m, |i| iterate({count}, 1.0, |s, t| {step}))");
        let scheduled = Scheduled::of("[f64; m]", &body);
        let Execution::Vector(plan) = &scheduled.loops()[0].execution else {
            panic!("{count}: {:?}", scheduled.reasons())
        };
        assert_eq!(plan.uniformity.staged.len(), copies, "{count}");
    }
}

#[test]
fn remarks_say_where_lanes_are_masked_and_grouped() {
    let body = "build(n, |i|\n iterate(at[i], x[i], |s, t| exp(-s * s)))";
    let remarks = shown("[f64; n]", body, "remarks");
    let [outer, inner] = Vec::from_iter(remarks.lines())[..] else {
        panic!("{remarks}")
    };
    assert!(
        outer.ends_with("lanes, grouped by the length of an inner loop"),
        "{outer}"
    );
    assert!(inner.ends_with("loop, masked as they finish"), "{inner}");
}

#[test]
fn a_matrix_product_is_one_call() {
    let body = "build((m, m), |i, j| sum(build(n, |l| a[i, l] * a[j, l])))";
    let product = Scheduled::of("[f64; m, m]", body);
    let is_product = |own: &&LoopSchedule| matches!(own.execution, Execution::Product(_));
    let is_supported = cotangent_runtime::Product::is_supported(product.1.level);
    assert_eq!(product.loops().iter().any(is_product), is_supported);
}

#[test]
fn a_check_leaves_its_loop_if_the_ends_stand_for_the_rest() {
    for (element, checks) in [
        ("x[i + k]", 1),
        ("x[k - i]", 1),
        ("x[i + k] * y[k - i]", 2),
        ("if k > 3 { x[i + k] } else { 1.0 }", 1),
        ("x[i * i]", 0),
        ("if y[i] > 0.0 { x[i + k] } else { 1.0 }", 0),
    ] {
        let body = format!("sum(build(n, |i| {element}))");
        let is_own = |index: Var, scheduled: &Scheduled| scheduled.1.loops.contains_key(&index);
        let scheduled = Scheduled::of("f64", &body);
        // A loop's own index is checked there too, at no cost where its count is the size.
        let all = scheduled
            .loops()
            .into_iter()
            .flat_map(|own| &own.preheader.checks);
        let own = all.filter(|check| is_own(check.index, &scheduled)).count();
        assert_eq!(scheduled.hoisted_checks() - own, checks, "{element}");
    }
}

#[test]
fn arrays_that_are_only_passed_along_are_not_stored() {
    let chain = "let u = map(x, |v| exp(v)); let w = build(n, |i| u[i] * y[i]); sum(w)";
    assert_eq!(Scheduled::of("f64", chain).stored_arrays(), []);

    let gradient = "grad(|x| sum(map(map(x, |v| v * v), |v| sin(v))), x)";
    let gradient = Scheduled::of("[f64; n]", gradient);
    let [result] = gradient.stored_arrays()[..] else {
        panic!("{}", gradient.0)
    };
    assert!(gradient.1.buffers.outputs.contains(&result));
}

#[test]
fn rows_are_built_in_place_and_small_arrays_on_the_stack() {
    let rows = Scheduled::of("[f64; m, n]", "build((m, n), |i, j| a[i, j] + x[j])");
    let [matrix, row] = rows.stored_arrays()[..] else {
        panic!("{}", rows.0)
    };
    assert!(rows.1.buffers.outputs.contains(&matrix) && rows.1.buffers.in_place.contains(&row));

    let table = "let t = build(100, |i| exp(x[0] * (i as f64))); sum(build(n, |i| t[at[i]]))";
    let table = Scheduled::of("f64", table);
    assert!(matches!(table.stored_arrays()[..], [t] if table.1.buffers.on_stack.contains_key(&t)));
}

#[test]
fn only_the_outermost_parallel_loop_is_shared() {
    let settings = Settings {
        parallel: true,
        ..Settings::default()
    };
    let body = "build(m, |i| sum(build(n, |j| exp(a[i, j]))))";
    let nest = Scheduled::with("[f64; m]", body, settings);
    let shared = Vec::from_iter(nest.loops().iter().map(|own| own.shared.is_some()));
    assert_eq!(shared, [true, false]);
}

fn shown(result: &str, body: &str, stage: &str) -> String {
    let function = Module::new("f.ct", &text(result, body))
        .unwrap()
        .build(0)
        .unwrap();
    listing(
        function.program,
        function.locations,
        &Default::default(),
        stage,
    )
    .unwrap()
}

#[test]
fn remarks_give_each_loop_of_the_source_once() {
    let body = "let u = build(n, |i|\n  fold(y, x[i], |s, v| sin(s) + v));\nfold(at, 0.0, |s, i| cos(s) * u[i])";
    let remarks = shown("f64", body, "remarks");
    let [outer, inner, last] = Vec::from_iter(remarks.lines())[..] else {
        panic!("{remarks}")
    };
    let width = outer.strip_prefix("f.ct:2:9: ").expect(outer);
    assert!(width.ends_with(" lanes"), "{outer}");
    assert_eq!(
        inner,
        format!("f.ct:3:3: {width}, across an enclosing loop")
    );
    let (cause, cure) = Reason::Recurrence.explain();
    assert_eq!(last, format!("f.ct:4:1: scalar, since {cause} ({cure})"));
}

#[test]
fn the_schedule_and_the_low_level_ir_have_listings() {
    let body = "atan(sum(build(n, |i| exp(x[i + k]))))";
    let schedule = shown("f64", body, "schedule");
    assert!(
        schedule.contains(" lanes") && schedule.contains("before it: check"),
        "{schedule}"
    );
    let lir = shown("f64", body, "lir");
    assert!(
        lir.starts_with("@function0 = ") && lir.contains("@atan") && lir.contains("floatx"),
        "{lir}"
    );
    // Only with 128-bit vectors do the last iterations run singly.
    let is_narrow = Settings::default().level == cotangent_runtime::math::Level::Baseline;
    assert_eq!(lir.contains("@exp"), is_narrow, "{lir}");
}

#[test]
fn a_shared_loop_in_pieces_reads_a_view_without_its_root() {
    let settings = Settings {
        parallel: true,
        longest_region: 4,
        ..Settings::default()
    };
    let body = "let r = reshape(x, (2, n / 2));
        build(m, |i| fold(y, a[i, 0], |s, v| sin(s) * v + r[at[i], 0]) * exp(r[0, i]))";
    let Scheduled(core, schedule) = Scheduled::with("[f64; m]", body, settings.clone());
    let is_view = |var: &Var| schedule.buffers.root(*var) != *var;
    assert!(
        core.body.stmts.iter().any(|stmt| {
            let is_split = |l: &Loop| schedule.pieces.of_region(&l.body).is_some();
            let is_task = |l: &Loop| schedule.of_loop(l).shared.is_some() && is_split(l);
            stmt.as_loop().is_some_and(is_task) && stmt.free().iter().any(is_view)
        }),
        "{core}"
    );
    assert!(crate::call::Native::compile(&core, &settings).is_ok());
}

#[test]
fn temporaries_share_a_buffer_once_the_first_is_dead() {
    let step = |name, v| format!("let {name} = build(n, |i| sin({v}[i] * {v}[n - 1 - i]));");
    let steps = [("p", "v"), ("q", "p"), ("r", "q"), ("s", "r")].map(|(name, v)| step(name, v));
    let body = format!("iterate(k, x, |v, _| {{ {} s }})", steps.concat());
    let scheduled = Scheduled::of("[f64; n]", &body);
    let scratch = &scheduled.loops()[0].scratch;
    let shares = Vec::from_iter(scratch.iter().map(|room| room.vectors.len()));
    assert_eq!(shares, [2, 1]);
}

#[test]
fn only_a_brief_sum_alternates() {
    for (term, count) in [("x[j] * a[j, i]", 1), ("exp(x[j] * a[j, i])", 0)] {
        let body = format!("build(n, |i| sum(build(m, |j| {term})))");
        let scheduled = Scheduled::of("[f64; n]", &body);
        let Execution::Vector(plan) = &scheduled.loops()[0].execution else {
            panic!("{term} has no lanes");
        };
        assert_eq!(plan.alternating.len(), count, "{term}");
    }
}

#[test]
fn an_array_of_bounded_size_is_on_the_stack() {
    for (length, is_bounded) in [("min(n, 100)", true), ("min(n, k)", false)] {
        let table = format!("let t = build({length}, |i| exp(x[i]));");
        let scheduled = Scheduled::of("f64", &format!("{table} sum(map(at, |i| t[i]))"));
        let bounds = Vec::from_iter(scheduled.1.buffers.on_stack.values().copied());
        assert_eq!(bounds, Vec::from_iter(is_bounded.then_some(100)));
    }
}
