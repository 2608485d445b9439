//! The choices that make a random program, as a proptest strategy.
//!
//! Every tape gives a well-typed program, and 0 is always the simplest choice. So a program shrinks
//! by cutting out the choices of one expression, or by putting a part in the place of the whole.

use std::fmt;
use std::ops::Range;

use proptest::prelude::*;
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::TestRunner;

use super::generate::Case;

/// A small generator (SplitMix64), so that one stored number stands for many.
#[derive(Clone)]
pub struct Dice(pub u64);

impl Dice {
    pub fn roll(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.roll() % count as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// From -1 to 1.
    pub fn signed(&mut self) -> f64 {
        (self.roll() >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }
}

#[derive(Clone, Default)]
pub struct Tape {
    choices: Vec<u16>,
    read: usize,
    /// Supplies choices past the end, which are otherwise 0.
    dice: Option<Dice>,
    /// The choices of each expression.
    spans: Vec<Range<usize>>,
}

impl Tape {
    pub fn random(seed: u64) -> Self {
        Self {
            dice: Some(Dice(seed)),
            ..Self::default()
        }
    }

    pub fn below(&mut self, count: usize) -> usize {
        if self.read == self.choices.len() {
            let choice = self.dice.as_mut().map_or(0, |dice| dice.below(count));
            self.choices.push(choice as u16);
        }
        self.read += 1;
        usize::from(self.choices[self.read - 1]) % count
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// True once in so many times, and false when shrunk.
    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    /// As `below`, but it favours the small.
    pub fn near(&mut self, count: usize) -> usize {
        self.below(count).min(self.below(count))
    }

    pub fn position(&self) -> usize {
        self.read
    }

    pub fn end_span(&mut self, start: usize) {
        self.spans.push(start..self.read);
    }

    fn with(&self, span: &Range<usize>, choices: &[u16]) -> Self {
        let (before, after) = (&self.choices[..span.start], &self.choices[span.end..]);
        Self {
            choices: [before, choices, after].concat(),
            ..Self::default()
        }
    }

    /// Tapes that may give smaller programs, the most promising last.
    fn simpler(&self) -> Vec<Self> {
        let mut spans = self.spans.clone();
        spans.sort_by_key(Range::len);
        let chosen = (0..self.choices.len()).filter(|&k| self.choices[k] != 0);
        let mut tapes: Vec<_> = chosen.map(|k| self.with(&(k..k + 1), &[0])).collect();
        for (rank, span) in spans.iter().enumerate() {
            let parts = spans[..rank].iter().rev();
            for part in parts.filter(|part| span.contains(&part.start)).take(16) {
                tapes.push(self.with(span, &self.choices[part.clone()]));
            }
            tapes.extend((1..span.len().min(24)).map(|length| self.with(span, &vec![0; length])));
        }
        tapes
    }
}

/// The strategy of random programs.
#[derive(Debug)]
pub struct Cases;

pub struct Shrinker {
    current: (Tape, Case),
    /// The smallest that is known to fail.
    best: (Tape, Case),
    candidates: Vec<Tape>,
}

fn play(mut tape: Tape, seed: u64) -> (Tape, Case) {
    let case = Case::new(&mut tape, seed);
    tape.choices.truncate(tape.read);
    (tape, case)
}

impl Shrinker {
    pub fn new(seed: u64) -> Self {
        let current = play(Tape::random(seed), seed);
        Self {
            best: current.clone(),
            current,
            candidates: Vec::new(),
        }
    }
}

impl Strategy for Cases {
    type Tree = Shrinker;
    type Value = Case;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        Ok(Shrinker::new(runner.rng().next_u64()))
    }
}

impl ValueTree for Shrinker {
    type Value = Case;

    fn current(&self) -> Case {
        self.current.1.clone()
    }

    fn simplify(&mut self) -> bool {
        self.best = self.current.clone();
        self.candidates = self.best.0.simpler();
        self.complicate()
    }

    fn complicate(&mut self) -> bool {
        let tried = self.current.1.body.clone();
        while let Some(tape) = self.candidates.pop() {
            self.current = play(tape, self.best.1.seed);
            if self.current.1.size() < self.best.1.size() && self.current.1.body != tried {
                return true;
            }
        }
        self.current = self.best.clone();
        false
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}\n{}", self.seed, self.functions())
    }
}
