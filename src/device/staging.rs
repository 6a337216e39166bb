//! Gives host arrays their copies on the device, at once or only when an operation has succeeded.
//!
//! A product that turns out not to fit on the GPU must not leave its operands there, in the room that its tiles need.
//! So it runs on a second handle to the device, which holds back the copies that are uploaded through it.

use std::sync::{Arc, Mutex, OnceLock};

use super::{Buffer, Device, Ptr, Untyped};
use crate::Result;
use crate::host::lock;

/// Data that keeps its copy on the device, once it has one.
pub(crate) trait Uploadable: Send + Sync + 'static {
    fn device_copy(&self) -> &OnceLock<Buffer>;

    /// The data on the host. This is asked for only while there is no copy on the device.
    fn host_bytes(&self) -> &[u8];
}

/// A copy on the device that has not yet been handed to the array that it was made from.
pub(super) struct Staged {
    owner: Arc<dyn Uploadable>,
    copy: Buffer,
}

impl Device {
    /// Runs an operation on a handle whose uploads are staged. Their owners get them if the operation succeeds, and
    /// otherwise they are freed.
    pub(crate) fn with_staged_uploads<Out>(&self, operation: impl FnOnce(&Self) -> Result<Out>) -> Result<Out> {
        let staging = Self { staged: Some(Mutex::default()), ..self.another_handle() };
        let out = operation(&staging)?;
        if let Some(staged) = &staging.staged {
            for Staged { owner, copy } in lock(staged).drain(..) {
                // Another thread may have uploaded the same data meanwhile. Its copy then stays.
                let _ = owner.device_copy().set(copy);
            }
        }
        Ok(out)
    }

    /// A pointer to the data's copy on this device, which is uploaded if there is none.
    pub(crate) fn copy_of<'a>(&'a self, owner: &'a Arc<impl Uploadable>) -> Result<Ptr<'a, Untyped>> {
        if let Some(copy) = owner.device_copy().get() {
            return self.pointer(copy);
        }
        let Some(staged) = &self.staged else {
            let copy = self.upload(owner.host_bytes())?;
            return self.pointer(owner.device_copy().get_or_init(|| copy));
        };
        // A staged copy is freed only with this handle, or once nothing else holds its owner. Both are borrowed here.
        if let Some(address) = staged_address(&mut lock(staged), owner) {
            return Ok(Ptr::at(address));
        }
        // No lock is held during an upload, because it runs on rayon's threads, which may come here too.
        let copy = self.upload(owner.host_bytes())?;
        let address = copy.address();
        lock(staged).push(Staged { owner: owner.clone(), copy });
        Ok(Ptr::at(address))
    }
}

/// The address of the staged copy of `owner`, if it has one. Copies that nobody can ask for again are freed.
fn staged_address(staged: &mut Vec<Staged>, owner: &Arc<impl Uploadable>) -> Option<u64> {
    staged.retain(|upload| Arc::strong_count(&upload.owner) > 1);
    let found = staged.iter().find(|upload| std::ptr::addr_eq(Arc::as_ptr(&upload.owner), Arc::as_ptr(owner)))?;
    Some(found.copy.address())
}
