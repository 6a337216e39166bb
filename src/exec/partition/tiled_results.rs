//! What is made of a product's tiles: a matrix on the host, or a scalar.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::sender::ResultPlace;
use super::tiles::{Finished, for_each_strip};
use crate::algebra::{DynMonoid, Scalar};
use crate::burble::{Activity, Timer};
use crate::exec::Context;
use crate::exec::mxm::PlannedProduct;
use crate::kernel::{DeviceMemory, Product, Wanted};
use crate::storage::{Array, Format, Layout, Storage, Strips, Tile};
use crate::{Result, host};

pub(in crate::exec) fn compute_in_tiles(
    context: Context<'_>,
    device: &dyn DeviceMemory,
    product: &PlannedProduct,
) -> Result<Storage> {
    let (rows, cols) = product.shape();
    let ty = product.semiring.output;
    let mask = product.listing_mask();
    if product.a.is_complete() && product.b.is_complete() && mask.is_none() {
        host::ensure_room(u128::from(rows) * u128::from(cols) * ty.size() as u128)?;
    }
    let compute = |on_device: Context<'_>, tile: &PlannedProduct| tile.compute(on_device, Wanted::Everything);

    if let Some(mut strips) = strips_for(product) {
        // A result that waits on the device is downloaded straight to its place.
        let work = |on_device: Context<'_>, tile: &PlannedProduct, result_place| match result_place {
            ResultPlace::Host => download(&compute(on_device, tile)?),
            ResultPlace::HostOrDevice => compute(on_device, tile),
        };
        for_each_strip(context, device, product, &work, &mut |rows, tiles, threads| {
            strips.push(rows, tiles.into_iter().map(Tile::from).collect(), threads)
        })?;
        return strips.finish();
    }

    let downloaded_bytes = AtomicUsize::new(0);
    let work = |on_device: Context<'_>, tile: &PlannedProduct, _| {
        let result = compute(on_device, tile)?;
        ensure_room_to_double(&downloaded_bytes, result.core.bytes())?;
        download(&result)
    };
    let mut tiles = Vec::new();
    for_each_strip(context, device, product, &work, &mut |_, finished, _| {
        tiles.extend(finished.into_iter().map(Tile::from));
        Ok(())
    })?;
    match mask {
        Some(mask) => {
            Storage::joined((rows, cols), mask.layout, ty, tiles)?.to_format(mask.format().min(Format::Sparse))
        }
        None => {
            let layout = tiles.first().map_or(Layout::ByRow, |tile| tile.storage.layout);
            Storage::joined((rows, cols), layout, ty, tiles)
        }
    }
}

/// Room for the result, if that can be written as its strips arrive: a sparse mask by row bounds its size, it needs no
/// hyperlist, and it is not iso.
fn strips_for(product: &PlannedProduct) -> Option<Strips> {
    let mask = product.listing_mask()?;
    let is_plain = mask.layout == Layout::ByRow && !mask.is_dense() && !mask.has_hyperlist();
    if !is_plain || product.iso_result().is_some() {
        return None;
    }
    // If the bound does not fit in memory, the result still may.
    Strips::new(product.shape(), product.semiring.output, mask.core.nnz()).ok()
}

/// Adds to a total of bytes. Each time that doubles, it makes sure that as much again is free, for the next tiles and
/// for the join. Asking the system for every tile would take longer than the tile.
fn ensure_room_to_double(total: &AtomicUsize, bytes: usize) -> Result<()> {
    let before = total.fetch_add(bytes, Relaxed);
    let after = before + bytes;
    if after.checked_ilog2() > before.checked_ilog2() { host::ensure_room(after as u128) } else { Ok(()) }
}

/// A tile's result on the host alone. Its arrays are copied side by side, since each is too small for all the threads.
fn download(result: &Storage) -> Result<Storage> {
    let _timer = Timer::new("download a tile", Activity::Transfer);
    let core = &result.core;
    host::map_each(core.arrays(), |array| array.bytes().map(drop)).into_iter().collect::<Result<()>>()?;
    Ok(result.with_core(core.with_arrays(Array::on_host_alone)?))
}

impl From<Finished<Storage>> for Tile {
    fn from(Finished { corner, out }: Finished<Storage>) -> Self {
        Self { corner, storage: out }
    }
}

pub(in crate::exec) fn reduce_in_tiles(
    context: Context<'_>,
    device: &dyn DeviceMemory,
    product: &PlannedProduct,
    monoid: &DynMonoid,
) -> Result<Scalar> {
    let mut partials = Vec::new();
    let work = |on_device: Context<'_>, tile: &PlannedProduct, _| tile.reduce(on_device, monoid);
    for_each_strip(context, device, product, &work, &mut |_, tiles, _| {
        partials.extend(tiles.into_iter().map(|tile| tile.out));
        Ok(())
    })?;
    Ok(monoid.reduce_partials(partials))
}
