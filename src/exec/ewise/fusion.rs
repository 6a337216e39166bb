//! Makes one [`Chain`] job of consecutive element-wise steps.
//!
//! A step joins a chain if its operand can be looked up as it is stored. One that would move an operand, that is better
//! done by scanning another matrix, or that iso values settle without a pass, ends the chain and runs by itself.

use super::{BinaryOperator, Probe, selected_diagonals};
use crate::algebra::{BoundOperator, DynMonoid, Function, Scalar, Type};
use crate::exec::broadcast::Broadcast;
use crate::exec::evaluate::Evaluator;
use crate::expr::{Source, Step};
use crate::kernel::{Chain, Combine, EwiseKind, Link, Lookup};
use crate::plan::Pipeline;
use crate::storage::{Storage, Values};
use crate::{Result, burble};

/// A compressed operand joins a chain, and is searched there, only if the chain's domain has at most this many times as
/// many entries, or if it is a complemented mask. Otherwise it is cheaper to go through the operand's own entries.
const MAX_DOMAIN_RATIO: usize = 2;

/// A matrix, and steps that are still to be done to it.
pub(in crate::exec) struct Fusion<'a> {
    evaluator: Evaluator<'a>,
    domain: Storage,
    result: Link,
    /// The step that began the chain. If no other follows, the kernel for single steps takes it.
    first_step: Option<&'a Step<Pipeline>>,
}

impl<'a> Fusion<'a> {
    pub(in crate::exec) fn of_matrix(evaluator: Evaluator<'a>, domain: Storage) -> Self {
        Self { evaluator, result: Link::Operand(domain.core.clone(), Lookup::Same), domain, first_step: None }
    }

    /// The union of two pipelines, if both are element-wise steps on dense matrices.
    pub(in crate::exec) fn of_union(
        evaluator: Evaluator<'a>,
        a: &Pipeline,
        b: &Pipeline,
        function: &Function,
    ) -> Result<Option<Self>> {
        let Some(domain) = evaluator.first_matrix(a)?.filter(|matrix| matrix.is_dense()) else { return Ok(None) };
        let empty = Self::of_matrix(evaluator, domain.clone());
        Ok(empty.union(a, b, function)?.map(|result| Self { result, ..empty }))
    }

    /// A matrix combined with a vector, if that can be the first link of a chain.
    pub(in crate::exec) fn of_broadcast(evaluator: Evaluator<'a>, broadcast: &Broadcast) -> Result<Option<Self>> {
        let has_records =
            [&broadcast.matrix, &broadcast.column].iter().any(|operand| matches!(operand.ty(), Type::Record(_)));
        if !broadcast.is_ewise(evaluator.context) || has_records {
            return Ok(None);
        }
        let (matrix, Probe { core, lookup }) = broadcast.aligned(evaluator.context)?;
        let empty = Self::of_matrix(evaluator, matrix);
        let operator = BinaryOperator::new(broadcast.function);
        let result =
            empty.combine(empty.result.clone(), Link::Operand(core, lookup), operator, EwiseKind::Intersection);
        Ok(result.map(|result| Self { result, ..empty }))
    }

    /// Adds a step, and says whether it could.
    pub(in crate::exec) fn add(&mut self, step: &'a Step<Pipeline>) -> Result<bool> {
        let Some(result) = self.after_step(self.result.clone(), step)? else { return Ok(false) };
        if self.steps() == 0 {
            self.first_step = Some(step);
        }
        self.result = result;
        Ok(true)
    }

    /// The operators and casts of the chain, each of which would otherwise be a pass.
    pub(in crate::exec) fn steps(&self) -> usize {
        self.result.count(|link| !matches!(link, Link::Operand(..)))
    }

    pub(in crate::exec) fn store(self) -> Result<Storage> {
        match (self.steps(), self.first_step) {
            (0, _) => return Ok(self.domain),
            (1, Some(step)) => return self.evaluator.run_step(&self.domain, step),
            _ => {}
        }
        burble::say!("fused steps", self.steps(), "{} steps are fused into one pass\nA: {}", self.steps(), self.domain);
        let chain = Chain { domain: self.domain.core.clone(), result: self.result };
        Ok(self.domain.with_core(self.evaluator.context.kernels.chain(&chain)?))
    }

    /// True if [`Self::reduce`] saves a pass. The reduction of iso values needs only their number.
    pub(in crate::exec) fn suits_reduction(&self, monoid: &DynMonoid) -> bool {
        let has_work = self.steps() > 0 || (self.result.ty() != monoid.ty() && self.domain.core.nnz() > 0);
        has_work && self.result.iso().is_none()
    }

    pub(in crate::exec) fn reduce(self, monoid: &DynMonoid) -> Result<Scalar> {
        let Self { domain, .. } = &self;
        let steps = self.steps();
        burble::say!("fused steps", steps, "{steps} steps are fused into one pass\nA: {domain}");
        burble::say!("fused reduce", monoid, "reduce: {monoid} in {}, in the same pass", monoid.ty());
        let is_cast = self.result.ty() != monoid.ty();
        let result = if is_cast { Link::Cast(Box::new(self.result), monoid.ty()) } else { self.result };
        self.evaluator.context.kernels.reduce_chain(&Chain { domain: self.domain.core, result }, monoid)
    }

