//! An array's items as a user takes them: a slice or a `Vec` of their own type.

use std::sync::Arc;

use super::Array;
use crate::algebra::Element;
use crate::{Result, host};

impl Array {
    /// The items as a `Vec` of a type of their size. It is their own allocation, unless that is shared or has another
    /// alignment.
    pub(crate) fn into_vec<Item: bytemuck::Pod + Send + Sync>(mut self) -> Result<Vec<Item>> {
        self.bytes()?;
        if let Some(places) = Arc::get_mut(&mut self.0)
            && let Some(items) = places.host.get_mut().and_then(Arc::get_mut)
            && let Some(taken) = items.take_vec()
        {
            return Ok(taken);
        }
        let items = host::typed::<Item>(self.bytes()?);
        host::in_pieces(items.len(), &|start, piece| piece.copy_from_slice(&items[start..][..piece.len()]))
    }

    /// As [`Self::into_vec`], for items of type `T`.
    pub(crate) fn into_elements<T: Element>(self) -> Result<Vec<T>> {
        assert_eq!(self.ty(), T::TYPE);
        // The standard library collects this in place.
        Ok(self.into_vec::<T::Pod>()?.into_iter().map(T::from_pod).collect())
    }

    /// As [`Self::host`], for `bool` too.
    pub(crate) fn elements<T: Element>(&self) -> Result<&[T]> {
        assert_eq!(self.ty(), T::TYPE);
        Ok(T::slice_from_pod(host::typed(self.bytes()?)))
    }
}
