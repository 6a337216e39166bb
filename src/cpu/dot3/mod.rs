//! The masked product by dot products: `C(v, i) = a[v] · b[i]` for each entry `(v, i)` of the mask.
//!
//! The operands may have any format. They have the same width, and they and the mask have entries. The cost is about
//! the sum, over the mask's entries, of the length of the shorter vector.
//!
//! Of each pair of vectors, one is *resident*: it stays in registers or in a bitmap while several entries use it. The
//! other is *streamed* past it. Entries go through three stages, in batches that fit in L1:
//!
//! 1. `schedule/` deals the entries to threads, and chooses the resident vector of each.
//! 2. `cpu/matching/` finds the indices that each pair has in common. It does not depend on the semiring or its type.
//! 3. `worker.rs` multiplies the values at those matches, and reduces the terms.
//!
//! Where many indices match, `scattered/` replaces the last two stages. It scatters the resident vector's values into a
//! dense table, and one loop then matches, multiplies and adds. `marked.rs` replaces them with a table of
//! bytes if matches are only counted and most vectors have one length, as in a mesh.
//!
//! `store.rs` then writes the results to a matrix and removes the zombies, which are the entries with no match; or
//! `reduce.rs` reduces them to a scalar. `full.rs` takes the place of the three stages if both operands are full.

mod full;
mod marked;
mod reduce;
mod scattered;
mod schedule;
mod store;
mod worker;

pub(super) use reduce::dot3_reduce;
pub(super) use store::dot3;