    fn after_step(&self, link: Link, step: &Step<Pipeline>) -> Result<Option<Link>> {
        if self.domain.core.nnz() == 0 || matches!(link.ty(), Type::Record(_)) {
            return Ok(None);
        }
        let context = self.evaluator.context;
        let scalar = |operator: &BoundOperator| {
            let Probe { core, lookup } = Probe::scalar(&self.domain, operator.scalar);
            Link::Operand(core, lookup)
        };
        Ok(match step {
            Step::Apply(operator) => {
                self.combine(link, scalar(operator), BinaryOperator::of(operator), EwiseKind::Intersection)
            }
            Step::Select(operator) => {
                // The CPU copies the runs between two diagonals in less time than it takes to test their entries.
                let has_runs = context.kernels.traits().uses_host_memory && !self.domain.is_dense();
                if has_runs && selected_diagonals(context, &self.domain, operator).is_some() {
                    return Ok(None);
                }
                let test = BinaryOperator { output: Type::Bool, ..BinaryOperator::of(operator) };
                self.combine(link, scalar(operator), test, EwiseKind::Filter { complemented: false })
            }
            Step::Mask(mask) => {
                let complemented = mask.complemented;
                let Some(allowed) = self.operand(mask.stored.storage()?, complemented)? else { return Ok(None) };
                self.combine(link, allowed, BinaryOperator::second(Type::Bool), EwiseKind::Filter { complemented })
            }
            Step::Intersect(other, function) => {
                let Some(other) = self.pipeline(other)? else { return Ok(None) };
                self.combine(link, other, BinaryOperator::new(*function), EwiseKind::Intersection)
            }
            Step::Cast(ty) | Step::Widen(ty) if *ty == link.ty() => Some(link),
            Step::Cast(ty) | Step::Widen(ty) => link.iso().is_none().then(|| Link::Cast(Box::new(link), *ty)),
            Step::Closure(_) | Step::Top(..) | Step::Layout(_) => None,
        })
    }

    /// The link that gives a whole pipeline's result, if none of that need be computed beforehand.
    fn pipeline(&self, pipeline: &Pipeline) -> Result<Option<Link>> {
        let mut link = match (self.evaluator.matrix_at_hand(&pipeline.start)?, pipeline.source()) {
            (Some(matrix), _) => self.operand(matrix, false)?,
            (None, Some(Source::Union(a, b, function))) => self.union(a, b, function)?,
            (None, _) => None,
        };
        for step in &pipeline.steps {
            let Some(input) = link else { break };
            link = self.after_step(input, step)?;
        }
        Ok(link)
    }

    fn union(&self, a: &Pipeline, b: &Pipeline, function: &Function) -> Result<Option<Link>> {
        let (Some(a), Some(b)) = (self.pipeline(a)?, self.pipeline(b)?) else { return Ok(None) };
        Ok(self.combine(a, b, BinaryOperator::new(*function), EwiseKind::Union))
    }

    fn operand(&self, matrix: &Storage, is_complemented_mask: bool) -> Result<Option<Link>> {
        let nnz = matrix.core.nnz();
        let is_much_sparser = !matrix.is_dense() && nnz.saturating_mul(MAX_DOMAIN_RATIO) < self.domain.core.nnz();
        if nnz == 0 || (is_much_sparser && !is_complemented_mask) || matches!(matrix.ty(), Type::Record(_)) {
            return Ok(None);
        }
        let probe = Probe::as_stored(self.evaluator.context, &self.domain, matrix)?;
        Ok(probe.map(|Probe { core, lookup }| Link::Operand(core, lookup)))
    }

    fn combine(&self, scanned: Link, mut probed: Link, operator: BinaryOperator, kind: EwiseKind) -> Option<Link> {
        let is_operand = |link: &Link| matches!(link, Link::Operand(..));
        if scanned.count(is_operand) + probed.count(is_operand) > Chain::MAX_OPERANDS {
            return None;
        }
        let op = operator.over(self.evaluator.context, &self.domain);
        let is_filter = matches!(kind, EwiseKind::Filter { .. });
        let op = match op.constant(scanned.iso(), probed.iso()) {
            None => Some(op),
            // This is a structural mask.
            Some(verdict) if is_filter && verdict.is_true() => None,
            Some(_) => return None,
        };
        // Values that are not read are left where they are, and an iso value is cast here once.
        if let Link::Operand(core, _) = &mut probed
            && kind != EwiseKind::Union
        {
            let ty = operator.function.ty;
            match core.values.iso() {
                _ if !op.as_ref().is_some_and(|op| op.reads_probed()) => core.values = Values::Iso(Scalar::zero(ty)),
                Some(value) => core.values = Values::Iso(value.cast(ty)),
                None => {}
            }
        }
        Some(Link::Combine(Box::new(Combine { scanned, probed, kind, op })))
    }
}
