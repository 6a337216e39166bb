//! The masked product by dot products: `C<M> = A B'`, where the vectors of both operands are taken as rows.

use std::any::Any;
use std::sync::OnceLock;

use super::Product;
use crate::algebra::DynSemiring;
use crate::storage::{Array, Core, Pattern, Values};

/// One operand of a [`Dot3`], in any format.
#[derive(Clone)]
pub(crate) struct Operand {
    /// Its values are of the semiring's type, and iso if the multiplier does not read them.
    pub(crate) core: Core,
    /// For each local index of the mask, the vector of `core` that it stands for, or `NO_LOCAL_INDEX` if there is none.
    /// It is `None` if the mask and the operand number their vectors alike.
    pub(crate) vector_map: Option<Array>,
}

/// The pairs of vectors in a masked product: entry `(v, i)` of `mask` is the dot product of vector `v` of `a` with
/// vector `i` of `b`. So neighbouring entries of the mask share their vector of `a`.
///
/// The operands have the same width, and all three have entries.
#[derive(Clone)]
pub(crate) struct Dots {
    pub(crate) mask: Pattern,
    /// The mask's indices are below this.
    pub(crate) mask_width: usize,
    pub(crate) a: Operand,
    pub(crate) b: Operand,
}

/// A dot product for each entry of a mask. An entry whose vectors have no index in common is left out of the result.
#[derive(Clone)]
pub(crate) struct Dot3 {
    pub(crate) dots: Dots,
    pub(crate) semiring: DynSemiring,
    /// True if `a` is the multiplier's `y`, as it is when the mask is stored by column.
    pub(crate) flipxy: bool,
}

/// How much of a [`Dot3`]'s result its caller will read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Everything,
    /// The offsets and values, as for a reduction of each vector. The indices may be left unset.
    ValuesByVector,
}

/// What the back ends learn from the patterns of a prepared product, and keep for its later runs. The GPU keeps how it
/// shared out the work, and the CPU where each entry's transpose lies in a symmetric mask.
#[derive(Default)]
pub(crate) struct Dot3Cache {
    /// A cell for each back end, which the first to need one takes.
    cells: [OnceLock<Box<dyn Any + Send + Sync>>; 2],
}

impl Dot3Cache {
    /// The back end's own record, which is empty the first time.
    pub(crate) fn get<Record: Any + Default + Send + Sync>(&self) -> &Record {
        let mut records = self.cells.iter().map(|cell| cell.get_or_init(|| Box::new(Record::default())));
        records.find_map(|record| record.downcast_ref()).expect("there is a cell for each back end")
    }
}

impl Product for Dot3 {
    fn semiring(&self) -> &DynSemiring {
        &self.semiring
    }

    fn values(&self) -> (&Values, &Values) {
        (&self.dots.a.core.values, &self.dots.b.core.values)
    }

    fn flipxy(&self) -> bool {
        self.flipxy
    }
}

impl Dot3 {
    /// True if the dot product for `(v, i)` must equal that for `(i, v)`: A and B are one matrix, and the multiplier
    /// commutes or its terms are all the same.
    pub(crate) fn is_symmetric(&self) -> bool {
        let Dots { a, b, .. } = &self.dots;
        let numbered_alike = a.vector_map.is_none() && b.vector_map.is_none();
        let commutes = self.semiring.multiply.commutes || self.constant_term().is_some();
        numbered_alike && a.core.is(&b.core) && commutes
    }
}

impl Dots {
    /// True if the mask and both operands share their pattern.
    pub(crate) fn has_one_pattern(&self) -> bool {
        let has_mask_pattern = |operand: &Operand| {
            operand.vector_map.is_none() && operand.core.pattern().is_some_and(|pattern| pattern.is(&self.mask))
        };
        has_mask_pattern(&self.a) && has_mask_pattern(&self.b)
    }

    /// The mean length of a vector of `a` plus that of a vector of `b`.
    pub(crate) fn mean_lengths(&self) -> usize {
        let mean_length = |core: &Core| core.places() as f64 / core.vectors as f64;
        (mean_length(&self.a.core) + mean_length(&self.b.core)) as usize
    }
}
