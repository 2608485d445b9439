//! From the core stage to native code: loops, lanes, buffers and bounds.
//!
//! One walk over the program drives the assembler. A vectorised loop's body is walked with a value
//! in each of several lanes, and its inner loops run in step across them; so the same code lowers
//! scalar and vector loops, inner and outer.

mod access;
mod arrays;
mod bounds;
mod branch;
mod buffers;
mod calls;
mod cost;
mod crowding;
mod external;
mod facts;
mod hoist;
mod loops;
mod outputs;
mod ownership;
mod plan;
mod product;
mod scalars;
mod split;
mod stride;
mod survey;
mod threads;
mod value;
mod variance;
mod vectorise;

use std::mem::offset_of;
use std::sync::Arc;

use cotangent_runtime::Context;
use cotangent_runtime::kernel::Bound;
use cotangent_runtime::math::Level;

use crate::codegen::{Assembler, Code, Kind, Label, Module, Reg, Slot};
use crate::ir::{self, Failure, Op, Position, Prim, Program, Stmt, Var, VarMap, Vars};
use crate::settings::Settings;
use buffers::Destination;
use facts::Facts;
use ownership::Frame;
use survey::Survey;
use value::{Lanes, Val};

/// More values than this would be spilled while they wait for their test for NaN.
const UNTESTED: usize = 8;

pub const OFFER_WORDS: usize = 3;

type Entry = unsafe extern "C" fn(*mut Context, *const u64, *mut u64) -> u64;

/// Compiled code, with all that it refers to.
pub struct Native {
    /// Takes the words of the arguments and of the results. Gives 0, or 1 more than an index into
    /// `failures`, whose two values it leaves in the context.
    ///
    /// A scalar is one word, the bits of an `ir::Literal`. An array is its data's address, its
    /// owner and its sizes, and an array of arrays holds such words as its elements. After the
    /// results come [`OFFER_WORDS`] for each that is an array. The first two offer a buffer: its
    /// address and its exact number of elements, or `u64::MAX` for no offer. A result ends up in
    /// the offered buffer, in an argument, in a constant or in the context's memory.
    pub entry: Entry,
    pub failures: Vec<(Failure, Position)>,
    pub listings: Listings,
    _code: Code,
    _tables: Vec<Arc<ir::Array>>,
    _kernels: Vec<Arc<Bound>>,
}

#[derive(Default)]
pub struct Listings {
    pub clif: String,
    pub machine_code: String,
    /// For each loop, how it was vectorised or why it was not.
    pub remarks: Vec<(Position, String)>,
}

/// Fails only on an internal error, an unsupported host or refused executable memory.
pub fn compile(program: &Program, settings: &Settings) -> crate::Result<Native> {
    let level = settings.level.min(Level::host());
    let survey = Survey::of(program);
    let mut unit = Unit {
        module: Module::new(level, settings)?,
        level,
        failures: Vec::new(),
        tables: Vec::new(),
        kernels: Vec::new(),
        plans: VarMap::default(),
        remarks: Vec::new(),
    };
    let (asm, params) = unit.module.begin(3);
    let mut lowering = Lowering::new(asm, params[0], &mut unit, &program.vars, &survey, settings);
    lowering.function(&program.body, params[1], params[2]);
    let asm = lowering.finish();
    let routine = unit.module.define(asm);
    let [clif, machine_code] = unit.module.listings.take().unwrap_or_default();
    let (code, address) = unit.module.finish(routine)?;
    Ok(Native {
        // SAFETY: the routine takes three words and returns one, in the host's C convention.
        entry: unsafe { std::mem::transmute::<*const u8, Entry>(address) },
        failures: unit.failures,
        listings: Listings {
            clif,
            machine_code,
            remarks: unit.remarks,
        },
        _code: code,
        _tables: unit.tables,
        _kernels: unit.kernels,
    })
}

/// What the functions of one compilation share.
struct Unit {
    module: Module,
    level: Level,
    failures: Vec<(Failure, Position)>,
    tables: Vec<Arc<ir::Array>>,
    kernels: Vec<Arc<Bound>>,
    /// How to run each loop, by its index.
    plans: VarMap<Arc<plan::Plan>>,
    remarks: Vec<(Position, String)>,
}

/// The state of lowering one native function.
struct Lowering<'a> {
    asm: Assembler,
    context: Reg,
    unit: &'a mut Unit,
    vars: &'a Vars,
    survey: &'a Survey,
    settings: &'a Settings,
    values: VarMap<Val>,
    /// What an earlier statement's call has given for a statement still to come.
    computed_early: VarMap<Val>,
    at: Position,
    /// Takes a status and the failure's two values.
    failed: Label,
    /// Takes the status of a failure whose values are in the context already.
    reported: Label,
    /// Room for the results of a wide call, and for inactive lanes to point at.
    scratch: Slot,
    stack_bytes: usize,
    frames: Vec<Frame>,
    facts: Facts,
    destinations: VarMap<Destination>,
    /// Values still to be tested for NaN. That can wait while only float arithmetic follows.
    vouched: Vec<Val>,
    /// Whether this is a loop that threads share.
    is_task: bool,
    /// Whether a trip of some loop is being lowered.
    is_in_loop: bool,
    /// Set inside a vectorised loop.
    lanes: Option<Lanes>,
}

