//! How a matrix is stored, whatever its element type: four formats in two layouts, on the host or on the device.
//!
//! The types, from the inside out:
//!
//! - An [`Array`] is a buffer of values.
//! - A [`Core`] is what kernels see: vectors over 32-bit local indices.
//! - A [`Storage`] adds the layout, and an [`Axis`] for each dimension, which maps local indices to rows or columns.
//! - A [`Stored`] adds the pending edits and the cached transpose.
//!
//! The rest of this module works on the host. `build` makes a matrix from unchecked input, `convert` changes its
//! format, layout or axes, `tile` cuts and joins it, and `policy` chooses its format.

mod array;
mod axis;
mod build;
mod convert;
mod core;
mod format;
mod lookup;
mod matrix;
mod miniature;
mod policy;
mod stored;
mod tile;

pub(crate) use self::core::{
    Compressed, Core, CoreFormat, DenseCore, HostValues, Offsets, Pattern, PatternView, Structure, Values, offset_type,
};
pub(crate) use array::Array;
pub use axis::MAX_DIMENSION;
pub(crate) use axis::{Axis, CommonNumbering, MAX_LOCAL_INDICES, NO_LOCAL_INDEX};
pub(crate) use build::{CompressedArrays, Coordinates, Index, ensure_offsets, ensure_shape, is_canonical};
pub(crate) use convert::{Picks, gather};
pub use format::{Format, Layout};
pub(crate) use matrix::Storage;
pub(crate) use miniature::Miniatures;
pub(crate) use policy::Origin;
pub(crate) use stored::{Reader, Stored};
pub(crate) use tile::{Position, Region, Strips, Tile};
