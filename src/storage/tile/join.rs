//! Joins tiles into one matrix.

use super::collage::collage;
use super::patch::{Patch, Shift};
use crate::algebra::{Scalar, Type};
use crate::storage::{Array, Axis, Core, Format, Layout, Storage, Tile, Values, gather};
use crate::{Result, burble};

impl Storage {
    /// The matrix of some tiles that do not overlap. It is full if they have every entry, and else compressed.
    pub(crate) fn stitched(shape: (u64, u64), layout: Layout, ty: Type, mut tiles: Vec<Tile>) -> Result<Self> {
        tiles.retain(|tile| tile.storage.core.nnz() > 0);
        if tiles.is_empty() {
            return Self::empty(shape, layout, ty);
        }
        let major = covering_axis(shape, layout, &tiles)?;
        let minor = covering_axis(shape, layout.other(), &tiles)?;
        let stays_iso = common_iso(&tiles).is_some();

        tiles.sort_by_key(|tile| layout.other().major(tile.corner.row, tile.corner.col));
        let mut parts = Vec::new();
        for tile in tiles {
            parts.push(Part::new(tile, layout, &major, &minor, stays_iso)?);
        }
        let core = join_parts(major.local_len(), minor.local_len(), &parts)?;
        let whole = Self { layout, major, minor, core };
        if whole.is_complete() { whole.to_format(Format::Full) } else { Ok(whole) }
    }

    /// [`Self::stitched`], timed as a step of the burble.
    pub(crate) fn joined(shape: (u64, u64), layout: Layout, ty: Type, tiles: Vec<Tile>) -> Result<Self> {
        let nnz = tiles.iter().map(|tile| tile.storage.core.nnz()).sum();
        burble::timed("join the tiles", nnz, "entries", || Self::stitched(shape, layout, ty, tiles))
    }
}

/// The major axis that the joined matrix would have in `layout`.
fn covering_axis((rows, cols): (u64, u64), layout: Layout, tiles: &[Tile]) -> Result<Axis> {
    let parts = tiles.iter().map(|tile| {
        let first = layout.major(tile.corner.row, tile.corner.col);
        (first, tile.storage.major_axis_in(layout))
    });
    Axis::covering(layout.major(rows, cols), parts)
}

/// The value of every entry, if the tiles are all iso with the same one.
pub(super) fn common_iso(tiles: &[Tile]) -> Option<Scalar> {
    let value = tiles.first()?.storage.core.values.iso()?;
    tiles.iter().all(|tile| tile.storage.core.values.iso() == Some(value)).then_some(value)
}

/// A tile that is ready to be a [`Patch`]: it is compressed, and has the layout and the minor hyperlist of the whole.
pub(super) struct Part {
    core: Core,
    shift: Shift,
    vector_map: Option<Array>,
}

impl Part {
    /// `layout`, `major` and `minor` are those of the whole. Unless that `stays_iso`, an iso value is expanded.
    pub(super) fn new(tile: Tile, layout: Layout, major: &Axis, minor: &Axis, stays_iso: bool) -> Result<Self> {
        let mut matrix = Storage::from(tile.storage.to_compressed()?).to_layout(layout)?;
        if !stays_iso && let Some(value) = matrix.core.values.iso() {
            matrix.core.values = Values::Each(Array::filled(value, matrix.core.nnz())?);
        }
        let (first_major, first_minor) = layout.order(tile.corner.row, tile.corner.col);
        let (major_window, vectors) = major.window(&(first_major..first_major + matrix.major.len));
        let (minor_window, indices) = minor.window(&(first_minor..first_minor + matrix.minor.len));
        Ok(Self {
            core: matrix.renumber(&matrix.major, &minor_window, &gather)?.core,
            shift: Shift { vectors: vectors.start as isize, indices: indices.start as isize },
            vector_map: matrix.major.local_indices_in(&major_window)?,
        })
    }

    /// A patch for each part, in a new core of this `width`.
    pub(super) fn patches(parts: &[Self], width: usize) -> Result<Vec<Patch<'_>>> {
        let mut patches = Vec::new();
        for part in parts {
            let vector_map = part.vector_map.as_ref().map(Array::host).transpose()?;
            patches.push(Patch::new(&part.core, part.shift, vector_map, width)?);
        }
        Ok(patches)
    }
}

fn join_parts(vectors: usize, width: usize, parts: &[Part]) -> Result<Core> {
    if let [only] = parts
        && only.core.vectors == vectors
        && only.core.width == width
    {
        return Ok(only.core.clone());
    }
    collage(vectors, width, &Part::patches(parts, width)?)
}
