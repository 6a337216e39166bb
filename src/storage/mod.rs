//! How a matrix is stored, whatever its element type: four formats in two layouts, on the host or on the device.
//!
//! From the inside out: an [`Array`] is a buffer of values; a [`Core`] is what kernels see, vectors over 32-bit local
//! indices; a [`Storage`] adds the layout and the two [`Axis`] that map local indices to rows and columns; and a
//! [`Stored`] adds what a matrix owns besides, which is pending edits and a cached transpose.

mod array;
mod axis;
mod build;
mod convert;
mod core;
mod edits;
mod matrix;
mod pattern;
mod policy;
mod tile;
mod trial;
mod views;

pub(crate) use self::core::{Core, HostValues, Structure, Values};
pub(crate) use array::Array;
pub use axis::MAX_DIMENSION;
pub(crate) use axis::{Axis, MAX_LOCAL_INDICES, NO_LOCAL_INDEX};
pub(crate) use build::{Coordinates, Index, ensure_offsets, ensure_shape};
pub(crate) use convert::gather;
pub(crate) use edits::Stored;
pub(crate) use matrix::Storage;
pub use matrix::{Format, Layout};
pub(crate) use pattern::{Offsets, Pattern, PatternView, offset_type};
pub(crate) use policy::Origin;
pub(crate) use tile::{Region, Tile, whole};
pub(crate) use trial::with_uploads;
pub(crate) use views::{Compressed, CoreFormat, DenseCore};
