//! Walks an expression, and lists the entries of each operation.

use super::operand::{HostMask, HostMatrix, Operand};
use super::{Direct, Entries, Entry, merge, sort};
use crate::algebra::{BoundOperator, Coordinates, Function, Operands, Scalar};
use crate::expr::{Node, Operation, Source, Step};
use crate::host::{self, Scratch};
use crate::storage::Position;

impl Direct<'_> {
    /// All the entries of an expression, which must be valid.
    pub(super) fn list(&self, node: &Node) -> Option<Entries> {
        self.visit()?;
        match node.operation() {
            Operation::Stored(stored) => HostMatrix::of(stored)?.list(self.limit),
            Operation::Source(source) => self.list_source(source),
            Operation::Step(input, Step::Mask(mask)) => self.list_under(input, &HostMask::of(mask)?),
            Operation::Step(input, step @ Step::Intersect(other, _)) => {
                // If only the second operand is small, the first is looked up at its positions.
                let scanned = self.list(input).or_else(|| self.look_up(input, self.list(other)?))?;
                self.step(scanned, step)
            }
            Operation::Step(input, step) => self.step(self.list(input)?, step),
        }
    }

    /// A stored matrix as it is, or the entries of any other expression.
    pub(super) fn operand<'n>(&self, node: &'n Node) -> Option<Operand<'n>> {
        match node.operation() {
            Operation::Stored(stored) => HostMatrix::of(stored).map(Operand::Stored),
            _ => self.list(node).map(Operand::Listed),
        }
    }

    /// The entries of an expression that a mask allows.
    pub(super) fn list_under(&self, node: &Node, mask: &HostMask<'_>) -> Option<Entries> {
        let look_up_each = || self.look_up(node, mask.list(self.limit)?);
        let filter_all = || {
            let mut entries = self.list(node)?;
            entries.retain(|entry| mask.allows(entry.at));
            Some(entries)
        };
        // A push from a few entries makes few terms, while a product of two matrices makes many that are not wanted.
        let (rows, cols) = node.signature().ok()?.shape;
        if rows.min(cols) == 1 { filter_all().or_else(look_up_each) } else { look_up_each().or_else(filter_all) }
    }

    /// The entries of an expression at the positions of `wanted`, in that order.
    fn look_up(&self, node: &Node, mut wanted: Entries) -> Option<Entries> {
        self.visit()?;
        match node.operation() {
            Operation::Source(Source::Mxm(a, b, semiring)) => self.dot_products(a, b, semiring, wanted),
            Operation::Source(Source::Transpose(input)) => Some(mirrored(self.look_up(input, mirrored(wanted))?)),
            Operation::Step(input, step) => self.step(self.look_up(input, wanted)?, step),
            Operation::Source(_) | Operation::Stored(_) => {
                let operand = self.operand(node)?;
                filter_map(&mut wanted, |entry| operand.get(entry.at));
                Some(wanted)
            }
        }
    }

    fn list_source(&self, source: &Source<Node>) -> Option<Entries> {
        match source {
            Source::Transpose(input) => {
                let mut entries = mirrored(self.list(input)?);
                sort(&mut entries);
                Some(entries)
            }
            Source::Mxm(a, b, semiring) => self.product(a, b, semiring),
            Source::Union(a, b, function) => self.union(&self.list(a)?, &self.list(b)?, function),
            Source::Reduce(input, layout, monoid) => {
                let mut terms = self.list(input)?;
                for term in &mut terms {
                    term.at = Position { row: layout.major(term.at.row, term.at.col), col: 0 };
                    term.value = term.value.cast(monoid.ty());
                }
                self.add_terms(monoid, &mut terms);
                Some(terms)
            }
            Source::Extract(input, submatrix) => self.extract(input, submatrix),
            Source::Kronecker(..) | Source::AsDiagonal(..) | Source::Diagonal(..) | Source::OneHot(..) => None,
            Source::Broadcast(..) => None,
        }
    }

    /// Does a step to some entries, which may be in any order.
    fn step(&self, mut entries: Entries, step: &Step<Node>) -> Option<Entries> {
        match step {
            Step::Apply(operator) => {
                self.map_by(operator, &mut entries, |_, result| Some(result));
            }
            Step::Select(operator) => {
                self.map_by(operator, &mut entries, |value, result| result.is_true().then_some(value));
            }
            Step::Mask(mask) => {
                let mask = HostMask::of(mask)?;
                entries.retain(|entry| mask.allows(entry.at));
            }
            Step::Intersect(other, function) => {
                let other = self.operand(other)?;
                filter_map(&mut entries, |x| Some(self.combine(function, x.value, other.get(x.at)?, x.at)));
            }
            Step::Cast(ty) | Step::Widen(ty) => filter_map(&mut entries, |entry| Some(entry.value.cast(*ty))),
            Step::Layout(_) => {}
            Step::Top(..) | Step::Closure(_) => return None,
        }
        Some(entries)
    }

    fn union(&self, first: &[Entry], second: &[Entry], function: &Function) -> Option<Entries> {
        let mut entries = Vec::with_capacity(first.len() + second.len());
        merge(first, second, |at, x, y| {
            let value = match (x, y) {
                (Some(x), Some(y)) => self.combine(function, x, y, at),
                (Some(lone), None) | (None, Some(lone)) => lone.cast(function.output),
                (None, None) => return,
            };
            entries.push(Entry { at, value });
        });
        (entries.len() <= self.limit).then_some(entries)
    }

    /// Replaces each value by what `outcome` makes of it and of the operator's result, or drops the entry.
    fn map_by(&self, operator: &BoundOperator, entries: &mut Entries, outcome: fn(Scalar, Scalar) -> Option<Scalar>) {
        let function = &operator.function;
        if !function.works_in_batches() {
            return filter_map(entries, |entry| {
                let operands = Operands::ordered(entry.value, operator.scalar, operator.flipxy);
                outcome(entry.value, self.compute(function, operands, entry.at).cast(function.output))
            });
        }
        // One value would cost as much as a whole batch.
        let mut scratch = Scratch::default();
        let results = self.apply_to_batch(operator, entries, &mut scratch);
        let mut results = results.chunks(function.ty.size()).map(|bytes| Scalar::from_bytes(function.ty, bytes));
        filter_map(entries, |entry| outcome(entry.value, results.next()?.cast(function.output)));
    }

    /// The results of an operator that is not positional, in its own type.
    fn apply_to_batch<'s>(&self, operator: &BoundOperator, entries: &[Entry], scratch: &'s mut Scratch) -> &'s [u8] {
        let ty = operator.function.ty;
        let bytes = entries.len() * ty.size();
        let (results, operands) = scratch.take(3 * bytes).split_at_mut(bytes);
        let (values, scalars) = operands.split_at_mut(bytes);
        for (value, entry) in values.chunks_mut(ty.size()).zip(entries) {
            value.copy_from_slice(entry.value.cast(ty).bytes());
        }
        host::fill(operator.scalar.cast(ty).bytes(), scalars);
        let operands = Operands::ordered(&*values, &*scalars, operator.flipxy);
        operator.function.apply_batch(self.cpu, results, operands, Coordinates::UNUSED);
        results
    }
}

/// Gives each entry a new value, or drops it.
pub(super) fn filter_map(entries: &mut Entries, mut change: impl FnMut(&Entry) -> Option<Scalar>) {
    entries.retain_mut(|entry| {
        let Some(value) = change(entry) else { return false };
        entry.value = value;
        true
    });
}

/// The same entries at their transposed positions. They are not sorted again.
fn mirrored(mut entries: Entries) -> Entries {
    for entry in &mut entries {
        entry.at = entry.at.transposed();
    }
    entries
}
