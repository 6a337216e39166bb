//! The Kronecker product, and its commonest case, the outer product of two vectors.

use super::context::{Context, Filter};
use super::elementwise::Pairing;
use crate::algebra::{BoundOperator, Function};
use crate::error::ensure;
use crate::kernel::{Kept, Lookup};
use crate::storage::{Axis, Core, Layout, MAX_LOCAL_INDICES, Storage};
use crate::{Result, burble, host};

impl Context<'_> {
    /// The entries of the product that `mask` allows.
    pub(super) fn kronecker(
        self,
        mut operands: [Storage; 2],
        function: &Function,
        mask: Option<&Filter>,
    ) -> Result<Storage> {
        burble::say!("  kronecker: {function} in {}\n  A: {}\n  B: {}", function.ty, operands[0], operands[1]);
        let mut function = *function;
        if let Some(side) = function.side {
            operands[side] = self.apply(&operands[side], &BoundOperator::alone(function))?;
            function = Function::pick(function.output, side);
        }
        let [a, b] = operands.each_ref().map(Storage::shape);
        match mask {
            _ if operands.iter().any(|operand| operand.core.nnz() == 0) => {
                Storage::empty((a.0 * b.0, a.1 * b.1), Layout::ByRow, function.output)
            }
            Some(Filter { storage, complemented: false }) if (a.1, b.0) == (1, 1) => {
                self.masked_outer(operands, function, storage)
            }
            _ => mask
                .into_iter()
                .try_fold(self.whole_kronecker(operands, function)?, |whole, mask| self.restrict(&whole, mask)),
        }
    }

    /// Each allowed position looks up its row in one vector and its column in the other.
    fn masked_outer(self, [column, row]: [Storage; 2], function: Function, mask: &Storage) -> Result<Storage> {
        let (frame, row) = (self.compressed(&self.true_entries(mask)?)?, row.transposed());
        let [rows, cols] = [frame.axes()[0].union(column.axes()[0])?, frame.axes()[1].union(row.axes()[0])?];
        let ((major, minor), strides) = (frame.layout.order(&rows, &cols), frame.layout.order([1, 0], [0, 1]));
        let (frame, column) = (self.renumber(&frame, major, minor)?, self.spread_column(&column, &rows)?);
        let lefts =
            self.visit(&frame, (&column, Lookup::Strided(strides.0)), Pairing::other(column.values.ty()), Kept::Both)?;
        self.visit(
            &lefts,
            (&self.spread_column(&row, &cols)?, Lookup::Strided(strides.1)),
            Pairing::new(function),
            Kept::Both,
        )
    }

    fn whole_kronecker(self, [a, b]: [Storage; 2], function: Function) -> Result<Storage> {
        let layout = if a.core.nnz() >= b.core.nnz() { a.layout } else { b.layout };
        let mut operands =
            [self.compressed(&self.in_layout(&a, layout)?)?, self.compressed(&self.in_layout(&b, layout)?)?];
        let entries = operands.each_ref().map(|operand| operand.core.nnz() as u128);
        ensure!(
            entries[0].max(entries[1]) <= MAX_LOCAL_INDICES.into(),
            "an operand of a Kronecker product has at most {MAX_LOCAL_INDICES} entries"
        );
        if let super::runner::Runner::Cpu(_) = self.runner {
            host::ensure_room(
                entries[0] * entries[1] * (12 + (a.ty().size() + b.ty().size() + function.output.size()) as u128),
            )?;
        }
        let is_plain = |[outer, inner]: [&Axis; 2]| {
            let labelled = outer.hyperlist.is_some() || inner.hyperlist.is_some();
            !labelled
                && !Axis::needs_hyperlist(
                    outer.len * inner.len,
                    (entries[0] * entries[1]).min(MAX_LOCAL_INDICES.into()) as usize,
                )
        };
        let plain =
            [is_plain([&operands[0].major, &operands[1].major]), is_plain([&operands[0].minor, &operands[1].minor])];
        for operand in &mut operands {
            let [major, minor] = [0, 1].map(|side| {
                let own = [&operand.major, &operand.minor][side];
                if plain[side] || own.local_len() <= operand.core.nnz() {
                    Ok(own.clone())
                } else {
                    operand.used_axis(side)
                }
            });
            *operand = self.renumber(operand, &major?, &minor?)?;
        }
        let [a, b] = &operands;
        let paired = |outer: &Axis, inner: &Axis, plain: bool| {
            let label = |slot: usize| {
                outer.global_index(slot / inner.local_len()) * inner.len + inner.global_index(slot % inner.local_len())
            };
            let len = outer.len * inner.len;
            if plain {
                Ok(Axis::plain(len))
            } else {
                Axis::with_hyperlist(len, host::tabulate(outer.local_len() * inner.local_len(), label)?)
            }
        };
        let (major, minor) = (paired(&a.major, &b.major, plain[0])?, paired(&a.minor, &b.minor, plain[1])?);

        let patterns = operands.each_ref().map(|operand| operand.core.pattern().expect("it was compressed"));
        let (pattern, positions) = self.runner.pair_up(patterns, b.core.width)?;
        let [lefts, rights] = [0, 1].map(|side| {
            let values =
                if function.reads[side] { operands[side].core.values.clone() } else { a.core.without_values().values };
            values
                .map(|array| self.runner.gather(array, &positions[side]))
                .map(|values| Core::compressed(minor.local_len(), pattern.clone(), values))
        });
        self.visit(
            &Storage { layout, major, minor, core: lefts? },
            (&rights?, Lookup::Same),
            Pairing::new(function),
            Kept::Both,
        )
    }
}
