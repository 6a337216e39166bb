//! An expression without its type: where its entries come from, and the steps that they then go through.

use std::sync::Arc;

use super::indices::Indices;
use crate::algebra::{BoundOperator, DynMonoid, DynSemiring, Function, Type};
use crate::error::ensure;
use crate::matrix::Mask;
use crate::storage::{Core, Layout, MAX_DIMENSION, Stored};
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Node {
    pub(super) source: Arc<Source>,
    pub(super) steps: Vec<Step>,
}

pub(super) enum Source {
    Stored(Box<Stored>),
    Transposed(Node),
    Product([Node; 2], Box<DynSemiring>),
    Union([Node; 2], Function),
    Kronecker([Node; 2], Function),
    /// A column with the fold of each row, if the layout is by row, or else of each column.
    Reduced(Node, Layout, Box<DynMonoid>),
    Extract(Node, [Indices; 2]),
    /// The square matrix with a column on this diagonal.
    AsDiagonal(Node, i64),
    /// The matrix of this width with an entry in each row where a column has one, at the index that is its value.
    OneHot(Node, u64),
    /// This diagonal of a matrix, as a column.
    DiagonalOf(Node, i64),
}

/// What can be done to a band of rows without seeing the others.
#[derive(Clone)]
pub(super) enum Step {
    Apply(BoundOperator),
    Select(BoundOperator),
    Mask(Mask),
    Intersect(Node, Function),
    /// Keeps the best of each row, if the layout is by row, or else of each column.
    Top {
        layout: Layout,
        count: u64,
        largest: bool,
    },
    Cast(Type),
    Layout(Layout),
}

/// What is known of a result before it is computed.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    pub(super) shape: (u64, u64),
    pub(super) ty: Type,
}

impl From<Source> for Node {
    fn from(source: Source) -> Self {
        Self { source: Arc::new(source), steps: Vec::new() }
    }
}

impl Node {
    pub(super) fn leaf(stored: impl Into<Stored>) -> Self {
        Source::Stored(Box::new(stored.into())).into()
    }

    pub(super) fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub(super) fn transposed(self) -> Self {
        match (&*self.source, self.steps.is_empty()) {
            (Source::Stored(stored), true) => Self::leaf(stored.view(crate::storage::Storage::transposed)),
            (Source::Transposed(inner), true) => inner.clone(),
            _ => Source::Transposed(self).into(),
        }
    }

    /// The matrix, if that is all there is to it.
    pub(super) fn stored(&self) -> Option<&Stored> {
        if let (Source::Stored(stored), []) = (&*self.source, &self.steps[..]) { Some(stored) } else { None }
    }

    /// The first mask, if it can be given to the source, and the other steps.
    pub(super) fn split_mask(&self) -> (Option<&Mask>, impl Iterator<Item = &Step> + Clone) {
        let place = self.steps.iter().position(|step| matches!(step, Step::Mask(_) | Step::Top { .. }));
        let mask = place.and_then(|place| if let Step::Mask(mask) = &self.steps[place] { Some(mask) } else { None });
        let others = self.steps.iter().enumerate().filter(move |&(k, _)| mask.is_none() || Some(k) != place);
        (mask, others.map(|(_, step)| step))
    }

    /// The expressions that this one is made of.
    pub(super) fn operands(&self) -> impl Iterator<Item = &Self> {
        let own = match &*self.source {
            Source::Stored(_) => &[],
            Source::Product(pair, _) | Source::Union(pair, _) | Source::Kronecker(pair, _) => &pair[..],
            Source::Transposed(inner)
            | Source::Reduced(inner, ..)
            | Source::Extract(inner, _)
            | Source::OneHot(inner, _)
            | Source::AsDiagonal(inner, _)
            | Source::DiagonalOf(inner, _) => std::slice::from_ref(inner),
        };
        own.iter().chain(
            self.steps.iter().filter_map(|step| if let Step::Intersect(other, _) = step { Some(other) } else { None }),
        )
    }

