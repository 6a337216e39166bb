//! The union of a compressed core with another, or into a dense one.

use super::compact::Alive;
use super::find::{Finder, Shape, Slots};
use super::values::{BATCH, Evaluator, Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN, Items, Scratch, SharedSlice, typed_mut};
use crate::matrix::{Array, Core, Lookup, Pattern, PatternView, Rule, Structure, Values};
use crate::{Result, burble};

/// The union of two compressed cores that have entries. With no rule, the values are those of `own`, which is iso.
///
/// A first pass finds the entries that both have, which gives every piece its place. The second merges a piece's
/// entries as one list of (vector, index) keys, so no branch depends on a vector's length or on an index.
pub(crate) fn merge(cpu: Cpu, cores @ [own, other]: [&Core; 2], rule: Option<&Rule>) -> Result<Core> {
    let (shapes, values) = ([Shape::of(own)?, Shape::of(other)?], [own.values.host()?, other.values.host()?]);
    let [a, b] = cores.map(|core| core.pattern().expect("both are compressed").host());
    let (a, b) = (a?, b?);
    let shared = burble::timed("match", own.entries(), "entries", || {
        Alive::new(own.entries(), &|start, found| {
            let (mut finder, mut slots) = (Finder::new(cpu, shapes, Lookup::Search), Slots::default());
            for (found, start) in found.chunks_mut(BATCH).zip((start..).step_by(BATCH)) {
                finder.find(start, slots.list(shapes[0], start..start + found.len()), found);
            }
        })
    })?;
    let (cuts, place) = (cuts(a, b), |[x, y]: [usize; 2]| x + y - shared.rank(x));
    let bounds = |size: usize| cuts.iter().map(|&cut| place(cut) * size).collect::<Vec<_>>();
    let (entries, size) = (own.entries() + other.entries() - shared.kept(), rule.map_or(0, |rule| rule.output.size()));
    host::ensure_room(entries as u128 * (4 + size as u128))?;
    let (mut indices, mut results) =
        (host::zeroed::<u32>(entries)?, rule.map(|_| Items::zeroed(size, entries)).transpose()?);

    let pieces = host::split_by(&mut indices, &bounds(1)).into_iter();
    let pieces = pieces.zip(host::split_by(results.as_mut().map_or(&mut [], Items::bytes_mut), &bounds(size)));
    let workspace = || {
        let evaluator = rule.map(|rule| Evaluator::new(rule, values.map(|values| values.ty)));
        (Merger::default(), evaluator, values.map(Reader::new))
    };
    burble::timed("merge", entries, "entries", || {
        host::map_each_with(pieces.zip(cuts.windows(2)), workspace, |space, ((indices, results), cut)| {
            let (merger, evaluator, [own, other]) = space;
            merger.load([a, b], cut[0], cut[1]);
            for (k, indices) in indices.chunks_mut(BATCH).enumerate() {
                merger.advance(indices);
                let (Some(evaluator), Merger { vectors, positions, has, .. }) = (&mut *evaluator, &*merger) else {
                    continue;
                };
                let len = indices.len();
                let values =
                    [own.read(Places::Listed(&positions[0]), len), other.read(Places::Listed(&positions[1]), len)];
                let out = &mut results[k * BATCH * size..][..len * size];
                evaluator.apply(values, [&vectors[..len], indices], Some([&has[0], &has[1]]), out);
            }
        })
    });
    let pattern = Pattern::tabulate(own.vectors, |vector| place([a.offset(vector), b.offset(vector)]), indices.into())?;
    let values = rule.zip(results).map(|(rule, items)| Values::Each(Array::new(rule.output, items)));
    Ok(Core::compressed(own.width, pattern, values.unwrap_or_else(|| own.values.clone())))
}

/// Positions in both patterns, from the start to the end, that part no two entries at one place.
fn cuts(a: PatternView<'_>, b: PatternView<'_>) -> Vec<[usize; 2]> {
    let before = |vector: usize| a.offset(vector) + b.offset(vector);
    let mut cuts = vec![[0; 2]];
    for end in host::balanced_cuts(a.vectors(), GRAIN, before).into_iter().skip(1) {
        // Only the last vector of a piece can be long.
        let vectors = [a, b].map(|pattern| (pattern.offset(end - 1), pattern.vector(end - 1)));
        let longer = std::cmp::max_by_key(vectors[0].1, vectors[1].1, |indices| indices.len());
        let at = |&key: &u32| vectors.map(|(start, indices)| start + indices.partition_point(|&index| index < key));
        cuts.extend(longer.iter().step_by(GRAIN / 2).skip(1).map(at));
        cuts.push([a.offset(end), b.offset(end)]);
    }
    cuts
}

#[derive(Default)]
struct Merger {
    /// Each side's entries in the piece as `vector << 32 | index`, and then a key above all.
    keys: [Vec<u64>; 2],
    firsts: [usize; 2],
    lasts: [usize; 2],
    next: [usize; 2],
    /// For each entry of a batch, its vector; and on each side whether it is there, and a position that exists.
    vectors: Vec<u32>,
    has: [Vec<bool>; 2],
    positions: [Vec<usize>; 2],
}

