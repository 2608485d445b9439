//! The builder's sharing and hoisting, and the verifier's refusals.

use super::*;

/// A fault to plant: every sum across a wide vector takes its low half twice.
pub fn losing_lanes(mut function: Function) -> Function {
    fn damage(block: &mut Block) {
        for inst in &mut block.insts {
            inst.op.blocks_mut().iter_mut().for_each(damage);
            if let Op::Pure(Pure::Half(which)) = &mut inst.op {
                *which = 0;
            }
        }
    }
    if function.isa != Isa::Portable {
        damage(&mut function.body);
    }
    function
}

/// A function that adds twice a vector of this width to a total, `count` times.
fn doubling(lanes: usize) -> Function {
    let (mut b, [report, address, count]) = Builder::new(Isa::Portable);
    let x = b.load_lanes(Access::Plain, Kind::Float, lanes, address);
    let first = [Operand::int(0), x];
    let state = b.open_loop(&first);
    let twice = b.add(x, x);
    assert_eq!(b.add(x, x), twice);
    let (next, total) = (state[0].plus(1), b.add(state[1], twice));
    let again = b.compare(Compare::Lt, next, count);
    let body = b.close(&[again, next, total]);
    let last = b.repeat(&first, body, Pressure::Tight);
    b.store(Access::Plain, address, last[1]);
    b.finish(report)
}

fn loop_body(function: &mut Function) -> &mut Block {
    let mut bodies = (function.body.insts.iter_mut()).filter_map(|inst| match &mut inst.op {
        Op::Loop(body, _) => Some(body),
        _ => None,
    });
    bodies.next().expect("a loop")
}

#[test]
fn vectors_have_any_width_and_invariants_leave_loops() {
    for lanes in [1, 2, 8, 32] {
        let mut function = doubling(lanes);
        assert_eq!(verify(&function), Ok(()));
        let body = loop_body(&mut function);
        let floats = body
            .insts
            .iter()
            .filter(|inst| inst.results[0].kind == Kind::Float);
        let widths = Vec::from_iter(floats.map(|inst| usize::from(inst.results[0].lanes)));
        assert_eq!(widths, [lanes], "{function}");
    }
}

#[test]
fn the_verifier_names_each_kind_of_fault() {
    type Damage = fn(&mut Function);
    let faults: [(&str, Damage); 4] = [
        ("out of scope", |f| {
            let inside = loop_body(f).params[1];
            f.body.insts.last_mut().unwrap().args[1] = inside;
        }),
        ("defined twice", |f| {
            let body = loop_body(f);
            body.insts[0].results[0] = body.params[1];
        }),
        ("do not fit", |f| _ = loop_body(f).results.pop()),
        ("do not fit", |f| {
            loop_body(f).insts[0].args[1] = Operand::int(1)
        }),
    ];
    for (expected, damage) in faults {
        let mut function = doubling(4);
        damage(&mut function);
        let message = verify(&function).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}