    /// Lists what is read, with the values left out where they are not.
    pub(super) fn list_cores(&self, cores: &mut Vec<Core>) -> Result<()> {
        let reads = if let Source::Product(_, semiring) = &*self.source { semiring.multiply.reads } else { [true; 2] };
        for (operand, read) in self.operands().zip(reads.into_iter().chain(std::iter::repeat(true))) {
            match operand.stored() {
                Some(stored) if !read => cores.push(stored.storage()?.core.without_values()),
                _ => operand.list_cores(cores)?,
            }
        }
        let masks =
            self.steps.iter().filter_map(|step| if let Step::Mask(mask) = step { Some(&mask.stored) } else { None });
        let own = if let Source::Stored(stored) = &*self.source { Some(&**stored) } else { None };
        own.into_iter()
            .chain(masks)
            .try_for_each(|stored| stored.storage().map(|storage| cores.push(storage.core.clone())))
    }

    /// If there is a product in it, the most entries that the mask of one lists.
    pub(super) fn listed(&self) -> Option<usize> {
        let listed = || self.split_mask().0.filter(|mask| !mask.complemented).map_or(0, |mask| mask.stored.nnz());
        self.operands().filter_map(Self::listed).chain(matches!(*self.source, Source::Product(..)).then(listed)).max()
    }

    pub(super) fn name(&self) -> &'static str {
        match (&*self.source, self.steps.first()) {
            (Source::Transposed(inner), _) => inner.name(),
            (Source::Product(..), _) => "mxm",
            (Source::Union(..), _) => "union",
            (Source::Kronecker(..), _) => "kronecker",
            (Source::Reduced(..), _) => "reduce to a vector",
            (Source::Extract(..) | Source::OneHot(..), _) => "extract",
            (Source::AsDiagonal(..) | Source::DiagonalOf(..), _) => "diagonal",
            (_, Some(Step::Apply(_))) => "apply",
            (_, Some(Step::Select(_) | Step::Mask(_) | Step::Top { .. })) => "select",
            (_, Some(Step::Intersect(..))) => "intersection",
            (_, Some(Step::Layout(_))) => "transpose",
            (_, Some(Step::Cast(_)) | None) => "copy",
        }
    }

    /// Checks that shapes fit and that every cast exists.
    pub(super) fn facts(&self) -> Result<Facts> {
        self.steps.iter().try_fold(self.source.facts()?, |facts, step| step.facts(facts))
    }
}

impl Source {
    fn facts(&self) -> Result<Facts> {
        let both = |[a, b]: &[Node; 2]| Ok::<_, Error>([a.facts()?, b.facts()?]);
        let (shape, ty) = match self {
            Self::Stored(stored) => (stored.base().shape(), stored.base().ty()),
            Self::Transposed(inner) => inner.facts().map(|Facts { shape, ty }| ((shape.1, shape.0), ty))?,
            Self::Product(pair, semiring) => {
                let [a, b] = both(pair)?;
                if a.shape.1 != b.shape.0 {
                    return Err(Error::shapes(
                        ("A", a.shape),
                        ("B", b.shape),
                        "A must have as many columns as B has rows",
                    ));
                }
                check_operands(&semiring.multiply, [a.ty, b.ty])?;
                ((a.shape.0, b.shape.1), semiring.output)
            }
            Self::Union(pair, function) => {
                let [a, b] = both(pair)?;
                check_same_shape(("A", a.shape), ("B", b.shape))?;
                check_operands(function, [a.ty, b.ty])?;
                [a.ty, b.ty].iter().try_for_each(|ty| ty.check_cast(function.output))?;
                (a.shape, function.output)
            }
            Self::Kronecker(pair, function) => {
                let [a, b] = both(pair)?;
                let shape = (a.shape.0.saturating_mul(b.shape.0), a.shape.1.saturating_mul(b.shape.1));
                if shape.0.max(shape.1) > MAX_DIMENSION {
                    return Err(Error::shapes(
                        ("A", a.shape),
                        ("B", b.shape),
                        "their product's dimensions are at most 2^60",
                    ));
                }
                check_operands(function, [a.ty, b.ty])?;
                (shape, function.output)
            }
            Self::Reduced(inner, layout, fold) => {
                let Facts { shape, ty } = inner.facts()?;
                ty.check_cast(fold.ty())?;
                ((layout.order(shape.0, shape.1).0, 1), fold.ty())
            }
            Self::Extract(inner, region) => {
                inner.facts().and_then(|Facts { shape, ty }| Ok((Indices::shape(region, shape)?, ty)))?
            }
            Self::OneHot(inner, width) => {
                let shape = (inner.facts()?.shape.0, *width);
                crate::storage::ensure_shape(shape).map(|()| (shape, Type::Bool))?
            }
            Self::AsDiagonal(inner, diagonal) => {
                let Facts { shape, ty } = inner.facts()?;
                let size = shape.0 + diagonal.unsigned_abs();
                crate::storage::ensure_shape((size, size))?;
                ((size, size), ty)
            }
            Self::DiagonalOf(inner, diagonal) => {
                let Facts { shape, ty } = inner.facts()?;
                let rows = diagonal_rows(shape, *diagonal);
                ((rows.end - rows.start, 1), ty)
            }
        };
        Ok(Facts { shape, ty })
    }
}

