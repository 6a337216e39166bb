//! An array that is on the host, on the device or on both, and moves when it is first needed.

mod elements;

use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::algebra::{Element, Scalar, Type, cast_each};
use crate::burble::Timer;
use crate::device::{Buffer, Device, Ptr, Untyped, Uploadable};
use crate::host::{self, Items};

/// Clones share the data, and every copy of it that is made later. It changes only while it has no clone.
#[derive(Clone)]
pub(crate) struct Array(Arc<Places>);

struct Places {
    ty: Type,
    len: usize,
    /// Another array may have the same items, with its own copy on the device or with none.
    host: OnceLock<Arc<Items>>,
    device: OnceLock<Buffer>,
}

/// Unmapping a large array takes long enough to show in the burble.
impl Drop for Places {
    fn drop(&mut self) {
        if let Some(items) = self.host.take() {
            let _timer = Timer::allocation("free", items.bytes().len() as u128);
            drop(items);
        }
    }
}

impl Uploadable for Places {
    fn device_copy(&self) -> &OnceLock<Buffer> {
        &self.device
    }

    fn host_bytes(&self) -> &[u8] {
        self.host.get().expect("an array is somewhere").bytes()
    }
}

impl<T: Element> From<Vec<T>> for Array {
    fn from(items: Vec<T>) -> Self {
        Self::new(T::TYPE, items.into())
    }
}

impl Array {
    pub(crate) fn new(ty: Type, items: Items) -> Self {
        Self::of_shared(ty, Arc::new(items))
    }

    fn of_shared(ty: Type, items: Arc<Items>) -> Self {
        Self(Arc::new(Places { ty, len: items.bytes().len() / ty.size(), host: items.into(), device: OnceLock::new() }))
    }

    /// On the host, as [`host::assemble`] makes it.
    pub(crate) fn assemble(ty: Type, bounds: &[usize], write: &(dyn Fn(usize, &mut [u8]) + Sync)) -> Result<Self> {
        let ([items], _) = Items::assemble([ty.size()], bounds, || (), |(), k, [part]| write(k, part))?;
        Ok(Self::new(ty, items))
    }

    /// On the host, as [`host::in_pieces`] makes it.
    pub(crate) fn in_pieces(ty: Type, len: usize, write: &(dyn Fn(usize, &mut [u8]) + Sync)) -> Result<Self> {
        let bounds = host::piece_bounds(len);
        Self::assemble(ty, &bounds, &|k, piece| write(bounds[k], piece))
    }

    /// `len` copies of a value, on the host.
    pub(crate) fn filled(value: Scalar, len: usize) -> Result<Self> {
        Self::in_pieces(value.ty, len, &|_, piece| host::fill(value.bytes(), piece))
    }

    pub(crate) fn from_device(buffer: Buffer, ty: Type, len: usize) -> Self {
        Self(Arc::new(Places { ty, len, host: OnceLock::new(), device: buffer.into() }))
    }

    /// An array on the device for a kernel to fill.
    pub(crate) fn allocate(device: &Device, ty: Type, len: usize) -> Result<Self> {
        Ok(Self::from_device(device.allocate(len, ty.size())?, ty, len))
    }

    /// An array of zeros on the device.
    pub(crate) fn allocate_zeroed(device: &Device, ty: Type, len: usize) -> Result<Self> {
        Ok(Self::from_device(device.allocate_zeroed(len, ty.size())?, ty, len))
    }

    /// The first `len` items of an array that a kernel has just filled, and that has no clone. Its memory stays whole.
    pub(crate) fn truncated(mut self, len: usize) -> Self {
        let places = Arc::get_mut(&mut self.0).expect("it has no clone");
        assert!(len <= places.len && places.host.get().is_none());
        places.len = len;
        self
    }

    /// Keeps the first `len` items of an array that is on the host and has no clone. Its memory stays whole.
    pub(crate) fn truncate(&mut self, len: usize) {
        let places = Arc::get_mut(&mut self.0).expect("it has no clone");
        places
            .host
            .get_mut()
            .and_then(Arc::get_mut)
            .expect("it is on the host, and not shared")
            .truncate(len * places.ty.size());
        places.device.take();
        places.len = len;
    }

    pub(crate) fn ty(&self) -> Type {
        self.0.ty
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len
    }

    pub(crate) fn size(&self) -> usize {
        self.len() * self.ty().size()
    }

    /// A number that only this array and its clones have while they live.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whether the two are clones of one array.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether the two hold the same items, compared on the host.
    pub(crate) fn has_items_of(&self, other: &Self) -> Result<bool> {
        const PIECE: usize = 8 * host::GRAIN;
        let (ours, theirs) = (self.bytes()?, other.bytes()?);
        let mut pieces = ours.chunks(PIECE).zip(theirs.chunks(PIECE));
        let alike = (self.ty(), self.len()) == (other.ty(), other.len()) && pieces.next().is_none_or(|(a, b)| a == b);
        Ok(alike && !host::map_each(pieces, |(a, b)| a == b).contains(&false))
    }

