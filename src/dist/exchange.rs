//! Gives each rank a region of a matrix whose entries are spread over them all. Parts travel as the arrays they are in.

use std::collections::HashMap;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};

use super::World;
use crate::algebra::{Scalar, Type};
use crate::host::{self, Items};
use crate::storage::{Array, Axis, Core, Layout, Pattern, Region, Storage, Tile, Values, gather};
use crate::{Result, burble};

/// What a rank must know of a compressed tile to receive it. With no entries, there is none.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    entries: u64,
    corner: [u64; 2],
    /// Of the major and the minor axis: the length, the slots, and whether it has hyperlist.
    axes: [[u64; 3]; 2],
    by_column: u64,
    offset_bytes: u64,
    is_iso: u64,
    iso: [u64; 4],
}

impl Header {
    fn of(Tile { corner, storage: Storage { layout, major, minor, core } }: &Tile) -> Self {
        Self {
            entries: core.nnz() as u64,
            corner: *corner,
            axes: [major, minor].map(|axis| [axis.len, axis.local_len() as u64, axis.hyperlist.is_some().into()]),
            by_column: (*layout == Layout::ByColumn).into(),
            offset_bytes: core.pattern().map_or(0, |pattern| pattern.offsets.ty().size() as u64),
            is_iso: core.values.iso().is_some().into(),
            iso: core.values.iso().map_or([0; 4], |value| value.words),
        }
    }
}

/// A tile's arrays, in the order in which they travel.
fn arrays(Storage { major, minor, core, .. }: &Storage) -> Result<Vec<&[u8]>> {
    let hyperlist = [major, minor].into_iter().filter_map(|axis| Some(Ok(cast_slice(&axis.hyperlist.as_ref()?[..]))));
    hyperlist.chain(core.arrays().map(Array::bytes)).collect()
}

/// Room for a tile that is on its way.
struct Parcel {
    header: Header,
    hyperlist: [Option<Vec<u64>>; 2],
    /// The offsets, the indices, and any values.
    arrays: Vec<(Type, Items)>,
}

impl Parcel {
    fn new(header: Header, ty: Type) -> Result<Self> {
        let [major, minor] =
            header.axes.map(|[_, slots, labelled]| (labelled == 1).then(|| host::zeroed(slots as usize)));
        let offset = if header.offset_bytes == 4 { Type::U32 } else { Type::U64 };
        let lengths = [(offset, header.axes[0][1] + 1), (Type::U32, header.entries), (ty, header.entries)];
        let arrays = lengths[..3 - header.is_iso as usize].iter();
        let arrays = arrays.map(|&(ty, len)| Ok((ty, Items::zeroed(ty.size(), len as usize)?)));
        Ok(Self { header, hyperlist: [major.transpose()?, minor.transpose()?], arrays: arrays.collect::<Result<_>>()? })
    }

    fn places(&mut self) -> impl Iterator<Item = &mut [u8]> {
        let hyperlist = self.hyperlist.iter_mut().flatten().map(|hyperlist| cast_slice_mut(&mut hyperlist[..]));
        hyperlist.chain(self.arrays.iter_mut().map(|(_, items)| items.bytes_mut()))
    }

    fn open(self, ty: Type) -> Tile {
        let Self { header: Header { corner, axes, by_column, iso, .. }, mut hyperlist, arrays } = self;
        let [major, minor] =
            [0, 1].map(|side| Axis { len: axes[side][0], hyperlist: hyperlist[side].take().map(Arc::new) });
        let mut arrays = arrays.into_iter().map(|(ty, items)| Array::new(ty, items));
        let [offsets, indices] = [(); 2].map(|()| arrays.next().expect("a parcel has a pattern"));
        let values = arrays.next().map_or(Values::Iso(Scalar { ty, words: iso }), Values::Each);
        let layout = if by_column == 1 { Layout::ByColumn } else { Layout::ByRow };
        let core = Core::compressed(minor.local_len(), Pattern { offsets, indices }, values);
        Tile { corner, storage: Storage { layout, major, minor, core } }
    }
}

