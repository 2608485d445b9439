//! The reverse of an external operation that has a direct rule, and of an attachment.

use super::Reverse;
use crate::ad::deep_zero;
use crate::ad::external::{apply_rule, ends};
use crate::ir::*;

impl Reverse<'_> {
    pub fn external(&mut self, stmt: Stmt) -> Stmt {
        let [args, results] = ends(self.e, &stmt, self.activity);
        if (stmt.as_external()).is_some_and(|call| call.operation.is_attachment()) {
            for (path, linear) in self.take_parts(results[0]) {
                self.add(args[0], &path, linear);
            }
            return stmt;
        }
        let seeds: Vec<Var> = results.iter().map(|&var| self.take_or_zero(var)).collect();
        let shapes = self.shapes;
        let absent = |e: &mut Emitter| args.iter().map(|&arg| deep_zero(e, shapes, arg)).collect();
        let seeds = (Mode::Reverse, &seeds[..]);
        let cotangents = apply_rule(self.e, &stmt, self.activity, seeds, absent);
        for (&arg, linear) in args.iter().zip(cotangents) {
            self.add(arg, &[], linear);
        }
        stmt
    }
}
