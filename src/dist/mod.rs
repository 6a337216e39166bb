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

mod cores;
mod exchange;
mod graph;
mod matrix;
mod partition;
mod product;
mod world;

pub use graph::DistGraph;
pub use matrix::{DistMask, DistMatrix};
pub use product::DistProduct;
pub use world::World;
