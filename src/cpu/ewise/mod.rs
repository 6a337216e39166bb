//! Apply, select, masking, intersection and the union of dense cores: one pass, a batch at a time.

mod diagonals;
mod find;
mod merge;
mod scatter;

use std::ops::Range;

pub(crate) use diagonals::band;
pub(crate) use merge::merge;
pub(crate) use scatter::scatter;

use self::find::{Finder, Shape, Slots};
use crate::algebra::Type;
use crate::cpu::compact::Alive;
use crate::cpu::values::{BATCH, Evaluator, Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{self, Flag, Items, Scratch, typed_mut};
use crate::kernel::{Ewise, EwiseKind, Lookup, Wanted};
use crate::storage::{Array, Core, HostValues, Values};
use crate::{Result, burble};

pub(crate) fn visit(cpu: Cpu, job: &Ewise<'_>) -> Result<Core> {
    let (own, shapes) = (job.scanned, [Shape::of(job.scanned)?, Shape::of(job.probed)?]);
    let values = job.op.map(|_| Ok([own.values.host()?, job.probed.values.host()?])).transpose()?;
    let visitor = || Visitor::new(cpu, job, shapes, values);
    let (output, bounds) = (job.computes().map(|rule| rule.output), host::piece_bounds(own.places()));
    let results = |items: Items| output.map_or_else(|| own.values.clone(), |ty| Values::Each(Array::new(ty, items)));
    let size = output.map_or(0, Type::size);

    let Some(pattern) = own.pattern().filter(|_| !job.keeps_all()) else {
        let sizes @ [flag_size, _] = [usize::from(!job.keeps_all()), size];
        let ([flags, items], counts) = burble::timed("visit", own.places(), "entries", || {
            Items::assemble(sizes, &bounds, visitor, |visitor, piece, [flags, items]| {
                for batch in host::ranges(bounds[piece]..bounds[piece + 1], BATCH) {
                    let part = |size: usize| (batch.start - bounds[piece]) * size..(batch.end - bounds[piece]) * size;
                    visitor.every_place(
                        batch.clone(),
                        typed_mut::<Flag>(&mut flags[part(flag_size)]),
                        &mut items[part(size)],
                    );
                }
                host::count_set(flags)
            })
        })?;
        let present = (Array::new(Type::Bool, flags), counts.into_iter().sum());
        return Ok(if job.keeps_all() {
            own.with_values(results(items))
        } else {
            Core::dense(own.vectors, own.width, present, results(items))
        });
    };

    // Computed values wait in a list for each piece, until the pieces' places are known.
    let (alive, mut lists) = burble::timed("visit", own.places(), "entries", || {
        Alive::marked(pattern.nnz(), visitor, |visitor, start, flags| {
            let (mut list, mut len) = (Scratch::default(), 0);
            for (flags, start) in flags.chunks_mut(BATCH).zip((start..).step_by(BATCH)) {
                len += visitor.some_entries(start, flags, |bytes| &mut list.take(len + bytes)[len..]);
            }
            list
        })
    })?;
    burble::timed("compact", alive.kept(), "entries", || {
        let values = match output {
            Some(_) => {
                let lists: Vec<_> = lists.iter_mut().map(|list| &*list.take(list.capacity())).collect();
                let copy = |(): &mut (), piece: usize, [part]: [&mut [u8]; 1]| {
                    part.copy_from_slice(&lists[piece][..part.len()])
                };
                let ([items], _) = Items::assemble([size], &alive.piece_bounds(), || (), copy)?;
                results(items)
            }
            None => alive.values(cpu, &own.values)?,
        };
        Ok(Core::compressed(own.width, alive.pattern(cpu, pattern, Wanted::Everything)?, values))
    })
}

struct Visitor<'a> {
    job: &'a Ewise<'a>,
    shapes: [Shape<'a>; 2],
    slots: Slots,
    finder: Finder<'a>,
    rule: Option<(Evaluator<'a>, [Reader<'a>; 2])>,
    /// The vector and index of each entry that was found, and what the rule said of it.
    found_slots: [Vec<u32>; 2],
    passed: Scratch,
}

