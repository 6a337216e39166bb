//! An expression without its element type: a graph of operations, in which a node may be the operand of many.
//!
//! An expression may be any number of operations deep, so nothing that walks it recurses, not even `Drop`.

use std::sync::Arc;

use super::signature::Signature;
use super::{Operation, Source, Step};
use crate::Result;
use crate::matrix::Mask;
use crate::storage::Stored;

/// Clones are the same node.
#[derive(Clone)]
pub(crate) struct Node(Arc<Parts>);

struct Parts {
    operation: Operation,
    /// It comes after `operation`, so that it holds the last references to the operands when they are dropped.
    operands: Operands,
    /// `None` if this node or one below it breaks a rule.
    signature: Option<Signature>,
    /// The operations on the longest path from here to a stored matrix.
    depth: usize,
    /// True if this node or one below it has a closure.
    needs_cpu: bool,
}

struct Operands(Vec<Node>);

impl Drop for Operands {
    fn drop(&mut self) {
        while let Some(Node(parts)) = self.0.pop() {
            if let Some(Parts { operation, mut operands, .. }) = Arc::into_inner(parts) {
                drop(operation);
                self.0.append(&mut operands.0);
            }
        }
    }
}

impl From<Source<Self>> for Node {
    fn from(source: Source<Self>) -> Self {
        Self::new(Operation::Source(source))
    }
}

impl Node {
    fn new(operation: Operation) -> Self {
        let operands = operation.operands();
        let depth = operands.iter().map(|operand| operand.depth() + 1).max().unwrap_or(0);
        let are_valid = operands.iter().all(|operand| operand.0.signature.is_some());
        let signature = if are_valid { Signature::of(&operation).ok() } else { None };
        let needs_cpu =
            matches!(operation, Operation::Step(_, Step::Closure(_))) || operands.iter().any(Self::needs_cpu);
        Self(Arc::new(Parts { operation, operands: Operands(operands), signature, depth, needs_cpu }))
    }

    pub(crate) fn stored(stored: impl Into<Stored>) -> Self {
        Self::new(Operation::Stored(stored.into()))
    }

    pub(crate) fn then(self, step: Step<Self>) -> Self {
        Self::new(Operation::Step(self, step))
    }

    pub(super) fn transposed(self) -> Self {
        match self.operation() {
            Operation::Stored(stored) => Self::stored(stored.transposed()),
            Operation::Source(Source::Transpose(inner)) => inner.clone(),
            _ => Source::Transpose(self).into(),
        }
    }

    pub(crate) fn operation(&self) -> &Operation {
        &self.0.operation
    }

    pub(crate) fn operands(&self) -> &[Self] {
        &self.0.operands.0
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.depth
    }

    pub(crate) fn needs_cpu(&self) -> bool {
        self.0.needs_cpu
    }

    /// A number that only this node and its clones have while they live.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The shape and type of the result, or the first rule that the expression breaks.
    pub(crate) fn signature(&self) -> Result<Signature> {
        if let Some(signature) = self.0.signature {
            return Ok(signature);
        }
        let mut culprit = self;
        while let Some(operand) = culprit.operands().iter().find(|operand| operand.0.signature.is_none()) {
            culprit = operand;
        }
        Signature::of(culprit.operation())
    }

    /// The expression's last mask, if nothing but steps and transposes come after it. It has the result's shape.
    pub(super) fn last_mask(&self) -> Option<Mask> {
        let mut node = self;
        let mut is_transposed = false;
        loop {
            node = match node.operation() {
                Operation::Step(_, Step::Mask(mask)) if is_transposed => return Some(mask.transposed()),
                Operation::Step(_, Step::Mask(mask)) => return Some(mask.clone()),
                Operation::Step(input, _) => input,
                Operation::Source(Source::Transpose(input)) => {
                    is_transposed = !is_transposed;
                    input
                }
                Operation::Source(_) | Operation::Stored(_) => return None,
            };
        }
    }

    /// What the burble calls the expression: its source, or if that is a stored matrix, its first step.
    pub(crate) fn name(&self) -> &'static str {
        let mut node = self;
        let mut first_step = None;
        loop {
            node = match node.operation() {
                Operation::Step(input, step) => {
                    first_step = Some(step);
                    input
                }
                Operation::Source(Source::Transpose(input)) => input,
                Operation::Source(Source::Mxm(..)) => return "mxm",
                Operation::Source(Source::Union(..)) => return "union",
                Operation::Source(Source::Kronecker(..)) => return "kronecker",
                Operation::Source(Source::Broadcast(..)) => return "combine with a vector",
                Operation::Source(Source::Reduce(..)) => return "reduce to a vector",
                Operation::Source(Source::Extract(..) | Source::OneHot(..)) => return "extract",
                Operation::Source(Source::AsDiagonal(..) | Source::Diagonal(..)) => return "diagonal",
                Operation::Stored(_) => break,
            };
        }
        match first_step {
            Some(Step::Apply(_)) => "apply",
            Some(Step::Closure(_)) => "closure",
            Some(Step::Select(_) | Step::Mask(_) | Step::Top(..)) => "select",
            Some(Step::Intersect(..)) => "intersection",
            Some(Step::Layout(_)) => "transpose",
            Some(Step::Cast(_) | Step::Widen(_)) | None => "copy",
        }
    }
}
