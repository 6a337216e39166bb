//! Puts a matrix on the GPU, and takes it off.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::matrix::Tensor;
use crate::storage::{Array, Core, Stored};
use crate::{Engine, Result, burble};

impl<T, const AXES: usize> Tensor<T, AXES> {
    /// Copies the data to the engine's GPU now, and not when an operation first needs it. The host keeps its copy. It
    /// starts the GPU if need be, and [`Backend::Auto`](crate::Backend::Auto) then counts neither the start nor the upload against it.
    pub fn put_on_gpu(&self, engine: &Engine) -> Result<()> {
        let _operation = burble::operation("upload");
        if engine.rehearsal.is_some() {
            return Ok(());
        }
        let cores = [Some(&self.storage()?.core), self.stored.cached_transpose()?];
        // If some array does not fit, those before it must not stay.
        let upload = |device: &_| {
            cores
                .iter()
                .flatten()
                .flat_map(|core| core.arrays())
                .try_for_each(|array| array.on_device(device).map(drop))
        };
        let device = engine.allowed_device()?;
        engine.on_threads(|| device.with_staged_uploads(upload))
    }

    /// Keeps the data on the host alone, copying it there if it is only on the GPU. The GPU's memory is freed once no
    /// clone, view or expression that was made before shares it.
    pub fn take_off_gpu(&mut self) -> Result<()> {
        let _operation = burble::operation("download");
        // Arrays that were one stay one, which is how a symmetric matrix is known.
        let moved = RefCell::new(HashMap::<usize, Array>::new());
        let move_array =
            |array: &Array| Ok(moved.borrow_mut().entry(array.id()).or_insert(array.on_host_alone()?).clone());
        let move_core = |core: &Core| core.with_arrays(move_array);
        let storage = self.storage()?;
        let storage = storage.with_core(move_core(&storage.core)?);
        self.stored = match self.stored.cached_transpose()? {
            Some(transpose) => Stored::with_transpose(storage, move_core(transpose)?),
            None => storage.into(),
        };
        Ok(())
    }
}
