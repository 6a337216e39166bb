//! Cuts an expression into pipelines, and orders them.
//!
//! A node is fused into the pipeline of the operation that uses it, unless
//! - it is used more than once, and so must be computed once and kept;
//! - it is an operand of a product, which needs it whole; or
//! - the pipeline is already long or deep, which keeps the recursion over a pipeline shallow.
//!
//! Such a node becomes a task of its own, whose result is stored. There is one exception: if every user of a shared
//! product masks, filters or reduces it, the product is computed again within each of them, because the whole product
//! may cost far more time and memory than all of those do.

use std::collections::HashMap;

use super::{Pipeline, Start};
use crate::Result;
use crate::expr::{Node, Operation, Signature, Source};
use crate::storage::Core;

/// The most operations on a path through one pipeline.
const MAX_FUSED_DEPTH: usize = 24;

/// What the caller does with the result of a schedule.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Consumer {
    Stores,
    Reduces,
}

pub(crate) struct Schedule {
    /// Each task may start from the results of those before it.
    pub(crate) tasks: Vec<Task>,
    /// The pipeline that gives the result, once the tasks have run.
    pub(crate) last: Pipeline,
}

pub(crate) struct Task {
    pub(crate) pipeline: Pipeline,
    /// The earlier tasks whose results nothing after this one reads.
    pub(crate) releases: Vec<usize>,
}

impl Schedule {
    /// Checks an expression and schedules it.
    pub(crate) fn new(root: &Node, consumer: Consumer) -> Result<Self> {
        root.signature()?;
        let mut builder = Builder::default();
        let order = builder.list_operands_first(root);
        builder.mark_nodes_needed_whole(&order, consumer);
        for node in order {
            builder.add(node)?;
        }
        let (last, _) = builder.fused(root)?;
        let mut schedule = Self { tasks: builder.tasks, last };
        schedule.release_results_early();
        Ok(schedule)
    }

    /// The tasks' pipelines and the last one.
    pub(super) fn pipelines(&self) -> impl Iterator<Item = &Pipeline> {
        self.tasks.iter().map(|task| &task.pipeline).chain([&self.last])
    }

    /// The stored cores that are read, without their pending edits.
    pub(crate) fn cores(&self) -> Vec<Core> {
        let mut cores = Vec::new();
        for pipeline in self.pipelines() {
            pipeline.list_cores(&mut cores);
        }
        cores
    }

    /// `None` if there is no product; otherwise the most entries that the mask of a product lists.
    pub(crate) fn max_product_mask_nnz(&self) -> Option<usize> {
        let mut max = None;
        for pipeline in self.pipelines() {
            pipeline.for_each(&mut |nested| {
                if let Some(Source::Mxm(..)) = nested.source() {
                    let (mask, _) = nested.split_mask();
                    let listed = mask.filter(|mask| !mask.complemented).map_or(0, |mask| mask.stored.nnz());
                    max = max.max(Some(listed));
                }
            });
        }
        max
    }

    fn release_results_early(&mut self) {
        let mut last_reader = vec![0; self.tasks.len()];
        for (reader, pipeline) in self.pipelines().enumerate() {
            pipeline.for_each(&mut |nested| {
                if let Start::Earlier(task) = nested.start {
                    last_reader[task] = reader;
                }
            });
        }
        for (task, reader) in last_reader.into_iter().enumerate() {
            if let Some(reader) = self.tasks.get_mut(reader) {
                reader.releases.push(task);
            }
        }
    }
}

#[derive(Default)]
struct Builder {
    /// By node id. Stored matrices have no record.
    records: HashMap<usize, Record>,
    tasks: Vec<Task>,
}

/// What is known of a node.
#[derive(Default)]
struct Record {
    uses: usize,
    is_needed_whole: bool,
    /// True if it is a product, and no step since then has dropped entries, so that it may be far larger than its
    /// operands.
    is_expanded: bool,
    /// Its pipeline, until an operation or a task takes that, and the depth of the pipeline.
    pipeline: Option<Pipeline>,
    depth: usize,
    task: Option<usize>,
}

impl Builder {
    fn record(&mut self, node: &Node) -> &mut Record {
        self.records.entry(node.id()).or_default()
    }

