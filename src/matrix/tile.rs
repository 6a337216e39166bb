//! Cuts rectangles out of a matrix and joins them again, on the host. Tiles are what a product is made in when it is
//! too large for one GPU, and what a matrix is spread over ranks in.

use std::ops::Range;
use std::sync::Arc;

use super::{Array, Axis, Core, Layout, Pattern, PatternView, Storage, Values, gather};
use crate::Result;
use crate::algebra::Type;
use crate::host::{self, GRAIN, Items, typed_mut};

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
        let patch = Patch::new(&self.core, [vectors.start, indices.start].map(|first| -(first as isize)))?;
        Ok(Self { layout: self.layout, major, minor, core: collage([vectors.len(), indices.len()], &[patch])? })
    }

    /// The matrix of some tiles that do not overlap. It is full if they have every entry, and else compressed.
    pub(crate) fn stitched(shape: (u64, u64), layout: Layout, ty: Type, mut tiles: Vec<Tile>) -> Result<Self> {
        tiles.retain(|tile| tile.storage.core.entries() > 0);
        let Some(first) = tiles.first() else { return Self::empty(shape, layout, ty) };
        let iso = first.storage.core.values.iso();
        let iso = iso.filter(|_| tiles.iter().all(|tile| tile.storage.core.values.iso() == iso));
        let sides: [usize; 2] = layout.order(0, 1).into();
        let [major, minor] = sides.map(|side| covering([shape.0, shape.1][side], &tiles, side));
        let (major, minor) = (major?, minor?);

        tiles.sort_by_key(|tile| tile.corner[sides[1]]);
        let placed = tiles.into_iter().map(|Tile { corner, storage }| {
            let mut own = storage.with_core(storage.core.to_compressed()?).to_layout(layout)?;
            if let (None, Some(value)) = (iso, own.core.values.iso()) {
                own.core.values = Values::Each(Array::filled(value, own.core.entries())?);
            }
            let (first, second) = layout.order(corner[0], corner[1]);
            let (own_major, vectors) = major.window(&(first..first + own.major.len));
            let (own_minor, indices) = minor.window(&(second..second + own.minor.len));
            Ok((own.on_axes(&own_major, &own_minor, &gather)?.core, [vectors.start as isize, indices.start as isize]))
        });
        let placed = placed.collect::<Result<Vec<_>>>()?;
        let patches = placed.iter().map(|(core, corner)| Patch::new(core, *corner)).collect::<Result<Vec<_>>>()?;
        let core = match &placed[..] {
            [(only, _)] if [only.vectors, only.width] == [major.slots(), minor.slots()] => only.clone(),
            _ => collage([major.slots(), minor.slots()], &patches)?,
        };
        let whole = Self { layout, major, minor, core };
        if whole.is_complete() { whole.to_format(super::Format::Full) } else { Ok(whole) }
    }
}

impl Axis {
    /// The axis of some indices, numbered from the first, and the slots that they have here.
    pub(crate) fn window(&self, indices: &Range<u64>) -> (Self, Range<usize>) {
        let slots = self.slots_below(indices.start)..self.slots_below(indices.end);
        let shifted = |labels: &Arc<Vec<u64>>| labels[slots.clone()].iter().map(|own| own - indices.start).collect();
        let labels = self.labels.as_ref().map(|labels| Arc::new(shifted(labels)));
        (Self { len: indices.end - indices.start, labels }, slots)
    }
}

/// An axis of rows or of columns, with a slot for each that a tile has one for.
fn covering(len: u64, tiles: &[Tile], side: usize) -> Result<Axis> {
    let axes = tiles.iter().map(|tile| (tile.corner[side], tile.storage.axes()[side]));
    if !Axis::wants_labels(len, axes.clone().map(|(_, axis)| axis.slots()).sum()) {
        return Ok(Axis::plain(len));
    }
    let indices = axes.flat_map(|(first, axis)| (0..axis.slots()).map(move |slot| first + axis.index(slot)));
    Axis::labelled(len, indices.collect())
}

/// A core that is laid over a new one, beyond whose edges it may reach.
struct Patch<'a> {
    core: &'a Core,
    pattern: Option<PatternView<'a>>,
    /// The bytes of its indices or of its bitmap, and of its values. Either may be empty.
    arrays: [&'a [u8]; 2],
    /// The vector and the index that its first have in the new core.
    corner: [isize; 2],
}

