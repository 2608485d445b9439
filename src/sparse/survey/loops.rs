//! Loops in a survey: run for as long as the iterations are known, and then summed up.

use smallvec::SmallVec;

use super::arrays::known;
use super::machine::Machine;
use super::value::{Graph, Sizes, Value, volume};
use crate::ir::{Fault, Iterations, Loop, Output, Type, Var};

/// One of a loop's results, as far as it is known.
enum Partial {
    /// A state, or a sum.
    Single(Value),
    /// The elements so far, and the sizes of a row. With unknown sizes, each row is one element.
    Rows(Vec<Value>, Sizes),
}

pub fn repeat(m: &mut Machine, looped: &Loop, results: &[Var]) -> Result<(), Fault> {
    let count = looped.count().and_then(|count| m.get(count).size());
    let mut partials = SmallVec::<[Partial; 2]>::new();
    for output in &looped.outputs {
        partials.push(start(m, output, count.unwrap_or(0))?);
    }
    let (mut iteration, mut has_failed) = (0, false);
    let is_counted = loop {
        enter(m, looped, &partials);
        let goes_on = match looped.iterations {
            Iterations::Count(_) => count.map(|count| iteration < count),
            // A loop that only a failure ends would never end here.
            Iterations::While(test) => m.get(test).int().filter(|_| !has_failed).map(|t| t != 0),
        };
        if goes_on != Some(true) {
            break goes_on.is_some();
        }
        m.proceed()?;
        m.set(looped.index(), Value::Known((iteration as i64).into()));
        has_failed = m.run(&looped.body)?.is_some();
        for (k, partial) in partials.iter_mut().enumerate() {
            absorb(m, partial, &looped.outputs[k], looped.body.results[k])?;
        }
        iteration += 1;
    };
    if !is_counted {
        run_any_number(m, looped, &mut partials)?;
    }
    let count = is_counted.then_some(iteration);
    for (k, partial) in partials.into_iter().enumerate() {
        let value = finish(m, partial, &looped.outputs[k], count);
        m.set(results[k], value);
    }
    Ok(())
}

fn start(m: &Machine, output: &Output, count: usize) -> Result<Partial, Fault> {
    Ok(match output {
        Output::Carry { init, .. } | Output::Sum(init) => Partial::Single(m.get(*init).clone()),
        Output::Max | Output::ArgMax | Output::ArgMin => Partial::Single(Value::ANY),
        Output::Collect | Output::Stack(_) => {
            let sizes: Sizes = (output.row_dims().iter().map(|&n| m.get(n).size())).collect();
            let width = known(&sizes).map_or(1, |row| volume(&row));
            Partial::Rows(m.room(count.saturating_mul(width))?, sizes)
        }
    })
}

fn enter(m: &mut Machine, looped: &Loop, partials: &[Partial]) {
    for pair in looped.outputs.iter().zip(partials) {
        if let (Output::Carry { param, .. }, Partial::Single(state)) = pair {
            m.set(*param, state.clone());
        }
    }
}

fn absorb(m: &mut Machine, partial: &mut Partial, output: &Output, var: Var) -> Result<(), Fault> {
    let value = m.get(var).clone();
    match (partial, output) {
        (Partial::Single(state), Output::Carry { .. }) => *state = value,
        (Partial::Single(sum), Output::Sum(_)) if !m.vars.ty(var).holds_floats() => {
            let terms = sum.int().zip(value.int());
            *sum = terms.map_or(Value::ANY, |(a, b)| Value::Known(a.wrapping_add(b).into()));
        }
        (Partial::Single(all), Output::Sum(_) | Output::Max) => {
            *all = Value::Unknown(m.graph.sum(all.node(), value.node()));
        }
        (Partial::Single(_), _) => {}
        (Partial::Rows(elements, sizes), _) => {
            let row = known(sizes);
            let width = row.as_deref().map_or(1, volume);
            if elements.capacity() - elements.len() < width {
                let mut larger = m.room(width.saturating_add(2 * elements.len()))?;
                larger.append(elements);
                *elements = larger;
            }
            match &value {
                _ if sizes.is_empty() => elements.push(value),
                Value::Array(array) if Some(&array.window.shape) == row.as_ref() => {
                    elements.extend(array.elements().cloned());
                }
                _ => elements.extend(std::iter::repeat_n(value.any_element(m.graph), width)),
            }
        }
    }
    Ok(())
}

