//! A product that does not fit on the GPU goes there a tile at a time, from operands that stay on the host.
//!
//! A strip of A's rows is uploaded once, and so is that of a mask which lists its positions by row. Two of its tiles
//! are in hand at a time, so that one's copies overlap the other's kernels. Every dot product lies whole in one tile,
//! so the entries are those of the untiled product.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::context::{Context, Filter};
use super::plan::Way;
use super::product::Product;
use super::runner::Runner;
use crate::algebra::{DynMonoid, Scalar};
use crate::device::Device;
use crate::kernel::Wanted;
use crate::plan::{Point, Survey};
use crate::storage::{Array, Core, Format, Layout, Region, Storage, Tile};
use crate::{Error, Result, burble, gpu, host};

const SAMPLES: usize = 1 << 14;
/// Room for status words and the rounding of allocations.
const FIXED_BYTES: usize = 64 << 10;
/// With less than this share of the operands, nearly all the time would go on sending them again and again.
const LEAST_SHARE: usize = 64;
/// The room is shared by a strip and two of its tiles.
const SHARES: f64 = 3.0;
/// The offsets and tallies that two tiles have for each row, and one for each column.
const SLOT_BYTES: [usize; 2] = [40, 8];
/// An entry's index in the mask and in the result, and its task.
const ENTRY_BYTES: usize = 20;

type Work<'a, Out> = dyn Fn(&Product, Context<'_>) -> Result<Out> + Sync + 'a;

struct Tiling<'a, Out> {
    product: &'a Product,
    device: &'a Device,
    gpu: Context<'a>,
    work: &'a Work<'a, Out>,
}

/// What the tiles of some rows share.
struct Strip {
    left: Storage,
    /// Those rows of the mask, if the GPU cuts its tiles.
    mask: Option<Storage>,
}

impl Product {
    pub(super) fn compute_in_tiles(&self, context: Context<'_>, device: &Device) -> Result<Storage> {
        let (shape, ty, bytes) = (self.shape(), self.semiring.output, AtomicUsize::new(0));
        if self.operands.iter().all(Storage::is_complete) && self.listing_mask().is_none() {
            host::ensure_room(u128::from(shape.0) * u128::from(shape.1) * ty.size() as u128)?;
        }
        let tiles = self.each_tile(context, device, &|tile, gpu| {
            let result = tile.compute(gpu, Wanted::Everything)?;
            host::ensure_room(bytes.fetch_add(result.core.bytes(), Relaxed) as u128)?;
            Ok(result.with_core(result.core.with_arrays(Array::off_device)?))
        })?;
        let tiles: Vec<_> = tiles.into_iter().map(|(corner, storage)| Tile { corner, storage }).collect();
        let listed = self.listing_mask();
        let layout = listed.or(tiles.first().map(|tile| &tile.storage)).map_or(Layout::ByRow, |own| own.layout);
        let whole = Storage::joined(shape, layout, ty, tiles)?;
        listed.map_or(Ok(whole.clone()), |mask| whole.to_format(mask.format().min(Format::Sparse)))
    }

    pub(super) fn total_in_tiles(&self, context: Context<'_>, device: &Device, monoid: &DynMonoid) -> Result<Scalar> {
        let totals = self.each_tile(context, device, &|tile, gpu| tile.fused_total(gpu, monoid))?;
        Ok(monoid.of_parts(totals.into_iter().map(|(_, total)| total)))
    }

    /// What `work` makes of each tile that may have entries, with that tile's corner.
    fn each_tile<Out: Send>(
        &self,
        context: Context<'_>,
        device: &Device,
        work: &Work<'_, Out>,
    ) -> Result<Vec<([u64; 2], Out)>> {
        let ((rows, cols), room) = (self.shape(), device.room());
        let least = self.least_room()?;
        if room < least {
            return Err(device.refusal(least as u128));
        }
        let survey = self.survey()?;
        let total = |points: &[Point]| points.iter().map(|point| point.cost).sum::<f64>();
        let (held, made, room) = (total(&survey.operands[0]), total(&survey.results), (room - FIXED_BYTES) as f64);
        let count = |parts: f64| (parts.ceil() as usize).clamp(1, SAMPLES);
        let strips = survey.strips(0..rows, &vec![1; count((SHARES * held / room).max((made / room).sqrt()))]);
        let grid = strips
            .into_iter()
            .filter(|strip| !strip.is_empty())
            .map(|strip| (survey.across(&strip, 0..cols, count(SHARES * survey.cost_across(&strip) / room)), strip));
        let grid: Vec<_> = grid.collect();
        let tiles = grid.iter().map(|(tiles, _)| tiles.len()).sum::<usize>();
        burble::say!("  in {tiles} tiles, from {} strips of rows, to fit in {room} bytes", grid.len());

        let gpu = Context { runner: Runner::Gpu(device), tiles_on: None, ..context };
        let (tiling, mut done) = (Tiling { product: self, device, gpu, work }, Vec::new());
        grid.iter().try_for_each(|(columns, rows)| tiling.strip(rows, columns, &mut done)).map(|()| done)
    }

