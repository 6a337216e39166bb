//! What users call. Each operation validates its operands, picks a back end, and builds its result.

mod align;
mod placement;
mod product;
mod reduce;
mod runner;
mod select;
mod work;

pub use product::Product;

#[cfg(test)]
mod wide_offsets;
