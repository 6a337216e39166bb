//! Parallel loops that stay on the calling thread when there is only one piece of work.

use std::ops::Range;

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::assemble;
use crate::Result;

/// Items in one piece of a streaming loop: about 20 us of work, which is what waking a thread costs.
pub(crate) const GRAIN: usize = 1 << 15;

/// `0..len` in consecutive ranges of `size`.
pub(crate) fn chunk_ranges(len: usize, size: usize) -> Vec<Range<usize>> {
    (0..len).step_by(size).map(|start| start..len.min(start + size)).collect()
}

/// Runs `work` on each piece, in parallel, and returns the results in order.
pub(crate) fn map_each<Piece: Send, Out: Send>(
    pieces: impl IntoIterator<Item = Piece>,
    work: impl Fn(Piece) -> Out + Sync,
) -> Vec<Out> {
    map_each_with(pieces, || (), |(), piece| work(piece))
}

/// [`map_each`] with a workspace that each thread makes once. Threads draw pieces in order from one queue,
/// so pieces of very different cost still balance.
pub(crate) fn map_each_with<Piece: Send, Space, Out: Send>(
    pieces: impl IntoIterator<Item = Piece>,
    workspace: impl Fn() -> Space + Sync,
    work: impl Fn(&mut Space, Piece) -> Out + Sync,
) -> Vec<Out> {
    let pieces: Vec<Piece> = pieces.into_iter().collect();
    let mut results: Vec<Option<Out>> = pieces.iter().map(|_| None).collect();
    let threads = if pieces.len() < 2 { 1 } else { rayon::current_num_threads().min(pieces.len()) };
    let queue = std::sync::Mutex::new(pieces.into_iter().zip(&mut results));
    on_threads(threads, &|| {
        let mut space = None;
        while let Some((piece, result)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            *result = Some(work(space.get_or_insert_with(&workspace), piece));
        }
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// Not generic, so that rayon's machinery is compiled once.
fn on_threads(threads: usize, worker: &(dyn Fn() + Sync)) {
    if threads == 1 { worker() } else { (0..threads).into_par_iter().with_max_len(1).for_each(|_| worker()) }
}

/// The vector of `item(0)`, `item(1)` and so on, filled in parallel.
pub(crate) fn tabulate<T: Zeroable + Send>(len: usize, item: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
    in_pieces(len, &|start, places| places.iter_mut().zip(start..).for_each(|(place, index)| *place = item(index)))
}

/// The vector that `write(start, piece)` makes of zeros, piece by piece in parallel.
pub(crate) fn in_pieces<T: Zeroable + Send>(len: usize, write: &(dyn Fn(usize, &mut [T]) + Sync)) -> Result<Vec<T>> {
    // Pieces grow if they must, so that an absurd length fails at its own allocation.
    let size = GRAIN.max(len >> 20);
    assemble(&(0..len).step_by(size).chain([len]).collect::<Vec<_>>(), &|k, piece| write(k * size, piece))
}

/// A vector of zeros, cleared in parallel. For one that will be written all over, this beats [`zeroed`](super::zeroed).
pub(crate) fn cleared<T: Zeroable + Send>(len: usize) -> Result<Vec<T>> {
    in_pieces(len, &|_, _| ())
}

/// Zero, followed by the running totals of `counts`.
pub(crate) fn prefix_sums(counts: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut total = 0;
    let totals = counts.into_iter().map(|count| {
        total += count;
        total
    });
    std::iter::once(0).chain(totals).collect()
}

/// Cuts `slice` at `bounds`, which ascend from zero.
pub(crate) fn split_by<'a, T>(mut slice: &'a mut [T], bounds: &[usize]) -> Vec<&'a mut [T]> {
    bounds.windows(2).filter_map(|bound| slice.split_off_mut(..bound[1] - bound[0])).collect()
}
