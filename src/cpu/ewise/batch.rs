//! One thread's part in an element-wise pass: which entries of a batch are kept, and with which values.

use std::ops::Range;

use super::op::{BatchOp, LocalIndices};
use super::pass::BatchWorker;
use super::probe::{HostStructure, IndexLists, Prober};
use crate::Result;
use crate::cpu::values::{BATCH, Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{Flag, Scratch};
use crate::kernel::{Ewise, EwiseKind, EwiseOp, Lookup};
use crate::storage::HostValues;

/// A job with its cores' arrays in the host's memory.
pub(super) struct Inputs<'a> {
    pub(super) job: &'a Ewise<'a>,
    scanned: HostStructure<'a>,
    probed: HostStructure<'a>,
    /// With no operator, the values are not fetched.
    op: Option<OpInputs<'a>>,
}

/// An operator, with the values that it is applied to.
#[derive(Clone, Copy)]
pub(super) struct OpInputs<'a> {
    pub(super) op: &'a EwiseOp,
    pub(super) scanned: HostValues<'a>,
    pub(super) probed: HostValues<'a>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(job: &'a Ewise<'a>) -> Result<Self> {
        let op = match job.op {
            Some(op) => Some(OpInputs { op, scanned: job.scanned.values.host()?, probed: job.probed.values.host()? }),
            None => None,
        };
        Ok(Self { job, scanned: HostStructure::of(job.scanned)?, probed: HostStructure::of(job.probed)?, op })
    }
}

/// One thread's means to read both cores' values and apply the operator to them.
pub(super) struct OpReaders<'a> {
    pub(super) op: BatchOp<'a>,
    pub(super) scanned: Reader<'a>,
    pub(super) probed: Reader<'a>,
}

impl<'a> OpReaders<'a> {
    pub(super) fn new(cpu: Cpu, OpInputs { op, scanned, probed }: OpInputs<'a>) -> Self {
        let op = BatchOp::new(cpu, op, scanned.ty, probed.ty);
        Self { op, scanned: Reader::new(scanned), probed: Reader::new(probed) }
    }
}

pub(super) struct Worker<'a> {
    inputs: &'a Inputs<'a>,
    prober: Prober<'a>,
    readers: Option<OpReaders<'a>>,
    /// For a positional operator: the local indices of the whole batch, and of the entries that have a partner.
    batch_indices: IndexLists,
    paired_indices: IndexLists,
    /// A filter's verdict on each entry, as a byte.
    verdicts: Scratch,
}

impl<'a> Worker<'a> {
    pub(super) fn new(cpu: Cpu, inputs: &'a Inputs<'a>) -> Self {
        Self {
            inputs,
            prober: Prober::new(cpu, inputs.scanned, inputs.probed, inputs.job.lookup),
            readers: inputs.op.map(|op| OpReaders::new(cpu, op)),
            batch_indices: IndexLists::default(),
            paired_indices: IndexLists::default(),
            verdicts: Scratch::default(),
        }
    }

    /// Applies the operator at every place in `batch`, whether or not there is an entry, and flags the places that the
    /// result has. The probed core must not need a search. Either output is empty if it is not wanted.
    fn compute_every_place(&mut self, batch: Range<usize>, flags: &mut [impl From<bool>], results: &mut [u8]) {
        let job = self.inputs.job;
        let len = batch.len();
        let in_scanned = self.inputs.scanned.presence(batch.clone());
        let in_probed = self.inputs.probed.presence(batch.clone());
        let verdicts = self.verdicts.take(len);

        if let Some(OpReaders { op, scanned, probed }) = &mut self.readers {
            let partners = match job.lookup {
                Lookup::Same => Places::From(batch.start),
                _ => Places::Listed(self.prober.locate(batch.clone())),
            };
            let scanned = scanned.read(Places::From(batch.start), len);
            let probed = probed.read(partners, len);
            let at = if op.is_positional() {
                self.batch_indices.list(self.inputs.scanned, batch)
            } else {
                LocalIndices::UNUSED
            };
            let out = if results.is_empty() { &mut *verdicts } else { results };
            op.apply(scanned, probed, at, out);
            if job.kind == EwiseKind::Union {
                op.keep_unpaired_scanned(scanned, in_probed, out);
                op.keep_unpaired_probed(probed, in_scanned, out);
            }
        } else {
            verdicts.fill(1);
        }
        flag_places(job.kind, in_scanned, in_probed, verdicts, flags);
    }
}

