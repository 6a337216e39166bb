//! Builds a pair of arrays from pieces whose lengths are known only once they have been computed.
//!
//! Threads take the pieces in order, and compute each in a buffer that stays in their cache. A piece learns its place
//! as soon as all earlier ones have told their lengths, and its thread then copies it there. A thread never waits: until
//! then it keeps the buffer, and goes on with another. So the result is written to main memory once, and is never held
//! twice.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::allocate::{HUGE_PAGE, populate, reserved_unchecked};
use super::{Items, ensure_room, lock, map_each};
use crate::Result;

/// Where a thread computes a piece.
pub(crate) trait PieceBuffer: Default + Send {
    fn len(&self) -> usize;

    /// The piece's items of each array.
    fn parts(&self) -> [&[u8]; 2];
}

pub(crate) struct Appended<Out> {
    /// The arrays, unless the pieces did not fit in the capacity that was given.
    pub(crate) arrays: Option<[Items; 2]>,
    /// Where each piece begins, and then the length of all.
    pub(crate) bounds: Vec<usize>,
    /// What was returned for each piece.
    pub(crate) outs: Vec<Out>,
}

/// How to build the arrays.
#[derive(Clone, Copy)]
pub(crate) struct Append {
    pub(crate) pieces: usize,
    /// The bytes of an item of each array.
    pub(crate) sizes: [usize; 2],
    /// The items that address space is reserved for. What is not written costs no memory, and is given back.
    pub(crate) capacity: usize,
}

type Room<'a> = [&'a mut [MaybeUninit<u8>]; 2];

/// What the threads share.
struct Ledger<'a, Out> {
    append: Append,
    /// The length of each piece that is finished, with what was returned for it.
    finished: Vec<Option<(usize, Out)>>,
    /// Where each piece that has its place begins, and then where the last of them ends.
    bounds: Vec<usize>,
    /// The room of each such piece, until it is taken. A piece that does not fit has none.
    rooms: Vec<Option<Room<'a>>>,
    rest: Room<'a>,
}

impl Append {
    /// Calls `compute(workspace, piece, buffer)` for each piece, in parallel. The buffer may hold an earlier piece.
    ///
    /// Past the capacity, pieces are only counted, and it is an error as soon as they would not fit in memory.
    pub(crate) fn run<Space, Buffer: PieceBuffer, Out: Send>(
        self,
        workspace: impl Fn() -> Space + Sync,
        compute: impl Fn(&mut Space, usize, &mut Buffer) -> Result<Out> + Sync,
    ) -> Result<Appended<Out>> {
        let words_for = |array: usize, len: usize| (len * self.sizes[array]).div_ceil(8);
        let mut arrays: [Vec<u64>; 2] =
            [reserved_unchecked(words_for(0, self.capacity))?, reserved_unchecked(words_for(1, self.capacity))?];
        let ledger = Mutex::new(Ledger {
            append: self,
            finished: (0..self.pieces).map(|_| None).collect(),
            bounds: vec![0],
            rooms: Vec::with_capacity(self.pieces),
            rest: arrays.each_mut().map(spare_bytes),
        });
        let next_piece = AtomicUsize::new(0);
        let threads = if self.pieces < 2 { 1 } else { self.pieces.min(rayon::current_num_threads()) };
        let take_part = || {
            let mut space = workspace();
            let mut waiting = VecDeque::new();
            let mut spare = Vec::new();
            while let piece = next_piece.fetch_add(1, Relaxed)
                && piece < self.pieces
            {
                let mut buffer: Buffer = spare.pop().unwrap_or_default();
                let out = compute(&mut space, piece, &mut buffer)?;
                lock(&ledger).finish(piece, buffer.len(), out)?;
                waiting.push_back((piece, buffer));
                spare.extend(std::iter::from_fn(|| write_first(&ledger, &mut waiting, threads)));
            }
            Ok(waiting)
        };
        // A failure ends the other threads' work too.
        let waiting = map_each(0..threads, |_| take_part().inspect_err(|_| next_piece.store(self.pieces, Relaxed)));
        let mut waiting = waiting.into_iter().collect::<Result<Vec<_>>>()?;
        waiting.retain(|queue| !queue.is_empty());
        map_each(waiting, |mut queue| while write_first(&ledger, &mut queue, 1).is_some() {});

        let Ledger { finished, bounds, rooms, .. } = ledger.into_inner().expect("no thread panicked");
        assert!(rooms.len() == self.pieces && rooms.iter().all(Option::is_none));
        let outs = finished.into_iter().flatten().map(|(_, out)| out).collect();
        let len = bounds[self.pieces];
        let arrays = (len <= self.capacity).then(|| {
            std::array::from_fn(|array| {
                let mut words = std::mem::take(&mut arrays[array]);
                let bytes = len * self.sizes[array];
                spare_bytes(&mut words)[bytes..bytes.next_multiple_of(8)].fill(MaybeUninit::new(0));
                // SAFETY: every piece had a room, which was taken and so written whole, and the rooms cover the bytes
                // before those that were just cleared.
                unsafe { words.set_len(words_for(array, len)) };
                words.shrink_to_fit();
                Items::Words(words, bytes)
            })
        });
        Ok(Appended { arrays, bounds, outs })
    }
}

