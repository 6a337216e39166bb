//! One thread's state for running a chain of element-wise steps on a batch. A *link* is one step or one operand.
//!
//! A step is applied at every position of a batch, whether or not it has an entry, so that its loop is vectorised. Once
//! under a third of them have one, the batch shrinks to those, and later steps cost no more than their entries do.

use super::batch::{Batch, BatchIndices, Outcome, Survivors, flags_or_all, gather};
use super::operand::OperandReader;
use crate::Result;
use crate::algebra::Type;
use crate::cpu::ewise::batch::flag_places;
use crate::cpu::ewise::op::{BatchOp, LocalIndices};
use crate::cpu::ewise::probe::HostStructure;
use crate::cpu::values::{BATCH, cast_batch};
use crate::host::simd::Cpu;
use crate::host::{Flag, Scratch, typed, typed_mut};
use crate::kernel::{Combine, EwiseKind, Link, Lookup};

/// A batch shrinks if it has more than this many positions for each entry.
const MAX_POSITIONS_PER_ENTRY: usize = 3;

/// Whether some links may give their outcome for only some positions of their batch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shrinking {
    Allowed,
    /// The batch must keep all its positions, because these links are the second operand of a step, or because a union
    /// follows that may add entries where they have none.
    Forbidden,
}

/// A link, as its first operand and the steps that are done to that.
pub(super) struct Links<'a> {
    first: OperandReader<'a>,
    steps: Vec<Step<'a>>,
}

enum Step<'a> {
    Cast { from: Type, to: Type, results: Scratch },
    Combine(Box<Combining<'a>>),
}

impl<'a> Links<'a> {
    pub(super) fn new(cpu: Cpu, domain: HostStructure<'a>, link: &'a Link, shrinking: Shrinking) -> Result<Self> {
        let (mut links, step) = match link {
            Link::Operand(core, lookup) => {
                return Ok(Self { first: OperandReader::new(cpu, domain, core, *lookup)?, steps: Vec::new() });
            }
            Link::Cast(input, to) => {
                let cast = Step::Cast { from: input.ty(), to: *to, results: Scratch::default() };
                (Self::new(cpu, domain, input, shrinking)?, cast)
            }
            Link::Combine(combine) => {
                let shrinking = if combine.kind == EwiseKind::Union { Shrinking::Forbidden } else { shrinking };
                let step = Combining {
                    operator: Operator::new(cpu, domain, combine),
                    probed: Self::new(cpu, domain, &combine.probed, Shrinking::Forbidden)?,
                    shrinking,
                    survivors: Scratch::default(),
                    chosen: Scratch::default(),
                    packed: Scratch::default(),
                    matched: Scratch::default(),
                };
                (Self::new(cpu, domain, &combine.scanned, shrinking)?, Step::Combine(Box::new(step)))
            }
        };
        links.steps.push(step);
        Ok(links)
    }

    /// The positions that are left of a batch, and the outcome at those.
    pub(super) fn run<'s>(&'s mut self, mut batch: Batch<'s>) -> (Batch<'s>, Outcome<'s>) {
        let mut outcome = self.first.read(&batch);
        for step in &mut self.steps {
            match step {
                Step::Cast { from, to, results } => outcome.values = cast_batch(outcome.values, *from, *to, results),
                Step::Combine(step) => (batch, outcome) = step.run(batch, outcome),
            }
            if batch.len() == 0 {
                // The later steps would give no value either, though of another type.
                return (batch, Outcome { present: None, values: &[] });
            }
        }
        (batch, outcome)
    }
}

struct Combining<'a> {
    operator: Operator<'a>,
    probed: Links<'a>,
    shrinking: Shrinking,
    /// For a batch that has shrunk: its numbers among the positions that it had and among the places, and its values.
    survivors: Scratch,
    chosen: Scratch,
    packed: Scratch,
    /// The scanned values that a search has matched.
    matched: Scratch,
}