    /// The mask, if its strips go to the GPU whole; and whether they then share their pattern with those of A.
    fn mask_in_strips(&self) -> Option<(&Storage, bool)> {
        let (mask, left) = (self.listing_mask().filter(|mask| mask.layout == Layout::ByRow)?, &self.operands[0]);
        let pattern = mask.core.pattern()?;
        let is_shared = mask.core.values.iso().is_some()
            && mask.major.hyperlist == left.major.hyperlist
            && left.core.pattern().is_some_and(|own| own.is(pattern));
        Some((mask, is_shared))
    }

    /// The bytes that the smallest tiles need.
    fn least_room(&self) -> Result<usize> {
        let mut bytes = FIXED_BYTES;
        for (Storage { layout, major, minor, core }, outer) in
            self.operands.iter().zip([Layout::ByRow, Layout::ByColumn])
        {
            let (is_along, pattern) = (*layout == outer, core.pattern().map(|pattern| pattern.host()).transpose()?);
            let inner = if is_along { minor } else { major };
            let longest = match pattern {
                None => inner.local_len(),
                Some(own) if is_along => (0..core.vectors).map(|vector| own.range(vector).len()).max().unwrap_or(0),
                Some(own) => {
                    let mut lengths = host::zeroed::<u32>(core.width)?;
                    own.indices.iter().for_each(|&index| lengths[index as usize] += 1);
                    lengths.into_iter().max().unwrap_or(0) as usize
                }
            };
            // Every tile has offsets for an inner axis that is the major one, and a table for one with labels.
            let whole = usize::from(pattern.is_some() && !is_along) + 2 * usize::from(inner.hyperlist.is_some());
            bytes +=
                core.bytes() / LEAST_SHARE + 8 * whole * inner.local_len() + 4 * longest * (4 + self.entry_bytes());
        }
        Ok(bytes.next_multiple_of(1 << 10))
    }

    fn survey(&self) -> Result<Survey> {
        let [a, b] = [0, 1].map(|side| {
            let own = &self.operands[side];
            own.sample(SAMPLES, (own.core.bytes() + SLOT_BYTES[side] * own.axes()[side].local_len()) as f64)
        });
        let (mut operands, each) = ([a?, b?], (ENTRY_BYTES + 2 * self.semiring.ty().size()) as f64);
        if let Some((mask, false)) = self.mask_in_strips() {
            operands[0].extend(mask.sample(SAMPLES, mask.core.bytes() as f64)?);
        }
        if let Some(mask) = self.listing_mask() {
            return Ok(Survey { operands, results: mask.sample(SAMPLES, each * mask.core.places() as f64)? });
        }
        let ([a, b], masked) = (&self.operands, self.mask.as_ref().map_or(0, |mask| mask.storage.core.bytes()));
        let terms = a.core.nnz() as f64 * b.core.nnz() as f64 / a.axes()[1].local_len().max(1) as f64;
        let positions = a.axes()[0].local_len() as f64 * b.axes()[1].local_len() as f64;
        let made = match self.way {
            Way::Dot => each * positions,
            Way::Rows(_) => each * terms.min(positions),
            Way::Dense(_) | Way::Gemm => (2 * self.entry_bytes()) as f64 * positions,
        };
        let each = (made + masked as f64) / operands[0].len() as f64;
        Ok(Survey::unmasked(operands, |_, _| each))
    }
}

