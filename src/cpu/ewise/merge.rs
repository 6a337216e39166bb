//! The union of two compressed cores.
//!
//! A first pass finds the entries that both have, which gives every piece its place. The second merges a piece's
//! entries as two lists of (vector, index) keys, so no branch depends on a vector's length or on an index.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::find::{Finder, Shape};
use crate::algebra::Type;
use crate::cpu::compact::Alive;
use crate::cpu::values::{BATCH, Evaluator, Places, Reader, converted};
use crate::host::simd::Cpu;
use crate::host::{self, Items, Scratch, SharedSlice, typed_mut};
use crate::kernel::{EwiseOp, Lookup};
use crate::storage::{Array, Compressed, HostValues, Pattern, PatternView, Values};
use crate::{Result, burble};

/// Entries of both sides in a piece, whose lists then stay in L2.
const PIECE: usize = 1 << 13;

/// Both cores have entries. With no rule, the values are those of `own`, which is iso.
pub(crate) fn merge(cpu: Cpu, cores @ [own, other]: [&Compressed; 2], rule: Option<&EwiseOp>) -> Result<Compressed> {
    let (shapes, values) =
        ([Shape::of_compressed(own)?, Shape::of_compressed(other)?], [own.values.host()?, other.values.host()?]);
    let [a, b] = cores.map(|core| core.pattern.host());
    let patterns @ [a, b] = [a?, b?];
    let (shared, _) = burble::timed("match", own.nnz(), "entries", || {
        Alive::marked(
            own.nnz(),
            || Finder::new(cpu, shapes, Lookup::Search),
            |finder, start, flags| {
                for (flags, start) in flags.chunks_mut(BATCH).zip((start..).step_by(BATCH)) {
                    finder.find(start..start + flags.len());
                    finder.own.iter().for_each(|&k| flags[k as usize] = true);
                }
            },
        )
    })?;
    if shared.kept() == other.nnz() && rule.is_none_or(|rule| !rule.function.is_positional()) {
        return rule.map_or(Ok(own.clone()), |rule| {
            Ok(Compressed { values: overlaid(cpu, own.nnz(), &shared, values, rule)?, ..own.clone() })
        });
    }
    let (cuts, place) = (cuts(a, b), |[x, y]: [usize; 2]| x + y - shared.rank(x));
    let (bounds, size) =
        (cuts.iter().map(|&cut| place(cut)).collect::<Vec<_>>(), rule.map_or(0, |rule| rule.output.size()));
    let workspace = || (Merger::default(), rule.map(|rule| Filler::new(cpu, rule, values)));
    let ([indices, results], _) = burble::timed("merge", bounds[bounds.len() - 1], "entries", || {
        Items::assemble([4, size], &bounds, workspace, |(merger, filler), piece, [indices, results]| {
            let ranges = [0, 1].map(|side| cuts[piece][side]..cuts[piece + 1][side]);
            cpu.vectorised(
                #[inline(always)]
                || merger.merge(patterns, &ranges, typed_mut(indices)),
            );
            if let Some(filler) = filler {
                filler.fill(merger, &ranges, &shared, results);
            }
        })
    })?;
    let offset = |vector| place([a.offset(vector), b.offset(vector)]);
    let pattern = Pattern::tabulate(own.vectors(), offset, Array::new(Type::U32, indices))?;
    let values = rule.map_or_else(|| own.values.clone(), |rule| Values::Each(Array::new(rule.output, results)));
    Ok(Compressed { width: own.width, pattern, values })
}

