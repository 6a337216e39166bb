//! Applies an element-wise job's operator to a batch: casts the operands, calls the operator's loop and casts the
//! results.

use std::hint::select_unpredictable;

use crate::algebra::{Coordinates, Operands, Type, cast_each};
use crate::cpu::values::cast_batch;
use crate::host::simd::Cpu;
use crate::host::{Flag, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::EwiseOp;
use crate::storage::Axis;

/// The vector and the index of each entry in a batch.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct LocalIndices<'a> {
    pub(in crate::cpu) vectors: &'a [u32],
    pub(in crate::cpu) indices: &'a [u32],
}

impl LocalIndices<'_> {
    /// For an operator that is not positional.
    pub(in crate::cpu) const UNUSED: Self = Self { vectors: &[], indices: &[] };
}

/// An [`EwiseOp`] with one thread's buffers.
pub(in crate::cpu) struct BatchOp<'a> {
    cpu: Cpu,
    op: &'a EwiseOp,
    scanned_type: Type,
    probed_type: Type,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    /// The operands, cast to the function's type.
    scanned: Scratch,
    probed: Scratch,
    /// The results in the function's type, and then in its output type.
    results: Scratch,
    cast_results: Scratch,
    /// Each entry's row or column on the major axis, and on the minor one.
    major: Vec<i64>,
    minor: Vec<i64>,
}

impl<'a> BatchOp<'a> {
    pub(in crate::cpu) fn new(cpu: Cpu, op: &'a EwiseOp, scanned_type: Type, probed_type: Type) -> Self {
        Self { cpu, op, scanned_type, probed_type, buffers: Buffers::default() }
    }

    pub(super) fn is_positional(&self) -> bool {
        self.op.function.is_positional()
    }

    /// `out[k] = op(scanned[k], probed[k])`, in the job's output type.
    pub(in crate::cpu) fn apply(&mut self, scanned: &[u8], probed: &[u8], at: LocalIndices<'_>, out: &mut [u8]) {
        let op = self.op;
        let function = &op.function;
        let buffers = &mut self.buffers;
        let bytes = out.len() / op.output.size() * function.ty.size();

        // An operand that is not read may have no cast, so any bytes stand in for it.
        let scanned = if op.reads_scanned() {
            cast_batch(scanned, self.scanned_type, function.ty, &mut buffers.scanned)
        } else {
            buffers.scanned.take(bytes)
        };
        let probed = if op.reads_probed() {
            cast_batch(probed, self.probed_type, function.ty, &mut buffers.probed)
        } else {
            buffers.probed.take(bytes)
        };
        let operands = Operands::ordered(scanned, probed, op.flipxy);

        if function.is_positional() {
            let (first_major, first_minor) = op.layout.order(op.first_row, 0);
            list_global_indices(at.vectors, &op.major, first_major, &mut buffers.major);
            list_global_indices(at.indices, &op.minor, first_minor, &mut buffers.minor);
        }
        let (rows, cols) = op.layout.order(&buffers.major[..], &buffers.minor[..]);
        let coordinates = Coordinates { rows, cols };

        if function.output == function.ty && op.output == function.ty {
            return function.apply_batch(self.cpu, out, operands, coordinates);
        }
        let results = buffers.results.take(bytes);
        function.apply_batch(self.cpu, results, operands, coordinates);
        let results = cast_batch(results, function.ty, function.output, &mut buffers.cast_results);
        cast_each(results, function.output, out, op.output);
    }

    /// For a union: replaces the result by the scanned value wherever the probed core has no entry.
    pub(super) fn keep_unpaired_scanned(&mut self, scanned: &[u8], probed_present: &[Flag], out: &mut [u8]) {
        self.keep_unpaired(scanned, self.scanned_type, probed_present, out);
    }

    /// For a union: replaces the result by the probed value wherever the scanned core has no entry.
    pub(super) fn keep_unpaired_probed(&mut self, probed: &[u8], scanned_present: &[Flag], out: &mut [u8]) {
        self.keep_unpaired(probed, self.probed_type, scanned_present, out);
    }

    fn keep_unpaired(&mut self, values: &[u8], ty: Type, has_partner: &[Flag], out: &mut [u8]) {
        let values = cast_batch(values, ty, self.op.output, &mut self.buffers.results);
        with_same_size_type!(self.op.output.size(), Item => {
            let results = typed_mut::<Item>(out).iter_mut();
            for ((result, &value), &is_paired) in results.zip(typed::<Item>(values)).zip(has_partner) {
                *result = select_unpredictable(is_paired.is_set(), *result, value);
            }
        });
    }
}

/// Turns local indices on an axis into the rows or columns that they stand for, each plus `first`.
fn list_global_indices(locals: &[u32], axis: &Axis, first: u64, out: &mut Vec<i64>) {
    out.clear();
    match &axis.hyperlist {
        None => out.extend(locals.iter().map(|&local| (first + u64::from(local)) as i64)),
        Some(hyperlist) => out.extend(locals.iter().map(|&local| (first + hyperlist[local as usize]) as i64)),
    }
}
