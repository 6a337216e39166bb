//! Cuts a product into tiles that fit in the device's memory, by an estimate of what each needs.

use std::ops::Range;

use crate::exec::mxm::PlannedProduct;
use crate::plan::{Algorithm, Point, Survey};
use crate::storage::{Axis, Layout, Storage};
use crate::{Result, host};

const SAMPLES: usize = 1 << 14;
/// Room for status words and the rounding of allocations.
const FIXED_BYTES: usize = 64 << 10;
/// The device must have room for the operands' size divided by this. With less, nearly all the time would go on sending
/// them again and again.
const MIN_SHARE: usize = 64;
/// The room is shared by a strip and two of its tiles.
const SHARES: f64 = 3.0;
/// All of B stays on the device if it leaves at least this share of the room.
const MIN_ROOM_BESIDE_B: f64 = 1.0 / 16.0;
/// What B leaves is shared by a strip and the result of the strip before it, which is much smaller.
const SHARES_BESIDE_B: f64 = 1.25;
/// The offsets and tallies that two tiles have for each row, and that one has for each column.
const ROW_BYTES: usize = 40;
const COLUMN_BYTES: usize = 8;
/// An entry's index in the mask and in the result, and its task.
const ENTRY_BYTES: usize = 20;

/// How a product is cut.
pub(super) struct TilePlan {
    pub(super) strips: Vec<StripPlan>,
    /// True if all of B stays on the device, and each strip is a single tile.
    pub(super) keeps_b: bool,
}

/// Some rows, and the columns of each of their tiles.
pub(super) struct StripPlan {
    pub(super) rows: Range<u64>,
    pub(super) tiles: Vec<Range<u64>>,
}