/// The values of a union whose second side has only `shared` entries of the first, so that no pattern need be made.
fn overlaid(cpu: Cpu, entries: usize, shared: &Alive, values: [HostValues<'_>; 2], rule: &EwiseOp) -> Result<Values> {
    let (bounds, size) = (host::piece_bounds(entries), rule.output.size());
    let ([items], _) = Items::assemble(
        [size],
        &bounds,
        || Filler::new(cpu, rule, values),
        |filler, piece, [results]| {
            let Filler { readers: [own, other], evaluator, shared: places, room, .. } = filler;
            for (batch, results) in
                host::ranges(bounds[piece]..bounds[piece + 1], BATCH).zip(results.chunks_mut(BATCH * size))
            {
                let lone = (values[0].ty, own.read(Places::From(batch.start), batch.len()));
                results.copy_from_slice(converted(lone, rule.output, room));
                places.clear();
                shared.for_each_in(batch.clone(), |position| places.push(position));
                let (partners, out) = (Places::From(shared.rank(batch.start)), room.take(places.len() * size));
                evaluator.apply(
                    [own.gather(places.iter().copied()), other.read(partners, places.len())],
                    [&[]; 2],
                    None,
                    out,
                );
                SharedSlice::new(results).scatter(size, places.iter().map(|position| position - batch.start), out);
            }
        },
    )?;
    Ok(Values::Each(Array::new(rule.output, items)))
}

/// Positions in both patterns, from the start to the end, that part no two entries at one place.
fn cuts(a: PatternView<'_>, b: PatternView<'_>) -> Vec<[usize; 2]> {
    let before = |vector: usize| a.offset(vector) + b.offset(vector);
    let mut cuts = vec![[0; 2]];
    for end in host::balanced_cuts(a.vectors(), PIECE, before).into_iter().skip(1) {
        // Only the last vector of a piece can be long.
        let vectors = [a, b].map(|pattern| (pattern.offset(end - 1), pattern.vector(end - 1)));
        let longer = std::cmp::max_by_key(vectors[0].1, vectors[1].1, |indices| indices.len());
        let at = |&key: &u32| vectors.map(|(start, indices)| start + indices.partition_point(|&index| index < key));
        cuts.extend(longer.iter().step_by(PIECE).skip(1).map(at));
        cuts.push([a.offset(end), b.offset(end)]);
    }
    cuts
}

/// Each list has an item before the piece's entries and one after.
#[derive(Default)]
struct Merger {
    vectors: Vec<u32>,
    /// Each side's entries as `(vector << 32 | index) + 1`, between a key below all and one above.
    keys: [Vec<u64>; 2],
    /// The place of each in the result. For the first side, the high half is where the second was at that step.
    places: [Vec<u64>; 2],
}

impl Merger {
    /// Each step waits for the one before, so the piece is merged from both ends at once.
    #[inline(always)]
    fn merge(&mut self, patterns: [PatternView<'_>; 2], ranges: &[Range<usize>; 2], indices: &mut [u32]) {
        for side in 0..2 {
            let (pattern, range, keys) = (patterns[side], ranges[side].clone(), &mut self.keys[side]);
            pattern.list_vectors(range.clone(), &mut self.vectors);
            keys.resize(range.len() + 2, 0);
            self.places[side].resize(range.len() + 2, 0);
            for (key, (&vector, &index)) in
                keys[1..].iter_mut().zip(self.vectors.iter().zip(&pattern.indices[range.clone()]))
            {
                *key = (u64::from(vector) << 32 | u64::from(index)) + 1;
            }
            keys[range.len() + 1] = u64::MAX;
        }
        let Self { keys: [a, b], places: [a_places, b_places], .. } = self;
        let (a, b, len) = (&a[..], &b[..], indices.len());
        let (a_places, b_places) = (&mut a_places[..a.len()], &mut b_places[..b.len()]);
        let mut take = |place: usize, (x, y): (usize, usize), key: u64| {
            let (from_a, from_b) = (a[x] == key, b[y] == key);
            a_places[select_unpredictable(from_a, x, 0)] = (y << 32 | place) as u64;
            b_places[select_unpredictable(from_b, y, 0)] = place as u64;
            indices[place] = (key - 1) as u32;
        };
        let (mut front, mut back) = ((1, 1), (a.len() - 2, b.len() - 2));
        for k in 0..len.div_ceil(2) {
            let (low, high) = ((a[front.0], b[front.1]), (a[back.0], b[back.1]));
            take(k, front, low.0.min(low.1));
            take(len - 1 - k, back, high.0.max(high.1));
            front = (front.0 + usize::from(low.0 <= low.1), front.1 + usize::from(low.1 <= low.0));
            back = (back.0 - usize::from(high.0 >= high.1), back.1 - usize::from(high.1 >= high.0));
        }
    }
}

/// Gives a merged piece its values.
struct Filler<'a> {
    output: Type,
    values: [HostValues<'a>; 2],
    readers: [Reader<'a>; 2],
    evaluator: Evaluator<'a>,
    /// The first side's entries that both have, counted as the merger does; and their vectors and indices.
    shared: Vec<usize>,
    slots: [Vec<u32>; 2],
    room: Scratch,
}

impl<'a> Filler<'a> {
    fn new(cpu: Cpu, rule: &'a EwiseOp, values: [HostValues<'a>; 2]) -> Self {
        let (evaluator, (shared, slots, room)) =
            (Evaluator::new(cpu, rule, values.map(|side| side.ty)), Default::default());
        Self { output: rule.output, values, readers: values.map(Reader::new), evaluator, shared, slots, room }
    }

    fn fill(
        &mut self,
        Merger { keys, places, .. }: &Merger,
        ranges: &[Range<usize>; 2],
        shared: &Alive,
        results: &mut [u8],
    ) {
        let (size, results, place) =
            (self.output.size(), SharedSlice::new(results), |&bits: &u64| bits as u32 as usize);
        for side in 0..2 {
            let own = self.readers[side].read(Places::From(ranges[side].start), ranges[side].len());
            results.scatter(
                size,
                places[side][1..].iter().map(place),
                converted((self.values[side].ty, own), self.output, &mut self.room),
            );
        }
        self.shared.clear();
        shared.for_each_in(ranges[0].clone(), |position| self.shared.push(position + 1 - ranges[0].start));
        let (shared, [own, other], out) =
            (self.shared.iter(), &mut self.readers, self.room.take(self.shared.len() * size));
        for (slots, shift) in self.slots.iter_mut().zip([32, 0]).filter(|_| self.evaluator.is_positional()) {
            slots.splice(.., shared.clone().map(|&x| ((keys[0][x] - 1) >> shift) as u32));
        }
        let partners = shared.clone().map(|&x| ranges[1].start + (places[0][x] >> 32) as usize - 1);
        let values = [own.gather(shared.clone().map(|x| ranges[0].start + x - 1)), other.gather(partners)];
        self.evaluator.apply(values, [&self.slots[0], &self.slots[1]], None, out);
        results.scatter(size, shared.map(|&x| place(&places[0][x])), out);
    }
}
