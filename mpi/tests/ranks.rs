//! What each of two or more ranks sees. `.ci/mpi` runs it under `mpirun`.

use cotangent::prelude::*;
use cotangent_mpi::{ErrorKind, Ranks, mpi};

type Outcome = cotangent::Result<()>;

record! {
    #[derive(Clone, Debug, PartialEq)]
    struct Mixed => TracedMixed {
        ragged: Vec<Vec<f64>>,
        narrow: Option<f32>,
        count: i64,
        flags: [bool; 2],
    }
}

fn any_data_is_summed(ranks: &mut Ranks) {
    let mixed = |times: usize, is_last| Mixed {
        ragged: vec![vec![times as f64], vec![], vec![0.5 * times as f64; 2]],
        narrow: Some(0.25 * times as f32),
        // No float holds this exactly.
        count: ((1 << 53) + 1) * times as i64,
        flags: [is_last, false],
    };
    let own = mixed(1, ranks.rank() + 1 == ranks.count());
    let mut slot = Slot::like(&own);
    for _ in 0..2 {
        (ranks.sum(&mut slot, |slot| slot.add(own.clone()))).unwrap();
        assert_eq!(slot.get(), Some(&mixed(ranks.count(), true)));
    }
}

fn a_slot_is_unset_only_if_it_is_so_everywhere(ranks: &mut Ranks) {
    let is_first = ranks.rank() == 0;
    let mut sums = (Slot::like(&0.0), Slot::like(&vec![0.0; 2]));
    let work = |(_, once): &mut (_, Slot<Vec<f64>>)| match is_first {
        true => once.add(vec![1.0, 2.0]),
        false => Ok(()),
    };
    ranks.sum(&mut sums, work).unwrap();
    assert_eq!((sums.0.get(), sums.1.get()), (None, Some(&vec![1.0, 2.0])));
}

fn one_failure_is_everyones_and_the_job_goes_on(ranks: &mut Ranks) {
    let read = trace(|x: Vector, i: Scalar<i64>| x.at(i)).unwrap();
    let (read, rank) = (read.compile().unwrap(), ranks.rank() as i64);
    let (mut workspace, mut slot) = (Workspace::new(), Slot::like(&0.0));
    let mut sum_at = |i| {
        let work = |slot: &mut Slot<f64>| read.accumulate(&mut workspace, ([3.0], i), slot);
        (ranks.sum(&mut slot, work), slot.get().copied())
    };
    let (Err(error), None) = sum_at(rank) else {
        panic!("only the first rank's index is in bounds");
    };
    let expected = "rank 1: index 1 is out of bounds for an axis of size 1";
    assert!(error.to_string().starts_with(expected), "{error}");
    assert_eq!(sum_at(0), (Ok(()), Some(3.0 * ranks.count() as f64)));

    let panics = || -> Outcome {
        match rank {
            1 => std::panic::resume_unwind(Box::new("no shard")),
            _ => Ok(()),
        }
    };
    let error = ranks.agree(panics).unwrap_err();
    assert_eq!(error.to_string(), "rank 1: panicked: no shard");
    assert_eq!(error.kind(), ErrorKind::Failed);
}

fn ranks_that_disagree_get_an_error(ranks: &mut Ranks) {
    let is_first = ranks.rank() == 0;
    let shape = if is_first { [2, 3] } else { [3, 2] };
    let mut slot = Slot::like(&Tensor::new(shape, vec![0.0; 6]).unwrap());
    let error = ranks.sum(&mut slot, |_| Outcome::Ok(())).unwrap_err();
    assert!(error.to_string().contains("differ in shape"), "{error}");
    let outcome = match is_first {
        true => ranks.agree(|| Outcome::Ok(())),
        false => ranks.sum(&mut slot, |_| Outcome::Ok(())),
    };
    let error = outcome.unwrap_err();
    assert_eq!((error.kind(), error.rank()), (ErrorKind::Mismatch, None));
}

fn a_rank_that_leaves_is_not_waited_for(mut ranks: Ranks) {
    if ranks.rank() != 1 {
        for _ in 0..2 {
            let error = ranks.agree(|| Outcome::Ok(())).unwrap_err();
            assert_eq!(error.to_string(), "rank 1: it has left the job");
            assert_eq!(error.kind(), ErrorKind::Left);
        }
    }
}

fn main() {
    let universe = mpi::initialize().unwrap();
    let mut ranks = Ranks::new(&universe.world());
    assert!(ranks.count() >= 2, "run this under `mpirun -n 2`");
    any_data_is_summed(&mut ranks);
    a_slot_is_unset_only_if_it_is_so_everywhere(&mut ranks);
    one_failure_is_everyones_and_the_job_goes_on(&mut ranks);
    ranks_that_disagree_get_an_error(&mut ranks);
    a_rank_that_leaves_is_not_waited_for(ranks);
}