/// How the mask of a product reaches the device.
pub(super) enum MaskTransfer<'a> {
    /// Each tile's part of the mask is cut out on the host. A product with no mask counts as this case too.
    ByTile,
    /// A strip of it is sent once, and the device cuts out each tile's part.
    ByStrip(&'a Storage),
    /// It has the pattern of A, so the strip of A serves as its strip too.
    WithA(&'a Storage),
}

impl<'a> MaskTransfer<'a> {
    pub(super) fn of(product: &'a PlannedProduct) -> Self {
        let Some(mask) = product.listing_mask().filter(|mask| mask.layout == Layout::ByRow) else {
            return Self::ByTile;
        };
        let Some(pattern) = mask.core.pattern() else { return Self::ByTile };
        let has_pattern_of_a = mask.core.values.iso().is_some()
            && mask.major.hyperlist == product.a.major.hyperlist
            && product.a.core.pattern().is_some_and(|of_a| of_a.is(pattern));
        if has_pattern_of_a { Self::WithA(mask) } else { Self::ByStrip(mask) }
    }
}

/// The tiles of a product, for a device with at least [`min_room`] bytes.
pub(super) fn plan_tiles(product: &PlannedProduct, room: usize) -> Result<TilePlan> {
    let (rows, cols) = product.shape();
    let survey = survey(product)?;
    let room = (room - FIXED_BYTES) as f64;
    let whole_number = |parts: f64| (parts.ceil() as usize).clamp(1, SAMPLES);
    let cut_into =
        |count: f64| survey.strips(0..rows, &vec![1; whole_number(count)]).into_iter().filter(|rows| !rows.is_empty());

    // Only under a mask is the size of a strip's result known well enough to leave it so little room.
    let room_beside_b = room - Point::total_cost(&survey.b);
    if product.listing_mask().is_some() && room_beside_b >= MIN_ROOM_BESIDE_B * room {
        let bytes = Point::total_cost(survey.a.iter().chain(&survey.results));
        let as_one_tile = |rows| StripPlan { rows, tiles: std::iter::once(0..cols).collect() };
        let strips = cut_into(SHARES_BESIDE_B * bytes / room_beside_b).map(as_one_tile).collect();
        return Ok(TilePlan { strips, keeps_b: true });
    }

    let strips_for_a = SHARES * Point::total_cost(&survey.a) / room;
    let strips_for_result = (Point::total_cost(&survey.results) / room).sqrt();
    let with_tiles = |rows: Range<u64>| {
        let tiles = survey.across(&rows, 0..cols, whole_number(SHARES * survey.cost_across(&rows) / room));
        StripPlan { rows, tiles }
    };
    let strips = host::map_each(cut_into(strips_for_a.max(strips_for_result)), with_tiles);
    Ok(TilePlan { strips, keeps_b: false })
}

/// The bytes that the smallest tiles need.
pub(super) fn min_room(product: &PlannedProduct) -> Result<usize> {
    let mut bytes = FIXED_BYTES;
    for (operand, by_outer) in [(&product.a, Layout::ByRow), (&product.b, Layout::ByColumn)] {
        let is_by_outer = operand.layout == by_outer;
        let inner = if is_by_outer { &operand.minor } else { &operand.major };
        // Every tile has offsets for an inner axis that is the major one, and a table for one with a hyperlist.
        let has_inner_offsets = !operand.is_dense() && !is_by_outer;
        let inner_words = usize::from(has_inner_offsets) + 2 * usize::from(inner.hyperlist.is_some());
        bytes += operand.core.bytes() / MIN_SHARE;
        bytes += 8 * inner_words * inner.local_len();
        bytes += 4 * max_outer_length(operand, is_by_outer, inner)? * (4 + product.entry_bytes());
    }
    Ok(bytes.next_multiple_of(1 << 10))
}

/// The entries in the longest row of A, or column of B, which no tile can split.
fn max_outer_length(operand: &Storage, is_by_outer: bool, inner: &Axis) -> Result<usize> {
    let Some(pattern) = operand.core.pattern() else { return Ok(inner.local_len()) };
    let pattern = pattern.host()?;
    if is_by_outer {
        return Ok(pattern.max_length());
    }
    let mut lengths = host::zeroed::<u32>(operand.core.width)?;
    for &index in pattern.indices {
        lengths[index as usize] += 1;
    }
    Ok(lengths.into_iter().max().unwrap_or(0) as usize)
}

/// Samples of where the bytes of the operands and of the result lie.
fn survey(product: &PlannedProduct) -> Result<Survey> {
    let PlannedProduct { a, b, .. } = product;
    let (rows, cols) = (a.row_axis().local_len(), b.col_axis().local_len());
    let mut a_points = Point::sample(a, SAMPLES, (a.core.bytes() + ROW_BYTES * rows) as f64)?;
    let b_points = Point::sample(b, SAMPLES, (b.core.bytes() + COLUMN_BYTES * cols) as f64)?;
    if let MaskTransfer::ByStrip(mask) = MaskTransfer::of(product) {
        a_points.extend(Point::sample(mask, SAMPLES, mask.core.bytes() as f64)?);
    }
    let entry_bytes = (ENTRY_BYTES + 2 * product.semiring.ty().size()) as f64;
    if let Some(mask) = product.listing_mask() {
        let results = Point::sample(mask, SAMPLES, entry_bytes * mask.core.places() as f64)?;
        return Ok(Survey { a: a_points, b: b_points, results });
    }

    let terms = a.core.nnz() as f64 * b.core.nnz() as f64 / a.col_axis().local_len().max(1) as f64;
    let positions = rows as f64 * cols as f64;
    let result_bytes = match product.algorithm {
        Algorithm::Dot => entry_bytes * positions,
        Algorithm::Saxpy(_) => entry_bytes * terms.min(positions),
        Algorithm::Pull(_) | Algorithm::Spmm(_) | Algorithm::Gemm => (2 * product.entry_bytes()) as f64 * positions,
    };
    let mask_bytes = product.mask.as_ref().map_or(0, |mask| mask.storage.core.bytes());
    let bytes_per_point = (result_bytes + mask_bytes as f64) / a_points.len() as f64;
    Ok(Survey::unmasked(a_points, b_points, |_, _| bytes_per_point))
}
