//! Cuts rectangles out of a matrix and joins them again, on the host. Tiles are what a product is made in when it is
//! too large for one GPU, and what a matrix is spread over ranks in.

use std::ops::Range;
use std::sync::Arc;

use crate::algebra::Type;
use crate::host::{self, GRAIN, Items, typed_mut};
use crate::storage::{Array, Axis, Core, Layout, Pattern, PatternView, Storage, Values, gather};
use crate::{Result, burble};

/// Some rows and some columns.
pub(crate) type Region = [Range<u64>; 2];

pub(crate) fn whole((rows, cols): (u64, u64)) -> Region {
    [0..rows, 0..cols]
}

/// A rectangle of a larger matrix, whose rows and columns are numbered from its own corner.
#[derive(Clone)]
pub(crate) struct Tile {
    /// The row and the column of that corner in the larger matrix.
    pub(crate) corner: [u64; 2],
    pub(crate) storage: Storage,
}

impl Storage {
    /// The entries within a region, numbered from its corner. The format stays, or a bitmap becomes full.
    pub(crate) fn window(&self, region: &Region) -> Result<Self> {
        if *region == whole(self.shape()) {
            return Ok(self.clone());
        }
        let (majors, minors) = self.layout.order(&region[0], &region[1]);
        let ((major, vectors), (minor, indices)) = (self.major.window(majors), self.minor.window(minors));
        Ok(Self { layout: self.layout, major, minor, core: self.core.window(vectors, indices)? })
    }

    /// [`Self::stitched`], as a step of the burble.
    pub(crate) fn joined(shape: (u64, u64), layout: Layout, ty: Type, tiles: Vec<Tile>) -> Result<Self> {
        let entries = tiles.iter().map(|tile| tile.storage.core.nnz()).sum();
        burble::timed("join", entries, "entries", || Self::stitched(shape, layout, ty, tiles))
    }

    /// The matrix of some tiles that do not overlap. It is full if they have every entry, and else compressed.
    pub(crate) fn stitched(shape: (u64, u64), layout: Layout, ty: Type, mut tiles: Vec<Tile>) -> Result<Self> {
        tiles.retain(|tile| tile.storage.core.nnz() > 0);
        let Some(first) = tiles.first() else { return Self::empty(shape, layout, ty) };
        let iso = first.storage.core.values.iso();
        let iso = iso.filter(|_| tiles.iter().all(|tile| tile.storage.core.values.iso() == iso));
        let sides: [usize; 2] = layout.order(0, 1).into();
        let [major, minor] = sides.map(|side| {
            Axis::covering(
                [shape.0, shape.1][side],
                tiles.iter().map(|tile| (tile.corner[side], tile.storage.axes()[side])),
            )
        });
        let (major, minor) = (major?, minor?);

        tiles.sort_by_key(|tile| tile.corner[sides[1]]);
        let placed = tiles.into_iter().map(|Tile { corner, storage }| {
            let mut own = storage.to_compressed()?.to_layout(layout)?;
            if let (None, Some(value)) = (iso, own.core.values.iso()) {
                own.core.values = Values::Each(Array::filled(value, own.core.nnz())?);
            }
            let (first, second) = layout.order(corner[0], corner[1]);
            let (own_major, vectors) = major.window(&(first..first + own.major.len));
            let (own_minor, indices) = minor.window(&(second..second + own.minor.len));
            let (core, steps) =
                (own.renumber(&own.major, &own_minor, &gather)?.core, own.major.local_indices_in(&own_major)?);
            Ok((core, steps, [vectors.start as isize, indices.start as isize]))
        });
        let placed = placed.collect::<Result<Vec<_>>>()?;
        let patches = placed.iter().map(|(core, steps, corner)| {
            Ok(Patch {
                steps: steps.as_ref().map(Array::host).transpose()?,
                ..Patch::new(core, *corner, minor.local_len())?
            })
        });
        let core = match &placed[..] {
            [(only, ..)] if [only.vectors, only.width] == [major.local_len(), minor.local_len()] => only.clone(),
            _ => collage([major.local_len(), minor.local_len()], &patches.collect::<Result<Vec<_>>>()?)?,
        };
        let whole = Self { layout, major, minor, core };
        if whole.is_complete() { whole.to_format(super::Format::Full) } else { Ok(whole) }
    }
}

