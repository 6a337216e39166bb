//! An immutable array that is on the host, on the device or on both, and moves when it is first needed.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use crate::algebra::{Element, Type};
use crate::device::{Buffer, Device};
use crate::{Result, with_type};

/// Clones share the data, and every copy of it that is made later.
#[derive(Clone)]
pub(crate) struct Array(Arc<Places>);

struct Places {
    ty: Type,
    len: usize,
    host: OnceLock<Box<dyn Any + Send + Sync>>,
    device: OnceLock<Buffer>,
}

impl<T: Element> From<Vec<T>> for Array {
    fn from(items: Vec<T>) -> Self {
        let len = items.len();
        Self(Arc::new(Places {
            ty: T::TYPE,
            len,
            host: OnceLock::from(Box::new(items) as Box<_>),
            device: OnceLock::new(),
        }))
    }
}

impl Array {
    pub(crate) fn from_device(buffer: Buffer, ty: Type, len: usize) -> Self {
        Self(Arc::new(Places { ty, len, host: OnceLock::new(), device: buffer.into() }))
    }

    /// An array on the device for a kernel to fill.
    pub(crate) fn allocate(device: &Device, ty: Type, len: usize) -> Result<Self> {
        Ok(Self::from_device(device.allocate(len, ty.size())?, ty, len))
    }

    pub(crate) fn ty(&self) -> Type {
        self.0.ty
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len() * self.ty().size()
    }

    /// Whether the two are clones of one array.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn is_on_host(&self) -> bool {
        self.0.host.get().is_some()
    }

    pub(crate) fn is_on_device(&self) -> bool {
        self.0.device.get().is_some()
    }

    /// The items, which must be of type `T`.
    ///
    /// No lock is held during a copy: the copy runs on rayon's threads, which may come here for the same array.
    pub(crate) fn host<T: Element>(&self) -> Result<&[T]> {
        if let (None, Some(buffer)) = (self.0.host.get(), self.0.device.get()) {
            let _ = self.0.host.set(Box::new(buffer.download::<T>(self.len())?));
        }
        Ok(self
            .0
            .host
            .get()
            .and_then(|items| items.downcast_ref::<Vec<T>>())
            .expect("an array is read as its own type"))
    }

    /// The address of the items on the device.
    pub(crate) fn device(&self, device: &Device) -> Result<u64> {
        if let Some(buffer) = self.0.device.get() {
            return Ok(buffer.address());
        }
        let uploaded = with_type!(self.ty(), T => device.upload(self.host::<T>()?)?);
        Ok(self.0.device.get_or_init(|| uploaded).address())
    }

    /// As [`Self::device`], with a null address for no array.
    pub(crate) fn address(array: Option<&Self>, device: &Device) -> Result<u64> {
        array.map_or(Ok(0), |array| array.device(device))
    }

    /// The array of `self[position(k)]` for `k` in `0..len`, made on the host.
    pub(crate) fn gather(&self, len: usize, position: &(dyn Fn(usize) -> usize + Sync)) -> Result<Self> {
        with_type!(self.ty(), T => {
            let items = self.host::<T>()?;
            Ok(crate::host::tabulate(len, |k| items[position(k)])?.into())
        })
    }

    /// Every item cast to `T`, on the host.
    pub(crate) fn cast<T: Element>(&self) -> Result<Self> {
        if self.ty() == T::TYPE {
            return Ok(self.clone());
        }
        let cast = with_type!(self.ty(), From => {
            let items = self.host::<From>()?;
            crate::host::in_pieces::<T>(self.len(), &|start, places| {
                places.iter_mut().zip(&items[start..]).for_each(|(place, item)| *place = item.cast());
            })
        });
        cast.map(Self::from)
    }
}
