//! Decides how an expression is computed. Everything here is a pure function, which runs no kernel.
//!
//! - `schedule` cuts an expression into `pipeline`s. A pipeline is a source of entries, such as a product, and the
//!   steps that are fused with it.
//! - `placement` chooses the back end, from an `estimate` of the schedule's cost.
//! - `product` chooses the algorithm of each product, from a `profile` of its operands.
//! - `survey` chooses the tiles of a product that is too large for one device.
//!
//! All of them take their costs from `cost`. The formats of results are chosen by `storage/policy.rs`.

pub(crate) mod cost;
mod estimate;
mod pipeline;
mod placement;
mod product;
mod profile;
mod schedule;
mod survey;

pub(crate) use pipeline::{Pipeline, Start};
pub(crate) use placement::{TimeEstimate, Workload};
pub(crate) use product::{Algorithm, PlannerInput, ProductPlan};
pub(crate) use profile::{Factor, MaskMatrix};
pub(crate) use schedule::{Consumer, Schedule};
pub(crate) use survey::{Point, Survey};
