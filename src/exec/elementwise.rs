//! Operations that take each position by itself: apply, select, masking, intersection and union.

use super::context::{Context, Filter};
use super::runner::Runner;
use crate::Result;
use crate::algebra::{BoundOperator, Function, Scalar, Type};
use crate::kernel::{Ewise, EwiseOp, Kept, Lookup};
use crate::storage::{Core, Pattern, Storage, Structure, Values};

/// A mask leads the pass if the matrix has this many times its entries.
const MASK_LEADS_RATIO: usize = 8;

/// A function of an own and another value, and the type that its results are cast to.
#[derive(Clone, Copy)]
pub(super) struct Pairing {
    pub(super) function: Function,
    /// Whether the own value is the right operand.
    pub(super) flipxy: bool,
    pub(super) output: Type,
}

impl Pairing {
    pub(super) fn new(function: Function) -> Self {
        Self { function, flipxy: false, output: function.output }
    }

    /// The other value, as `ty`.
    pub(super) fn other(ty: Type) -> Self {
        Self::new(Function::pick(ty, 1))
    }

    fn of(bound: &BoundOperator) -> Self {
        Self { flipxy: bound.flipxy, ..Self::new(bound.function) }
    }

    fn swapped(self) -> Self {
        Self { flipxy: !self.flipxy, ..self }
    }
}