impl Merger {
    fn load(&mut self, patterns: [PatternView<'_>; 2], firsts: [usize; 2], ends: [usize; 2]) {
        for side in 0..2 {
            let (pattern, range, keys) = (patterns[side], firsts[side]..ends[side], &mut self.keys[side]);
            pattern.list_vectors(range.clone(), &mut self.vectors);
            let entries = self.vectors.iter().zip(&pattern.indices[range]);
            keys.clear();
            keys.extend(entries.map(|(&vector, &index)| u64::from(vector) << 32 | u64::from(index)));
            keys.push(u64::MAX);
        }
        (self.firsts, self.lasts, self.next) = (firsts, patterns.map(|pattern| pattern.indices.len() - 1), [0; 2]);
    }

    /// Lists as many entries as `indices` holds.
    fn advance(&mut self, indices: &mut [u32]) {
        let (len, [mut x, mut y]) = (indices.len(), self.next);
        let Self { keys: [a, b], firsts, lasts, vectors, has: [in_a, in_b], positions: [at_a, at_b], .. } = self;
        let ((), (), (), (), ()) = (
            vectors.resize(len, 0),
            in_a.resize(len, false),
            in_b.resize(len, false),
            at_a.resize(len, 0),
            at_b.resize(len, 0),
        );
        let (a, b, firsts, lasts) = (&a[..], &b[..], *firsts, *lasts);
        let (vectors, in_a, in_b, at_a, at_b) =
            (&mut vectors[..len], &mut in_a[..len], &mut in_b[..len], &mut at_a[..len], &mut at_b[..len]);
        for k in 0..len {
            let key = a[x].min(b[y]);
            (vectors[k], indices[k], in_a[k], in_b[k]) = ((key >> 32) as u32, key as u32, a[x] <= b[y], b[y] <= a[x]);
            (at_a[k], at_b[k]) = (lasts[0].min(firsts[0] + x), lasts[1].min(firsts[1] + y));
            (x, y) = (x + usize::from(in_a[k]), y + usize::from(in_b[k]));
        }
        self.next = [x, y];
    }
}

/// Adds the entries of a compressed core to a dense one, whose values are the rule's own and of its output type. The
/// target is changed only once nothing can fail. With no rule, it is iso and stays so.
pub(crate) fn scatter(target: &mut Core, source: &Core, rule: Option<&Rule>) -> Result<()> {
    let (shape, values, width) = (Shape::of(source)?, source.values.host()?, target.width);
    let (view, ty) = (source.pattern().expect("it is compressed").host()?, target.values.ty());
    let pieces = host::piece_bounds(source.entries());
    // Entries ascend by place, so each piece has its own part of the target.
    let starts = pieces[1..pieces.len() - 1].iter().map(|&at| view.vector_at(at) * width + view.indices[at] as usize);
    let starts: Vec<usize> = [0].into_iter().chain(starts).chain([target.places()]).collect();
    let bounds = |size: usize| starts.iter().map(|start| start * size).collect::<Vec<_>>();
    let (flags, count) = match &mut target.structure {
        Structure::Bitmap { present, entries } => (typed_mut::<bool>(present.bytes_mut()?), Some(entries)),
        _ => (&mut [][..], None),
    };
    let (dense, size) =
        if let Values::Each(array) = &mut target.values { (array.bytes_mut()?, ty.size()) } else { (&mut [][..], 0) };

    let parts = host::split_by(flags, &bounds(usize::from(count.is_some())))
        .into_iter()
        .zip(host::split_by(dense, &bounds(size)));
    let workspace = || {
        let rooms: (Slots, Vec<usize>, Vec<bool>, [Scratch; 2]) = Default::default();
        (rule.map(|rule| Evaluator::new(rule, [ty, values.ty])), Reader::new(values), rooms)
    };
    let added = burble::timed("scatter", source.entries(), "entries", || {
        host::map_each_with(parts.enumerate(), workspace, |(evaluator, reader, rooms), (k, (flags, dense))| {
            let (slots, places, had, [old, new]) = rooms;
            let batches =
                (pieces[k]..pieces[k + 1]).step_by(BATCH).map(|start| start..pieces[k + 1].min(start + BATCH));
            batches.fold(0, |added, batch| {
                let (slots @ [vectors, indices], len) = (slots.list(shape, batch.clone()), batch.len());
                places.splice(
                    ..,
                    vectors.iter().zip(indices).map(|(&v, &i)| v as usize * width + i as usize - starts[k]),
                );
                had.splice(
                    ..,
                    places.iter().map(|&at| flags.get_mut(at).is_none_or(|flag| std::mem::replace(flag, true))),
                );
                if let Some(evaluator) = evaluator {
                    let (old, new) = (old.take(len * size), new.take(len * size));
                    host::gather(size, dense, places.iter().copied(), old);
                    evaluator.apply(
                        [old, reader.read(Places::From(batch.start), len)],
                        slots,
                        Some([had, &[true; BATCH]]),
                        new,
                    );
                    SharedSlice::new(dense).scatter(size, places.iter().copied(), new);
                }
                added + had.iter().filter(|&&had| !had).count()
            })
        })
    });
    count.into_iter().for_each(|count| *count += added.iter().sum::<usize>());
    Ok(())
}
