//! One thread's means to run the links of a chain on a batch of the domain's positions. What passes between two links
//! is a flag and a value for each position, which stay in L1.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::batch::flag_places;
use super::op::{BatchOp, LocalIndices};
use super::probe::{HostStructure, IndexLists, Prober};
use crate::Result;
use crate::algebra::Type;
use crate::cpu::values::{BATCH, Places, Reader, cast_batch};
use crate::host::simd::Cpu;
use crate::host::{self, Flag, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::{Combine, EwiseKind, Link, Lookup};

/// An operator is applied to its entries alone if a batch has this many positions for each. Otherwise it is applied at
/// every position, which is quicker than gathering and scattering.
const SPARSE_BATCH: usize = 4;

/// Some consecutive positions of the domain.
pub(super) struct Batch<'a> {
    pub(super) places: Range<usize>,
    /// Unused unless an operator is positional.
    pub(super) at: LocalIndices<'a>,
}

/// What a link gives for a batch. A position with no entry has some value of the right type.
#[derive(Clone, Copy)]
pub(super) struct Outcome<'a> {
    pub(super) present: &'a [Flag],
    pub(super) values: &'a [u8],
}

pub(super) trait Stage: Send {
    /// The outcome need be right only where `wanted` is set.
    fn run<'s>(&'s mut self, batch: &Batch<'_>, wanted: &[Flag]) -> Outcome<'s>;
}

pub(super) fn stage<'a>(cpu: Cpu, domain: HostStructure<'a>, link: &'a Link) -> Result<Box<dyn Stage + 'a>> {
    Ok(match link {
        Link::Operand(core, lookup) => {
            let structure = HostStructure::of(core)?;
            Box::new(OperandStage {
                structure,
                lookup: *lookup,
                prober: Prober::new(cpu, domain, structure, *lookup),
                reader: Reader::new(core.values.host()?),
                present: Scratch::default(),
                places: Vec::new(),
            })
        }
        Link::Cast(input, to) => Box::new(CastStage {
            input: stage(cpu, domain, input)?,
            from: input.ty(),
            to: *to,
            cast: Scratch::default(),
        }),
        Link::Combine(link) => Box::new(CombineStage {
            link,
            scanned: stage(cpu, domain, &link.scanned)?,
            probed: stage(cpu, domain, &link.probed)?,
            op: link.op.as_ref().map(|op| BatchOp::new(cpu, op, link.scanned.ty(), link.probed.ty())),
            present: Scratch::default(),
            results: Scratch::default(),
            pairs: Pairs::default(),
        }),
    })
}

struct OperandStage<'a> {
    structure: HostStructure<'a>,
    lookup: Lookup,
    prober: Prober<'a>,
    reader: Reader<'a>,
    present: Scratch,
    /// Where each position's value is. One that is not wanted or not there reads the first, which stays in the cache.
    places: Vec<usize>,
}

impl Stage for OperandStage<'_> {
    fn run<'s>(&'s mut self, batch: &Batch<'_>, wanted: &[Flag]) -> Outcome<'s> {
        let len = batch.places.len();
        let present = typed_mut::<Flag>(self.present.take(len));
        self.places.clear();
        match self.lookup {
            Lookup::Same => {
                let values = self.reader.read(Places::From(batch.places.start), len);
                return Outcome { present: self.structure.presence(batch.places.clone()), values };
            }
            Lookup::Strided { .. } => {
                let located = self.prober.locate(batch.places.clone()).iter().zip(wanted);
                self.places.extend(located.map(|(&place, wanted)| select_unpredictable(wanted.is_set(), place, 0)));
                match self.structure.present {
                    Some(flags) => present.iter_mut().zip(&self.places).for_each(|(flag, &place)| *flag = flags[place]),
                    None => present.fill(Flag::SET),
                }
            }
            Lookup::Search => {
                let partners = self.prober.find(batch.places.clone());
                present.fill(false.into());
                self.places.resize(len, 0);
                for (&k, &place) in partners.in_batch.iter().zip(&partners.in_probed) {
                    present[k as usize] = Flag::SET;
                    self.places[k as usize] = place;
                }
            }
        }
        Outcome { present, values: self.reader.read(Places::Listed(&self.places), len) }
    }
}

