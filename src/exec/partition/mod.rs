//! Products that are not made whole. One that is about to be thinned or reduced is made in *bands* of rows, on the
//! back end that has its operands. One that does not fit on the GPU is sent there in *tiles*.

mod bands;
mod stack;
mod tile_size;
mod tiled_results;
mod tiles;

pub(super) use bands::{Band, BandUse, evaluate_in_bands, exceeds_limit, for_each_band, for_each_band_of_product};
pub(super) use stack::stack;
pub(super) use tiled_results::{compute_in_tiles, reduce_in_tiles};
