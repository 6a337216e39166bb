//! Matrices that are spread over the ranks of an MPI job, with their products and a triangle count.
//!
//! Every rank makes the same calls in the same order. If one fails, that call fails on all, and so does each later one.
//!
//! ```no_run
//! use maskmul::Engine;
//! use maskmul::algebra::{Plus, Semiring, Pair};
//! use maskmul::dist::{DistMatrix, World};
//!
//! let world = World::start()?;
//! let engine = Engine::builder().gpu_in_turn(world.local_rank()).threads(world.threads()).build()?;
//! let l = DistMatrix::read(&world, "lower.mtx", Default::default())?;
//! let wedges = l.mxm(&l.t(), Semiring::<u64>::new(Plus, Pair)).mask(l.structure());
//! let triangles = wedges.reduce(Plus, &engine)?;
//! if world.rank() == 0 {
//!     println!("{triangles}");
//! }
//! # Ok::<(), maskmul::Error>(())
//! ```

// `world` is the only file that calls MPI. On top of it, `partition` chooses a region for each rank and `exchange`
// moves tiles to those regions, as `parcel`s. The public types are built from these two steps.

mod build;
mod cores;
mod edges;
mod exchange;
mod graph;
mod mask;
mod matrix;
mod parcel;
mod partition;
mod product;
mod world;

pub use graph::DistGraph;
pub use mask::DistMask;
pub use matrix::DistMatrix;
pub use product::DistProduct;
pub use world::World;
