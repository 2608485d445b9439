//! The special functions and the random numbers, which are calls of the runtime.

use crate::builder::{Builder, Domain, Term, UnaryOp};
use crate::error::Result;
use crate::ir::{Binary, Distribution, Family, Function, Scalar};

impl Builder {
    fn special<const N: usize>(&self, family: Family, operands: [&Term; N]) -> Result<Term> {
        self.each(Domain::Floats, operands, |e, x, _| e.special(family, &x))
    }

    pub fn ndtr(&self, x: &Term) -> Result<Term> {
        self.unary(UnaryOp::Call(Function::Ndtr), x)
    }

    pub fn ndtri(&self, p: &Term) -> Result<Term> {
        self.unary(UnaryOp::Call(Function::Ndtri), p)
    }

    pub fn lbeta(&self, a: &Term, b: &Term) -> Result<Term> {
        self.special(Family::Lbeta, [a, b])
    }

    pub fn gammainc(&self, a: &Term, x: &Term) -> Result<Term> {
        self.special(Family::Gammainc, [a, x])
    }

    pub fn gammaincc(&self, a: &Term, x: &Term) -> Result<Term> {
        self.special(Family::Gammaincc, [a, x])
    }

    pub fn betainc(&self, a: &Term, b: &Term, x: &Term) -> Result<Term> {
        self.special(Family::Betainc, [a, b, x])
    }

    pub fn i0e(&self, x: &Term) -> Result<Term> {
        self.special(Family::I0e, [x])
    }

    pub fn i1e(&self, x: &Term) -> Result<Term> {
        self.special(Family::I1e, [x])
    }

    pub fn random_uniform(&self, seed: &Term, index: &Term) -> Result<Term> {
        self.draw(Distribution::Uniform, seed, index)
    }

    pub fn random_normal(&self, seed: &Term, index: &Term) -> Result<Term> {
        self.draw(Distribution::Normal, seed, index)
    }

    fn draw(&self, from: Distribution, seed: &Term, index: &Term) -> Result<Term> {
        self.each_of(
            Scalar::I64,
            Scalar::F64,
            [seed, index],
            |e, [seed, index], _| e.binary(Binary::Random(from), seed, index),
        )
    }
}
