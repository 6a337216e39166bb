//! A product that does not fit on the GPU goes there a tile at a time, from operands that stay on the host.
//!
//! A strip of A's rows is uploaded once, and so is that of a mask which lists its positions by row. Two of its tiles
//! are in hand at a time, so that one's copies overlap the other's kernels. If there is room for all of B, it too is
//! uploaded once, and each strip is a single tile. Every dot product lies whole in one tile, so the entries are those of
//! the untiled product.

use std::ops::Range;
use std::sync::Mutex;

use super::sender::{ResultPlace, Sender, Strip};
use super::tile_size::{StripPlan, TilePlan, min_room, plan_tiles};
use crate::burble::{Activity, Timer};
use crate::exec::mxm::PlannedProduct;
use crate::exec::{Context, Placement};
use crate::kernel::DeviceMemory;
use crate::kernel::Timed;
use crate::storage::{Axis, Position, Region};
use crate::{Error, Result, burble, host};

const TILES_IN_HAND: usize = 2;

/// What is made of one tile's product, on the device.
pub(super) type Work<'a, Out> = dyn Fn(Context<'_>, &PlannedProduct, ResultPlace) -> Result<Out> + Sync + 'a;

/// What was made of a tile, and the row and column at which the tile begins.
pub(super) struct Finished<Out> {
    pub(super) corner: Position,
    pub(super) out: Out,
}

struct Tiling<'a, Out> {
    product: &'a PlannedProduct,
    sender: Sender<'a>,
    on_device: Context<'a>,
    work: &'a Work<'a, Out>,
}

/// Takes what was made of the tiles in some rows. It is told how many threads it may use.
pub(super) type Collect<'a, Out> = dyn FnMut(Range<u64>, Vec<Finished<Out>>, usize) -> Result<()> + Send + 'a;

/// Has `work` done to each tile that may have entries. `collect` is given each strip in turn, while the next is computed.
pub(super) fn for_each_strip<Out: Send>(
    context: Context<'_>,
    device: &dyn DeviceMemory,
    product: &PlannedProduct,
    work: &Work<'_, Out>,
    collect: &mut Collect<'_, Out>,
) -> Result<()> {
    let room = device.room();
    let planning = Timer::host("choose the tiles");
    let min_room = min_room(product)?;
    if room < min_room {
        return Err(device.refusal(min_room as u128));
    }
    let TilePlan { strips, keeps_b } = plan_tiles(product, room)?;
    drop(planning);
    let tiles: usize = strips.iter().map(|strip| strip.tiles.len()).sum();
    burble::say!(
        "tiles",
        tiles,
        "the product is computed in {tiles} tiles, from {} strips of rows, to fit in {room} bytes",
        strips.len()
    );

    if keeps_b {
        burble::say!("kept operand", "B", "all of B stays on the GPU");
    }

    let _timer = Timer::host("cut out the tiles");
    let timed = Timed(device);
    let on_device = Context { placement: Placement::Gpu, kernels: timed.if_wanted(), ..context };
    let mut tiling = Tiling { product, sender: Sender::new(product, device, keeps_b), on_device, work };
    let threads = rayon::current_num_threads();
    let mut waiting = None;
    for strip in &strips {
        let mut finished = Vec::new();
        let mut collected = Ok(());
        let mut waiting_for_join = None;
        rayon::in_place_scope(|scope| {
            if let Some((rows, tiles)) = waiting.take() {
                // The other threads are left for the copies to and from the device.
                let collect = &mut *collect;
                let collected = &mut collected;
                scope.spawn(move |_| *collected = collect(rows, tiles, threads.div_ceil(2)));
            }
            let outcome = tiling.run_strip(strip, &mut finished);
            waiting_for_join = Some(Timer::new("wait for tiles to be joined", Activity::Waiting));
            outcome
        })?;
        drop(waiting_for_join);
        collected?;
        waiting = Some((strip.rows.clone(), finished));
    }
    waiting.map_or(Ok(()), |(rows, tiles)| collect(rows, tiles, threads))
}

