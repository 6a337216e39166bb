//! Runs a pipeline as far as it must, and leaves its last element-wise steps to be done in one pass.

use super::evaluate::Evaluator;
use super::ewise::Fusion;
use crate::Result;
use crate::algebra::Function;
use crate::expr::{Source, Step};
use crate::plan::{Consumer, MaskMatrix, Pipeline, Start};
use crate::storage::Storage;

impl<'a> Evaluator<'a> {
    /// The pipeline's source must not be a product, whose steps go by bands.
    pub(super) fn fuse(self, pipeline: &'a Pipeline, consumer: Consumer) -> Result<Fusion<'a>> {
        let (mask, mut steps) = pipeline.split_mask();
        let fusion = match pipeline.source() {
            Some(Source::Union(a, b, function)) => {
                let is_alone = pipeline.steps.is_empty() && consumer == Consumer::Stores;
                self.fuse_union(a, b, function, is_alone)?
            }
            Some(Source::Broadcast(matrix, column, layout, function)) if mask.is_none() && !steps.is_empty() => {
                let broadcast = self.broadcast(self.evaluate(matrix)?, column, *layout, function)?;
                match Fusion::of_broadcast(self, &broadcast)? {
                    Some(fusion) => fusion,
                    None => Fusion::of_matrix(self, broadcast.compute(self.context)?),
                }
            }
            None => Fusion::of_matrix(self, self.start(pipeline, None)?),
            Some(_) => {
                let start = self.start(pipeline, mask.map(MaskMatrix::of).transpose()?.as_ref())?;
                return self.fuse_steps(Fusion::of_matrix(self, start), &steps, consumer);
            }
        };
        // The source does not take the mask, which is then the first step.
        if mask.is_some() {
            steps.splice(..0, pipeline.steps.iter().find(|step| matches!(step, Step::Mask(_))));
        }
        self.fuse_steps(fusion, &steps, consumer)
    }

    /// Adds steps to a fusion. One that cannot join it runs by itself, and a new fusion begins after it.
    pub(super) fn fuse_steps(
        self,
        mut fusion: Fusion<'a>,
        steps: &[&'a Step<Pipeline>],
        consumer: Consumer,
    ) -> Result<Fusion<'a>> {
        for (number, &step) in steps.iter().enumerate() {
            let is_last = number + 1 == steps.len() && consumer == Consumer::Stores;
            let is_alone = is_last && fusion.steps() == 0 && step.operand().is_none_or(Pipeline::is_at_hand);
            if is_alone || !fusion.add(step)? {
                fusion = Fusion::of_matrix(self, self.run_step(&fusion.store()?, step)?);
            }
        }
        Ok(fusion)
    }

    /// `is_alone` is true if nothing follows the union.
    fn fuse_union(self, a: &Pipeline, b: &Pipeline, function: &Function, is_alone: bool) -> Result<Fusion<'a>> {
        let computed_if_needed = |operand: &Pipeline| match self.first_matrix(operand)? {
            Some(_) => Ok(operand.clone()),
            None => self.evaluate(operand).map(Pipeline::of_matrix),
        };
        let a = computed_if_needed(a)?;
        let b = computed_if_needed(b)?;
        let is_one_step = is_alone && a.is_at_hand() && b.is_at_hand();
        if !is_one_step && let Some(fusion) = Fusion::of_union(self, &a, &b, function)? {
            return Ok(fusion);
        }
        Ok(Fusion::of_matrix(self, self.union(&a, &b, function)?))
    }

    /// The matrix that a pipeline starts from, if that exists already.
    pub(super) fn matrix_at_hand<'p>(self, start: &'p Start) -> Result<Option<&'p Storage>>
    where
        'a: 'p,
    {
        match start {
            Start::Stored(stored) => stored.storage().map(Some),
            Start::Earlier(task) => Ok(Some(self.result_of(*task))),
            Start::Source(_) => Ok(None),
        }
    }

    /// As [`Self::matrix_at_hand`], or that of the first operand if the pipeline starts from a union.
    pub(super) fn first_matrix<'p>(self, pipeline: &'p Pipeline) -> Result<Option<&'p Storage>>
    where
        'a: 'p,
    {
        match pipeline.source() {
            Some(Source::Union(a, ..)) => self.first_matrix(a),
            _ => self.matrix_at_hand(&pipeline.start),
        }
    }
}
