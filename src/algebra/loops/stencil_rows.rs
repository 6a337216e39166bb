//! Rows of a row-wise product that have few entries and resemble their neighbours, compiled for a whole semiring.
//!
//! Such are the products of multigrid on a regular mesh. The other accumulators do extra work to avoid branches. Here
//! the processor learns the branches, so the plainest method is the quickest: a small hash table, and an insertion sort.

use bytemuck::Pod;

use crate::algebra::Scalar;
use crate::host::simd::prefetch;
use crate::host::{typed, typed_mut};

const CELLS: usize = 1024;
const BYTES_AHEAD: usize = 256;
/// The key of a cell that is free. It is above every index.
const FREE: u32 = u32::MAX;

/// Computes rows until one has more than [`MAX_ENTRIES`](Self::MAX_ENTRIES), and gives the number that it finished.
pub(crate) struct StencilRows<'a> {
    /// Its offsets are those of the rows, and then of their end.
    pub(crate) left: NarrowMatrix<'a>,
    pub(crate) right: NarrowMatrix<'a>,
    pub(crate) neutral: Scalar,
    /// These get each row's number of entries, and the entries in order.
    pub(crate) lengths: &'a mut [u32],
    pub(crate) indices: &'a mut [u32],
    pub(crate) sums: &'a mut [u8],
}

/// A compressed matrix with 32-bit offsets. If it is iso, it has a single value.
#[derive(Clone, Copy)]
pub(crate) struct NarrowMatrix<'a> {
    pub(crate) offsets: &'a [u32],
    pub(crate) indices: &'a [u32],
    pub(crate) values: &'a [u8],
}

struct Table<T> {
    keys: [u32; CELLS],
    sums: [T; CELLS],
    /// The keys in use in ascending order, each in the high half with its cell in the low.
    used: [u64; StencilRows::MAX_ENTRIES],
    len: usize,
}

impl StencilRows<'_> {
    pub(crate) const MAX_ENTRIES: usize = 48;

    #[inline(always)]
    pub(super) fn run<T: Pod>(self, add: impl Fn(T, T) -> T, multiply: impl Fn(T, T) -> T) -> usize {
        if self.right.values.len() == size_of::<T>() {
            self.add_rows::<T, true>(add, multiply)
        } else {
            self.add_rows::<T, false>(add, multiply)
        }
    }

    #[inline(always)]
    fn add_rows<T: Pod, const ISO: bool>(self, add: impl Fn(T, T) -> T, multiply: impl Fn(T, T) -> T) -> usize {
        let Self { left, right, mut indices, .. } = self;
        let neutral = typed::<T>(self.neutral.bytes())[0];
        let factors = typed::<T>(left.values);
        let values = typed::<T>(right.values);
        let mut sums = typed_mut::<T>(self.sums);
        let mut table = Table { keys: [FREE; CELLS], sums: [neutral; CELLS], used: [0; _], len: 0 };
        let mut factor = factors[0];
        for (row, (length, bounds)) in self.lengths.iter_mut().zip(left.offsets.windows(2)).enumerate() {
            let entries = bounds[0] as usize..bounds[1] as usize;
            for (entry, &inner) in (entries.start..).zip(&left.indices[entries]) {
                factor = factors.get(entry).copied().unwrap_or(factor);
                let end = right.offsets[inner as usize + 1] as usize;
                let span = right.offsets[inner as usize] as usize..end;
                // The next rows will read the right operand's next vectors.
                prefetch(right.indices, end + BYTES_AHEAD / size_of::<u32>());
                prefetch(values, end + BYTES_AHEAD / size_of::<T>());
                if ISO {
                    let term = multiply(factor, values[0]);
                    for &index in &right.indices[span] {
                        let Some(sum) = table.sum_at(index) else { return row };
                        *sum = add(*sum, term);
                    }
                } else {
                    for (&index, &value) in right.indices[span.clone()].iter().zip(&values[span]) {
                        let Some(sum) = table.sum_at(index) else { return row };
                        *sum = add(*sum, multiply(factor, value));
                    }
                }
            }
            let len = table.drain(neutral, indices, sums);
            *length = len as u32;
            indices = &mut indices[len..];
            sums = &mut sums[len..];
        }
        self.lengths.len()
    }
}

impl<T: Copy> Table<T> {
    /// The sum of an index, or `None` if that is new and the row has too many entries.
    #[inline(always)]
    fn sum_at(&mut self, index: u32) -> Option<&mut T> {
        let mut cell = (index.wrapping_mul(0x9E37_79B1) >> (32 - CELLS.ilog2())) as usize;
        while self.keys[cell] != index {
            if self.keys[cell] == FREE {
                self.insert(index, cell)?;
                break;
            }
            cell = (cell + 1) % CELLS;
        }
        Some(&mut self.sums[cell])
    }

    #[inline(always)]
    fn insert(&mut self, index: u32, cell: usize) -> Option<()> {
        let item = u64::from(index) << 32 | cell as u64;
        let mut place = self.len;
        if place >= self.used.len() {
            return None;
        }
        while place > 0 && self.used[place - 1] > item {
            self.used[place] = self.used[place - 1];
            place -= 1;
        }
        self.used[place] = item;
        self.keys[cell] = index;
        self.len += 1;
        Some(())
    }

    /// Moves the entries out, and returns their number.
    #[inline(always)]
    fn drain(&mut self, neutral: T, indices: &mut [u32], sums: &mut [T]) -> usize {
        let len = std::mem::take(&mut self.len);
        for ((index, sum), &item) in indices[..len].iter_mut().zip(&mut sums[..len]).zip(&self.used) {
            let cell = item as usize % CELLS;
            *index = std::mem::replace(&mut self.keys[cell], FREE);
            *sum = std::mem::replace(&mut self.sums[cell], neutral);
        }
        len
    }
}
