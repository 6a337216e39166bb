//! Masks: which positions of a result are wanted.

use std::fmt::{self, Debug};
use std::ops::Not;

use super::{Matrix, Storage};
use crate::algebra::Element;

/// The positions at which a result may have entries. `!mask` allows all the others.
#[derive(Clone)]
pub struct Mask {
    /// An entry allows its position if its value is true when cast to `bool`.
    pub(crate) storage: Storage,
    pub(crate) complemented: bool,
}

impl<T: Element> Matrix<T> {
    /// The mask that allows every position with an entry, whatever its value.
    pub fn structure(&self) -> Mask {
        self.filled(true).values()
    }

    /// The mask that allows every position with an entry that is not zero or `false`.
    pub fn values(&self) -> Mask {
        Mask { storage: self.storage.clone(), complemented: false }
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
        let kind = if self.storage.core.values.iso() == Some(true) { "structural" } else { "valued" };
        write!(f, "{}, {kind}{}", self.storage, if self.complemented { ", complemented" } else { "" })
    }
}
