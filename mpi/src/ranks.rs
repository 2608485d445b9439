//! The steps that ranks take together.
//!
//! Every step, leaving too, opens with the same small all-reduce, the *roll call*. So whatever step
//! each rank is in, they meet, and all learn whether one has failed or left and whether they agree
//! on the message that follows.

use std::fmt::{self, Display};
use std::hash::Hasher;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};

use crate::sums::{Message, Totals};
use crate::{Error, ErrorKind, Sums};

/// MPI counts elements in an `i32`.
const LONGEST_MESSAGE: usize = 1 << 30;

/// One rank's handle on the job. Every rank must take the same steps in the same order; where they
/// do not, each gets an error.
///
/// Dropping it waits for the others' next step, which then fails, as do all later ones. Drop it
/// before MPI's `Universe`.
pub struct Ranks {
    communicator: SimpleCommunicator,
    own: Message,
    total: Message,
    /// The lowest rank that has left.
    departed: Option<usize>,
}

/// What a rank says at the roll call.
enum Answer {
    /// With a hash of the step.
    Ready(u64),
    Failed(String),
    Leaving,
}

/// Runs a rank's own work, and gives the text of its error or its panic.
fn attempt<T, E: Display>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let outcome = catch_unwind(AssertUnwindSafe(|| work().map_err(|e| e.to_string())));
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(format!("panicked: {}", text.unwrap_or("no message")))
    })
}

impl Ranks {
    /// Every rank of the communicator must call this. Its messages never mix with your own.
    pub fn new(communicator: &impl Communicator) -> Self {
        Self {
            communicator: communicator.duplicate(),
            own: Message::default(),
            total: Message::default(),
            departed: None,
        }
    }

    /// This rank, counted from 0.
    pub fn rank(&self) -> usize {
        self.communicator.rank() as usize
    }

    /// How many ranks there are.
    pub fn count(&self) -> usize {
        self.communicator.size() as usize
    }

    /// Runs work that may fail on some ranks alone, such as reading a shard.
    ///
    /// # Errors
    /// On every rank, if the work fails or panics on any, or one has left.
    pub fn agree<T, E: Display>(
        &mut self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, Error> {
        let outcome = attempt(work);
        self.roll_call(match &outcome {
            Ok(_) => Answer::Ready(0),
            Err(message) => Answer::Failed(message.clone()),
        })?;
        Ok(outcome.expect("the roll call reports a failure"))
    }

    /// Resets the slots, lets `work` add this rank's part to them, and replaces each sum by the
    /// total over all ranks. A slot stays unset only if it is so on every rank.
    ///
    /// # Errors
    /// As for [`agree`](Self::agree), and if the slots' shapes differ between ranks. The slots are
    /// then unset.
    pub fn sum<S: Sums, E: Display>(
        &mut self,
        sums: &mut S,
        work: impl FnOnce(&mut S) -> Result<(), E>,
    ) -> Result<(), Error> {
        sums.reset();
        self.own.clear();
        let packed = attempt(|| work(sums).map(|()| sums.pack(&mut self.own)));
        let answer =
            packed.map_or_else(Answer::Failed, |()| Answer::Ready(self.own.shapes.finish()));
        self.roll_call(answer).inspect_err(|_| sums.reset())?;
        let (own, total) = (&self.own, &mut self.total);
        add_up(&self.communicator, &own.floats, &mut total.floats);
        add_up(&self.communicator, &own.integers, &mut total.integers);
        sums.unpack(&mut Totals {
            floats: total.floats.iter(),
            integers: total.integers.iter(),
        });
        Ok(())
    }

    fn roll_call(&mut self, answer: Answer) -> Result<(), Error> {
        if self.departed.is_none() {
            // Each word is reduced to its least, so a hash and its complement show any difference.
            let (rank, nobody) = (self.rank() as i64, i64::MAX);
            let own = match answer {
                Answer::Ready(hash) => [nobody, nobody, hash as i64, !hash as i64],
                Answer::Failed(_) => [nobody, rank, 0, 0],
                Answer::Leaving => [rank, nobody, 0, 0],
            };
            let mut least = [0; 4];
            (self.communicator).all_reduce_into(&own[..], &mut least[..], SystemOperation::min());
            match least {
                [left, ..] if left != nobody => self.departed = Some(left as usize),
                [_, failed, ..] if failed != nobody => return Err(self.failure(failed, answer)),
                [.., hash, complement] if hash == !complement => return Ok(()),
                _ => {
                    let message =
                        "the ranks are in different steps, or their slots differ in shape";
                    return Err(Error::new(ErrorKind::Mismatch, None, message));
                }
            }
        }
        let message = "it has left the job";
        Err(Error::new(ErrorKind::Left, self.departed, message))
    }

    /// Hands the message of the rank that failed to all.
    fn failure(&self, failed: i64, answer: Answer) -> Error {
        let mut text = match answer {
            Answer::Failed(message) => message.into_bytes(),
            _ => Vec::new(),
        };
        let root = self.communicator.process_at_rank(failed as i32);
        let mut length = text.len().min(LONGEST_MESSAGE) as u64;
        root.broadcast_into(&mut length);
        text.resize(length as usize, 0);
        root.broadcast_into(&mut text[..]);
        let message = String::from_utf8_lossy(&text);
        Error::new(ErrorKind::Failed, Some(failed as usize), &message)
    }
}

fn add_up<T: Equivalence + Copy + Default>(ranks: &SimpleCommunicator, own: &[T], to: &mut Vec<T>) {
    to.resize(own.len(), T::default());
    for (own, to) in (own.chunks(LONGEST_MESSAGE)).zip(to.chunks_mut(LONGEST_MESSAGE)) {
        ranks.all_reduce_into(own, to, SystemOperation::sum());
    }
}

impl Drop for Ranks {
    fn drop(&mut self) {
        _ = self.roll_call(Answer::Leaving);
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ranks({} of {})", self.rank(), self.count())
    }
}