impl Core {
    /// The entries in a range of vectors and a range of indices, numbered from the first of each.
    pub(crate) fn window(&self, vectors: Range<usize>, indices: Range<usize>) -> Result<Self> {
        let corner = [vectors.start, indices.start].map(|first| -(first as isize));
        collage([vectors.len(), indices.len()], &[Patch::new(self, corner, indices.len())?])
    }
}

impl Axis {
    /// The axis of some indices, numbered from the first, and the slots that they have here.
    pub(crate) fn window(&self, indices: &Range<u64>) -> (Self, Range<usize>) {
        let slots = self.local_indices_below(indices.start)..self.local_indices_below(indices.end);
        let shifted = |labels: &Arc<Vec<u64>>| labels[slots.clone()].iter().map(|own| own - indices.start).collect();
        let hyperlist = self.hyperlist.as_ref().map(|labels| Arc::new(shifted(labels)));
        (Self { len: indices.end - indices.start, hyperlist }, slots)
    }

    /// The axis with a slot for each that some shorter ones have, given where those begin.
    pub(crate) fn covering<'a>(len: u64, axes: impl Iterator<Item = (u64, &'a Self)> + Clone) -> Result<Self> {
        if !Self::needs_hyperlist(len, axes.clone().map(|(_, axis)| axis.local_len()).sum()) {
            return Ok(Self::plain(len));
        }
        let indices =
            axes.flat_map(|(first, axis)| (0..axis.local_len()).map(move |slot| first + axis.global_index(slot)));
        Self::with_hyperlist(len, indices.collect())
    }
}

/// A core that is laid over a new one, beyond whose edges it may reach.
struct Patch<'a> {
    core: &'a Core,
    pattern: Option<PatternView<'a>>,
    /// The bytes of its indices or of its bitmap, and of its values. Either may be empty.
    arrays: [&'a [u8]; 2],
    /// The vector and the index that its first have in the new core.
    corner: [isize; 2],
    /// How far past that each of its vectors goes, unless they follow each other.
    steps: Option<&'a [u32]>,
    /// Its indices that lie within the new core.
    kept: Range<usize>,
}

impl<'a> Patch<'a> {
    fn new(core: &'a Core, corner: [isize; 2], width: usize) -> Result<Self> {
        let [low, high] = [0, width as isize].map(|edge| (edge - corner[1]).clamp(0, core.width as isize) as usize);
        let structure = core.pattern().map(|pattern| &pattern.indices).or(core.present());
        let [structure, values] = [structure, core.values.each()].map(|array| array.map_or(Ok(&[][..]), Array::bytes));
        Ok(Self {
            core,
            pattern: core.pattern().map(Pattern::host).transpose()?,
            arrays: [structure?, values?],
            corner,
            steps: None,
            kept: low..high,
        })
    }

    /// Its vectors that go to some of the new core's, each after its place among those.
    fn own(&self, vectors: &Range<usize>) -> impl Iterator<Item = (usize, usize)> + use<'a> {
        let (steps, [first, last]) = (self.steps, [vectors.start, vectors.end].map(|at| at as isize - self.corner[0]));
        let [start, end] = [first, last].map(|at| match steps {
            None => at.clamp(0, self.core.vectors as isize) as usize,
            Some(steps) => steps.partition_point(|&step| (step as isize) < at),
        });
        let has_none = self.pattern.is_some_and(|pattern| pattern.offset(start) == pattern.offset(end));
        (start..if has_none { start } else { end })
            .map(move |own| ((steps.map_or(own, |steps| steps[own] as usize) as isize - first) as usize, own))
    }

    /// The places that one of its vectors gives to the new core.
    #[inline(always)]
    fn span(&self, vector: usize) -> Range<usize> {
        let Range { start: low, end: high } = self.kept;
        let Some(pattern) = self.pattern else {
            return vector * self.core.width + low..vector * self.core.width + high;
        };
        let Range { start, end } = pattern.range(vector);
        let before = |edge: usize, from: usize| {
            from + pattern.indices[from..end].partition_point(|&index| (index as usize) < edge)
        };
        match if low == 0 { start } else { before(low, start) } {
            first if high == self.core.width || first == end => first..end,
            first if pattern.indices[first] as usize >= high => first..first,
            first => first..before(high, first),
        }
    }
}

