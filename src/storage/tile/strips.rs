//! Joins the tiles of a compressed matrix a strip of rows at a time, as they arrive.
//!
//! Room for the most entries that the matrix can have is reserved at the start, so each strip goes straight to its place
//! and its tiles can be freed. The part of that room which is never written takes no memory.

use std::ops::Range;

use super::collage::Pieces;
use super::interleave::interleave;
use super::join::Part;
use crate::algebra::Type;
use crate::host::{self, Items};
use crate::storage::{Array, Axis, Core, Layout, Pattern, PatternView, Position, Storage, Tile, Values, gather};
use crate::{Result, burble};

/// A sparse matrix by row, of which the first rows are known.
pub(crate) struct Strips {
    shape: (u64, u64),
    ty: Type,
    indices: Items,
    values: Items,
    /// The rows so far, which are counted from the top of the matrix.
    pieces: Pieces,
}

impl Strips {
    /// Neither dimension may need a hyperlist.
    pub(crate) fn new(shape: (u64, u64), ty: Type, max_nnz: usize) -> Result<Self> {
        let indices = Items::zeroed(size_of::<u32>(), max_nnz)?;
        let values = Items::zeroed(ty.size(), max_nnz)?;
        Ok(Self { shape, ty, indices, values, pieces: Pieces { cuts: vec![0], bounds: vec![0], lengths: Vec::new() } })
    }

    /// Adds the next rows, whose entries are those of some tiles that do not overlap, using at most so many threads.
    pub(crate) fn push(&mut self, rows: Range<u64>, mut tiles: Vec<Tile>, threads: usize) -> Result<()> {
        let _timer = burble::Timer::host("join the tiles");
        if let [tile] = tiles.as_slice()
            && let Some((pattern, values)) = self.arrays_of_whole_strip(&rows, &tile.storage)
        {
            return self.append(rows, pattern, values);
        }
        let major = Axis::plain(rows.end - rows.start);
        let minor = Axis::plain(self.shape.1);
        tiles.sort_by_key(|tile| tile.corner.col);
        let mut parts = Vec::new();
        for Tile { corner, storage } in tiles {
            let corner = Position { row: corner.row - rows.start, ..corner };
            let (rows, cols) = storage.shape();
            let storage = storage.to_layout(Layout::ByRow)?.to_compressed()?;
            let plain = storage.renumber(&Axis::plain(rows), &Axis::plain(cols), &gather)?.into();
            parts.push(Part::new(Tile { corner, storage: plain }, Layout::ByRow, &major, &minor, false)?);
        }
        let patches = Part::patches(&parts, minor.local_len())?;
        let Pieces { cuts, lengths, bounds } = Pieces::of(major.local_len(), &patches);

        let nnz = self.nnz();
        let value_size = self.ty.size();
        let in_bytes = |size: usize| Vec::from_iter(bounds.iter().map(|bound| bound * size));
        let indices =
            host::split_by(&mut self.indices.bytes_mut()[nnz * size_of::<u32>()..], &in_bytes(size_of::<u32>()));
        let values = host::split_by(&mut self.values.bytes_mut()[nnz * value_size..], &in_bytes(value_size));
        let mut outputs = Vec::from_iter(cuts.windows(2).zip(indices.into_iter().zip(values)));
        let share = outputs.len().div_ceil(threads).max(1);
        host::map_each(outputs.chunks_mut(share), |outputs| {
            for (cut, (indices, values)) in outputs {
                interleave(cut[0]..cut[1], &patches, indices, values, value_size);
            }
        });

        self.pieces.cuts.extend(cuts[1..].iter().map(|cut| rows.start as usize + cut));
        self.pieces.bounds.extend(bounds[1..].iter().map(|bound| nnz + bound));
        self.pieces.lengths.extend(lengths);
        Ok(())
    }

    /// The arrays of a tile, if it covers its strip and is stored as the matrix will be.
    fn arrays_of_whole_strip<'a>(&self, rows: &Range<u64>, tile: &'a Storage) -> Option<(&'a Pattern, &'a Array)> {
        let covers_strip = tile.shape() == (rows.end - rows.start, self.shape.1);
        let is_alike = tile.layout == Layout::ByRow && !tile.has_hyperlist();
        tile.core.pattern().zip(tile.core.values.each()).filter(|_| covers_strip && is_alike)
    }

    /// Copies whole rows to the end of the matrix, from the host or from the device.
    fn append(&mut self, rows: Range<u64>, pattern: &Pattern, values: &Array) -> Result<()> {
        let nnz = self.nnz();
        let mut copies = Vec::new();
        for (array, room) in [(&pattern.indices, &mut self.indices), (values, &mut self.values)] {
            copies.push((array, &mut room.bytes_mut()[nnz * array.ty().size()..][..array.size()]));
        }
        host::map_each(copies, |(array, target)| array.copy_to(target)).into_iter().collect::<Result<()>>()?;

        let offsets = PatternView::of_offsets(&pattern.offsets)?;
        let lengths = |piece: Range<usize>| piece.map(|row| offsets.range(row).len() as u32).collect();
        for piece in host::chunk_ranges(pattern.vectors(), host::GRAIN) {
            self.pieces.cuts.push(rows.start as usize + piece.end);
            self.pieces.bounds.push(nnz + offsets.offset(piece.end));
            self.pieces.lengths.push(lengths(piece));
        }
        Ok(())
    }

    /// The matrix, once all its rows have been added.
    pub(crate) fn finish(mut self) -> Result<Storage> {
        let (rows, cols) = self.shape;
        let nnz = self.nnz();
        if nnz == 0 {
            return Storage::empty(self.shape, Layout::ByRow, self.ty);
        }
        self.indices.truncate(nnz * size_of::<u32>());
        self.values.truncate(nnz * self.ty.size());
        let pattern = self.pieces.pattern(Array::new(Type::U32, self.indices))?;
        let core = Core::compressed(cols as usize, pattern, Values::Each(Array::new(self.ty, self.values)));
        Ok(Storage { layout: Layout::ByRow, major: Axis::plain(rows), minor: Axis::plain(cols), core })
    }

    fn nnz(&self) -> usize {
        self.pieces.bounds[self.pieces.bounds.len() - 1]
    }
}
