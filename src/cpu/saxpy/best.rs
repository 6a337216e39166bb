//! The top k of a row in a dense accumulator, found without listing its entries.
//!
//! Unlike the ordinary dense accumulator, this keeps no bitmap of the slots that get a term. A sum that is better than
//! the monoid's neutral value must belong to an entry, so if a row has k such sums, its top k are among them. The k
//! best entries so far are the *leaders*, and the worst of them is the *bar*. Most sums cost only one comparison with
//! the bar. A row that has fewer than k such sums must be computed again in the ordinary way.

use bytemuck::Pod;

use super::Operands;
use super::dense::DenseRow;
use super::output::Output;
use crate::algebra::Real;
use crate::host::simd::Cpu;
use crate::host::typed_mut;
use crate::kernel::TopK;
use crate::{Result, with_type};

/// The largest k for this method. Beyond it, keeping the leaders in order costs more than selecting from a list of the
/// row's entries.
const MAX_COUNT: u64 = 128;
/// If a window has a term for this many bytes of sums, reading them all is quicker than going over the terms again.
const BYTES_PER_SCANNED_TERM: usize = 64;
/// Slots that are compared at once in such a scan.
const BLOCK: usize = 32;

/// The best entries of a row so far.
pub(super) trait Leaders {
    /// Compares the sums of one window of the row with the leaders, and resets each sum to the neutral value.
    fn collect(&mut self, dense: &DenseRow<'_>, sums: &mut [u8]);

    /// Appends the row's top k to `out`, unless fewer than k were found, and says whether it did. It is then ready for
    /// the next row.
    fn finish(&mut self, out: &mut Output) -> Result<bool>;
}

/// An empty list of leaders, or `None` if this method does not suit the job.
pub(super) fn leaders<'a>(operands: &Operands<'a>) -> Option<Box<dyn Leaders + 'a>> {
    let job = operands.job;
    let TopK { count, largest } = job.filter.top?;
    if !job.filter.predicates.is_empty() || operands.size == 0 || !(1..=MAX_COUNT).contains(&count) {
        return None;
    }
    with_type!(job.semiring.ty(), T in [I32 I64 U32 U64 F32 F64] => {
        let neutral = job.semiring.add.neutral.get::<T>();
        // A minimum or maximum of floats starts at NaN, which nothing can be compared with.
        let floor = if neutral.partial_cmp(&neutral).is_some() {
            neutral
        } else if largest {
            T::LOWEST
        } else {
            T::HIGHEST
        };
        Some(match largest {
            true => Box::new(Ranking::<T, true>::new(operands, count as usize, neutral, floor)),
            false => Box::new(Ranking::<T, false>::new(operands, count as usize, neutral, floor)),
        })
    }, else None)
}

#[derive(Clone, Copy)]
struct Entry<T> {
    value: T,
    index: u32,
}

struct Ranking<'a, T, const LARGEST: bool> {
    cpu: Cpu,
    /// The right operand's indices.
    indices: &'a [u32],
    count: usize,
    neutral: T,
    /// The bar while there are fewer than `count` leaders. A sum that is still neutral never beats it.
    floor: Entry<T>,
    /// The best first.
    leaders: Vec<Entry<T>>,
}

impl<'a, T: Pod + PartialOrd, const LARGEST: bool> Ranking<'a, T, LARGEST> {
    fn new(operands: &Operands<'a>, count: usize, neutral: T, floor: T) -> Self {
        let floor = Entry { value: floor, index: 0 };
        Self { cpu: operands.cpu, indices: operands.right.indices, count, neutral, floor, leaders: Vec::new() }
    }

    #[inline(always)]
    fn is_as_good(value: T, other: T) -> bool {
        if LARGEST { value >= other } else { value <= other }
    }

    #[inline(always)]
    fn is_better(value: T, other: T) -> bool {
        if LARGEST { value > other } else { value < other }
    }

    #[inline(always)]
    fn beats(entry: Entry<T>, other: Entry<T>) -> bool {
        Self::is_as_good(entry.value, other.value) && (entry.value != other.value || entry.index < other.index)
    }

    /// What an entry must beat to become a leader.
    fn bar(&self) -> Entry<T> {
        self.leaders.get(self.count - 1).copied().unwrap_or(self.floor)
    }

    /// Makes a leader of an entry that beats the bar, and returns the new bar.
    #[inline(never)]
    fn admit(&mut self, entry: Entry<T>) -> Entry<T> {
        if self.leaders.len() < self.count {
            self.leaders.push(entry);
        }
        let leaders = &mut self.leaders[..];
        let mut place = leaders.len() - 1;
        while place > 0 && Self::beats(entry, leaders[place - 1]) {
            leaders[place] = leaders[place - 1];
            place -= 1;
        }
        leaders[place] = entry;
        self.bar()
    }

    /// Finds the sums by going over the row's terms again. Each sum is reset as it is read, so none is admitted twice.
    fn revisit(&mut self, dense: &DenseRow<'_>, sums: &mut [T]) {
        let (indices, neutral) = (self.indices, self.neutral);
        let first = dense.window.start as u32;
        let mut bar = self.bar();
        for span in dense.row.spans {
            for &index in &indices[span.clone()] {
                let entry = Entry { value: std::mem::replace(&mut sums[(index - first) as usize], neutral), index };
                if Self::beats(entry, bar) {
                    bar = self.admit(entry);
                }
            }
        }
    }

    /// Visits every slot. They come in order of index, so a tie with the bar loses.
    #[inline(always)]
    fn scan(&mut self, first: u32, sums: &mut [T]) {
        let neutral = self.neutral;
        let mut bar = self.bar().value;
        let (blocks, rest) = sums.as_chunks_mut::<BLOCK>();
        let mut start = first;
        for block in blocks {
            if block.iter().fold(false, |any, &sum| any | Self::is_better(sum, bar)) {
                bar = self.admit_better(start, block);
            }
            *block = [neutral; BLOCK];
            start += BLOCK as u32;
        }
        self.admit_better(start, rest);
        rest.fill(neutral);
    }

    /// Admits those of some consecutive sums that are better than the bar, and returns the new bar.
    #[inline(never)]
    fn admit_better(&mut self, first: u32, sums: &[T]) -> T {
        let mut bar = self.bar().value;
        for (&value, index) in sums.iter().zip(first..) {
            if Self::is_better(value, bar) {
                bar = self.admit(Entry { value, index }).value;
            }
        }
        bar
    }
}

impl<T: Pod + PartialOrd, const LARGEST: bool> Leaders for Ranking<'_, T, LARGEST> {
    fn collect(&mut self, dense: &DenseRow<'_>, sums: &mut [u8]) {
        let sums = typed_mut::<T>(sums);
        if dense.row.terms * BYTES_PER_SCANNED_TERM < size_of_val(sums) {
            return self.revisit(dense, sums);
        }
        self.cpu.vectorised(
            #[inline(always)]
            || self.scan(dense.window.start as u32, sums),
        );
    }

    fn finish(&mut self, out: &mut Output) -> Result<bool> {
        let is_complete = self.leaders.len() == self.count;
        if is_complete {
            self.leaders.sort_unstable_by_key(|entry| entry.index);
            let room = out.room(self.count)?;
            for ((index, sum), entry) in room.indices.iter_mut().zip(typed_mut::<T>(room.sums)).zip(&self.leaders) {
                *index = entry.index;
                *sum = entry.value;
            }
            out.advance(self.count);
        }
        self.leaders.clear();
        Ok(is_complete)
    }
}