impl Combining<'_> {
    fn run<'s>(&'s mut self, mut batch: Batch<'s>, mut scanned: Outcome<'s>) -> (Batch<'s>, Outcome<'s>) {
        let may_shrink = self.shrinking == Shrinking::Allowed;
        if may_shrink && let Some(present) = scanned.present {
            let survivors = Survivors::of(present);
            if survivors.count * MAX_POSITIONS_PER_ENTRY < batch.len() {
                let numbers = survivors.list(&mut self.survivors);
                scanned =
                    Outcome { present: None, values: gather(scanned.values, batch.len(), numbers, &mut self.packed) };
                batch.chosen = Some(match batch.chosen {
                    Some(chosen) => {
                        typed(gather(bytemuck::cast_slice(chosen), chosen.len(), numbers, &mut self.chosen))
                    }
                    None => numbers,
                });
            }
        }

        // A search lists its matches, so a step that keeps only those can shrink the batch for nothing.
        let keeps_only_matches = self.operator.link.kind != EwiseKind::Filter { complemented: true };
        let is_search = self.probed.steps.is_empty() && self.probed.first.lookup == Lookup::Search;
        let is_whole = batch.chosen.is_none() && scanned.present.is_none();
        let probed = if batch.len() == 0 {
            return (batch, scanned);
        } else if may_shrink && keeps_only_matches && is_search && is_whole {
            let (matches, values) = self.probed.first.read_matches(batch.places.clone());
            scanned.values = gather(scanned.values, batch.len(), matches, &mut self.matched);
            batch.chosen = Some(matches);
            Outcome { present: None, values }
        } else {
            self.probed.run(batch.clone()).1
        };
        let outcome = self.operator.combine(&batch, scanned, probed);
        (batch, outcome)
    }
}

/// What a [`Combine`] does to its operands' outcomes.
struct Operator<'a> {
    domain: HostStructure<'a>,
    link: &'a Combine,
    op: Option<BatchOp<'a>>,
    indices: BatchIndices,
    present: Scratch,
    /// The operator's results, which for a filter are its verdicts.
    results: Scratch,
}

impl<'a> Operator<'a> {
    fn new(cpu: Cpu, domain: HostStructure<'a>, link: &'a Combine) -> Self {
        let op = link.op.as_ref().map(|op| BatchOp::new(cpu, op, link.scanned.ty(), link.probed.ty()));
        Self {
            domain,
            link,
            op,
            indices: BatchIndices::default(),
            present: Scratch::default(),
            results: Scratch::default(),
        }
    }

    fn combine<'s>(&'s mut self, batch: &Batch<'_>, scanned: Outcome<'s>, probed: Outcome<'s>) -> Outcome<'s> {
        let kind = self.link.kind;
        let len = batch.len();
        let mut results: &[u8] = &[1; BATCH];
        if let (Some(op), Some(about)) = (&mut self.op, &self.link.op) {
            let out = self.results.take(len * about.output.size());
            let at = if op.is_positional() { self.indices.list(self.domain, batch) } else { LocalIndices::UNUSED };
            op.apply(scanned.values, probed.values, at, out);
            if let (EwiseKind::Union, Some(in_probed)) = (kind, probed.present) {
                op.keep_unpaired_scanned(scanned.values, in_probed, out);
            }
            if let (EwiseKind::Union, Some(in_scanned)) = (kind, scanned.present) {
                op.keep_unpaired_probed(probed.values, in_scanned, out);
            }
            results = out;
        }

        let present = match (kind, scanned.present, probed.present) {
            (EwiseKind::Intersection, only, None) | (EwiseKind::Intersection, None, only) => only,
            (EwiseKind::Union, None, _) | (EwiseKind::Union, _, None) => None,
            (_, in_scanned, in_probed) => {
                let flags = typed_mut::<Flag>(self.present.take(len));
                flag_places(kind, flags_or_all(in_scanned, len), flags_or_all(in_probed, len), results, flags);
                Some(&*flags)
            }
        };
        Outcome { present, values: if self.link.computes().is_some() { results } else { scanned.values } }
    }
}
