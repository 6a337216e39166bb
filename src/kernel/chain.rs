//! A chain of element-wise steps as one job, so that it is one pass over memory and stores nothing in between.
//!
//! The pass visits the entries of one core, or every position of a dense one. That core is the chain's *domain*. Each
//! operand and each step is a *link*, and at every position visited it gives a value or says that it has no entry
//! there. An [`Ewise`] job is a chain of one step.

use super::{Ewise, EwiseKind, EwiseOp, Lookup};
use crate::algebra::{Scalar, Type};
use crate::storage::{Core, Values};

pub(crate) struct Chain {
    /// The core whose positions are visited. It has entries. If it is dense, so are the result and every operand, and
    /// every lookup is `Same`.
    pub(crate) domain: Core,
    /// The last link, which gives the result. The chain's first operand has the domain's structure, and also the
    /// domain's values unless those are not read.
    pub(crate) result: Link,
}

#[derive(Clone)]
pub(crate) enum Link {
    /// A core with entries, which is looked up at the domain's positions.
    Operand(Core, Lookup),
    Cast(Box<Link>, Type),
    Combine(Box<Combine>),
}

/// One step of a chain. It combines two links as an [`Ewise`] job combines two cores.
#[derive(Clone)]
pub(crate) struct Combine {
    pub(crate) scanned: Link,
    pub(crate) probed: Link,
    pub(crate) kind: EwiseKind,
    pub(crate) op: Option<EwiseOp>,
}

/// Where a link is known to have entries.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Coverage {
    Unknown,
    /// Exactly where the domain has one.
    Domain,
    /// At every place of a domain that is a bitmap.
    EveryPlace,
}

impl From<&Ewise<'_>> for Chain {
    fn from(job: &Ewise<'_>) -> Self {
        let scanned = Link::Operand(job.scanned.clone(), Lookup::Same);
        let probed = Link::Operand(job.probed.clone(), job.lookup);
        let result = Link::Combine(Box::new(Combine { scanned, probed, kind: job.kind, op: job.op.cloned() }));
        Self { domain: job.scanned.clone(), result }
    }
}

impl Chain {
    /// The most operands of a chain, scalars included.
    pub(crate) const MAX_OPERANDS: usize = 16;

    /// True if the result is sure to have the domain's structure.
    pub(crate) fn keeps_all(&self) -> bool {
        self.result.coverage(&self.domain) == Coverage::Domain
    }

    /// The type of the result's values, unless they are those of the domain.
    pub(crate) fn computed_type(&self) -> Option<Type> {
        self.result.unchanged_values().is_none().then(|| self.result.ty())
    }
}

impl Combine {
    /// The operator, if it gives the values.
    pub(crate) fn computes(&self) -> Option<&EwiseOp> {
        self.op.as_ref().filter(|_| !matches!(self.kind, EwiseKind::Filter { .. }))
    }
}

impl Link {
    pub(crate) fn ty(&self) -> Type {
        match self {
            Self::Operand(core, _) => core.values.ty(),
            Self::Cast(_, ty) => *ty,
            Self::Combine(combine) => combine.computes().map_or_else(|| combine.scanned.ty(), |op| op.output),
        }
    }

    /// The values of the first operand, if the link only drops entries of that.
    pub(crate) fn unchanged_values(&self) -> Option<&Values> {
        match self {
            Self::Operand(core, _) => Some(&core.values),
            Self::Combine(combine) if combine.computes().is_none() => combine.scanned.unchanged_values(),
            Self::Cast(..) | Self::Combine(_) => None,
        }
    }

    /// The value of every entry, if they are known to be equal.
    pub(crate) fn iso(&self) -> Option<Scalar> {
        self.unchanged_values()?.iso()
    }

    /// Calls `visit` for this link and for each that it is made from.
    pub(crate) fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::Operand(..) => {}
            Self::Cast(input, _) => input.for_each(visit),
            Self::Combine(combine) => {
                combine.scanned.for_each(visit);
                combine.probed.for_each(visit);
            }
        }
    }

    pub(crate) fn count(&self, is_counted: impl Fn(&Self) -> bool) -> usize {
        let mut count = 0;
        self.for_each(&mut |link| count += usize::from(is_counted(link)));
        count
    }

    /// One of the positional operators, if there are any. They all have the domain's axes.
    pub(crate) fn positional_op(&self) -> Option<&EwiseOp> {
        let mut found = None;
        self.for_each(&mut |link| {
            if let Self::Combine(combine) = link {
                found = found.or(combine.op.as_ref().filter(|op| op.function.is_positional()));
            }
        });
        found
    }

    fn coverage(&self, domain: &Core) -> Coverage {
        let combine = match self {
            Self::Operand(_, Lookup::Search) => return Coverage::Unknown,
            Self::Operand(core, _) => {
                return match (core.present(), domain.present()) {
                    (None, None) => Coverage::Domain,
                    (None, Some(_)) => Coverage::EveryPlace,
                    (Some(flags), Some(domain_flags)) if flags.is(domain_flags) => Coverage::Domain,
                    (Some(_), _) => Coverage::Unknown,
                };
            }
            Self::Cast(input, _) => return input.coverage(domain),
            Self::Combine(combine) => combine,
        };
        let scanned = combine.scanned.coverage(domain);
        let probed = combine.probed.coverage(domain);
        let (less, more) = if scanned < probed { (scanned, probed) } else { (probed, scanned) };
        match combine.kind {
            EwiseKind::Intersection => less,
            // The other operand of a union may add entries to those of a bitmap.
            EwiseKind::Union if less == Coverage::Unknown && more == Coverage::Domain && domain.present().is_some() => {
                less
            }
            EwiseKind::Union => more,
            EwiseKind::Filter { complemented: false } if combine.op.is_none() => less,
            EwiseKind::Filter { .. } => Coverage::Unknown,
        }
    }
}