impl<'a> Lowering<'a> {
    fn new(
        mut asm: Assembler,
        context: Reg,
        unit: &'a mut Unit,
        vars: &'a Vars,
        survey: &'a Survey,
        settings: &'a Settings,
    ) -> Self {
        Self {
            failed: asm.label([Kind::Int; 3]),
            reported: asm.label([Kind::Int]),
            scratch: asm.reserve(2 * calls::ROW_BYTES),
            asm,
            context,
            unit,
            vars,
            survey,
            settings,
            values: VarMap::default(),
            computed_early: VarMap::default(),
            at: Position::default(),
            stack_bytes: 0,
            frames: Vec::new(),
            facts: Facts::default(),
            destinations: VarMap::default(),
            vouched: Vec::new(),
            is_task: false,
            is_in_loop: false,
            lanes: None,
        }
    }

    fn function(&mut self, body: &ir::Region, mut args: Reg, results: Reg) {
        for &param in &body.params {
            let value = self.load_words(self.vars.ty(param), args);
            self.values.insert(param, value);
            args = args.plus(value::word_bytes(self.vars.ty(param)));
        }
        let mut places = vec![results];
        let mut offer = results;
        for &result in &body.results {
            offer = offer.plus(value::word_bytes(self.vars.ty(result)));
            places.push(offer);
        }
        for &result in &body.results {
            if !self.vars.ty(result).is_scalar() {
                self.offer(result, offer);
                offer = offer.plus(8 * OFFER_WORDS as i64);
            }
        }
        self.run_region(body, Vec::new());
        for (value, place) in self.take_all(&body.results, &[]).iter().zip(places) {
            self.store_words(place, value);
        }
        self.end_region();
    }

    fn finish(mut self) -> Assembler {
        self.asm.return_status(Reg::int(0));
        let failure = self.asm.enter(self.failed);
        self.asm.set_cold();
        let values = self.context.plus(offset_of!(Context, values) as i64);
        self.asm.store(values, failure[1]);
        self.asm.store(values.plus(8), failure[2]);
        self.asm.jump(self.reported, &failure[..1]);
        let status = self.asm.enter(self.reported);
        self.asm.set_cold();
        self.asm.return_status(status[0]);
        self.asm
    }

    fn stmt(&mut self, stmt: &Stmt) {
        self.at = stmt.at;
        let is_arithmetic = matches!(
            stmt.prim(),
            Some((Prim::Vouch | Prim::Binary(_) | Prim::Unary(_), _))
        );
        if !is_arithmetic
            || !self.vars.ty(stmt.results[0]).holds_floats()
            || self.vouched.len() >= UNTESTED
        {
            self.test_vouched();
        }
        let results = match &stmt.op {
            Op::Prim(Prim::Check(failure), args) => return self.check(failure, args[0], args[1]),
            Op::Prim(Prim::Accumulate, args) => return self.accumulate(args),
            Op::Prim(..) if self.survey.products.contains_key(&stmt.results[0]) => return,
            Op::Prim(..) if self.facts.is_done(stmt.results[0]) => return,
            Op::Prim(prim, args) => {
                let value = self.prim(prim, args, stmt.results[0]);
                self.values.insert(stmt.results[0], value);
                return;
            }
            Op::If(condition, sides) => self.branch(stmt, *condition, sides),
            Op::Loop(looped) => self.repeat(stmt, looped),
            Op::External(call) => self.external(stmt, call),
            _ => unreachable!("not an operation of the core stage"),
        };
        self.values
            .extend(stmt.results.iter().copied().zip(results));
    }

    fn prim(&mut self, prim: &Prim, args: &[Var], result: Var) -> Val {
        match (prim, args) {
            (Prim::Unary(op), &[x]) => self.unary(*op, x, result),
            (Prim::Binary(op), &[a, b]) => self.binary(*op, a, b),
            (Prim::Call(function), _) => self.special(*function, args),
            (Prim::Cast(to), &[x]) => self.cast(*to, x),
            (Prim::Select, &[condition, a, b]) => {
                let values = [condition, a, b].map(|var| self.val(var));
                self.select(&values[0], &values[1], &values[2])
            }
            (Prim::Vouch, &[x]) => {
                self.vouched.push(self.val(x));
                self.val(x)
            }
            _ => self.array_prim(prim, args, result),
        }
    }

    /// Starts code that may not run.
    fn open_scope(&mut self) {
        self.asm.open_scope();
        self.facts.open_scope();
    }

    fn close_scope(&mut self) {
        self.asm.close_scope();
        self.facts.close_scope();
    }
}