impl<'a> Visitor<'a> {
    fn new(cpu: Cpu, job: &'a Ewise<'a>, shapes: [Shape<'a>; 2], values: Option<[HostValues<'a>; 2]>) -> Self {
        let rule = job
            .op
            .zip(values)
            .map(|(rule, values)| (Evaluator::new(cpu, rule, values.map(|side| side.ty)), values.map(Reader::new)));
        let (slots, found_slots, passed) = Default::default();
        Self { job, shapes, slots, finder: Finder::new(cpu, shapes, job.lookup), rule, found_slots, passed }
    }

    /// For a dense core, or one whose entries are all found. Either output is empty if it is not wanted.
    fn every_place(&mut self, batch: Range<usize>, flags: &mut [impl From<bool>], results: &mut [u8]) {
        let (start, len, kept) = (batch.start, batch.len(), self.job.kind);
        let has @ [own_has, other_has] =
            self.shapes.map(|shape| shape.present.map_or(&[Flag::SET; BATCH][..len], |has| &has[batch.clone()]));
        let passed = self.passed.take(len);
        if let Some((evaluator, [own, other])) = &mut self.rule {
            let places = if self.job.lookup == Lookup::Same {
                Places::From(start)
            } else {
                self.finder.locate(batch.clone());
                Places::Listed(&self.finder.other)
            };
            let slots = if evaluator.is_positional() { self.slots.list(self.shapes[0], batch) } else { [&[][..]; 2] };
            let (values, out) = (
                [own.read(Places::From(start), len), other.read(places, len)],
                if results.is_empty() { &mut *passed } else { results },
            );
            evaluator.apply(values, slots, (kept == EwiseKind::Union).then_some(has), out);
        } else {
            passed.fill(1);
        }
        let facts =
            flags.iter_mut().zip(own_has.iter().zip(other_has).map(|(own, other)| (own.is_set(), other.is_set())));
        match kept {
            EwiseKind::Intersection => facts.for_each(|(flag, (own, other))| *flag = (own & other).into()),
            EwiseKind::Union => facts.for_each(|(flag, (own, other))| *flag = (own | other).into()),
            EwiseKind::Filter { complemented } => facts.zip(&*passed).for_each(|((flag, (own, other)), &passed)| {
                *flag = (own & ((other & (passed != 0)) ^ complemented)).into()
            }),
        }
    }

    /// For a compressed core. `room(bytes)` is where any results go, and their bytes are returned.
    fn some_entries<'r>(
        &mut self,
        start: usize,
        flags: &mut [bool],
        room: impl FnOnce(usize) -> &'r mut [u8],
    ) -> usize {
        let batch = start..start + flags.len();
        if self.job.always_finds() {
            self.every_place(batch, flags, &mut []);
            return 0;
        }
        let complemented = self.job.kind == EwiseKind::Filter { complemented: true };
        if let (None, Some(present)) = (&self.rule, self.shapes[1].present) {
            self.finder.locate(batch);
            flags
                .iter_mut()
                .zip(&self.finder.other)
                .for_each(|(flag, &place)| *flag = present[place].is_set() ^ complemented);
            return 0;
        }
        self.finder.find(batch.clone());
        let Finder { own: found, other: partners, .. } = &self.finder;
        let (passed, bytes) =
            (self.passed.take(found.len()), self.job.computes().map_or(0, |rule| found.len() * rule.output.size()));
        passed.fill(1);
        if let Some((evaluator, [own, other])) = self.rule.as_mut().filter(|_| !found.is_empty()) {
            if evaluator.is_positional() {
                for (listed, all) in self.found_slots.iter_mut().zip(self.slots.list(self.shapes[0], batch)) {
                    listed.splice(.., found.iter().map(|&k| all[k as usize]));
                }
            }
            let values = [
                own.gather(found.iter().map(|&k| start + k as usize)),
                other.read(Places::Listed(partners), found.len()),
            ];
            let out = if bytes > 0 { room(bytes) } else { &mut *passed };
            evaluator.apply(values, [&self.found_slots[0], &self.found_slots[1]], None, out);
        }
        flags.fill(complemented);
        found.iter().zip(&*passed).for_each(|(&k, &passed)| flags[k as usize] = (passed != 0) ^ complemented);
        bytes
    }
}