impl BatchWorker for Worker<'_> {
    fn compute_places(&mut self, batch: Range<usize>, flags: &mut [Flag], results: &mut [u8]) {
        self.compute_every_place(batch, flags, results);
    }

    fn mark_entries(&mut self, start: usize, flags: &mut [bool], results: &mut Scratch, filled: usize) -> usize {
        let job = self.inputs.job;
        let batch = start..start + flags.len();
        if job.always_finds() {
            self.compute_every_place(batch, flags, &mut []);
            return 0;
        }
        let complemented = job.kind == EwiseKind::Filter { complemented: true };
        // A structural bitmap mask needs only one load for each entry.
        if self.readers.is_none()
            && let Some(present) = self.inputs.probed.present
        {
            for (flag, &place) in flags.iter_mut().zip(self.prober.locate(batch)) {
                *flag = present[place].is_set() ^ complemented;
            }
            return 0;
        }

        let partners = self.prober.find(batch.clone());
        let paired = &partners.in_batch;
        let bytes = job.computes().map_or(0, |op| paired.len() * op.output.size());
        let verdicts = self.verdicts.take(paired.len());
        verdicts.fill(1);
        if let Some(OpReaders { op, scanned, probed }) = &mut self.readers
            && !paired.is_empty()
        {
            let at = if op.is_positional() {
                self.paired_indices.select(self.batch_indices.list(self.inputs.scanned, batch), paired)
            } else {
                LocalIndices::UNUSED
            };
            let scanned = scanned.gather(paired.iter().map(|&k| start + k as usize));
            let probed = probed.read(Places::Listed(&partners.in_probed), paired.len());
            let out = if bytes > 0 { &mut results.take(filled + bytes)[filled..] } else { &mut *verdicts };
            op.apply(scanned, probed, at, out);
        }

        flags.fill(complemented);
        for (&k, &verdict) in paired.iter().zip(&*verdicts) {
            flags[k as usize] = (verdict != 0) ^ complemented;
        }
        bytes
    }
}

impl<'a> HostStructure<'a> {
    /// A flag for each place in a batch, which is set if the core has an entry there.
    fn presence(self, batch: Range<usize>) -> &'a [Flag] {
        match self.present {
            Some(present) => &present[batch],
            None => &[Flag::SET; BATCH][..batch.len()],
        }
    }
}

/// Sets the flag of each place that a job of this kind keeps. The loops have no branch, so they are vectorised.
pub(super) fn flag_places(
    kind: EwiseKind,
    in_scanned: &[Flag],
    in_probed: &[Flag],
    verdicts: &[u8],
    flags: &mut [impl From<bool>],
) {
    let places = flags.iter_mut().zip(in_scanned.iter().zip(in_probed));
    match kind {
        EwiseKind::Intersection => {
            for (flag, (in_scanned, in_probed)) in places {
                *flag = (in_scanned.is_set() & in_probed.is_set()).into();
            }
        }
        EwiseKind::Union => {
            for (flag, (in_scanned, in_probed)) in places {
                *flag = (in_scanned.is_set() | in_probed.is_set()).into();
            }
        }
        EwiseKind::Filter { complemented } => {
            for ((flag, (in_scanned, in_probed)), &verdict) in places.zip(verdicts) {
                let passes = in_probed.is_set() & (verdict != 0);
                *flag = (in_scanned.is_set() & (passes ^ complemented)).into();
            }
        }
    }
}
