//! Gives each rank a region of a matrix whose entries are spread over all the ranks.

use std::collections::HashMap;

use bytemuck::{Zeroable, bytes_of, bytes_of_mut};

use super::World;
use super::parcel::{Header, Incoming, Outgoing};
use crate::algebra::Type;
use crate::storage::{Layout, Region, Storage, Tile, gather};
use crate::{Result, burble};

/// A part with more vectors than this for each entry is sent hypersparse, since its offsets would outweigh its entries.
const MAX_VECTORS_PER_ENTRY: usize = 4;

/// This rank's region of the matrix that is made of all the ranks' tiles, which do not overlap.
///
/// `regions` has the region that each rank is to get, and is the same on every rank. `local` is this rank's tile.
pub(super) fn redistribute(world: &World, local: &Tile, regions: &[Region], layout: Layout) -> Result<Tile> {
    let parts = exchange_parts(world, local, regions)?;
    let region = &regions[world.rank()];
    let storage = Storage::joined(region.shape(), layout, local.storage.ty(), parts)?;
    Ok(Tile { corner: region.corner(), storage })
}

/// The parts that all the ranks' tiles have within this rank's region, as tiles of that region, in order of rank. A
/// part with no entries is left out. The arguments are as in [`redistribute`], but the tiles may overlap.
pub(super) fn exchange_parts(world: &World, local: &Tile, regions: &[Region]) -> Result<Vec<Tile>> {
    let _operation = burble::operation("exchange");
    let _timer = burble::Timer::new("exchange with other ranks", burble::Activity::Transfer);
    let sent_before = world.bytes_sent();
    // Several ranks may want the same region, which is cut out once.
    let mut parts = HashMap::new();
    for region in regions {
        if !parts.contains_key(region) {
            parts.insert(region, part_within(local, region)?);
        }
    }
    let mut outgoing: Vec<Option<&Outgoing>> = regions.iter().map(|region| parts[region].as_ref()).collect();
    outgoing[world.rank()] = None;
    let mut incoming = exchange_headers(world, &outgoing, local.storage.ty())?;
    exchange_arrays(world, &outgoing, &mut incoming)?;
    burble::say!(
        "sent",
        world.bytes_sent() - sent_before,
        "{} bytes were sent to other ranks",
        world.bytes_sent() - sent_before
    );

    let mut tiles = Vec::new();
    for (rank, received) in incoming.into_iter().enumerate() {
        if let Some(received) = received {
            tiles.push(received.into_tile());
        } else if rank == world.rank()
            && let Some(Some(kept)) = parts.remove(&regions[rank])
        {
            tiles.push(kept.into_tile());
        }
    }
    Ok(tiles)
}

/// The entries that a tile has within a region, as a tile of that region, or `None` if there are none.
fn part_within(tile: &Tile, region: &Region) -> Result<Option<Outgoing>> {
    let Some(overlap) = tile.region().overlap(region) else { return Ok(None) };
    let mut matrix = tile.storage.window(&overlap.relative_to(tile.corner))?.to_compressed()?;
    let nnz = matrix.core.nnz();
    if nnz == 0 {
        return Ok(None);
    }
    if matrix.core.vectors() > MAX_VECTORS_PER_ENTRY * nnz {
        matrix = matrix.renumber(&matrix.used_major()?, &matrix.minor, &gather)?;
    }
    if matrix.minor.hyperlist.is_some() && matrix.minor.local_len() > nnz {
        matrix = matrix.renumber(&matrix.major, &matrix.used_minor()?, &gather)?;
    }
    Ok(Some(Outgoing { corner: overlap.relative_to(region.corner()).corner(), matrix }))
}

/// Tells each rank what it will be sent, and makes room for what each rank will send.
fn exchange_headers(world: &World, outgoing: &[Option<&Outgoing>], ty: Type) -> Result<Vec<Option<Incoming>>> {
    let sent: Vec<Header> = outgoing.iter().map(|part| part.map_or(Header::zeroed(), Outgoing::header)).collect();
    let mut received = vec![Header::zeroed(); world.ranks()];
    world.swap(sent.iter().map(bytes_of).enumerate(), received.iter_mut().map(bytes_of_mut).enumerate())?;
    received.into_iter().map(|header| Incoming::new(header, ty)).collect()
}

/// Sends the arrays of each outgoing tile, and fills those of each incoming one. Both lists are by rank.
fn exchange_arrays(world: &World, outgoing: &[Option<&Outgoing>], incoming: &mut [Option<Incoming>]) -> Result<()> {
    let mut sends = Vec::new();
    for (rank, part) in outgoing.iter().enumerate() {
        if let Some(part) = part {
            sends.extend(part.arrays()?.into_iter().map(|bytes| (rank, bytes)));
        }
    }
    let mut receives = Vec::new();
    for (rank, part) in incoming.iter_mut().enumerate() {
        if let Some(part) = part {
            receives.extend(part.buffers().into_iter().map(|bytes| (rank, bytes)));
        }
    }
    world.swap(sends.into_iter(), receives.into_iter())
}
