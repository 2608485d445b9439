//! Models loaded by a Rust program.

use cotangent::model::{Array, Compiled, Function, Model, Type, Value};
use cotangent::{Backend, ErrorKind, Options};

use super::harness::Folder;

fn function(source: &str) -> Function {
    Model::parse("m.ct", source)
        .unwrap()
        .last_function()
        .unwrap()
}

fn on_both(function: &Function) -> [Compiled; 2] {
    [Backend::Interpreter, Backend::Native].map(|backend| {
        function
            .compile_with(&Options::new().backend(backend))
            .unwrap()
    })
}

#[test]
fn a_loaded_model_describes_itself() {
    let folder = Folder::new();
    let path = folder.write(
        "two.ct",
        "fn first(k: i32) {}\nfn second(a: [Option<f32>; n, 2], p: bool) -> i64 { n }",
    );
    let model = Model::load(&path).unwrap();
    assert!(model.function_names().eq(["first", "second"]));
    assert_eq!(
        model.function("first").unwrap().result(),
        Type::Tuple(Vec::new())
    );
    let second = model.last_function().unwrap();
    let described: Vec<_> = second
        .parameters()
        .iter()
        .map(|p| format!("{}: {}", p.name, p.ty))
        .collect();
    assert_eq!(described, ["a: [Option<f32>; _, _]", "p: bool"]);
    assert!(
        model
            .function("third")
            .unwrap_err()
            .message()
            .contains("`first`, `second`")
    );
    assert!(
        Model::load(path.with_extension("none"))
            .unwrap_err()
            .message()
            .contains("two.none")
    );
}

#[test]
fn every_kind_of_value_passes_through() {
    let ty = "(f32, i32, (), [bool; _, _], [Either<[i64; _], Option<Option<f64>>>; _])";
    let boxed = |value: Value| Box::new(value);
    let value = Value::Tuple(vec![
        1.5f32.into(),
        7i32.into(),
        Value::Tuple(Vec::new()),
        Array::new(&[2, 1], vec![true, false]).unwrap().into(),
        vec![
            Value::Left(boxed(vec![1i64, 2].into())),
            Value::Right(boxed(Value::Option(None))),
            Value::Right(boxed(Value::Option(Some(boxed(Value::Option(None)))))),
        ]
        .into(),
    ]);
    for compiled in on_both(&function(&format!("fn f(v: {ty}) -> {ty} {{ v }}"))) {
        assert_eq!(compiled.call(std::slice::from_ref(&value)).unwrap(), value);
    }
}

#[test]
fn results_are_flat_and_one_compilation_serves_all_sizes() {
    for compiled in on_both(&function("fn f(a: [f64; n]) -> [f64; n] { 2.0 * a }")) {
        for length in [0, 1, 9] {
            let Value::Array(result) = compiled.call(&[vec![1.5; length].into()]).unwrap() else {
                panic!("the result is an array");
            };
            assert_eq!(result.as_slice(), Some(&vec![3.0; length][..]));
        }
    }
}

#[test]
fn misfits_are_errors_and_the_function_works_afterwards() {
    assert_eq!(
        Array::new(&[2, 2], vec![1.0]).unwrap_err().kind(),
        ErrorKind::Argument
    );
    let f = function("fn f(a: [f64; _], i: i64) -> f64 {\n    a[i]\n}");
    assert!(
        f.value_and_grad(&["b"])
            .unwrap_err()
            .message()
            .contains("`b`")
    );
    assert!(
        f.value_and_grad(&["a", "a"])
            .unwrap_err()
            .message()
            .contains("twice")
    );
    for compiled in on_both(&f) {
        let failure = |arguments: &[Value]| compiled.call(arguments).unwrap_err();
        assert!(failure(&[]).message().contains("takes 2"));
        assert!(
            failure(&[vec![1.0].into(), 0i32.into()])
                .message()
                .contains("`i`")
        );
        assert!(
            failure(&[vec![Value::F64(1.0), Value::Bool(true)].into(), 0i64.into()])
                .message()
                .contains("`a[1]`")
        );
        let error = failure(&[vec![1.0].into(), 1i64.into()]);
        assert_eq!((error.kind(), error.line()), (ErrorKind::Run, Some(2)));
        assert_eq!(
            compiled.call(&[vec![4.0].into(), 0i64.into()]).unwrap(),
            Value::F64(4.0)
        );
    }
}

#[test]
fn threads_share_a_compiled_function() {
    let compiled = function("fn f(k: i64) -> i64 { sum(range(k)) }")
        .compile()
        .unwrap();
    std::thread::scope(|scope| {
        for (k, total) in [(4i64, 6), (5, 10)] {
            let compiled = &compiled;
            scope.spawn(move || assert_eq!(compiled.call(&[k.into()]).unwrap(), Value::I64(total)));
        }
    });
}

#[test]
fn accessors_give_only_their_own_kind_of_value() {
    let pair = function("fn f(x: f64) -> (f64, [i64; 2]) { (x, range(2)) }");
    let result = pair.compile().unwrap().call(&[1.5.into()]).unwrap();
    let [number, array] = result.as_tuple().unwrap() else {
        panic!("{result:?} is no pair");
    };
    assert_eq!(number.as_f64(), Some(1.5));
    assert_eq!(array.as_array().unwrap().as_slice(), Some(&[0_i64, 1][..]));
    assert_eq!(array.as_f64(), None);
    assert_eq!(array.as_tuple(), None);
    assert_eq!(number.as_array(), None);
}
