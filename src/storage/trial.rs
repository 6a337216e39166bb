//! Uploads that count only if their operation succeeds. A product that turns out not to fit on the GPU would otherwise
//! leave its operands there, in the room that its tiles need.

use std::cell::RefCell;

use crate::Result;
use crate::device::Buffer;
use crate::storage::Array;

thread_local! {
    /// The uploads of the operation that this thread is running, if that is on trial.
    static UPLOADS: RefCell<Option<Vec<(Array, Buffer)>>> = const { RefCell::new(None) };
}

/// Runs an operation. If it is `on_trial`, the arrays that it uploads on this thread get their copies only once it has
/// succeeded, so it must not keep their addresses.
pub(crate) fn with_uploads<Out>(on_trial: bool, operation: impl FnOnce() -> Result<Out>) -> Result<Out> {
    // A thread that waits for others may take up another operation meanwhile.
    let outer = UPLOADS.replace(on_trial.then(Vec::new));
    let outcome = operation();
    for (array, buffer) in UPLOADS.replace(outer).into_iter().flatten().filter(|_| outcome.is_ok()) {
        array.adopt(buffer);
    }
    outcome
}

/// The address of an array's copy, if it has one that is on trial. Copies that nobody can ask for again are freed.
pub(super) fn address(array: &Array) -> Option<u64> {
    UPLOADS.with_borrow_mut(|uploads| {
        let uploads = uploads.as_mut()?;
        uploads.retain(|(own, _)| own.is_shared());
        uploads.iter().find(|(own, _)| own.is(array)).map(|(_, buffer)| buffer.address())
    })
}

/// Gives an array a new copy, and returns the address of the one that it then has.
pub(super) fn add(array: &Array, buffer: Buffer) -> u64 {
    UPLOADS.with_borrow_mut(|uploads| match uploads {
        Some(uploads) => {
            uploads.push((array.clone(), buffer));
            uploads[uploads.len() - 1].1.address()
        }
        None => array.adopt(buffer),
    })
}