/// The entries that a tile has within a region, as a compressed tile of that region.
fn part(Tile { corner, storage }: &Tile, region: &Region) -> Result<Option<Tile>> {
    let lens: [u64; 2] = storage.shape().into();
    let own = [0, 1].map(|side| {
        let [start, end] = [region[side].start, region[side].end].map(|at| at.saturating_sub(corner[side]));
        start.min(lens[side])..end.min(lens[side])
    });
    if own.iter().any(|range| range.is_empty()) {
        return Ok(None);
    }
    let (window, corner) =
        (storage.window(&own)?, [0, 1].map(|side| corner[side] + own[side].start - region[side].start));
    let mut storage = window.with_core(window.core.to_compressed()?);
    if storage.core.vectors() > 4 * storage.core.nnz() {
        storage = storage.renumber(&storage.used_major()?, &storage.minor, &gather)?;
    }
    if storage.minor.hyperlist.is_some() && storage.minor.local_len() > storage.core.nnz() {
        storage = storage.renumber(&storage.major, &storage.used_minor()?, &gather)?;
    }
    Ok((storage.core.nnz() > 0).then(|| Tile { corner, storage: storage.into() }))
}

impl World {
    /// The parts that all ranks' tiles have within this rank's region, in order of rank. There is a region for each.
    pub(super) fn parts_within(&self, regions: &[Region], own: &Tile) -> Result<Vec<Tile>> {
        let (mut parts, ty, sent) = (HashMap::new(), own.storage.ty(), self.bytes_sent());
        for region in regions {
            if !parts.contains_key(region) {
                parts.insert(region, part(own, region)?);
            }
        }
        let leaving = |rank: usize| parts[&regions[rank]].as_ref().filter(|_| rank != self.rank());
        let headers: Vec<_> =
            (0..self.ranks()).map(|rank| leaving(rank).map_or(Header::zeroed(), Header::of)).collect();
        let mut expected = vec![Header::zeroed(); self.ranks()];
        self.swap(headers.iter().map(bytes_of).enumerate(), expected.iter_mut().map(bytes_of_mut).enumerate())?;

        let parcels =
            expected.into_iter().map(|header| (header.entries > 0).then(|| Parcel::new(header, ty)).transpose());
        let mut parcels = parcels.collect::<Result<Vec<_>>>()?;
        let outgoing = (0..self.ranks()).map(|rank| leaving(rank).map_or(Ok(Vec::new()), |tile| arrays(&tile.storage)));
        let outgoing = outgoing.collect::<Result<Vec<_>>>()?.into_iter().enumerate();
        let incoming = parcels.iter_mut().enumerate().filter_map(|(rank, parcel)| Some((rank, parcel.as_mut()?)));
        self.swap(
            outgoing.flat_map(|(rank, arrays)| arrays.into_iter().map(move |bytes| (rank, bytes))),
            incoming.flat_map(|(rank, parcel)| parcel.places().map(move |bytes| (rank, bytes))),
        )?;
        burble::say!("  exchange: {} bytes sent", self.bytes_sent() - sent);
        let mut tiles: Vec<_> = parcels.into_iter().map(|parcel| parcel.map(|parcel| parcel.open(ty))).collect();
        tiles[self.rank()] = parts.remove(&regions[self.rank()]).flatten();
        Ok(tiles.into_iter().flatten().collect())
    }

    /// This rank's region of the matrix that is made of all ranks' tiles, which do not overlap.
    pub(super) fn window(&self, regions: &[Region], own: &Tile, layout: Layout) -> Result<Tile> {
        let (parts, [rows, cols]) = (self.parts_within(regions, own)?, &regions[self.rank()]);
        let shape = (rows.end - rows.start, cols.end - cols.start);
        let storage = Storage::joined(shape, layout, own.storage.ty(), parts)?;
        Ok(Tile { corner: [rows.start, cols.start], storage })
    }
}