impl Context<'_> {
    pub(super) fn apply(self, matrix: &Storage, bound: &BoundOperator) -> Result<Storage> {
        self.visit(matrix, (&constant(matrix, bound.scalar), Lookup::Same), Pairing::of(bound), Kept::Both)
    }

    pub(super) fn select(self, matrix: &Storage, bound: &BoundOperator) -> Result<Storage> {
        let diagonals =
            bound.diagonals().filter(|_| matrix.major.hyperlist.is_none() && matrix.minor.hyperlist.is_none());
        if let (Runner::Cpu(cpu), Some(pattern), Some(limits)) = (self.runner, matrix.core.pattern(), diagonals) {
            let [low, high] = limits.map(|limit| limit.map(|k| k.saturating_add_unsigned(self.first_row)));
            let limits = matrix.layout.order([low, high], [high, low].map(|limit| limit.map(i64::saturating_neg))).0;
            return Ok(matrix.with_core(crate::cpu::band(cpu, &matrix.core, pattern, limits)?));
        }
        let test = Pairing { output: Type::Bool, ..Pairing::of(bound) };
        self.visit(matrix, (&constant(matrix, bound.scalar), Lookup::Same), test, Kept::Passing { complemented: false })
    }

    /// The entries of a mask's matrix that are true, without their values.
    pub(super) fn true_entries(self, mask: &Storage) -> Result<Storage> {
        let own = mask.with_core(mask.core.without_values());
        if mask.core.is_all_true() {
            return Ok(own);
        }
        self.passing(&own, (&mask.core, Lookup::Same), false)
    }

    /// The entries of `own` at which the other core has a true value, or if `complemented` all the rest.
    pub(super) fn passing(self, own: &Storage, other: (&Core, Lookup), complemented: bool) -> Result<Storage> {
        self.visit(own, other, Pairing::other(Type::Bool), Kept::Passing { complemented })
    }

    /// The entries that a mask allows.
    pub(super) fn restrict(self, matrix: &Storage, Filter { storage: mask, complemented }: &Filter) -> Result<Storage> {
        let (entries, dense) = (matrix.core.nnz(), matrix.core.pattern().is_none());
        if entries.min(mask.core.nnz()) == 0 {
            return if *complemented {
                Ok(matrix.clone())
            } else {
                Storage::empty(matrix.shape(), matrix.layout, matrix.ty())
            };
        }
        let is_few = dense || (mask.layout == matrix.layout && mask.core.nnz() * MASK_LEADS_RATIO < entries);
        if mask.core.pattern().is_some() && !complemented && is_few {
            return self.intersection([&self.true_entries(mask)?, matrix], Pairing::other(matrix.ty()));
        }
        let (matrix, mask, lookup) = self.aligned(matrix, mask)?;
        self.passing(&matrix, (&mask, lookup), *complemented)
    }

    pub(super) fn intersection(self, [a, b]: [&Storage; 2], pairing: Pairing) -> Result<Storage> {
        let cost =
            |matrix: &Storage| (matrix.core.pattern().is_none(), matrix.core.nnz() * usize::from(a.layout == b.layout));
        if a.core.nnz().min(b.core.nnz()) == 0 {
            return Storage::empty(a.shape(), a.layout, pairing.output);
        } else if b.core.pattern().is_some() && cost(b) < cost(a) {
            return self.intersection([b, a], pairing.swapped());
        }
        let (own, other, lookup) = self.aligned(a, b)?;
        self.visit(&own, (&other, lookup), pairing, Kept::Both)
    }

    /// Where only one has an entry, that is cast to the pairing's output.
    pub(super) fn union(self, [a, b]: [&Storage; 2], pairing: Pairing) -> Result<Storage> {
        let swaps = a.core.pattern().is_some() && b.core.pattern().is_none();
        let (mut target, source, pairing) =
            if swaps { (b.clone(), a, pairing.swapped()) } else { (a.clone(), b, pairing) };
        self.unite(&mut target, source, pairing).map(|()| target)
    }

    /// Makes `target` its union with `source`, in place if it is dense and its data is not shared. After a failure it
    /// has the entries that it had.
    pub(super) fn unite(self, target: &mut Storage, source: &Storage, pairing: Pairing) -> Result<()> {
        let dense = [&*target, source].map(|matrix| matrix.core.pattern().is_none());
        let is_bitmap = matches!(target.core.structure, Structure::Bitmap { .. });
        *target = match dense {
            _ if source.core.nnz() == 0 => self.cast(target, pairing.output)?,
            [true, false] if target.ty() == pairing.output => return self.scatter(target, source, pairing),
            _ if target.core.nnz() == 0 && (dense[1] || !is_bitmap) => self.cast(source, pairing.output)?,
            [false, true] => self.union([target, source], pairing)?,
            _ => {
                let (own, other, lookup) = self.aligned(target, source)?;
                let has_partners = match lookup {
                    Lookup::Same if !dense[0] => true,
                    _ => dense[0] && own.core.present().is_none() && other.present().is_none(),
                };
                if has_partners {
                    self.visit(&own, (&other, lookup), pairing, Kept::Both)?
                } else {
                    let rule = self.rule(&own, pairing);
                    let (iso, rule) = union_rule(&rule, [&own.core.values, &other.values]);
                    let core = match dense[0] {
                        true => self.runner.visit(&Ewise {
                            own: &own.core,
                            other: &other,
                            lookup,
                            kept: Kept::Either,
                            rule,
                        })?,
                        false => self.runner.merge([&own.core, &other], rule)?,
                    };
                    own.with_core(iso.into_iter().fold(core, |core, iso| core.with_values(iso)))
                }
            }
        };
        Ok(())
    }

    fn scatter(self, target: &mut Storage, source: &Storage, pairing: Pairing) -> Result<()> {
        let source = self.renumber(&self.in_layout(source, target.layout)?, &target.major, &target.minor)?;
        let rule = self.rule(target, pairing);
        let rule = union_rule(&rule, [&target.core.values, &source.core.values]).1;
        if rule.is_some() {
            target.core.values = Values::Each(self.runner.listed(&target.core.values, target.core.places())?);
        }
        self.runner.scatter(&mut target.core, &source.core, rule)
    }

    /// `own` and the core of `other`, so that the entries of one can be looked up in the other. If `own` is dense,
    /// so is that core.
    fn aligned(self, own: &Storage, other: &Storage) -> Result<(Storage, Core, Lookup)> {
        let dense = [own, other].map(|matrix| matrix.core.pattern().is_none());
        let strided = dense == [false, true];
        let other = if strided { other.clone() } else { self.in_layout(other, own.layout)? };
        let same_layout = own.layout == other.layout;
        let (other_major, other_minor) =
            if same_layout { (&other.major, &other.minor) } else { (&other.minor, &other.major) };
        let (major, minor) = (own.major.union(other_major)?, own.minor.union(other_minor)?);
        let (own, other) = (self.renumber(own, &major, &minor)?, self.renumber(&other, &major, &minor)?.core);
        Ok(match own.core.pattern().zip(other.pattern()) {
            Some((ours, theirs)) if self.are_alike(ours, theirs)? => (own, other, Lookup::Same),
            Some(_) => (own, other, Lookup::Search),
            None if strided => {
                let strides = if same_layout { [other.width, 1] } else { [1, other.width] };
                (own, other, Lookup::Strided(strides))
            }
            None => (own, self.runner.to_dense(&other)?, Lookup::Same),
        })
    }

    /// Whether two patterns are known to be equal. On the host, those that differ mostly do so at once.
    fn are_alike(self, a: &Pattern, b: &Pattern) -> Result<bool> {
        let arrays = [(&a.offsets, &b.offsets), (&a.indices, &b.indices)];
        let comparable = matches!(self.runner, Runner::Cpu(_)) && a.nnz() == b.nnz();
        arrays.into_iter().try_fold(true, |alike, (a, b)| Ok(alike && (a.is(b) || (comparable && a.has_items_of(b)?))))
    }

    fn rule(self, own: &Storage, Pairing { function, flipxy, output }: Pairing) -> EwiseOp {
        let axes = [own.major.clone(), own.minor.clone()];
        EwiseOp { function, flipxy, output, axes, layout: own.layout, first_row: self.first_row }
    }

    /// A [`Ewise`] for [`Kept::Both`] or [`Kept::Passing`], with whatever needs no kernel taken out.
    pub(super) fn visit(
        self,
        own: &Storage,
        (other, lookup): (&Core, Lookup),
        pairing: Pairing,
        kept: Kept,
    ) -> Result<Storage> {
        let (rule, passing) = (self.rule(own, pairing), matches!(kept, Kept::Passing { .. }));
        let (constant, [reads_own, reads_other]) = (rule.constant([&own.core.values, &other.values]), rule.reads());
        let fails_all = other.nnz() == 0 || (passing && constant.is_some_and(|result| !result.is_true()));
        if own.core.nnz() == 0 || fails_all {
            return match kept {
                Kept::Passing { complemented: true } => Ok(own.clone()),
                _ => Storage::empty(own.shape(), own.layout, if passing { own.ty() } else { pairing.output }),
            };
        }
        let keeps_own = pairing.function.picked_side() == Some(usize::from(pairing.flipxy))
            && [own.ty(), pairing.function.ty] == [pairing.output; 2];
        // Values that are not read are left where they are, and one value is cast here once.
        let operand = |core: &Core, read: bool| match core.values.iso() {
            _ if !read => core.with_values(Values::Iso(Scalar::zero(pairing.function.ty))),
            Some(value) => core.with_values(Values::Iso(value.cast(pairing.function.ty))),
            None => core.clone(),
        };
        let (own_core, rule) = match constant {
            _ if passing => (own.core.clone(), Some(&rule).filter(|_| constant.is_none())),
            Some(result) => (own.core.with_values(Values::Iso(result)), None),
            None if keeps_own => (own.core.clone(), None),
            None => (operand(&own.core, reads_own), Some(&rule)),
        };
        let other = operand(other, reads_other && rule.is_some());
        Ok(own.with_core(self.runner.visit(&Ewise { own: &own_core, other: &other, lookup, kept, rule })?))
    }
}

/// A full core of one value, shaped like a matrix's.
fn constant(matrix: &Storage, value: Scalar) -> Core {
    Core::full(matrix.core.vectors.max(1), matrix.core.width.max(1), Values::Iso(value))
}

/// The one value of a union, if it has one; and otherwise the rule.
fn union_rule<'a>(rule: &'a EwiseOp, values: [&Values; 2]) -> (Option<Values>, Option<&'a EwiseOp>) {
    let is_lone_value = |result: &Scalar| {
        values.iter().all(|values| values.iso().is_some_and(|lone| lone.cast(rule.output) == *result))
    };
    let iso = rule.constant(values).filter(is_lone_value);
    (iso.map(Values::Iso), iso.is_none().then_some(rule))
}
