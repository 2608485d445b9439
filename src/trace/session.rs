//! The trace that this thread is recording, and the untyped handles into it.
//!
//! An operation cannot return an error, so the session holds the first one for `trace` to return.
//! From then on, and outside any trace, operations do nothing and give [`Node::VOID`].

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::panic;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::iterations::{self, Iteration};
use super::{IntoValue, Value};
use crate::builder::{Builder, Built, RegionId, Term};
use crate::error::Location;
use crate::ir::Literal;
use crate::{Error, Result};

pub type Caller = &'static panic::Location<'static>;

thread_local! {
    // With no destructor, so that a trace works in another thread-local's. `Restore` empties it.
    static CURRENT: ManuallyDrop<RefCell<Option<Rc<Session>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

/// A traced value of any type.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    kind: Kind,
    /// See [`iterations::now`].
    pub(super) made: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// Valid in every trace.
    Literal(Literal),
    Term {
        trace: u64,
        index: u32,
    },
    Void,
}

struct Entry {
    term: Term,
    region: RegionId,
    made_at: Location,
}

pub struct Session {
    id: u64,
    pub builder: Builder,
    entries: RefCell<Vec<Entry>>,
    error: RefCell<Option<Error>>,
    /// An error that is reported if the trace meets no other.
    pub(super) late_error: RefCell<Option<Error>>,
    /// The innermost closure of a loop that is running.
    pub(super) iteration: RefCell<Option<Iteration>>,
    /// Where the stack was when the trace began.
    pub(super) stack: usize,
}

/// Records a function of one parameter, which may be a tuple.
#[track_caller]
pub fn capture<A: Value, Y: IntoValue>(function: impl FnOnce(A) -> Y) -> Result<Built> {
    static TRACES: AtomicU64 = AtomicU64::new(0);
    /// Puts the enclosing trace back, even on a panic.
    struct Restore(Option<Rc<Session>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.with(|current| current.replace(self.0.take()));
        }
    }
    let marker = 0_u8;
    let session = Rc::new(Session {
        id: TRACES.fetch_add(1, Ordering::Relaxed),
        builder: Builder::new(Location::Rust(panic::Location::caller())),
        entries: RefCell::default(),
        error: RefCell::default(),
        late_error: RefCell::default(),
        iteration: RefCell::default(),
        stack: iterations::address(&marker),
    });
    let enclosing = CURRENT.with(|current| current.replace(Some(session.clone())));
    let _restore = Restore(enclosing);
    let parameter = session.builder.parameter(&A::ty().0);
    let result = session.run(|| function(session.value(parameter.clone())))?;
    if let Some(error) = session.late_error.take() {
        return Err(error);
    }
    Ok(session.builder.finish(&[parameter], &result))
}

/// Records an operation at the caller's line.
#[track_caller]
pub fn record(make: impl FnOnce(&Session) -> Result<Term>) -> Node {
    record_at(Some(panic::Location::caller()), make)
}

/// Records an operation at this line, or else at the line of the one before it.
pub fn record_at(caller: Option<Caller>, make: impl FnOnce(&Session) -> Result<Term>) -> Node {
    let Some(session) = Session::current() else {
        return Node::VOID;
    };
    if let Some(caller) = caller {
        session.builder.locate(Location::Rust(caller));
    }
    let unfinished = Unfinished(&session);
    let made = make(&session);
    std::mem::forget(unfinished);
    session.keep(made)
}

/// Spoils the trace if a panic leaves an operation half recorded, in case the user catches it.
struct Unfinished<'s>(&'s Session);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        let error = self.0.builder.error("a panic cut a traced operation short");
        self.0.keep(Err(error));
    }
}

impl Session {
    /// The open trace, unless it has failed.
    pub(super) fn current() -> Option<Rc<Self>> {
        let session = CURRENT.with(|current| current.borrow().clone())?;
        let is_sound = session.error.borrow().is_none();
        is_sound.then_some(session)
    }

    fn keep(&self, made: Result<Term>) -> Node {
        match made {
            Ok(term) => {
                let mut entries = self.entries.borrow_mut();
                let (trace, index) = (self.id, entries.len() as u32);
                entries.push(Entry {
                    term,
                    region: self.builder.region(),
                    made_at: self.builder.location(),
                });
                Node::new(Kind::Term { trace, index })
            }
            Err(error) => {
                self.error.borrow_mut().get_or_insert(error);
                Node::VOID
            }
        }
    }

    /// The term behind a handle, provided that it is still in scope.
    pub fn term(&self, node: Node) -> Result<Term> {
        if let Some(error) = &*self.error.borrow() {
            return Err(error.clone());
        }
        let fault = match node.kind {
            Kind::Literal(literal) => return Ok(self.builder.constant(literal)),
            Kind::Term { trace, index } if trace == self.id => {
                let entry = &self.entries.borrow()[index as usize];
                if self.builder.is_open(entry.region) {
                    return Ok(entry.term.clone());
                }
                let Location::Rust(line) = entry.made_at else {
                    unreachable!("a trace has only places in Rust code");
                };
                &format!(
                    "the value made at {line} is used outside the loop, branch or derivative that \
                     made it: return it from the closure instead, in a loop as the state of a \
                     `fold` or `scan`"
                )
            }
            Kind::Term { .. } => "this value belongs to another trace: pass it as an argument",
            Kind::Void => "this value was made outside the trace, or on another thread",
        };
        Err(self.builder.error(fault))
    }

    pub fn of(&self, value: impl IntoValue) -> Result<Term> {
        self.term(value.into_value().node())
    }

    pub fn value<V: Value>(&self, term: Term) -> V {
        V::from_node(self.keep(Ok(term)))
    }

    /// Runs a user's closure. A fault in its result is put down to the line that took the closure.
    pub fn run<Y: IntoValue>(&self, closure: impl FnOnce() -> Y) -> Result<Term> {
        let location = self.builder.location();
        let result = closure();
        self.builder.locate(location);
        self.of(result)
    }
}

impl Node {
    const VOID: Self = Self {
        kind: Kind::Void,
        made: 0,
    };

    fn new(kind: Kind) -> Self {
        let made = iterations::now();
        Self { kind, made }
    }

    /// Whether this is a copy of the other handle, or the same constant.
    pub(super) fn is(self, other: Self) -> bool {
        self.kind == other.kind
    }

    pub(super) fn literal(literal: impl Into<Literal>) -> Self {
        Self::new(Kind::Literal(literal.into()))
    }

    /// The tuple of these.
    pub fn tuple(fields: &[Self]) -> Self {
        record_at(None, |s| {
            let fields = fields.iter().map(|&field| s.term(field));
            Ok(s.builder.tuple(&fields.collect::<Result<Vec<_>>>()?))
        })
    }

    /// This tuple's fields.
    pub fn fields(self) -> Fields {
        let mut nodes = Vec::new();
        if let Some(s) = Session::current() {
            match s.term(self).and_then(|tuple| s.builder.parts(&tuple)) {
                Ok(parts) => nodes.extend(parts.into_iter().map(|part| s.keep(Ok(part)))),
                Err(error) => nodes.push(s.keep(Err(error))),
            }
        }
        Fields(nodes.into_iter())
    }
}

pub struct Fields(std::vec::IntoIter<Node>);

impl Fields {
    /// The next field.
    pub fn take<V: Value>(&mut self) -> V {
        V::from_node(self.0.next().unwrap_or(Node::VOID))
    }
}
