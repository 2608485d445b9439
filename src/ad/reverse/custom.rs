//! The reverse of a custom rule is the rule, unless every cotangent that reaches it is absent.

use super::Reverse;
use crate::ad::external::count_present;
use crate::ad::{deep_zero, floats, without_rule};
use crate::ir::*;

impl Reverse<'_> {
    pub fn custom(&mut self, stmt: Stmt) -> Stmt {
        let Op::Custom(custom) = &stmt.op else {
            unreachable!("a custom rule");
        };
        let (values, tape) = stmt.results.split_at(custom.value_count);
        let (values, args) = (floats(self.e, values), floats(self.e, &custom.args));
        let seeds: Vec<Var> = values
            .iter()
            .map(|&value| self.take_or_zero(value))
            .collect();
        let zero = self.e.constant(0_i64);
        let present = seeds
            .iter()
            .fold(zero, |sum, &seed| count_present(self.e, sum, seed));
        let is_used = self.e.binary(Binary::Lt, zero, present);
        let used = self.e.region(|e| {
            let mut given = tape.to_vec();
            for (&seed, &value) in seeds.iter().zip(&values) {
                given.push(e.total(seed, e.ty(value).scalar()));
            }
            let cotangents = e.inline(&custom.backward, &given);
            cotangents
                .into_iter()
                .map(|cotangent| e.inject(cotangent))
                .collect()
        });
        let unused = self.e.region(|e| {
            e.check(Failure::Fallback, zero, zero);
            args.iter()
                .map(|&arg| deep_zero(e, self.shapes, arg))
                .collect()
        });
        for (&arg, linear) in args.iter().zip(self.e.branch(is_used, used, unused)) {
            self.add(arg, &[], linear);
        }
        let op = without_rule(self.e, custom);
        Stmt { op, ..stmt }
    }
}
