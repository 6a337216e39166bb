//! Parallel loops that stay on the calling thread when there is only one piece of work.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Zeroable;

use super::assemble;
use crate::Result;

/// Items in one piece of a streaming loop: about 20 us of work, which is what waking a thread costs.
pub(crate) const GRAIN: usize = 1 << 15;

/// What the crate's locks guard stays valid if a holder panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `0..len` in consecutive ranges of `size`.
pub(crate) fn chunk_ranges(len: usize, size: usize) -> Vec<Range<usize>> {
    ranges(0..len, size).collect()
}

/// `whole` in consecutive ranges of `size`.
pub(crate) fn ranges(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(size).map(move |start| start..whole.end.min(start + size))
}

/// Runs `work` on each piece, in parallel, and returns the results in order.
pub(crate) fn map_each<Piece: Send, Out: Send>(
    pieces: impl IntoIterator<Item = Piece>,
    work: impl Fn(Piece) -> Out + Sync,
) -> Vec<Out> {
    map_each_with(pieces, || (), |(), piece| work(piece))
}

/// [`map_each`] with a workspace that each thread makes once.
///
/// The caller works too, which hides the time that the others take to wake. Each thread has its own run of pieces, and
/// helps with the others' when that ends. Handing out neighbouring pieces instead would have every thread fault in,
/// and clear, the same huge page.
pub(crate) fn map_each_with<Piece: Send, Space: Send, Out: Send>(
    pieces: impl IntoIterator<Item = Piece>,
    workspace: impl Fn() -> Space + Sync,
    work: impl Fn(&mut Space, Piece) -> Out + Sync,
) -> Vec<Out> {
    let cells: Vec<_> = pieces.into_iter().map(|piece| Mutex::new((Some(piece), None))).collect();
    share(cells.len(), &|indices| {
        let mut space = None;
        for index in indices {
            let (piece, out) = &mut *lock(&cells[index]);
            *out = piece.take().map(|piece| work(space.get_or_insert_with(&workspace), piece));
        }
    });
    cells.into_iter().filter_map(|cell| cell.into_inner().ok()?.1).collect()
}

/// Calls `work` once on each thread, with the numbers below `count` that fall to it. It is not generic, so that rayon's
/// machinery is compiled once.
fn share(count: usize, work: &(dyn Fn(&mut dyn Iterator<Item = usize>) + Sync)) {
    let threads = if count < 2 { 1 } else { count.min(rayon::current_num_threads()) };
    if threads == 1 {
        return work(&mut (0..count));
    }
    let runs: Vec<_> = (0..threads).map(|k| Mutex::new(k * count / threads..(k + 1) * count / threads)).collect();
    let take_part = |own: usize| {
        let run = |k: usize| lock(&runs[k % threads]);
        let others = (own + 1..own + threads).flat_map(|other| std::iter::from_fn(move || run(other).next_back()));
        work(&mut std::iter::from_fn(|| run(own).next()).chain(others))
    };
    rayon::in_place_scope(|scope| {
        (1..threads).for_each(|own| scope.spawn(move |_| take_part(own)));
        take_part(0)
    })
}

/// The vector of `item(0)`, `item(1)` and so on, filled in parallel.
pub(crate) fn tabulate<T: Zeroable + Send>(len: usize, item: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
    in_pieces(len, &|start, places| places.iter_mut().zip(start..).for_each(|(place, index)| *place = item(index)))
}

/// The vector that `write(start, piece)` makes of zeros, piece by piece in parallel.
pub(crate) fn in_pieces<T: Zeroable + Send>(len: usize, write: &(dyn Fn(usize, &mut [T]) + Sync)) -> Result<Vec<T>> {
    let bounds = piece_bounds(len);
    assemble(&bounds, &|k, piece| write(bounds[k], piece))
}

/// Where the pieces of a streaming loop begin, and then `len`. They grow if they must, so that an absurd length fails
/// at its own allocation.
pub(crate) fn piece_bounds(len: usize) -> Vec<usize> {
    (0..len).step_by(GRAIN.max(len >> 20)).chain([len]).collect()
}

/// A vector of zeros, cleared in parallel. For one that will be written all over, this beats [`zeroed`](super::zeroed).
pub(crate) fn cleared<T: Zeroable + Send>(len: usize) -> Result<Vec<T>> {
    in_pieces(len, &|_, _| ())
}

/// Cuts `slice` at `bounds`, which ascend from zero.
pub(crate) fn split_by<'a, T>(mut slice: &'a mut [T], bounds: &[usize]) -> Vec<&'a mut [T]> {
    bounds.windows(2).filter_map(|bound| slice.split_off_mut(..bound[1] - bound[0])).collect()
}
