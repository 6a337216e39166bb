//! A matrix whose element type is known only at run time.

use std::fmt::{self, Debug};

use super::{Mask, Matrix, Storage};
use crate::Result;
use crate::algebra::{Element, Type};

/// A matrix of any element type, as files give it.
#[derive(Clone)]
pub struct AnyMatrix {
    ty: Type,
    pub(crate) storage: Storage,
}

impl<T: Element> From<Matrix<T>> for AnyMatrix {
    fn from(matrix: Matrix<T>) -> Self {
        Self { ty: T::TYPE, storage: matrix.storage }
    }
}

impl AnyMatrix {
    /// The type of the values.
    pub fn element_type(&self) -> Type {
        self.ty
    }

    /// The matrix with every value converted as by [`Element::cast`]. To its own type, nothing is copied.
    pub fn cast<T: Element>(&self) -> Result<Matrix<T>> {
        self.storage.cast::<T>().map(Matrix::new)
    }

    /// The positions of the entries, all with the value `true`.
    pub fn pattern(&self) -> Matrix<bool> {
        Matrix::new(self.storage.with_core(self.storage.core.without_values()))
    }

    /// As [`Matrix::t`].
    pub fn t(&self) -> Self {
        Self { ty: self.ty, storage: self.storage.transposed() }
    }

    /// As [`Matrix::values`].
    pub fn values(&self) -> Mask {
        Mask { storage: self.storage.clone(), complemented: false }
    }
}

impl Debug for AnyMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "AnyMatrix({}, {})", self.ty, self.storage)
    }
}
