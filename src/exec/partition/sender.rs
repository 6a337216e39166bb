//! Sends parts of a product's operands to the device.

use std::ops::Range;

use super::tile_size::MaskTransfer;
use crate::Result;
use crate::exec::mxm::PlannedProduct;
use crate::kernel::DeviceMemory;
use crate::storage::{Array, Core, Region, Storage};

/// Where a tile's result may be kept until its strip is collected.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ResultPlace {
    Host,
    HostOrDevice,
}

/// What the tiles of some rows share on the device.
pub(super) struct Strip {
    pub(super) a: Storage,
    /// Those rows of the mask, if the device cuts out each tile's part.
    pub(super) mask: Option<Storage>,
    /// All of B, if the strip is a single tile.
    pub(super) b: Option<Storage>,
    pub(super) result_place: ResultPlace,
}

pub(super) struct Sender<'a> {
    product: &'a PlannedProduct,
    device: &'a dyn DeviceMemory,
    keeps_b: bool,
    /// All of B on the device, between the strips of a plan that keeps it there.
    kept_b: Option<Storage>,
}

impl<'a> Sender<'a> {
    pub(super) fn new(product: &'a PlannedProduct, device: &'a dyn DeviceMemory, keeps_b: bool) -> Self {
        Self { product, device, keeps_b, kept_b: None }
    }

    pub(super) fn holds_b(&self) -> bool {
        self.kept_b.is_some()
    }

    /// Frees the room that B takes. The next strip sends it again.
    pub(super) fn release_b(&mut self) {
        self.kept_b = None;
    }

    pub(super) fn send_rows_of_a(&self, rows: &Range<u64>) -> Result<Storage> {
        let PlannedProduct { a, b, .. } = self.product;
        let region = Region { rows: rows.clone(), cols: 0..a.shape().1 };
        match &self.kept_b {
            // A and B have the same arrays, so the rows are on the device already.
            Some(kept) if a.core.is(&b.core) && a.core.pattern().is_some() => {
                self.send(&a.with_core(kept.core.clone()), &region)
            }
            _ => self.send(a, &region),
        }
    }

    pub(super) fn send_columns_of_b(&self, cols: &Range<u64>) -> Result<Storage> {
        self.send(&self.product.b, &Region { rows: 0..self.product.b.shape().0, cols: cols.clone() })
    }

    pub(super) fn send_strip(&mut self, rows: &Range<u64>) -> Result<Strip> {
        if self.keeps_b && self.kept_b.is_none() {
            self.kept_b = Some(self.send_columns_of_b(&(0..self.product.shape().1))?);
        }
        let a = self.send_rows_of_a(rows)?;
        let mask = match MaskTransfer::of(self.product) {
            MaskTransfer::ByTile => None,
            MaskTransfer::ByStrip(mask) => {
                Some(self.send(mask, &Region { rows: rows.clone(), cols: 0..mask.shape().1 })?)
            }
            MaskTransfer::WithA(mask) => {
                let core = Core { width: mask.core.width, ..a.core.with_values(mask.core.values.clone()) };
                Some(Storage { layout: a.layout, major: a.major.clone(), minor: mask.minor.clone(), core })
            }
        };
        let result_place = if self.keeps_b { ResultPlace::HostOrDevice } else { ResultPlace::Host };
        Ok(Strip { a, mask, b: self.kept_b.clone(), result_place })
    }

    /// A window that shares no array with its matrix, so that its copy on the device goes when it is dropped. Whole
    /// vectors go there straight from the matrix.
    pub(super) fn send(&self, matrix: &Storage, region: &Region) -> Result<Storage> {
        let (majors, minors) = matrix.layout.order(&region.rows, &region.cols);
        let (major, vectors) = matrix.major.window(majors);
        if *minors == (0..matrix.minor.len) && matrix.core.present().is_none() && !vectors.is_empty() {
            let core = self.device.send_vectors(&matrix.core, vectors)?;
            return Ok(Storage { layout: matrix.layout, major, minor: matrix.minor.clone(), core });
        }
        let window = matrix.window(region)?;
        if window.core.is(&matrix.core) {
            return Ok(window.with_core(window.core.with_arrays(Array::off_device)?));
        }
        Ok(window)
    }
}
