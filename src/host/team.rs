//! Threads that stay awake through an algorithm of many short steps, such as the levels of a search.
//!
//! Waking a thread takes tens of microseconds. A *member* of a team spins between steps instead, so handing it a step
//! takes under one. The *leader* is the thread that runs the algorithm. No step depends on a member turning up: the
//! leader does the share of any that is late or has left, so a team is safe in a pool that is busy with other work.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

use super::lock;

/// A waiting thread spins this many times, and from then on offers its core to other threads.
const SPINS: u32 = 1 << 10;
/// A member goes back to the pool after this many more turns with no step, which is about a millisecond.
const YIELDS: u32 = 1 << 11;
/// The step number that tells the members to leave.
const DISMISSED: u64 = u64::MAX;

type Work<'a> = &'a (dyn Fn(usize) + Sync);

/// A value on cache lines of its own, so that threads which change neighbouring values do not slow each other.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Padded<T>(pub(crate) T);

/// The step in hand. Steps are numbered from one.
#[derive(Default)]
struct Step {
    number: AtomicU64,
    /// Points to a [`Work`] on the leader's stack.
    work: AtomicPtr<()>,
}

/// One member's part in the steps.
#[derive(Default)]
struct Seat {
    /// If step `s` is the last whose share was taken, this is `2 * s - 1` while that share is being done, and then `2 *
    /// s`.
    progress: AtomicU64,
    is_occupied: AtomicBool,
}

struct Shared {
    step: Padded<Step>,
    seats: Vec<Padded<Seat>>,
    panic: Mutex<Option<Box<dyn std::any::Any + Send>>>,
}

/// The leader's handle. The leader is member zero.
pub(crate) struct Team<'a> {
    shared: &'a Shared,
    /// Asks the pool for a thread to take a seat.
    summon: &'a dyn Fn(usize),
    /// How many pieces have been taken from each member's run in [`Self::for_each`].
    taken: Vec<Padded<AtomicUsize>>,
}

