//! Lays dense tiles side by side in a dense matrix.

use super::join::common_iso;
use crate::Result;
use crate::algebra::Type;
use crate::host::{self, GRAIN, Items};
use crate::storage::{Array, Axis, Core, HostValues, Layout, Storage, Tile, Values};

/// The most pieces of work. With this limit, an absurd shape fails with an error when its data is allocated, and does
/// not abort when the list of pieces is.
const MAX_PIECES: usize = 1 << 20;

/// A tile's arrays on the host, and where it lies.
struct HostTile<'a> {
    first_vector: usize,
    first_index: usize,
    vectors: usize,
    width: usize,
    present: Option<&'a [u8]>,
    values: HostValues<'a>,
}

impl Storage {
    /// The bitmap or full matrix of one or more tiles that do not overlap, and are dense in its layout.
    pub(crate) fn dense_from_tiles((rows, cols): (u64, u64), layout: Layout, tiles: &[Tile]) -> Result<Self> {
        let (major_len, minor_len) = layout.order(rows, cols);
        let vectors = major_len as usize;
        let width = minor_len as usize;
        let ty = tiles[0].storage.ty();
        let nnz = tiles.iter().map(|tile| tile.storage.core.nnz()).sum();
        let iso = common_iso(tiles);
        let flag_size = usize::from(nnz < vectors * width);
        let value_size = if iso.is_some() { 0 } else { ty.size() };
        let tiles = tiles.iter().map(|tile| HostTile::new(tile, layout)).collect::<Result<Vec<_>>>()?;

        // A piece is some whole vectors, or a part of one that is long.
        let piece_len = if width < GRAIN { width * GRAIN.div_ceil(width) } else { GRAIN };
        let piece_len = piece_len * (vectors * width / piece_len / MAX_PIECES).max(1);
        let bounds: Vec<usize> = (0..vectors * width).step_by(piece_len).chain([vectors * width]).collect();
        let fill_piece = |(): &mut (), piece: usize, [present, values]: [&mut [u8]; 2]| {
            let piece = bounds[piece]..bounds[piece + 1];
            for tile in &tiles {
                let first = (piece.start / width).max(tile.first_vector);
                let end = piece.end.div_ceil(width).min(tile.first_vector + tile.vectors);
                for vector in first..end {
                    let vector_start = vector * width + tile.first_index;
                    let start = vector_start.max(piece.start);
                    let len = (vector_start + tile.width).min(piece.end).saturating_sub(start);
                    if len > 0 {
                        let source = (vector - tile.first_vector) * tile.width + start - vector_start;
                        let target = start - piece.start;
                        tile.copy_flags(source, &mut present[target * flag_size..][..len * flag_size]);
                        tile.values.copy_from_place(source, &mut values[target * value_size..][..len * value_size]);
                    }
                }
            }
        };
        let ([present, values], _) = Items::assemble([flag_size, value_size], &bounds, || (), fill_piece)?;

        let values = iso.map_or_else(|| Values::Each(Array::new(ty, values)), Values::Iso);
        let core = Core::dense(vectors, width, Array::new(Type::Bool, present), nnz, values);
        Ok(Self { layout, major: Axis::plain(major_len), minor: Axis::plain(minor_len), core })
    }
}

impl<'a> HostTile<'a> {
    fn new(Tile { corner, storage }: &'a Tile, layout: Layout) -> Result<Self> {
        let (first_vector, first_index) = layout.order(corner.row as usize, corner.col as usize);
        let core = &storage.core;
        let present = core.present().map(Array::bytes).transpose()?;
        Ok(Self {
            first_vector,
            first_index,
            vectors: core.vectors,
            width: core.width,
            present,
            values: core.values.host()?,
        })
    }

    /// Fills `out` with the flags from the place `first` on.
    fn copy_flags(&self, first: usize, out: &mut [u8]) {
        // On some processors, filling an empty slice that points to no memory takes a hundred nanoseconds.
        if out.is_empty() {
            return;
        }
        match self.present {
            Some(present) => out.copy_from_slice(&present[first..][..out.len()]),
            None => host::fill(&[1], out),
        }
    }
}
