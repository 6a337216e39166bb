//! A pipeline is a source of entries, such as a stored matrix or a product, and the steps that those entries then go
//! through, such as apply, select and masking. The operations of one pipeline are fused: a mask is handed to the
//! source, and a product is filtered or reduced as it is made.

use crate::algebra::Type;
use crate::expr::{Source, Step};
use crate::matrix::Mask;
use crate::storage::{Core, Storage, Stored};

#[derive(Clone)]
pub(crate) struct Pipeline {
    pub(crate) start: Start,
    pub(crate) steps: Vec<Step<Pipeline>>,
    /// The shape and the element type of the result.
    pub(crate) shape: (u64, u64),
    pub(crate) ty: Type,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "most pipelines start from a stored matrix, which a box would allocate")]
pub(crate) enum Start {
    Stored(Stored),
    /// The result of this task of the [`Schedule`](super::Schedule).
    Earlier(usize),
    Source(Box<Source<Pipeline>>),
}

impl Pipeline {
    pub(crate) fn new(start: Start, shape: (u64, u64), ty: Type) -> Self {
        Self { start, steps: Vec::new(), shape, ty }
    }

    pub(crate) fn of_matrix(matrix: Storage) -> Self {
        let (shape, ty) = (matrix.shape(), matrix.ty());
        Self::new(Start::Stored(matrix.into()), shape, ty)
    }

    pub(crate) fn source(&self) -> Option<&Source<Self>> {
        if let Start::Source(source) = &self.start { Some(source) } else { None }
    }

    /// The stored matrix, if the pipeline is nothing more.
    pub(crate) fn as_stored(&self) -> Option<&Stored> {
        match &self.start {
            Start::Stored(stored) if self.steps.is_empty() => Some(stored),
            _ => None,
        }
    }

    /// True if the result exists already.
    pub(crate) fn is_at_hand(&self) -> bool {
        self.source().is_none() && self.steps.is_empty()
    }

    /// Splits off the first mask if it can be handed to the source, and returns it with the other steps. A mask cannot
    /// be moved before a step that reads whole vectors, as a top-k does.
    pub(crate) fn split_mask(&self) -> (Option<&Mask>, Vec<&Step<Self>>) {
        let mut steps: Vec<_> = self.steps.iter().collect();
        for (place, step) in self.steps.iter().enumerate() {
            if step.reads_whole_vectors().is_some() {
                break;
            }
            if let Step::Mask(mask) = step {
                steps.remove(place);
                return (Some(mask), steps);
            }
        }
        (None, steps)
    }

    /// The pipelines that are nested in this one.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &Self> {
        let of_source = self.source().into_iter().flat_map(Source::operands);
        of_source.chain(self.steps.iter().filter_map(Step::operand))
    }

    /// Calls `visit` for this pipeline and for each that is nested in it.
    pub(crate) fn for_each(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        for operand in self.operands() {
            operand.for_each(visit);
        }
    }

    /// Adds the stored cores that the pipeline reads. One whose values a product ignores is listed without them.
    pub(super) fn list_cores(&self, cores: &mut Vec<Core>) {
        if let Start::Stored(stored) = &self.start {
            cores.push(stored.unmerged_core().clone());
        }
        for step in &self.steps {
            if let Step::Mask(mask) = step {
                cores.push(mask.stored.unmerged_core().clone());
            }
        }
        let ignores_values = |place: usize| match self.source() {
            Some(Source::Mxm(.., semiring)) => match place {
                0 => !semiring.multiply.reads.x,
                1 => !semiring.multiply.reads.y,
                _ => false,
            },
            _ => false,
        };
        for (place, operand) in self.operands().enumerate() {
            match operand.as_stored() {
                Some(stored) if ignores_values(place) => cores.push(stored.unmerged_core().without_values()),
                _ => operand.list_cores(cores),
            }
        }
    }
}
