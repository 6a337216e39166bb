//! Computes an operation on a handful of entries directly, one entry at a time and on the calling thread.
//!
//! A plan, its jobs and their buffers cost ten microseconds or more, whatever the operands. So a user's call comes here
//! first. An operand may be of any size, as long as few of its entries are read: a small frontier times a large graph
//! reads a few rows, and a mask is only looked up. Entries have global indices, so no cost grows with a dimension.
//!
//! Every function here gives `None` as soon as it sees that the work is not small, that an operand is not on the host,
//! or that anything is wrong. Nothing has changed by then, and the planned way takes over and reports any error.

mod extract;
mod list;
mod operand;
mod product;
mod store;
mod update;

use std::cell::Cell;

use self::update::Change;
use crate::algebra::{Coordinates, DynMonoid, Function, Operands, Scalar};
use crate::burble::{Activity, Timer};
use crate::expr::{Method, Node};
use crate::host::simd::Cpu;
use crate::storage::{Position, Storage, Stored};
use crate::{Backend, Engine, Result, burble};

/// The most operations that are visited for one expression. One that is used twice is computed twice.
const MAX_VISITS: usize = 32;

#[derive(Clone, Copy)]
struct Entry {
    at: Position,
    value: Scalar,
}

/// All the entries of a matrix, in the order of their rows and then of their columns.
type Entries = Vec<Entry>;

/// One attempt to compute an expression directly.
pub(super) struct Direct<'a> {
    engine: &'a Engine,
    cpu: Cpu,
    /// The most entries that an operation may read or make, and the most terms of a product.
    limit: usize,
    visits_left: Cell<usize>,
    /// Until the attempt succeeds, it counts as planning.
    timer: Cell<Timer>,
}

impl<'a> Direct<'a> {
    /// It is `None` if the user has said where or how operations are to run.
    pub(super) fn new(engine: &'a Engine, method: Option<Method>) -> Option<Self> {
        let limit = engine.direct_limit();
        if limit == 0 || method.is_some() || engine.backend() == Backend::Gpu {
            return None;
        }
        Some(Self {
            engine,
            cpu: engine.cpu,
            limit,
            visits_left: Cell::new(MAX_VISITS),
            timer: Timer::planning().into(),
        })
    }

    /// The result of an expression, in the format that [`Expr::eval`](crate::Expr::eval) promises.
    pub(super) fn eval(&self, node: &Node, is_vector: bool) -> Option<Storage> {
        let signature = node.signature().ok()?;
        let entries = self.list(node)?;
        let result = self.store_result(node, signature, entries, is_vector)?;
        self.announce();
        Some(result)
    }

    /// The reduction of an expression's entries, or the identity if it has none.
    pub(super) fn reduce(&self, node: &Node, monoid: &DynMonoid) -> Option<Scalar> {
        let mut values = self.list(node)?.into_iter().map(|entry| entry.value.cast(monoid.ty()));
        let mut sum = values.next().unwrap_or(monoid.identity);
        for value in values {
            sum = self.add(monoid, sum, value);
        }
        self.announce();
        Some(sum)
    }

    /// Makes a change that [`Self::prepare_update`] has worked out. After an error, there is none.
    pub(super) fn finish_update(&self, change: Change, target: &mut Stored) -> Result<()> {
        self.announce();
        change.make(target)
    }

    fn announce(&self) {
        self.engine.note_backend(Backend::Cpu);
        self.timer.set(self.timer.take().renamed("entry by entry", Activity::Cpu));
        burble::say!("back end", Backend::Cpu, "back end: cpu (the operands are tiny)");
        burble::say!("method", "entry by entry", "method: entry by entry, since it reads at most {}", self.limit);
    }

    /// Counts a visit to an operation.
    fn visit(&self) -> Option<()> {
        self.visits_left.set(self.visits_left.get().checked_sub(1)?);
        Some(())
    }

    /// `function(x, y)` for the entry at a position, in the function's own type.
    fn compute(&self, function: &Function, operands: Operands<Scalar>, at: Position) -> Scalar {
        function.apply_at(self.cpu, operands, Coordinates { rows: &[at.row as i64], cols: &[at.col as i64] })
    }

    /// As [`Self::compute`], in the function's output type.
    fn combine(&self, function: &Function, x: Scalar, y: Scalar, at: Position) -> Scalar {
        self.compute(function, Operands { x, y }, at).cast(function.output)
    }

    fn add(&self, monoid: &DynMonoid, sum: Scalar, term: Scalar) -> Scalar {
        if monoid.is_terminal(sum) { sum } else { monoid.function.apply(sum, term) }
    }

    /// Sorts terms, and adds those that share a position in the order in which they came.
    fn add_terms(&self, monoid: &DynMonoid, terms: &mut Entries) {
        sort(terms);
        terms.dedup_by(|term, sum| {
            let is_repeat = term.at == sum.at;
            if is_repeat {
                sum.value = self.add(monoid, sum.value, term.value);
            }
            is_repeat
        });
    }
}

/// A stable sort into the order of [`Entries`].
fn sort(entries: &mut [Entry]) {
    entries.sort_by_key(|entry| entry.at);
}

/// Calls `visit` for each position that either list has, in order, with the value that each has there.
fn merge(first: &[Entry], second: &[Entry], mut visit: impl FnMut(Position, Option<Scalar>, Option<Scalar>)) {
    let mut first = first.iter().peekable();
    let mut second = second.iter().peekable();
    loop {
        let at = match (first.peek(), second.peek()) {
            (Some(one), Some(other)) => one.at.min(other.at),
            (Some(only), None) | (None, Some(only)) => only.at,
            (None, None) => return,
        };
        let in_first = first.next_if(|entry| entry.at == at);
        let in_second = second.next_if(|entry| entry.at == at);
        visit(at, in_first.map(|entry| entry.value), in_second.map(|entry| entry.value));
    }
}