    /// Lists each operation once, after its operands, and counts its uses. The deeper operand comes first, so that few
    /// results wait at a time.
    fn list_operands_first<'a>(&mut self, root: &'a Node) -> Vec<&'a Node> {
        enum Visit<'a> {
            Enter(&'a Node),
            Leave(&'a Node),
        }
        let mut order = Vec::new();
        let mut stack = vec![Visit::Enter(root)];
        while let Some(visit) = stack.pop() {
            match visit {
                Visit::Leave(node) => order.push(node),
                Visit::Enter(node) if is_stored(node) => {}
                Visit::Enter(node) => {
                    let record = self.record(node);
                    record.uses += 1;
                    if record.uses == 1 {
                        stack.push(Visit::Leave(node));
                        match node.operands() {
                            [a, b] if a.depth() >= b.depth() => stack.extend([Visit::Enter(b), Visit::Enter(a)]),
                            operands => stack.extend(operands.iter().map(Visit::Enter)),
                        }
                    }
                }
            }
        }
        order
    }

    fn mark_nodes_needed_whole(&mut self, order: &[&Node], consumer: Consumer) {
        if let Some(root) = order.last() {
            self.record(root).is_needed_whole = consumer == Consumer::Stores;
        }
        for node in order.iter().rev() {
            let needs_whole_operands = match node.operation() {
                Operation::Step(_, step) => !step.thins() && self.record(node).is_needed_whole,
                Operation::Source(Source::Transpose(_)) => self.record(node).is_needed_whole,
                Operation::Source(Source::Reduce(..) | Source::Diagonal(..)) => false,
                Operation::Source(_) | Operation::Stored(_) => true,
            };
            for operand in node.operands().iter().filter(|operand| !is_stored(operand)) {
                self.record(operand).is_needed_whole |= needs_whole_operands;
            }
        }
    }

    /// Makes the pipeline of a node whose operands have theirs.
    fn add(&mut self, node: &Node) -> Result<()> {
        let Signature { shape, ty, .. } = node.signature()?;
        let is_product = matches!(node.operation(), Operation::Source(source) if source.expands());
        let mut depth = 0;
        let mut operands = Vec::new();
        for operand in node.operands() {
            let (pipeline, operand_depth) = if is_product { (self.whole(operand)?, 0) } else { self.fused(operand)? };
            depth = depth.max(operand_depth + 1);
            operands.push(pipeline);
        }
        let mut operands = operands.into_iter();
        let mut next_operand = |_: &Node| operands.next().expect("each operand has a pipeline");

        let (pipeline, is_expanded) = match node.operation() {
            Operation::Stored(_) => unreachable!("stored matrices are not listed"),
            Operation::Source(source) => {
                let is_expanded = matches!(source, Source::Transpose(input) if self.is_expanded(input)) || is_product;
                let start = Start::Source(Box::new(source.map(next_operand)));
                (Pipeline::new(start, shape, ty), is_expanded)
            }
            Operation::Step(input, step) => {
                let mut pipeline = next_operand(input);
                pipeline.steps.push(step.map(next_operand));
                pipeline.ty = ty;
                (pipeline, !step.thins() && self.is_expanded(input))
            }
        };
        let record = self.record(node);
        record.pipeline = Some(pipeline);
        record.depth = depth;
        record.is_expanded = is_expanded;
        Ok(())
    }

    fn is_expanded(&self, node: &Node) -> bool {
        self.records.get(&node.id()).is_some_and(|record| record.is_expanded && record.task.is_none())
    }

    /// A node's pipeline and its depth, for an operation that can fuse with it.
    fn fused(&mut self, node: &Node) -> Result<(Pipeline, usize)> {
        if let Some(record) = self.records.get_mut(&node.id()).filter(|record| record.depth < MAX_FUSED_DEPTH) {
            let pipeline = match record.uses {
                1 => record.pipeline.take(),
                _ if record.is_expanded && !record.is_needed_whole => record.pipeline.clone(),
                _ => None,
            };
            if let Some(pipeline) = pipeline {
                return Ok((pipeline, record.depth));
            }
        }
        Ok((self.whole(node)?, 0))
    }

    /// The pipeline that reads a node's stored result. The node becomes a task unless it is a stored matrix.
    fn whole(&mut self, node: &Node) -> Result<Pipeline> {
        let Signature { shape, ty, .. } = node.signature()?;
        if let Operation::Stored(stored) = node.operation() {
            return Ok(Pipeline::new(Start::Stored(stored.clone()), shape, ty));
        }
        let next_task = self.tasks.len();
        let record = self.record(node);
        let task = *record.task.get_or_insert(next_task);
        if let Some(pipeline) = record.pipeline.take() {
            self.tasks.push(Task { pipeline, releases: Vec::new() });
        }
        Ok(Pipeline::new(Start::Earlier(task), shape, ty))
    }
}

fn is_stored(node: &Node) -> bool {
    matches!(node.operation(), Operation::Stored(_))
}
