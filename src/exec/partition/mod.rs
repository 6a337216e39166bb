//! Products that are not computed in one piece. One that is about to be filtered or reduced is computed in *bands* of
//! rows, on the back end that has its operands. One that does not fit on the GPU is sent there in *tiles*, which are
//! rectangles of the result.

mod bands;
mod sender;
mod stack;
mod tile_size;
mod tiled_results;
mod tiles;

pub(super) use bands::{Band, BandUse, evaluate_in_bands, exceeds_limit, for_each_band, for_each_band_of_product};
pub(super) use stack::stack;
pub(super) use tiled_results::{compute_in_tiles, reduce_in_tiles};