impl<Out: Send> Tiling<'_, Out> {
    fn strip(&self, rows: &Range<u64>, columns: &[Range<u64>], done: &mut Vec<([u64; 2], Out)>) -> Result<()> {
        let (strip, waiting) = match self.shared_by(rows) {
            Err(Error::OutOfMemory { .. }) => {
                return columns.iter().try_for_each(|own| self.alone([rows.clone(), own.clone()], done));
            }
            strip => (strip?, Mutex::new(columns.iter())),
        };
        let attempts = host::map_each(0..2, |_| {
            let next = || host::lock(&waiting).next();
            let regions = std::iter::from_fn(next).map(|own| [rows.clone(), own.clone()]);
            let attempts = regions.map(|region| match self.attempt(&strip, &region) {
                Err(Error::OutOfMemory { .. }) => Ok((region, None)),
                outcome => outcome.map(|out| (region, Some(out))),
            });
            attempts.collect::<Result<Vec<_>>>()
        });
        drop(strip);
        let mut attempts: Vec<_> = attempts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        attempts.sort_by_key(|attempt| attempt.0[1].start);
        for (region, outcome) in attempts {
            match outcome {
                Some(out) => done.extend(out.map(|out| (corner(&region), out))),
                None => self.alone(region, done)?,
            }
        }
        Ok(())
    }

    /// Gives a tile all the room, and halves it for as long as that is too little.
    fn alone(&self, region: Region, done: &mut Vec<([u64; 2], Out)>) -> Result<()> {
        let strip = self.operand(0, &region[0]).map(|left| Strip { left, mask: None });
        let refusal = match strip.and_then(|strip| self.attempt(&strip, &region)) {
            Err(refusal @ Error::OutOfMemory { .. }) => refusal,
            outcome => return outcome.map(|out| done.extend(out.map(|out| (corner(&region), out)))),
        };
        let axes = [0, 1].map(|side| self.product.operands[side].axes()[side]);
        let slots = [0, 1].map(|side| {
            axes[side].local_indices_below(region[side].start)..axes[side].local_indices_below(region[side].end)
        });
        let side = usize::from(slots[1].len() > slots[0].len());
        if slots[side].len() < 2 {
            return Err(refusal);
        }
        burble::say!("  that tile is too large, and is halved");
        let (middle, mut halves) =
            (axes[side].global_index(slots[side].start.midpoint(slots[side].end)), [region.clone(), region]);
        (halves[0][side].end, halves[1][side].start) = (middle, middle);
        halves.into_iter().try_for_each(|half| self.alone(half, done))
    }

    /// Some rows of A or some columns of B. What is uploaded of them goes when they are dropped.
    fn operand(&self, side: usize, outer: &Range<u64>) -> Result<Storage> {
        let mut region = crate::storage::whole(self.product.operands[side].shape());
        region[side] = outer.clone();
        self.sent(&self.product.operands[side], &region)
    }

    fn shared_by(&self, rows: &Range<u64>) -> Result<Strip> {
        let left = self.operand(0, rows)?;
        let mask = self.product.mask_in_strips().map(|(mask, is_shared)| match is_shared {
            true => Ok(Storage {
                minor: mask.minor.clone(),
                ..left.with_core(Core { width: mask.core.width, ..left.core.with_values(mask.core.values.clone()) })
            }),
            false => self.sent(mask, &[rows.clone(), 0..mask.shape().1]),
        });
        Ok(Strip { mask: mask.transpose()?, left })
    }

    /// A window that shares no array with its matrix, which would keep the array's copy on the GPU. Whole vectors go
    /// there straight from the matrix.
    fn sent(&self, matrix: &Storage, region: &Region) -> Result<Storage> {
        let (majors, minors) = matrix.layout.order(&region[0], &region[1]);
        let (major, vectors) = matrix.major.window(majors);
        if *minors == (0..matrix.minor.len) && matrix.core.present().is_none() && !vectors.is_empty() {
            let core = gpu::cut_vectors(self.device, &matrix.core, vectors, gpu::Sending::Part)?;
            return Ok(Storage { major, ..matrix.with_core(core) });
        }
        let window = matrix.window(region)?;
        Ok(if window.core.is(&matrix.core) {
            window.with_core(window.core.with_arrays(Array::off_device)?)
        } else {
            window
        })
    }

    fn attempt(&self, Strip { left, mask: strip }: &Strip, region: &Region) -> Result<Option<Out>> {
        let window = |whole: &Storage| match strip {
            Some(strip) => self.gpu.window(strip, &[0..strip.shape().0, region[1].clone()]),
            None => self.sent(whole, region),
        };
        let mask = self.product.mask.as_ref();
        let mask = mask.map(|mask| Ok(Filter { storage: window(&mask.storage)?, ..*mask })).transpose()?;
        if left.core.nnz() == 0 || mask.as_ref().is_some_and(|own| !own.complemented && own.storage.core.nnz() == 0) {
            return Ok(None);
        }
        let right = self.operand(1, &region[1])?;
        if right.core.nnz() == 0 {
            return Ok(None);
        }
        let _span = burble::span!("tile");
        burble::say!("  tile: rows {:?}, columns {:?}", region[0], region[1]);
        (self.work)(&Product { operands: [left.clone(), right], mask, ..*self.product }, self.gpu).map(Some)
    }
}

fn corner(region: &Region) -> [u64; 2] {
    [region[0].start, region[1].start]
}
