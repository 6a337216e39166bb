//! Pure functions that choose how to compute.

mod survey;

pub(crate) use survey::{Point, Survey};