impl<Out: Send> Tiling<'_, Out> {
    fn run_strip(&mut self, plan: &StripPlan, finished: &mut Vec<Finished<Out>>) -> Result<()> {
        let regions = plan.tiles.iter().map(|cols| Region { rows: plan.rows.clone(), cols: cols.clone() });
        let strip = match self.sender.send_strip(&plan.rows) {
            Ok(strip) => strip,
            Err(Error::OutOfMemory { .. }) => {
                return regions.into_iter().try_for_each(|tile| self.run_again(tile, finished));
            }
            Err(cause) => return Err(cause),
        };
        let waiting = Mutex::new(regions);
        let take_tiles = |_| {
            let mut attempts = Vec::new();
            loop {
                let Some(region) = host::lock(&waiting).next() else { return Ok(attempts) };
                match self.run_tile(&strip, &region) {
                    outcome @ (Ok(_) | Err(Error::OutOfMemory { .. })) => attempts.push((region, outcome)),
                    Err(cause) => return Err(cause),
                }
            }
        };
        // The burble times what one thread does.
        let in_hand = if burble::is_timing() { 1 } else { TILES_IN_HAND };
        let attempts = host::map_each(0..in_hand, take_tiles).into_iter().collect::<Result<Vec<_>>>()?;
        drop(strip);

        // The order of the results must not depend on which thread took which tile.
        let mut attempts: Vec<_> = attempts.into_iter().flatten().collect();
        attempts.sort_by_key(|(region, _)| region.cols.start);
        for (region, outcome) in attempts {
            match outcome {
                Ok(tile) => finished.extend(tile),
                Err(_) => self.run_again(region, finished)?,
            }
        }
        Ok(())
    }

    /// Runs a tile that did not fit. B would take long to send again, so if it is kept, each half of the tile's rows is
    /// first tried beside it.
    fn run_again(&mut self, region: Region, finished: &mut Vec<Finished<Out>>) -> Result<()> {
        if !self.sender.holds_b() {
            return self.run_alone(region, finished);
        }
        say_halved(&region);
        let middle = region.rows.start.midpoint(region.rows.end);
        let halves = [region.rows.start..middle, middle..region.rows.end];
        for rows in halves.into_iter().filter(|rows| !rows.is_empty()) {
            let half = Region { rows, cols: region.cols.clone() };
            let strip = self.sender.send_strip(&half.rows);
            match strip.and_then(|strip| self.run_tile(&Strip { result_place: ResultPlace::Host, ..strip }, &half)) {
                Ok(tile) => finished.extend(tile),
                Err(Error::OutOfMemory { .. }) => self.run_alone(half, finished)?,
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    /// Gives a tile all the room, and halves it for as long as that is too little.
    fn run_alone(&mut self, region: Region, finished: &mut Vec<Finished<Out>>) -> Result<()> {
        self.sender.release_b();
        let Region { rows, cols } = region.clone();
        let strip = self.sender.send_rows_of_a(&rows).map(|a| Strip {
            a,
            mask: None,
            b: None,
            result_place: ResultPlace::Host,
        });
        let refusal = match strip.and_then(|strip| self.run_tile(&strip, &region)) {
            Ok(tile) => {
                finished.extend(tile);
                return Ok(());
            }
            Err(refusal @ Error::OutOfMemory { .. }) => refusal,
            Err(cause) => return Err(cause),
        };
        let (row_axis, col_axis) = (self.product.a.row_axis(), self.product.b.col_axis());
        let in_use = |axis: &Axis, range: &Range<u64>| {
            axis.local_indices_below(range.start)..axis.local_indices_below(range.end)
        };
        let (local_rows, local_cols) = (in_use(row_axis, &rows), in_use(col_axis, &cols));
        let halves = if local_rows.len().max(local_cols.len()) < 2 {
            return Err(refusal);
        } else if local_rows.len() >= local_cols.len() {
            let middle = row_axis.global_index(local_rows.start.midpoint(local_rows.end));
            [Region { rows: rows.start..middle, cols: cols.clone() }, Region { rows: middle..rows.end, cols }]
        } else {
            let middle = col_axis.global_index(local_cols.start.midpoint(local_cols.end));
            [Region { rows: rows.clone(), cols: cols.start..middle }, Region { rows, cols: middle..cols.end }]
        };
        say_halved(&region);
        halves.into_iter().try_for_each(|half| self.run_alone(half, finished))
    }

    /// It gives `None` if the tile is sure to have no entries.
    fn run_tile(&self, strip: &Strip, region: &Region) -> Result<Option<Finished<Out>>> {
        let Region { rows, cols } = region;
        let mask = match (&self.product.mask, &strip.mask) {
            (None, _) => None,
            (Some(mask), None) => Some(mask.with_storage(self.sender.send(&mask.storage, region)?)),
            (Some(mask), Some(in_strip)) => {
                let within_strip = Region { rows: 0..in_strip.shape().0, cols: cols.clone() };
                Some(mask.with_storage(self.on_device.window(in_strip, &within_strip)?))
            }
        };
        let allows_nothing = mask.as_ref().is_some_and(|mask| !mask.complemented && mask.storage.core.nnz() == 0);
        if strip.a.core.nnz() == 0 || allows_nothing {
            return Ok(None);
        }
        let b = match &strip.b {
            Some(b) => b.clone(),
            None => self.sender.send_columns_of_b(cols)?,
        };
        if b.core.nnz() == 0 {
            return Ok(None);
        }
        burble::say!("tile", format_args!("{region:?}"), "tile: rows {rows:?}, columns {cols:?}");
        let tile = PlannedProduct { a: strip.a.clone(), b, mask, ..self.product.clone() };
        let out = (self.work)(self.on_device, &tile, strip.result_place)?;
        Ok(Some(Finished { corner: region.corner(), out }))
    }
}

fn say_halved(region: &Region) {
    burble::say!("halved tile", format_args!("{region:?}"), "a tile is too large, and is halved");
}