fn finish(m: &mut Machine, partial: Partial, output: &Output, count: Option<usize>) -> Value {
    match (partial, output) {
        (_, Output::ArgMax | Output::ArgMin) => count.map_or(Value::ANY, |count| {
            Value::between(0, count.max(1) as i64 - 1)
        }),
        (Partial::Single(value), _) => value,
        (Partial::Rows(elements, mut sizes), _) => {
            sizes.insert(0, count);
            if let Some(shape) = known(&sizes) {
                return Value::array(elements, &shape);
            }
            let element = (elements.iter()).fold(Value::Nothing, |all, x| all.join(x, m.graph));
            m.note_vague(&element);
            Value::blur(sizes, element)
        }
    }
}

/// Stands for any number of further iterations by one, on a state whose floats are variables of
/// the graph that are fed both the first state and the next. A state that changes its shape is
/// loosened, and the body runs again.
fn run_any_number(m: &mut Machine, looped: &Loop, partials: &mut [Partial]) -> Result<(), Fault> {
    let was_open = m.graph.set_open(true);
    let mut is_loose = vec![false; partials.len()];
    let mut states = Vec::new();
    let mut is_settled = false;
    while !is_settled {
        m.proceed()?;
        states.clear();
        for (k, pair) in looped.outputs.iter().zip(&*partials).enumerate() {
            if let (Output::Carry { param, .. }, Partial::Single(first)) = pair {
                let state = any_state(first, m.vars.ty(*param), is_loose[k], m.graph);
                feed(&state, first, m.graph);
                m.set(*param, state.clone());
                states.push((k, state));
            }
        }
        m.set(looped.index(), Value::ANY);
        m.run(&looped.body)?;
        is_settled = true;
        for (k, state) in &states {
            let next = m.get(looped.body.results[*k]).clone();
            if !feed(state, &next, m.graph) {
                (is_loose[*k], is_settled) = (true, false);
            }
        }
    }
    m.graph.set_open(was_open);
    for (k, partial) in partials.iter_mut().enumerate() {
        let (output, yielded) = (&looped.outputs[k], looped.body.results[k]);
        absorb(m, partial, output, yielded)?;
        if matches!(output, Output::Sum(_)) && !m.vars.ty(yielded).holds_floats() {
            *partial = Partial::Single(Value::ANY);
        }
    }
    for (k, state) in states {
        partials[k] = Partial::Single(state);
    }
    Ok(())
}

/// A value of new variables, with the shape of `like` unless it is to be loose.
fn any_state(like: &Value, ty: &Type, is_loose: bool, graph: &mut dyn Graph) -> Value {
    match (ty, like) {
        (Type::Scalar(scalar), _) if scalar.is_float() => Value::Unknown(graph.variable()),
        (Type::Scalar(_), _) => Value::ANY,
        (_, Value::Array(array)) if !is_loose && ty.holds_floats() => {
            let element = |like| any_state(like, ty.element(), false, graph);
            Value::array(array.elements().map(element).collect(), &array.window.shape)
        }
        _ => {
            let shaped = if is_loose { &Value::Nothing } else { like };
            let element = any_state(&Value::Nothing, ty.element(), true, graph);
            Value::blur(shaped.sizes(ty.rank()), element)
        }
    }
}

/// Lets the state be this value too. Gives whether its shape allows that.
fn feed(state: &Value, value: &Value, graph: &mut dyn Graph) -> bool {
    match (state, value) {
        (_, Value::Nothing) => true,
        (Value::Array(state), _) if state.window.sizes() != value.sizes(0) => false,
        (Value::Array(state), Value::Array(array)) => {
            (state.elements().zip(array.elements())).all(|(state, value)| feed(state, value, graph))
        }
        (Value::Array(state), _) => {
            let element = value.any_element(graph);
            state.elements().all(|state| feed(state, &element, graph))
        }
        (Value::Blur(state), _) => {
            let mut sizes = state.sizes.iter().zip(value.sizes(0));
            sizes.all(|(own, size)| own.is_none() || *own == size)
                && feed(&state.element, &value.any_element(graph), graph)
        }
        _ => {
            graph.feed(state.node(), value.node());
            true
        }
    }
}
