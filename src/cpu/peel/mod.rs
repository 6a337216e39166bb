//! Peeling, for trusses and cores. `rounds.rs` finds what each round removes, and shares that among threads. `edges.rs`
//! and `vertices.rs` say what removing one item does to the others.

mod edges;
mod rounds;
mod vertices;

pub(super) use edges::peel_edges;
pub(super) use vertices::core_numbers;
