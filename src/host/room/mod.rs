//! How much more memory this process can have.
//!
//! Linux grants an allocation that it cannot back, and kills the process once that is used. So a large size is compared
//! with what is free before it is allocated.

#[cfg(target_os = "linux")]
mod cgroup;
#[cfg(target_os = "linux")]
mod linux;

#[cfg(target_os = "linux")]
use linux::limits;

use crate::{Error, Result};

/// Smaller sizes are not checked. Asking the system means reading a dozen files, which is little beside filling this.
const MIN_CHECKED_BYTES: u128 = 256 << 20;

/// The bytes that are free under one limit.
#[derive(Debug, PartialEq)]
struct Room {
    bytes: u64,
    /// Which limit it is, as a message puts it.
    place: &'static str,
}

impl Room {
    fn of_machine(bytes: u64) -> Self {
        Self { bytes, place: "on this machine" }
    }
}

/// Refuses a large size that is more than the process can have.
pub(crate) fn ensure_room(bytes: u128) -> Result<()> {
    if bytes < MIN_CHECKED_BYTES { Ok(()) } else { ensure_room_for_job(bytes) }
}

/// As [`ensure_room`], for any size. It is for the total of a job, which is checked once.
pub(crate) fn ensure_room_for_job(bytes: u128) -> Result<()> {
    let mut limits = limits();
    limits.push(Room { bytes: isize::MAX as u64, place: "in the address space" });
    match limits.into_iter().min_by_key(|room| room.bytes) {
        Some(Room { bytes: free, place }) if bytes > free.into() => {
            Err(Error::OutOfMemory { bytes, available: format!("the {free} that are free {place}") })
        }
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
fn limits() -> Vec<Room> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    if system.total_memory() == 0 {
        return Vec::new();
    }
    vec![Room::of_machine(system.available_memory() + system.free_swap())]
}