impl Step {
    fn facts(&self, Facts { shape, ty }: Facts) -> Result<Facts> {
        let check_bound = |bound: &BoundOperator| {
            check_operands(&bound.function, if bound.flipxy { [bound.scalar.ty, ty] } else { [ty, bound.scalar.ty] })
        };
        let ty = match self {
            Self::Apply(bound) => check_bound(bound).map(|()| bound.function.output)?,
            Self::Select(bound) => check_bound(bound).and(bound.function.output.check_cast(Type::Bool)).map(|()| ty)?,
            Self::Mask(mask) => check_mask(mask, ("the result", shape)).map(|()| ty)?,
            Self::Intersect(other, function) => {
                let other = other.facts()?;
                check_same_shape(("A", shape), ("B", other.shape))?;
                check_operands(function, [ty, other.ty]).map(|()| function.output)?
            }
            Self::Top { .. } => {
                ensure!(ty.is_real(), "values of type {ty} have no order, so none of them is the largest");
                ty
            }
            Self::Cast(to) => ty.check_cast(*to).map(|()| *to)?,
            Self::Layout(_) => ty,
        };
        Ok(Facts { shape, ty })
    }

    /// Whether it may leave far fewer entries than it was given.
    pub(super) fn shrinks(&self) -> bool {
        matches!(self, Self::Select(_) | Self::Mask(_) | Self::Intersect(..) | Self::Top { .. })
    }
}

/// The rows in which a matrix has a place on this diagonal.
pub(super) fn diagonal_rows((rows, cols): (u64, u64), diagonal: i64) -> std::ops::Range<u64> {
    let clamped = |row: i128| row.clamp(0, rows.into()) as u64;
    clamped(-i128::from(diagonal))..clamped(i128::from(cols) - i128::from(diagonal))
}

pub(super) fn check_operands(function: &Function, types: [Type; 2]) -> Result<()> {
    types.iter().zip(function.reads).filter(|pair| pair.1).try_for_each(|(ty, _)| ty.check_cast(function.ty))
}

pub(super) fn check_mask(mask: &Mask, masked: (&'static str, (u64, u64))) -> Result<()> {
    check_same_shape(("the mask", mask.stored.base().shape()), masked)?;
    mask.stored.base().ty().check_cast(Type::Bool)
}

pub(super) fn check_same_shape(left: (&'static str, (u64, u64)), right: (&'static str, (u64, u64))) -> Result<()> {
    if left.1 == right.1 { Ok(()) } else { Err(Error::shapes(left, right, "they must have the same shape")) }
}
