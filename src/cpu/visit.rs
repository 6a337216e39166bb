//! Apply, select, masking, intersection and the union of dense cores: one pass, a batch at a time.

use super::compact::Alive;
use super::find::{Finder, Shape, Slots};
use super::values::{BATCH, Evaluator, Places, Reader};
use crate::algebra::Type;
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN, Items, typed_mut};
use crate::matrix::{Array, Core, Kept, Lookup, Values, Visit, Wanted};
use crate::{Result, burble};

pub(crate) fn visit(cpu: Cpu, job: &Visit<'_>) -> Result<Core> {
    let (own, places) = (job.own, job.own.places());
    let (shapes, output) = ([Shape::of(own)?, Shape::of(job.other)?], job.computes().map(|rule| rule.output));
    let values = job.rule.map(|_| Ok([own.values.host()?, job.other.values.host()?])).transpose()?;
    let (flag_size, value_size) = (usize::from(!job.keeps_all()), output.map_or(0, Type::size));
    let mut flags = Items::zeroed(1, places * flag_size)?;
    let mut results = output.map(|ty| Items::zeroed(ty.size(), places)).transpose()?;

    let workspace = || Visitor {
        job,
        own: shapes[0],
        slots: Slots::default(),
        finder: Finder::new(cpu, shapes, job.lookup),
        rule: job
            .rule
            .zip(values)
            .map(|(rule, values)| (Evaluator::new(rule, values.map(|v| v.ty)), values.map(Reader::new))),
        found: [false; BATCH],
        passed: [0; BATCH],
    };
    let bounds = |size: usize| host::piece_bounds(places).iter().map(|bound| bound * size).collect::<Vec<_>>();
    let pieces = host::split_by(typed_mut::<bool>(flags.bytes_mut()), &bounds(flag_size)).into_iter();
    let pieces = pieces.zip(host::split_by(results.as_mut().map_or(&mut [], Items::bytes_mut), &bounds(value_size)));
    let counts = burble::timed("visit", places, "entries", || {
        host::map_each_with(pieces.zip(bounds(1).windows(2)), workspace, |visitor, ((flags, results), bounds)| {
            for start in (bounds[0]..bounds[1]).step_by(BATCH) {
                let (at, end) = (start - bounds[0], BATCH.min(bounds[1] - start) + start - bounds[0]);
                let (flags, results) =
                    (&mut flags[at * flag_size..end * flag_size], &mut results[at * value_size..end * value_size]);
                visitor.batch(start..start + end - at, flags, results);
            }
            flags
                .chunks(GRAIN)
                .map(|flags| flags.iter().map(|&flag| u32::from(flag)).sum::<u32>() as usize)
                .sum::<usize>()
        })
    });

    let values =
        output.zip(results).map_or_else(|| own.values.clone(), |(ty, items)| Values::Each(Array::new(ty, items)));
    let (flags, entries) = (Array::new(Type::Bool, flags), counts.into_iter().sum());
    match own.pattern() {
        _ if job.keeps_all() => Ok(own.with_values(values)),
        None => Ok(Core::dense(own.vectors, own.width, (flags, entries), values)),
        Some(pattern) => burble::timed("compact", entries, "entries", || {
            let alive = Alive::of_flags(flags.host()?)?;
            Ok(Core::compressed(own.width, alive.pattern(cpu, pattern, Wanted::Everything)?, alive.values(&values)?))
        }),
    }
}

struct Visitor<'a> {
    job: &'a Visit<'a>,
    own: Shape<'a>,
    slots: Slots,
    finder: Finder<'a>,
    rule: Option<(Evaluator<'a>, [Reader<'a>; 2])>,
    found: [bool; BATCH],
    passed: [u8; BATCH],
}

impl Visitor<'_> {
    /// Either output is empty if it is not wanted.
    fn batch(&mut self, batch: std::ops::Range<usize>, flags: &mut [bool], results: &mut [u8]) {
        let (start, len, kept) = (batch.start, batch.len(), self.job.kept);
        let (found, passed) = (&mut self.found[..len], &mut self.passed[..len]);
        let positional = self.rule.as_ref().is_some_and(|rule| rule.0.is_positional());
        let slots =
            if positional || self.job.lookup != Lookup::Same { self.slots.list(self.own, batch) } else { [&[][..]; 2] };
        let places = self.finder.find(start, slots, found);
        let present = self.own.present.map_or(&[true; BATCH][..len], |present| &present[start..][..len]);

        match &mut self.rule {
            Some((evaluator, [own, other])) if kept == Kept::Either || found.contains(&true) => {
                let values = [own.read(Places::From(start), len), other.read(places, len)];
                let has = (kept == Kept::Either).then_some([present, &*found]);
                evaluator.apply(values, slots, has, if results.is_empty() { passed } else { results });
            }
            _ => passed.fill(1),
        }
        let facts = flags.iter_mut().zip(present.iter().zip(&*found));
        match kept {
            Kept::Both => facts.for_each(|(flag, (own, other))| *flag = own & other),
            Kept::Either => facts.for_each(|(flag, (own, other))| *flag = own | other),
            Kept::Passing { complemented } => facts
                .zip(&*passed)
                .for_each(|((flag, (own, other)), &passed)| *flag = own & ((other & (passed != 0)) ^ complemented)),
        }
    }
}