impl Team<'_> {
    /// Calls `lead` with a team as large as the current thread pool. No thread is woken before the first shared step.
    ///
    /// The members occupy the pool, so other parallel loops belong before or after this call.
    pub(crate) fn run<Out>(lead: impl FnOnce(&mut Team<'_>) -> Out) -> Out {
        Self::run_with(rayon::current_num_threads(), lead)
    }

    /// As [`Self::run`], for a job of so many items. A small one stays on this thread, and does not start the pool.
    pub(crate) fn run_for<Out>(items: usize, lead: impl FnOnce(&mut Team<'_>) -> Out) -> Out {
        if items < super::GRAIN { Self::run_with(1, lead) } else { Self::run(lead) }
    }

    /// As [`Self::run`], with this many members. Several such teams can share the pool.
    pub(crate) fn run_with<Out>(members: usize, lead: impl FnOnce(&mut Team<'_>) -> Out) -> Out {
        let seats = (0..members).map(|_| Padded::default()).collect();
        let shared = &Shared { step: Padded::default(), seats, panic: Mutex::default() };
        let taken = (0..members).map(|_| Padded::default()).collect();
        if members == 1 {
            return lead(&mut Team { shared, summon: &|_| (), taken });
        }
        rayon::in_place_scope(|scope| {
            let summon = &|member| scope.spawn(move |_| shared.serve(member));
            lead(&mut Team { shared, summon, taken })
        })
    }

    pub(crate) fn members(&self) -> usize {
        self.shared.seats.len()
    }

    /// Calls `work(member)` once for each member, as a rule on that member's thread, and waits for all the calls.
    pub(crate) fn each_member(&mut self, work: impl Fn(usize) + Sync) {
        self.share(&work);
    }

    /// Calls `work(member, piece)` for each piece below `pieces`. Each member has a run of consecutive pieces, and helps
    /// with the others' when that ends. No two calls with one `member` overlap. A single piece stays on this thread.
    pub(crate) fn for_each(&mut self, pieces: usize, work: impl Fn(usize, usize) + Sync) {
        if pieces < 2 {
            return (0..pieces).for_each(|piece| work(0, piece));
        }
        let members = self.members();
        let run_of = |member: usize| member * pieces / members..(member + 1) * pieces / members;
        self.share_runs(run_of, |member, pieces| pieces.for_each(|(_, piece)| work(member, piece)));
    }

    /// Calls `work(member, pieces)` once for each member. `pieces` yields `(owner, piece)` for pieces in `run_of(owner)`,
    /// the member's own first. Every piece goes to exactly one member.
    pub(crate) fn share_runs(
        &mut self,
        run_of: impl Fn(usize) -> Range<usize> + Sync,
        work: impl Fn(usize, &mut dyn Iterator<Item = (usize, usize)>) + Sync,
    ) {
        let members = self.members();
        let taken = &self.taken;
        let take = |owner: usize| {
            let run = run_of(owner);
            // Reading the counter before adding to it lets the cache line of a finished run stay shared among the
            // threads.
            let count = &taken[owner].0;
            let piece = if count.load(Relaxed) < run.len() { run.start + count.fetch_add(1, Relaxed) } else { run.end };
            (piece < run.end).then_some((owner, piece))
        };
        self.share(&|member| {
            let owners = (member..members).chain(0..member);
            work(member, &mut owners.flat_map(|owner| std::iter::from_fn(move || take(owner))));
        });
        taken.iter().for_each(|count| count.0.store(0, Relaxed));
    }

    /// The callers hold the team exclusively, so steps never nest.
    fn share(&self, work: Work<'_>) {
        let Shared { step: Padded(step), seats, panic } = self.shared;
        let number = step.number.load(Relaxed) + 1;
        step.work.store((&raw const work).cast_mut().cast(), Relaxed);
        step.number.store(number, Release);
        for (member, Padded(seat)) in seats.iter().enumerate().skip(1) {
            if !seat.is_occupied.load(Relaxed) {
                seat.is_occupied.store(true, Relaxed);
                (self.summon)(member);
            }
        }
        for member in 0..seats.len() {
            self.shared.do_share(member, number);
        }
        for Padded(seat) in seats {
            let mut turns = 0;
            while seat.progress.load(Acquire) != 2 * number {
                pause(&mut turns);
            }
        }
        if let Some(cause) = lock(panic).take() {
            resume_unwind(cause);
        }
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        self.shared.step.0.number.store(DISMISSED, Relaxed);
    }
}

impl Shared {
    /// Does a member's share of each step, until the team is dismissed or no step comes for a while.
    fn serve(&self, member: usize) {
        let mut served = 0;
        let mut turns = 0;
        while turns < SPINS + YIELDS {
            match self.step.0.number.load(Acquire) {
                DISMISSED => return,
                number if number == served => pause(&mut turns),
                number => {
                    self.do_share(member, number);
                    served = number;
                    turns = 0;
                }
            }
        }
        self.seats[member].0.is_occupied.store(false, Relaxed);
    }

    /// Does a member's share of a step, unless another thread has taken it.
    fn do_share(&self, member: usize, number: u64) {
        let progress = &self.seats[member].0.progress;
        let untaken = 2 * (number - 1);
        if progress.load(Relaxed) != untaken
            || progress.compare_exchange(untaken, untaken + 1, AcqRel, Relaxed).is_err()
        {
            return;
        }
        // SAFETY: this share is not done, so the leader is still in `share` for this step, whose `work` this points to.
        // It cannot unwind from there, because every call of `work` is caught.
        let work = unsafe { *self.step.0.work.load(Relaxed).cast::<Work<'_>>() };
        if let Err(cause) = catch_unwind(AssertUnwindSafe(|| work(member))) {
            *lock(&self.panic) = Some(cause);
        }
        progress.store(2 * number, Release);
    }
}

fn pause(turns: &mut u32) {
    *turns = turns.saturating_add(1);
    if *turns < SPINS { std::hint::spin_loop() } else { std::thread::yield_now() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_piece_is_done_once_even_when_teams_share_a_pool() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let count_pieces = || {
            let counts: Vec<AtomicUsize> = (0..50).map(|_| AtomicUsize::new(0)).collect();
            Team::run(|team| {
                for pieces in (0..=50).cycle().take(51 * 20) {
                    team.for_each(pieces, |_, piece| _ = counts[piece].fetch_add(1, Relaxed));
                }
            });
            Vec::from_iter(counts.into_iter().map(AtomicUsize::into_inner))
        };
        let expected = Vec::from_iter((0..50).map(|piece| 20 * (50 - piece)));
        assert_eq!(pool.join(count_pieces, count_pieces), (expected.clone(), expected));
    }

    #[test]
    #[should_panic = "piece 5"]
    fn a_panic_in_a_step_reaches_the_leader() {
        Team::run(|team| team.for_each(8, |_, piece| assert!(piece != 5, "piece 5")));
    }
}
