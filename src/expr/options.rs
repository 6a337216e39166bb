//! What may be asked of a product beside its operands, as one value.

use super::{Expr, Method};
use crate::matrix::Mask;

/// The mask, the method and the top-k of a product, for a program that learns them at run time. `M` is the type of the
/// mask, which is another for a distributed product.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProductOptions<M = Mask> {
    /// As [`Expr::mask`].
    pub mask: Option<M>,
    /// As [`Expr::method`].
    pub method: Option<Method>,
    /// As [`Expr::largest`], of the entries that the mask allows.
    pub largest: Option<u64>,
}

impl<M> Default for ProductOptions<M> {
    fn default() -> Self {
        Self { mask: None, method: None, largest: None }
    }
}

impl<T> Expr<T, 2> {
    /// The expression with each of the options that is set.
    pub fn with_options(mut self, options: ProductOptions) -> Self {
        if let Some(mask) = options.mask {
            self = self.mask(mask);
        }
        if let Some(method) = options.method {
            self = self.method(method);
        }
        if let Some(count) = options.largest {
            self = self.largest(count);
        }
        self
    }
}