impl<Out> Ledger<'_, Out> {
    /// Notes a piece's length, and gives a place to each piece that can now have one.
    fn finish(&mut self, piece: usize, len: usize, out: Out) -> Result<()> {
        let Append { sizes, capacity, .. } = self.append;
        self.finished[piece] = Some((len, out));
        while let Some(&Some((len, _))) = self.finished.get(self.rooms.len()) {
            let start = self.bounds[self.rooms.len()];
            let end = start + len;
            self.bounds.push(end);
            if end <= capacity {
                let mut split = |array: usize| self.rest[array].split_off_mut(..len * sizes[array]).unwrap_or_default();
                let room = [split(0), split(1)];
                self.rooms.push(Some(room));
            } else {
                self.rooms.push(None);
                // Asking the system is slow, so it is done only as often as the length doubles.
                if end.leading_zeros() < start.leading_zeros() {
                    ensure_room((end - capacity) as u128 * (sizes[0] + sizes[1]) as u128)?;
                }
            }
        }
        Ok(())
    }
}

/// Copies the first waiting piece to its place if it has one yet, and returns its buffer.
fn write_first<Buffer: PieceBuffer, Out>(
    ledger: &Mutex<Ledger<'_, Out>>,
    waiting: &mut VecDeque<(usize, Buffer)>,
    threads: usize,
) -> Option<Buffer> {
    let (piece, _) = waiting.front()?;
    let mut shared = lock(ledger);
    let room = shared.rooms.get_mut(*piece)?.take();
    let ends = shared.rest.each_ref().map(|rest| rest.as_ptr_range().end.addr());
    let pieces_left = shared.append.pieces - piece;
    drop(shared);

    let (_, buffer) = waiting.pop_front()?;
    for ((room, part), end) in room.into_iter().flatten().zip(buffer.parts()).zip(ends) {
        assert_eq!(room.len(), part.len());
        if threads > 1 {
            populate_ahead(room, (threads * HUGE_PAGE).min(pieces_left * part.len() / 2), end);
        }
        // SAFETY: the two are equally long, and are borrowed separately.
        unsafe { room.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(part.as_ptr(), part.len()) };
    }
    Some(buffer)
}

/// For each huge page that begins in `room`, has the system back one that lies about `distance` further on, and before
/// the address `end`. Otherwise the threads that write neighbouring pieces would all fault in, and clear, the same page.
fn populate_ahead(room: &mut [MaybeUninit<u8>], distance: usize, end: usize) {
    let distance = distance / HUGE_PAGE * HUGE_PAGE;
    for offset in (room.as_ptr().align_offset(HUGE_PAGE)..room.len()).step_by(HUGE_PAGE) {
        let page = room.as_mut_ptr().wrapping_add(offset + distance);
        if page.addr() + HUGE_PAGE <= end {
            populate(page.cast(), HUGE_PAGE);
        }
    }
}

fn spare_bytes(words: &mut Vec<u64>) -> &mut [MaybeUninit<u8>] {
    let spare = words.spare_capacity_mut();
    // SAFETY: these are the same bytes, and neither type needs them to be initialised.
    unsafe { std::slice::from_raw_parts_mut(spare.as_mut_ptr().cast(), size_of_val(spare)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An item is a number in one array, and three bytes in the other.
    #[derive(Default)]
    struct Numbers(Vec<u32>, Vec<u8>);

    impl PieceBuffer for Numbers {
        fn len(&self) -> usize {
            self.0.len()
        }

        fn parts(&self) -> [&[u8]; 2] {
            [bytemuck::cast_slice(&self.0), &self.1]
        }
    }

    #[test]
    fn pieces_are_joined_in_order_if_they_fit_and_are_counted_if_not() {
        let len_of = |piece: usize| piece * 7919 % 13 * 1001;
        let want: Vec<u32> = (0..300).flat_map(|piece| vec![piece as u32; len_of(piece)]).collect();
        let write = |(): &mut (), piece: usize, out: &mut Numbers| {
            *out = Numbers(vec![piece as u32; len_of(piece)], vec![piece as u8; 3 * len_of(piece)]);
            Ok(piece)
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
        for capacity in [0, want.len() - 1, want.len(), 3 * want.len()] {
            let appended = pool.install(|| Append { pieces: 300, sizes: [4, 3], capacity }.run(|| (), write)).unwrap();
            assert_eq!(appended.bounds, crate::host::prefix_sums((0..300).map(len_of)));
            assert!(appended.outs.into_iter().eq(0..300));
            assert_eq!(appended.arrays.is_some(), capacity >= want.len());
            if let Some([numbers, bytes]) = appended.arrays {
                assert!(bytemuck::cast_slice::<_, u32>(numbers.bytes()) == want);
                assert!(bytes.bytes().iter().copied().eq(want.iter().flat_map(|&number| [number as u8; 3])));
            }
        }
    }
}
