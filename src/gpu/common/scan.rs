//! Exclusive prefix sums on the device.

use super::{PatternKernels, read_offset};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Buffer, Device, Flag, Offset, Ptr, PtrMut, Untyped, parameters};

/// The items that one block scans.
pub(super) const SCAN_TILE: usize = 2048;

parameters! {
    /// `ScanOf` in `common/scan.cuh`. The sums are of the `Offset` type that the scan was made with.
    pub(in crate::gpu) struct ScanParam<'a> { within_tile: Ptr<'a, Untyped>, before_tile: Ptr<'a, Untyped> }

    pub(super) struct ScanTiles<'a> for scan_tiles {
        items: Ptr<'a, u32>,
        count: usize,
        counts_bits: Flag,
        within_tile: PtrMut<'a, Offset>,
        before_tile: PtrMut<'a, Offset>,
    }

    pub(super) struct ScanTotals<'a> for scan_totals { before_tile: PtrMut<'a, Offset>, tiles: usize }
}

/// The sum before each of some items, and before their end.
pub(in crate::gpu) struct Scan<'a> {
    device: &'a Device,
    offset: Type,
    tiles: usize,
    within_tile: Buffer,
    before_tile: Buffer,
}

/// What is summed of each item.
#[derive(PartialEq)]
enum Measure {
    Value,
    SetBits,
}

impl<'a> PatternKernels<'a> {
    /// The prefix sums of `count` numbers.
    pub(in crate::gpu) fn scan_counts(&self, counts: Ptr<'_, u32>, count: usize) -> Result<Scan<'a>> {
        self.scan(counts, count, Measure::Value)
    }

    /// The prefix sums of the set bits in `count` words.
    pub(in crate::gpu) fn scan_bits(&self, words: Ptr<'_, u32>, count: usize) -> Result<Scan<'a>> {
        self.scan(words, count, Measure::SetBits)
    }

    fn scan(&self, items: Ptr<'_, u32>, count: usize, measure: Measure) -> Result<Scan<'a>> {
        let Self { device, offset, .. } = *self;
        let tiles = (count + 1).div_ceil(SCAN_TILE);
        let within_tile = device.allocate(count + 1, offset.size())?;
        let before_tile = device.allocate(tiles + 1, offset.size())?;
        let launch = self.module.launch(ScanTiles {
            items,
            count,
            counts_bits: (measure == Measure::SetBits).into(),
            within_tile: within_tile.ptr_mut(),
            before_tile: before_tile.ptr_mut(),
        });
        device.run(launch.blocks(tiles).label("scan", count, "words"))?;
        if tiles > 1 {
            let launch = self.module.launch(ScanTotals { before_tile: before_tile.ptr_mut(), tiles });
            device.run(launch.label("scan", tiles, "tiles"))?;
        }
        Ok(Scan { device, offset, tiles, within_tile, before_tile })
    }
}

impl ScanParam<'_> {
    /// For a kernel that reads no scan.
    pub(in crate::gpu) const NULL: Self = Self { within_tile: Ptr::NULL, before_tile: Ptr::NULL };
}

impl Scan<'_> {
    pub(in crate::gpu) fn param(&self) -> ScanParam<'_> {
        ScanParam { within_tile: self.within_tile.ptr(), before_tile: self.before_tile.ptr() }
    }

    /// Waits for the scan, and reads the sum of all the items.
    pub(in crate::gpu) fn total(&self) -> Result<usize> {
        read_offset(self.device, &self.before_tile, self.offset, self.tiles)
    }
}