/// The core that is made of one dense patch which covers it, or of compressed ones in order of their first index. Their
/// values are all iso and equal, or all listed.
fn collage([vectors, width]: [usize; 2], patches: &[Patch<'_>]) -> Result<Core> {
    let (first, places) = (patches[0].core, patches.iter().map(|patch| patch.core.places()).sum::<usize>());
    let mean_length = places / patches.iter().map(|patch| patch.core.vectors).max().unwrap_or(1).max(vectors).max(1);
    let cuts: Vec<usize> = (0..vectors).step_by((GRAIN / (1 + mean_length)).max(1)).chain([vectors]).collect();
    let lengths: Vec<Vec<u32>> = host::map_each(cuts.windows(2), |cut| {
        let mut lengths = vec![0; cut[1] - cut[0]];
        for patch in patches {
            patch.own(&(cut[0]..cut[1])).for_each(|(place, own)| lengths[place] += patch.span(own).len() as u32);
        }
        lengths
    });
    let bounds = host::prefix_sums(lengths.iter().map(|own| own.iter().map(|&length| length as usize).sum()));

    let (compressed, ty) = (first.pattern().is_some(), first.values.ty());
    let sizes = [
        if compressed { 4 } else { usize::from(first.present().is_some()) },
        first.values.each().map_or(0, |_| ty.size()),
    ];
    let copy = |next: &mut Vec<usize>, piece: usize, mut parts: [&mut [u8]; 2]| {
        next.splice(
            ..,
            lengths[piece].iter().scan(0, |at, &length| Some(std::mem::replace(at, *at + length as usize))),
        );
        for patch in patches {
            let mut write = |from: Range<usize>, to: usize| {
                for (k, size) in sizes.into_iter().enumerate().filter(|pair| pair.1 > 0 && !from.is_empty()) {
                    let out = &mut parts[k][to * size..][..from.len() * size];
                    out.copy_from_slice(&patch.arrays[k][from.start * size..from.end * size]);
                    if k == 0 && compressed && patch.corner[1] != 0 {
                        let shift = patch.corner[1] as u32;
                        typed_mut::<u32>(out).iter_mut().for_each(|index| *index = index.wrapping_add(shift));
                    }
                }
            };
            // Spans that follow each other in both cores are copied as one.
            let (mut from, mut to) = (0..0, 0);
            for (place, own) in patch.own(&(cuts[piece]..cuts[piece + 1])).filter(|own| lengths[piece][own.0] > 0) {
                let (at, span) = (&mut next[place], patch.span(own));
                if !span.is_empty() && (span.start, *at) != (from.end, to + from.len()) {
                    write(std::mem::replace(&mut from, span.start..span.start), std::mem::replace(&mut to, *at));
                }
                (from.end, *at) = (from.end + span.len(), *at + span.len());
            }
            write(from, to);
        }
    };
    let ([structure, values], _) = Items::assemble(sizes, &bounds, Vec::new, copy)?;
    let values = first.values.iso().map_or_else(|| Values::Each(Array::new(ty, values)), Values::Iso);
    Ok(if compressed {
        let (lengths, indices) = (|piece: usize, out: &mut [u32]| out.copy_from_slice(&lengths[piece]), structure);
        Core::compressed(width, Pattern::of_lengths(&cuts, &bounds, &lengths, Array::new(Type::U32, indices))?, values)
    } else if vectors * width == 0 {
        Core::empty(vectors, width, ty)?
    } else if first.present().is_some() {
        let entries = structure.bytes().iter().map(|&flag| usize::from(flag)).sum();
        Core::dense(vectors, width, (Array::new(Type::Bool, structure), entries), values)
    } else {
        Core::full(vectors, width, values)
    })
}
