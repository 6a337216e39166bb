//! The element types: what they are, what can be done with each, and how one is cast to another.

pub(super) mod element;
pub(super) mod number;
pub(super) mod pod;
pub(super) mod promotion;
pub(super) mod scalar;