impl<'a> Patch<'a> {
    fn new(core: &'a Core, corner: [isize; 2]) -> Result<Self> {
        let structure = core.pattern().map(|pattern| &pattern.indices).or(core.present());
        let [structure, values] = [structure, core.values.each()].map(|array| array.map_or(Ok(&[][..]), Array::bytes));
        Ok(Self {
            core,
            pattern: core.pattern().map(Pattern::host).transpose()?,
            arrays: [structure?, values?],
            corner,
        })
    }

    fn reaches(&self, vectors: &Range<usize>) -> bool {
        self.corner[0] < vectors.end as isize && self.corner[0] + self.core.vectors as isize > vectors.start as isize
    }

    /// The places that it gives to a vector of the new core.
    #[inline]
    fn span(&self, vector: usize, width: usize) -> Range<usize> {
        let (own, own_width) = (vector.wrapping_sub(self.corner[0] as usize), self.core.width);
        let [low, high] = [0, width as isize].map(|edge| (edge - self.corner[1]).clamp(0, own_width as isize) as usize);
        match self.pattern {
            _ if own >= self.core.vectors => 0..0,
            None => own * own_width + low..own * own_width + high,
            Some(pattern) if high - low == own_width => pattern.range(own),
            Some(pattern) => {
                let (indices, start) = (pattern.vector(own), pattern.offset(own));
                let skipped = indices.partition_point(|&index| (index as usize) < low);
                let kept = indices[skipped..].partition_point(|&index| (index as usize) < high);
                start + skipped..start + skipped + kept
            }
        }
    }
}

/// The core that is made of one dense patch which covers it, or of compressed ones in order of their first index. Their
/// values are all iso and equal, or all listed.
fn collage([vectors, width]: [usize; 2], patches: &[Patch<'_>]) -> Result<Core> {
    let (first, places) = (patches[0].core, patches.iter().map(|patch| patch.core.places()).sum::<usize>());
    let mean_length = places / patches.iter().map(|patch| patch.core.vectors).max().unwrap_or(1).max(1);
    let cuts: Vec<usize> = (0..vectors).step_by((GRAIN / (1 + mean_length)).max(1)).chain([vectors]).collect();
    let near = |piece: usize| {
        let own = cuts[piece]..cuts[piece + 1];
        (patches.iter().filter(|patch| patch.reaches(&own)).collect::<Vec<_>>(), own)
    };
    let lengths: Vec<Vec<u32>> = host::map_each(0..cuts.len() - 1, |piece| {
        let (patches, own) = near(piece);
        own.map(|vector| patches.iter().map(|patch| patch.span(vector, width).len() as u32).sum()).collect()
    });
    let bounds = host::prefix_sums(lengths.iter().map(|own| own.iter().map(|&length| length as usize).sum()));

    let (compressed, ty) = (first.pattern().is_some(), first.values.ty());
    let sizes = [
        if compressed { 4 } else { usize::from(first.present().is_some()) },
        first.values.each().map_or(0, |_| ty.size()),
    ];
    let copy = |(): &mut (), piece: usize, mut parts: [&mut [u8]; 2]| {
        let (patches, own) = near(piece);
        let used = own.zip(&lengths[piece]).filter(|pair| *pair.1 > 0);
        let spans = used.flat_map(|(vector, _)| patches.iter().map(move |&patch| (patch, patch.span(vector, width))));
        let mut spans = spans.filter(|(_, span)| !span.is_empty()).peekable();
        while let Some((patch, mut span)) = spans.next() {
            while let Some((_, next)) = spans.next_if(|next| std::ptr::eq(next.0, patch) && next.1.start == span.end) {
                span.end = next.end;
            }
            for (k, size) in sizes.into_iter().enumerate().filter(|pair| pair.1 > 0) {
                let out = parts[k].split_off_mut(..span.len() * size).expect("the spans were counted");
                out.copy_from_slice(&patch.arrays[k][span.start * size..span.end * size]);
                if k == 0 && compressed && patch.corner[1] != 0 {
                    typed_mut::<u32>(out).iter_mut().for_each(|own| *own = own.wrapping_add(patch.corner[1] as u32));
                }
            }
        }
    };
    let ([structure, values], _) = Items::assemble(sizes, &bounds, || (), copy)?;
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