struct CastStage<'a> {
    input: Box<dyn Stage + 'a>,
    from: Type,
    to: Type,
    cast: Scratch,
}

impl Stage for CastStage<'_> {
    fn run<'s>(&'s mut self, batch: &Batch<'_>, wanted: &[Flag]) -> Outcome<'s> {
        let Outcome { present, values } = self.input.run(batch, wanted);
        Outcome { present, values: cast_batch(values, self.from, self.to, &mut self.cast) }
    }
}

struct CombineStage<'a> {
    link: &'a Combine,
    scanned: Box<dyn Stage + 'a>,
    probed: Box<dyn Stage + 'a>,
    op: Option<BatchOp<'a>>,
    present: Scratch,
    /// The operator's results, which for a filter are its verdicts.
    results: Scratch,
    pairs: Pairs,
}

impl Stage for CombineStage<'_> {
    fn run<'s>(&'s mut self, batch: &Batch<'_>, wanted: &[Flag]) -> Outcome<'s> {
        const ALL_PASS: &[u8] = &[1; BATCH];
        let kind = self.link.kind;
        let len = batch.places.len();
        let present = typed_mut::<Flag>(self.present.take(len));
        let scanned = self.scanned.run(batch, wanted);
        let probed = self.probed.run(batch, if kind == EwiseKind::Union { wanted } else { scanned.present });
        let (Some(op), Some(about)) = (&mut self.op, &self.link.op) else {
            flag_places(kind, scanned.present, probed.present, ALL_PASS, present);
            return Outcome { present, values: scanned.values };
        };

        let results = self.results.take(len * about.output.size());
        flag_places(EwiseKind::Intersection, scanned.present, probed.present, ALL_PASS, present);
        if host::count_set(bytemuck::cast_slice(present)) * SPARSE_BATCH < len {
            self.pairs.apply(op, scanned.values, probed.values, batch.at, present, results);
        } else {
            op.apply(scanned.values, probed.values, batch.at, results);
        }
        if kind == EwiseKind::Union {
            op.keep_unpaired_scanned(scanned.values, probed.present, results);
            op.keep_unpaired_probed(probed.values, scanned.present, results);
        }
        if kind != EwiseKind::Intersection {
            flag_places(kind, scanned.present, probed.present, results, present);
        }
        Outcome { present, values: if self.link.computes().is_some() { results } else { scanned.values } }
    }
}

/// Buffers for the few positions of a batch at which both operands have an entry.
#[derive(Default)]
struct Pairs {
    positions: Vec<u32>,
    indices: IndexLists,
    scanned: Scratch,
    probed: Scratch,
    results: Scratch,
}

impl Pairs {
    /// Applies an operator where `is_paired` is set, and leaves the other results as they are.
    fn apply(
        &mut self,
        op: &mut BatchOp<'_>,
        scanned: &[u8],
        probed: &[u8],
        at: LocalIndices<'_>,
        is_paired: &[Flag],
        results: &mut [u8],
    ) {
        let len = is_paired.len();
        self.positions.resize(len, 0);
        let mut count = 0;
        for (position, flag) in (0..).zip(is_paired) {
            self.positions[count] = position;
            count += usize::from(flag.is_set());
        }
        let positions = &self.positions[..count];
        let gather = |values: &[u8], out: &mut [u8]| {
            host::gather(values.len() / len, values, positions.iter().map(|&position| position as usize), out)
        };
        let paired_scanned = self.scanned.take(scanned.len() / len * count);
        let paired_probed = self.probed.take(probed.len() / len * count);
        gather(scanned, paired_scanned);
        gather(probed, paired_probed);

        let at = if op.is_positional() { self.indices.select(at, positions) } else { LocalIndices::UNUSED };
        let size = results.len() / len;
        let paired_results = self.results.take(size * count);
        op.apply(paired_scanned, paired_probed, at, paired_results);
        with_same_size_type!(size, Item => {
            let results = typed_mut::<Item>(results);
            for (&position, &result) in positions.iter().zip(typed::<Item>(paired_results)) {
                results[position as usize] = result;
            }
        });
    }
}
