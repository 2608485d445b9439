//! Borrowed arguments, and results that are written over a value.

use cotangent::Workspace;
use cotangent::model::{Argument, Compiled, Model, Value};

fn compiled(text: &str) -> Compiled {
    let function = Model::parse("m.ct", text).unwrap().last_function().unwrap();
    function.compile().unwrap()
}

fn call(function: &Compiled, arguments: &[Argument]) -> cotangent::Result<Value> {
    let mut result = Value::Bool(false);
    function.call_into(&mut Workspace::new(), arguments, &mut result)?;
    Ok(result)
}

#[test]
fn arguments_are_slices_numbers_tuples_or_values() {
    let f = compiled(
        "fn f(m: [f64; n, d], p: ([f64; d], i32), c: Option<f64>) -> [f64; n] {
            matvec(m, p.0) * (p.1 as f64) + match c { Some(c) => c, None => 0.0 }
        }",
    );
    let (m, w) = ([1.0, 2.0, 3.0, 4.0], [1.0, 1.0]);
    let (p, c) = ([w[..].into(), 2_i32.into()], Value::Option(None));
    let with = |m, p| call(&f, &[m, p, Argument::from(&c)]);
    let (m, p) = (Argument::array(&[2, 2], &m).unwrap(), Argument::tuple(&p));
    assert_eq!(with(m, p).unwrap(), vec![6.0, 14.0].into());
    let none = Argument::array::<f64>(&[0, 0], &[]).unwrap();
    assert_eq!(with(none, p).unwrap(), Vec::<f64>::new().into());

    let wrong = [w[..].into(), 2.0.into()];
    let error = with(m, Argument::tuple(&wrong)).unwrap_err();
    assert!(error.message().contains("`p.1` does not fit"), "{error}");
    let error = with(w[..].into(), p).unwrap_err();
    assert!(error.message().contains("an array of rank 1"), "{error}");
    assert!(call(&f, &[m]).unwrap_err().message().contains("takes 3"));
    assert!(Argument::array(&[3], &w).is_err());
}

#[test]
fn a_result_reuses_only_the_arrays_that_nothing_else_holds() {
    let f =
        compiled("fn f(x: [f64; n]) -> ((), [f64; n], [(f64, i64); 1]) { ((), -x, [(1.0, n)]) }");
    let (mut workspace, mut result) = (Workspace::new(), Value::from(vec![1_i64]));
    let mut negate = |x: &[f64], result: &mut Value| {
        f.call_into(&mut workspace, &[x.into()], result).unwrap();
        assert_eq!(*result, f.call(&[x.to_vec().into()]).unwrap());
        let negated = result.as_tuple().unwrap()[1].as_array().unwrap();
        negated.as_slice::<f64>().unwrap().as_ptr()
    };
    let first = negate(&[1.0, 2.0], &mut result);
    assert_eq!(negate(&[3.0, 4.0], &mut result), first);
    let kept = result.clone();
    assert_ne!(negate(&[5.0, 6.0], &mut result), first);
    assert_eq!(kept.as_tuple().unwrap()[1], vec![-3.0, -4.0].into());
    negate(&[1.0; 5], &mut result);
    let mut other = Value::Tuple(vec![1.0.into(), vec![1_i64, 2].into(), 1.0.into()]);
    negate(&[1.0, 2.0], &mut other);
}

#[test]
fn plain_arrays_that_do_not_fit_as_they_stand_are_mended_or_named() {
    let f = compiled("fn f(m: [f64; n, d], w: [f64; d]) -> [f64; d] { sum(sum_inner(m)) + w }");
    let w = [1.0, 2.0];
    let none = Argument::array::<f64>(&[0, 0], &[]).unwrap();
    assert_eq!(call(&f, &[none, w[..].into()]).unwrap(), w.to_vec().into());
    for wrong in [1.0.into(), [1_i64][..].into(), none] {
        let error = call(&f, &[none, wrong]).unwrap_err();
        assert!(error.message().contains("the argument `w"), "{error}");
    }
}
