//! Parallel loops that stay on the calling thread when there is only one piece of work.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytemuck::Zeroable;

use super::assemble;
use crate::{Error, Result};

/// Items in one piece of a streaming loop: about 20 us of work, which is what waking a thread costs.
pub(crate) const GRAIN: usize = 1 << 15;

/// Locks a mutex even if a thread panicked while it held it. What this crate's locks guard stays valid when that happens.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Cuts `0..len` into consecutive ranges of `size`.
pub(crate) fn chunk_ranges(len: usize, size: usize) -> Vec<Range<usize>> {
    ranges(0..len, size).collect()
}

/// Cuts `whole` into consecutive ranges of `size`.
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
    let tasks: Vec<_> = pieces.into_iter().map(|piece| Mutex::new(Task { piece: Some(piece), out: None })).collect();
    distribute(tasks.len(), &|numbers| {
        let mut space = None;
        for number in numbers {
            let mut task = lock(&tasks[number]);
            if let Some(piece) = task.piece.take() {
                task.out = Some(work(space.get_or_insert_with(&workspace), piece));
            }
        }
    });
    tasks.into_iter().filter_map(|task| task.into_inner().ok()?.out).collect()
}

/// [`map_each_with`] for a workspace that may not fit in memory.
pub(crate) fn try_map_each_with<Piece: Send, Space: Send, Out: Send>(
    pieces: impl IntoIterator<Item = Piece>,
    workspace: impl Fn() -> Result<Space> + Sync,
    work: impl Fn(&mut Space, Piece) -> Out + Sync,
) -> Result<Vec<Out>> {
    let try_work = |space: &mut Option<Space>, piece| match space {
        Some(space) => Ok(work(space, piece)),
        None => Ok(work(space.insert(workspace()?), piece)),
    };
    map_each_with(pieces, || None, try_work).into_iter().collect()
}

/// A piece of work until a thread takes it, and then its result.
struct Task<Piece, Out> {
    piece: Option<Piece>,
    out: Option<Out>,
}

/// Calls `work` once on each thread, with the numbers below `count` that fall to it. It is not generic, so that rayon's
/// machinery is compiled once.
fn distribute(count: usize, work: &(dyn Fn(&mut dyn Iterator<Item = usize>) + Sync)) {
    let threads = if count < 2 { 1 } else { count.min(rayon::current_num_threads()) };
    if threads == 1 {
        return work(&mut (0..count));
    }
    let first_of = |thread: usize| thread * count / threads;
    let queues: Vec<_> = (0..threads).map(|thread| Mutex::new(first_of(thread)..first_of(thread + 1))).collect();
    let run_thread = |thread: usize| {
        let queue = |owner: usize| lock(&queues[owner % threads]);
        // A thread takes from the front of its own queue, and then steals from the back of each other one.
        let assigned = std::iter::from_fn(|| queue(thread).next());
        let victims = thread + 1..thread + threads;
        let stolen = victims.flat_map(|victim| std::iter::from_fn(move || queue(victim).next_back()));
        work(&mut assigned.chain(stolen))
    };
    rayon::in_place_scope(|scope| {
        for thread in 1..threads {
            scope.spawn(move |_| run_thread(thread));
        }
        run_thread(0)
    })
}

/// Runs `work`, whose parallel loops get threads that are started for them. The calling thread runs nothing else
/// meanwhile, even if it is one of rayon's, so it may hold a lock for which other jobs of its pool wait.
pub(crate) fn on_new_threads<Out: Send>(threads: usize, work: impl FnOnce() -> Out + Send) -> Result<Out> {
    let refusal =
        |cause: &dyn std::fmt::Display| Error::Invalid(format!("{threads} threads cannot be started: {cause}"));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|cause| refusal(&cause))?;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || pool.install(work));
        let outcome = thread.map_err(|cause| refusal(&cause))?.join();
        Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// The vector of `item(0)`, `item(1)` and so on, filled in parallel.
pub(crate) fn tabulate<T: Zeroable + Send>(len: usize, item: impl Fn(usize) -> T + Sync) -> Result<Vec<T>> {
    in_pieces(len, &|start, places| places.iter_mut().zip(start..).for_each(|(place, index)| *place = item(index)))
}

/// Builds a vector in parallel. `write(start, piece)` gets the items from `start` on as zeros, and sets them.
pub(crate) fn in_pieces<T: Zeroable + Send>(len: usize, write: &(dyn Fn(usize, &mut [T]) + Sync)) -> Result<Vec<T>> {
    let bounds = piece_bounds(len);
    assemble(&bounds, &|k, piece| write(bounds[k], piece))
}

/// Where the pieces of a streaming loop begin, and then `len`. There are at most about a million, so that for an absurd
/// length it is the data's allocation that fails, with an error, and not this one.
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
