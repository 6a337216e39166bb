//! The vertices that wait to pass on their values, in a radix heap (Ahuja, Mehlhorn, Orlin and Tarjan, 1990).
//!
//! The heap has a *limit*. Entries up to the limit are *near*, and are listed in the order in which they came. Every
//! other entry is in the bucket of the highest bit in which its key differs from the limit. Raising the limit looks only
//! at entries that then move to a lower bucket, so one that waits long is touched a few times, whatever the values' scale.

use crate::algebra::{Scalar, Type};
use crate::host::set_bits;
use crate::kernel::Best;

/// A vertex, and the key of a value that it was given. It is *stale* once the vertex has a better one.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(super) struct Entry {
    pub(super) key: u64,
    pub(super) vertex: u32,
}

/// Turns the bits of a value into a key: an unsigned integer that is lower for a better value.
#[derive(Clone, Copy)]
pub(super) struct Keys {
    sign_bit: u64,
    flipped: u64,
    /// Negative floats run the other way, so these bits of theirs are flipped too.
    flipped_if_negative: u64,
}

impl Keys {
    pub(super) fn new(ty: Type, best: Best) -> Self {
        let all_bits = u64::MAX >> (64 - 8 * ty.size());
        let is_signed = Scalar::of(-1_i8).fits_in(ty);
        let sign_bit = if is_signed { all_bits / 2 + 1 } else { 0 };
        Self {
            sign_bit,
            flipped: if best == Best::Least { sign_bit } else { all_bits ^ sign_bit },
            flipped_if_negative: if ty.rounds() { all_bits ^ sign_bit } else { 0 },
        }
    }

    #[inline(always)]
    pub(super) fn of(self, value: u64) -> u64 {
        let also_flipped = if value & self.sign_bit == 0 { 0 } else { self.flipped_if_negative };
        value ^ self.flipped ^ also_flipped
    }
}

pub(super) struct Heap {
    limit: u64,
    pub(super) near: Vec<Entry>,
    buckets: [Bucket; 64],
    /// A bit for each bucket that has entries.
    in_use: u64,
    /// While this is set, the buckets are empty: an entry beyond the limit is not stored, and only the lowest such key
    /// is remembered. The caller finds those entries again by a pass over the values.
    is_forgetting: bool,
    lowest_forgotten: u64,
}

struct Bucket {
    entries: Vec<Entry>,
    lowest_key: u64,
}

impl Heap {
    pub(super) fn new() -> Self {
        let buckets = std::array::from_fn(|_| Bucket { entries: Vec::new(), lowest_key: u64::MAX });
        Self { limit: 0, near: Vec::new(), buckets, in_use: 0, is_forgetting: false, lowest_forgotten: u64::MAX }
    }

    pub(super) fn limit(&self) -> u64 {
        self.limit
    }

    #[inline(always)]
    pub(super) fn push(&mut self, entry: Entry) {
        let key = entry.key;
        if key <= self.limit {
            return self.near.push(entry);
        }
        if self.is_forgetting {
            return self.forget(key);
        }
        let number = (key ^ self.limit).ilog2();
        let bucket = &mut self.buckets[number as usize];
        bucket.entries.push(entry);
        bucket.lowest_key = bucket.lowest_key.min(key);
        self.in_use |= 1 << number;
    }

    #[inline(always)]
    pub(super) fn forget(&mut self, key: u64) {
        self.lowest_forgotten = self.lowest_forgotten.min(key);
    }

    /// Forgets the entries beyond the limit, now and as they come.
    pub(super) fn start_forgetting(&mut self) {
        self.is_forgetting = true;
        for number in set_bits(std::mem::take(&mut self.in_use)) {
            let bucket = &mut self.buckets[number];
            bucket.entries.clear();
            self.lowest_forgotten = self.lowest_forgotten.min(std::mem::replace(&mut bucket.lowest_key, u64::MAX));
        }
    }

    /// For a caller that is about to find the forgotten entries again, and to push or forget each.
    pub(super) fn start_recalling(&mut self, goes_on_forgetting: bool) {
        self.is_forgetting = goes_on_forgetting;
        self.lowest_forgotten = u64::MAX;
    }

    /// The lowest key of any entry, stale or not.
    pub(super) fn lowest_key(&self) -> Option<u64> {
        let lowest_near = self.near.iter().map(|entry| entry.key).min();
        let lowest_far = self.buckets.get(self.in_use.trailing_zeros() as usize).map(|bucket| bucket.lowest_key);
        // A forgotten value is better than the identity, so its key is not the highest.
        lowest_near.or(lowest_far).or(Some(self.lowest_forgotten).filter(|&key| key < u64::MAX))
    }

    pub(super) fn set_limit(&mut self, limit: u64) {
        let Some(highest_changed_bit) = (limit ^ self.limit).checked_ilog2() else { return };
        let is_lowered = limit < self.limit;
        self.limit = limit;
        // An entry in a higher bucket differs from both limits in the same bit, and stays. The others go to the near
        // list, or to a bucket that is not still to be emptied.
        for number in set_bits(self.in_use & u64::MAX >> (63 - highest_changed_bit)) {
            self.in_use &= !(1 << number);
            self.buckets[number].lowest_key = u64::MAX;
            let mut entries = std::mem::take(&mut self.buckets[number].entries);
            entries.drain(..).for_each(|entry| self.push(entry));
            self.buckets[number].entries = entries;
        }
        if is_lowered {
            for entry in std::mem::take(&mut self.near) {
                self.push(entry);
            }
        }
    }
}