    pub(crate) fn is_shared(&self) -> bool {
        let has_other_owner = |items: &Arc<Items>| Arc::strong_count(items) > 1 || matches!(**items, Items::Lent(_));
        Arc::strong_count(&self.0) > 1 || self.0.host.get().is_some_and(has_other_owner)
    }

    pub(crate) fn is_on_host(&self) -> bool {
        self.0.host.get().is_some()
    }

    pub(crate) fn is_on_device(&self) -> bool {
        self.buffer().is_some()
    }

    pub(crate) fn buffer(&self) -> Option<&Buffer> {
        self.0.device.get()
    }

    /// The items on the host.
    ///
    /// No lock is held during a copy: the copy runs on rayon's threads, which may come here for the same array.
    pub(crate) fn bytes(&self) -> Result<&[u8]> {
        if let (None, Some(buffer)) = (self.0.host.get(), self.0.device.get()) {
            let _ = self.0.host.set(Arc::new(self.downloaded(buffer)?));
        }
        Ok(self.0.host.get().expect("an array is somewhere").bytes())
    }

    fn downloaded(&self, buffer: &Buffer) -> Result<Items> {
        let mut items = Items::zeroed(self.ty().size(), self.len())?;
        buffer.download(items.bytes_mut()).map(|()| items)
    }

    /// Fills `target` with the items, from the host if they are there and otherwise from the device.
    pub(crate) fn copy_to(&self, target: &mut [u8]) -> Result<()> {
        match (self.0.host.get(), self.0.device.get()) {
            (None, Some(buffer)) => buffer.download(target),
            _ => self.bytes().map(|bytes| target.copy_from_slice(bytes)),
        }
    }

    /// A copy on the host alone, which shares nothing.
    pub(crate) fn off_device(&self) -> Result<Self> {
        if let (None, Some(buffer)) = (self.0.host.get(), self.0.device.get()) {
            return Ok(Self::new(self.ty(), self.downloaded(buffer)?));
        }
        let (bytes, size) = (self.bytes()?, self.ty().size());
        let copy = |start: usize, piece: &mut [u8]| piece.copy_from_slice(&bytes[start * size..][..piece.len()]);
        Self::in_pieces(self.ty(), self.len(), &copy)
    }

    /// An array that has the same items on the host, and no copy on the device.
    pub(crate) fn on_host_alone(&self) -> Result<Self> {
        if !self.is_on_device() {
            return Ok(self.clone());
        }
        self.bytes()?;
        Ok(Self::of_shared(self.ty(), self.0.host.get().expect("it was downloaded").clone()))
    }

    /// The items, which must be of type `T`.
    pub(crate) fn host<T: Element + bytemuck::Pod>(&self) -> Result<&[T]> {
        assert_eq!(self.ty(), T::TYPE);
        self.bytes().map(host::typed)
    }

    /// The items of an array of `bool`.
    pub(crate) fn flags(&self) -> Result<&[host::Flag]> {
        assert_eq!(self.ty(), Type::Bool);
        self.bytes().map(host::typed)
    }

    /// The items, to be changed on the host. They are copied first if they are shared.
    pub(crate) fn bytes_mut(&mut self) -> Result<&mut [u8]> {
        self.bytes()?;
        if self.is_shared() {
            *self = self.off_device()?;
        }
        let places = Arc::get_mut(&mut self.0).expect("it has no clone");
        places.device.take();
        Ok(places.host.get_mut().and_then(Arc::get_mut).expect("it was downloaded, and is not shared").bytes_mut())
    }

    /// The items on the device, which are uploaded if they are not there yet.
    pub(crate) fn on_device<'a>(&'a self, device: &'a Device) -> Result<Ptr<'a, Untyped>> {
        device.copy_of(&self.0)
    }

    /// The array of `self[position(k)]` for `k` in `0..len`, made on the host.
    pub(crate) fn gather(&self, len: usize, position: impl Fn(usize) -> usize + Sync) -> Result<Self> {
        let (items, ty) = (self.bytes()?, self.ty());
        Self::in_pieces(ty, len, &|start, piece| host::gather(ty.size(), items, (start..).map(&position), piece))
    }

    /// Every item cast, on the host.
    pub(crate) fn cast(&self, to: Type) -> Result<Self> {
        let from = self.ty();
        if from == to {
            return Ok(self.clone());
        }
        let items = self.bytes()?;
        Self::in_pieces(to, self.len(), &|start, piece| cast_each(&items[start * from.size()..], from, piece, to))
    }
}
