//! A compressed tile as it travels between ranks: a header of fixed size, and then its arrays as they are.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::host::{self, Items};
use crate::storage::{Array, Axis, Compressed, Core, Layout, Pattern, Position, Storage, Tile, Values};

/// A tile that is ready to be sent. It has at least one entry.
pub(super) struct Outgoing {
    pub(super) corner: Position,
    pub(super) matrix: Storage<Compressed>,
}

/// What a rank must know of a tile to make room for it. A header of zeros says that no tile comes.
///
/// Each flag is 0 or 1 in a whole word, so that the struct has no padding.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Header {
    nnz: u64,
    corner: Position,
    major: AxisHeader,
    minor: AxisHeader,
    is_by_column: u64,
    has_wide_offsets: u64,
    is_iso: u64,
    iso_words: [u64; 4],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct AxisHeader {
    len: u64,
    local_len: u64,
    has_hyperlist: u64,
}

impl AxisHeader {
    fn of(axis: &Axis) -> Self {
        Self { len: axis.len, local_len: axis.local_len() as u64, has_hyperlist: axis.hyperlist.is_some().into() }
    }

    fn room_for_hyperlist(&self) -> Result<Option<Vec<u64>>> {
        if self.has_hyperlist == 1 { Ok(Some(host::zeroed(self.local_len as usize)?)) } else { Ok(None) }
    }
}

impl Header {
    fn offset_type(&self) -> Type {
        if self.has_wide_offsets == 1 { Type::U64 } else { Type::U32 }
    }
}

impl Outgoing {
    pub(super) fn header(&self) -> Header {
        let Storage { layout, major, minor, core } = &self.matrix;
        let iso = core.values.iso();
        Header {
            nnz: core.nnz() as u64,
            corner: self.corner,
            major: AxisHeader::of(major),
            minor: AxisHeader::of(minor),
            is_by_column: (*layout == Layout::ByColumn).into(),
            has_wide_offsets: (core.pattern.offsets.ty() == Type::U64).into(),
            is_iso: iso.is_some().into(),
            iso_words: iso.map_or([0; 4], |value| value.words),
        }
    }

    /// The tile's arrays, in the order of [`Incoming::buffers`].
    pub(super) fn arrays(&self) -> Result<Vec<&[u8]>> {
        let Storage { major, minor, core, .. } = &self.matrix;
        let mut arrays = Vec::new();
        for hyperlist in [&major.hyperlist, &minor.hyperlist].into_iter().flatten() {
            arrays.push(cast_slice(hyperlist.as_slice()));
        }
        arrays.push(core.pattern.offsets.bytes()?);
        arrays.push(core.pattern.indices.bytes()?);
        if let Values::Each(values) = &core.values {
            arrays.push(values.bytes()?);
        }
        Ok(arrays)
    }

    /// The tile, for the rank that keeps it and sends nothing.
    pub(super) fn into_tile(self) -> Tile {
        Tile { corner: self.corner, storage: self.matrix.into() }
    }
}

/// Room for a tile that is on its way.
pub(super) struct Incoming {
    header: Header,
    ty: Type,
    major_hyperlist: Option<Vec<u64>>,
    minor_hyperlist: Option<Vec<u64>>,
    offsets: Items,
    indices: Items,
    /// `None` if the tile is iso.
    values: Option<Items>,
}

impl Incoming {
    /// Room for the tile that a header announces, whose values are of type `ty`, or `None` if it announces none.
    pub(super) fn new(header: Header, ty: Type) -> Result<Option<Self>> {
        let nnz = header.nnz as usize;
        if nnz == 0 {
            return Ok(None);
        }
        Ok(Some(Self {
            header,
            ty,
            major_hyperlist: header.major.room_for_hyperlist()?,
            minor_hyperlist: header.minor.room_for_hyperlist()?,
            offsets: Items::zeroed(header.offset_type().size(), header.major.local_len as usize + 1)?,
            indices: Items::zeroed(size_of::<u32>(), nnz)?,
            values: if header.is_iso == 1 { None } else { Some(Items::zeroed(ty.size(), nnz)?) },
        }))
    }

    /// Where the tile's arrays go, in the order of [`Outgoing::arrays`].
    pub(super) fn buffers(&mut self) -> Vec<&mut [u8]> {
        let mut buffers = Vec::new();
        for hyperlist in [&mut self.major_hyperlist, &mut self.minor_hyperlist].into_iter().flatten() {
            buffers.push(cast_slice_mut(hyperlist.as_mut_slice()));
        }
        buffers.push(self.offsets.bytes_mut());
        buffers.push(self.indices.bytes_mut());
        if let Some(values) = &mut self.values {
            buffers.push(values.bytes_mut());
        }
        buffers
    }

    /// The tile, once its arrays have arrived.
    pub(super) fn into_tile(self) -> Tile {
        let header = self.header;
        let layout = if header.is_by_column == 1 { Layout::ByColumn } else { Layout::ByRow };
        let major = Axis { len: header.major.len, hyperlist: self.major_hyperlist.map(Arc::new) };
        let minor = Axis { len: header.minor.len, hyperlist: self.minor_hyperlist.map(Arc::new) };
        let offsets = Array::new(header.offset_type(), self.offsets);
        let indices = Array::new(Type::U32, self.indices);
        let values = match self.values {
            Some(items) => Values::Each(Array::new(self.ty, items)),
            None => Values::Iso(Scalar { ty: self.ty, words: header.iso_words }),
        };
        let core = Core::compressed(minor.local_len(), Pattern { offsets, indices }, values);
        Tile { corner: header.corner, storage: Storage { layout, major, minor, core } }
    }
}
