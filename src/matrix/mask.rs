//! Masks: which positions of a result are wanted.

use std::fmt::{self, Debug};
use std::ops::Not;

use crate::matrix::Tensor;
use crate::storage::Stored;

/// The positions at which a result may have entries. `!mask` allows all the others.
#[derive(Clone)]
pub struct Mask {
    /// An entry allows its position if its value is true when cast to `bool`.
    pub(crate) stored: Stored,
    pub(crate) complemented: bool,
}

impl<T, const AXES: usize> Tensor<T, AXES> {
    /// The mask that allows every position with an entry, whatever its value.
    pub fn structure(&self) -> Mask {
        self.filled(true).values()
    }

    /// The mask that allows every position with an entry that is not zero or `false`.
    pub fn values(&self) -> Mask {
        Mask { stored: self.stored.clone(), complemented: false }
    }
}

impl Mask {
    /// The mask for the transpose of what this one masks.
    pub(crate) fn transposed(&self) -> Self {
        Self { stored: self.stored.transposed(), complemented: self.complemented }
    }
}

impl Not for Mask {
    type Output = Self;

    fn not(self) -> Self {
        Self { complemented: !self.complemented, ..self }
    }
}

impl Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = if self.complemented { "!" } else { "" };
        write!(f, "{not}Mask({})", self.stored)
    }
}
