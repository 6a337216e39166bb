//! Element-wise jobs. Apply, select, masking, emult and the union of dense operands are all one pass, which *scans*
//! the entries of one core and *probes* another for each of them.

use crate::algebra::{Function, Operands, Scalar, Side, Type};
use crate::storage::{Axis, Core, Layout};

/// The binary operator of an element-wise job, with what a positional one needs to know of rows and columns.
#[derive(Clone)]
pub(crate) struct EwiseOp {
    pub(crate) function: Function,
    /// True if the scanned value is the function's `y`.
    pub(crate) flipxy: bool,
    /// The type that the function's results, and values that have no partner, are cast to.
    pub(crate) output: Type,
    /// The axes that turn the core's vectors, and its indices, into rows and columns.
    pub(crate) major: Axis,
    pub(crate) minor: Axis,
    pub(crate) layout: Layout,
    /// What is added to each row, when the core is one band of a larger matrix.
    pub(crate) first_row: u64,
}

impl EwiseOp {
    /// For a function that is not positional, and whose `x` is the scanned value.
    pub(crate) fn on_values(function: Function) -> Self {
        let unused = Axis::plain(0);
        let output = function.output;
        Self {
            function,
            flipxy: false,
            output,
            major: unused.clone(),
            minor: unused,
            layout: Layout::ByRow,
            first_row: 0,
        }
    }

    pub(crate) fn reads_scanned(&self) -> bool {
        self.function.reads.operand(Side::of_first(self.flipxy))
    }

    pub(crate) fn reads_probed(&self) -> bool {
        self.function.reads.operand(Side::of_first(self.flipxy).other())
    }

    /// The result, if it is the same wherever both operands have a value. Each comes with its value if it is iso.
    pub(crate) fn constant(&self, scanned: Option<Scalar>, probed: Option<Scalar>) -> Option<Scalar> {
        if self.function.is_positional() {
            return None;
        }
        let scanned = if self.reads_scanned() { scanned? } else { Scalar::TRUE };
        let probed = if self.reads_probed() { probed? } else { Scalar::TRUE };
        let Operands { x, y } = Operands::ordered(scanned, probed, self.flipxy);
        Some(self.function.apply(x, y).cast(self.function.output).cast(self.output))
    }
}

/// Where the probed core keeps the partner of a scanned entry.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lookup {
    /// At the same position: the two have one pattern, or both are dense.
    Same,
    /// The probed core is compressed, and is searched.
    Search,
    /// The probed core is dense, and the partner of `(vector, index)` is at `vector * per_vector + index * per_index`.
    /// A stride of zero repeats a row or a column.
    Strided { per_vector: usize, per_index: usize },
}

impl Lookup {
    /// For a probed core that is one dense vector, with a place for each scanned vector, or for each scanned index.
    pub(crate) const BY_VECTOR: Self = Self::Strided { per_vector: 1, per_index: 0 };
    pub(crate) const BY_INDEX: Self = Self::Strided { per_vector: 0, per_index: 1 };

    /// How far the probed position moves with the vector and with the index. Both are zero unless this is `Strided`.
    pub(crate) fn strides(self) -> (usize, usize) {
        match self {
            Self::Strided { per_vector, per_index } => (per_vector, per_index),
            Self::Same | Self::Search => (0, 0),
        }
    }
}

/// Which positions an [`Ewise`] keeps, and with which values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EwiseKind {
    /// Those that both cores have, with the operator's values: emult, and apply if the probed core is a scalar.
    Intersection,
    /// Those that either has, with the operator's value or the only one. Both cores are dense.
    Union,
    /// The scanned entries, with their values, whose partner exists and makes the operator give `true`; or if
    /// `complemented`, all the others. This is select, and masking.
    Filter { complemented: bool },
}

/// One element-wise pass. Both cores have entries. If the scanned core is dense, so is the result.
#[derive(Clone, Copy)]
pub(crate) struct Ewise<'a> {
    pub(crate) scanned: &'a Core,
    pub(crate) probed: &'a Core,
    pub(crate) lookup: Lookup,
    pub(crate) kind: EwiseKind,
    /// With no operator only the patterns matter, and the scanned values stay.
    pub(crate) op: Option<&'a EwiseOp>,
}

impl Ewise<'_> {
    /// True if the probed core has every position that is looked up.
    pub(crate) fn always_finds(&self) -> bool {
        self.lookup != Lookup::Search && self.probed.present().is_none()
    }

    /// True if the result is sure to have the scanned core's structure.
    pub(crate) fn keeps_all(&self) -> bool {
        match self.kind {
            EwiseKind::Intersection => self.always_finds(),
            EwiseKind::Union => self.scanned.present().is_none(),
            EwiseKind::Filter { complemented } => !complemented && self.op.is_none() && self.always_finds(),
        }
    }

    /// The operator, if it gives the result's values.
    pub(crate) fn computes(&self) -> Option<&EwiseOp> {
        match self.kind {
            EwiseKind::Filter { .. } => None,
            EwiseKind::Intersection | EwiseKind::Union => self.op,
        }
    }
}
