//! Products with few terms: by the rows or columns that a few entries lead to, or by dot products at a few positions.

use super::list::filter_map;
use super::operand::Operand;
use super::{Direct, Entries, Entry};
use crate::algebra::{DynSemiring, Operands, Scalar, Side};
use crate::expr::Node;
use crate::storage::{Layout, Position};

/// A list of terms begins with room for this many.
const USUAL_TERMS: usize = 15;

/// The two factors of a product.
struct Factors<'a> {
    a: Operand<'a>,
    b: Operand<'a>,
}

impl Factors<'_> {
    /// Tries a way to compute the product in both layouts. By row it goes through entries of A, and by column through
    /// entries of B. The factor with fewer entries comes first.
    fn in_either_layout<Out>(&mut self, mut attempt: impl FnMut(&mut Self, Layout) -> Option<Out>) -> Option<Out> {
        let first = if self.a.nnz() <= self.b.nnz() { Layout::ByRow } else { Layout::ByColumn };
        attempt(self, first).or_else(|| attempt(self, first.other()))
    }
}

impl Direct<'_> {
    pub(super) fn product(&self, a: &Node, b: &Node, semiring: &DynSemiring) -> Option<Entries> {
        let mut factors = Factors { a: self.operand(a)?, b: self.operand(b)? };
        let mut terms = factors.in_either_layout(|factors, layout| self.list_terms(factors, layout, semiring))?;
        self.add_terms(&semiring.add, &mut terms);
        filter_map(&mut terms, |sum| Some(sum.value.cast(semiring.output)));
        Some(terms)
    }

    /// The entries of a product at the positions of `wanted`, in that order.
    pub(super) fn dot_products(&self, a: &Node, b: &Node, semiring: &DynSemiring, wanted: Entries) -> Option<Entries> {
        let mut factors = Factors { a: self.operand(a)?, b: self.operand(b)? };
        factors.in_either_layout(|factors, layout| self.list_sums(factors, layout, semiring, &wanted))
    }

    /// By row, each entry `A(i, k)` scales row `k` of B. By column, each entry `B(k, j)` scales column `k` of A.
    fn list_terms(&self, factors: &mut Factors<'_>, layout: Layout, semiring: &DynSemiring) -> Option<Entries> {
        let (scales, lines) = layout.order(&mut factors.a, &mut factors.b);
        let scales = scales.list(self.limit)?;
        lines.arrange(layout, self.limit)?;
        let inner_of = |scale: &Entry| layout.major(scale.at.col, scale.at.row);
        // Counting first spares a product that is too large the terms which it would compute in vain.
        if !lines.may_have_few_in(layout, scales.iter().map(inner_of), self.limit) {
            return None;
        }
        let mut budget = self.limit;
        let mut terms = Vec::with_capacity(USUAL_TERMS);
        let constant = term_that_reads_nothing(semiring);
        for &scale in scales {
            lines.visit_line(layout, inner_of(&scale), &mut budget, |entry| {
                let (a, b) = layout.order(scale, entry);
                let value = constant.unwrap_or_else(|| self.term(semiring, a, b));
                terms.push(Entry { at: Position { row: a.at.row, col: b.at.col }, value });
            })?;
        }
        Some(terms)
    }

    /// By row, each entry of a row of A is looked up in B. By column, each entry of a column of B is looked up in A.
    fn list_sums(
        &self,
        factors: &mut Factors<'_>,
        layout: Layout,
        semiring: &DynSemiring,
        wanted: &[Entry],
    ) -> Option<Entries> {
        let (scanned, probed) = layout.order(&mut factors.a, &mut factors.b);
        scanned.arrange(layout, self.limit)?;
        let mut budget = self.limit;
        let mut sums = Vec::with_capacity(wanted.len());
        for &Entry { at, .. } in wanted {
            let mut sum = None;
            scanned.visit_line(layout, layout.major(at.row, at.col), &mut budget, |entry| {
                let partner_at = match layout {
                    Layout::ByRow => Position { row: entry.at.col, col: at.col },
                    Layout::ByColumn => Position { row: at.row, col: entry.at.row },
                };
                let Some(value) = probed.get(partner_at) else { return };
                let (a, b) = layout.order(entry, Entry { at: partner_at, value });
                let term = self.term(semiring, a, b);
                sum = Some(match sum {
                    Some(so_far) => self.add(&semiring.add, so_far, term),
                    None => term,
                });
            })?;
            if let Some(sum) = sum {
                sums.push(Entry { at, value: sum.cast(semiring.output) });
            }
        }
        Some(sums)
    }

    /// The product of an entry of A and one of B, in the monoid's type.
    fn term(&self, semiring: &DynSemiring, a: Entry, b: Entry) -> Scalar {
        // A positional multiplier reads the position of the operand that it names.
        let at = if semiring.multiply.side == Some(Side::Right) { b.at } else { a.at };
        self.compute(&semiring.multiply, Operands { x: a.value, y: b.value }, at).cast(semiring.ty())
    }
}

/// The value of every term, if the multiplier reads neither a value nor a position, as `pair` does not.
fn term_that_reads_nothing(semiring: &DynSemiring) -> Option<Scalar> {
    let multiply = &semiring.multiply;
    let unread = Scalar::zero(multiply.ty);
    let reads_nothing = !multiply.reads.x && !multiply.reads.y && !multiply.is_positional();
    reads_nothing.then(|| multiply.apply(unread, unread).cast(semiring.ty()))
}
