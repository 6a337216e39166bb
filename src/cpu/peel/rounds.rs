//! The levels and rounds of a peeling, whatever is peeled.
//!
//! A level begins with a pass over the items that are still there. After that an item is looked at only when a
//! neighbour goes, so a round costs what it removes, however large the graph is.

use std::hint::select_unpredictable;
use std::sync::Mutex;

use crate::burble;
use crate::host::{self, PerMember, Team, lock};
use crate::kernel::PeelLimits;

/// A round that reads fewer entries than this is not worth sharing among threads.
const MIN_SHARED_WORK: usize = 2048;
/// A shared round has about this many pieces for each thread, unless they would have more items than the limit.
const PIECES_PER_MEMBER: usize = 8;
const MAX_PIECE_ITEMS: usize = 256;

/// Items with counts, which threads remove side by side.
pub(super) trait Peelable: Sync {
    type Item: Copy + Send + Sync;
    type Workspace: Default + Send;

    /// An item's count, or its level once it has been removed.
    fn count(&self, item: Self::Item) -> u32;

    /// Notes that the round of this number will remove an item.
    fn schedule(&self, item: Self::Item, round: u32);

    /// About how many entries are read to remove an item.
    fn work(&self, item: Self::Item) -> usize;

    /// Removes some of a round's items. Those whose counts fall to the level are scheduled for the next round, and
    /// added to `next`.
    fn remove(&self, items: &[Self::Item], round: Round, workspace: &mut Self::Workspace, next: &mut Vec<Self::Item>);
}

#[derive(Clone, Copy)]
pub(super) struct Round {
    /// It counts from 1, through all levels.
    pub(super) number: u32,
    pub(super) level: u32,
    /// True if several threads remove its items.
    pub(super) is_shared: bool,
}

/// What one thread keeps to itself.
struct Member<P: Peelable> {
    workspace: P::Workspace,
    next: Vec<P::Item>,
}

struct Peeler<'a, 'team, P: Peelable> {
    items: &'a P,
    team: &'a mut Team<'team>,
    members: PerMember<Member<P>>,
    /// In pieces, the items that the last pass left. Rounds may have removed some since.
    waiting: Vec<Mutex<Waiting<P::Item>>>,
    /// The items of the next round.
    frontier: Vec<P::Item>,
}

struct Waiting<Item> {
    items: Vec<Item>,
    /// What the last pass found: the items that it scheduled, and the lowest count among the others.
    scheduled: Vec<Item>,
    min_count: u32,
}

/// Peels the items that `pieces` list, on up to so many `threads`, and returns the first round that was not run.
pub(super) fn peel<P: Peelable>(items: &P, pieces: Vec<Vec<P::Item>>, limits: &PeelLimits, threads: usize) -> Round {
    let waiting = pieces.into_iter().map(|items| Mutex::new(Waiting { items, scheduled: Vec::new(), min_count: 0 }));
    let waiting = waiting.collect();
    Team::run_with(threads, |team| {
        let members = PerMember::new(team, || Member { workspace: P::Workspace::default(), next: Vec::new() });
        Peeler { items, team, members, waiting, frontier: Vec::new() }.run(limits)
    })
}

impl<P: Peelable> Peeler<'_, '_, P> {
    fn run(mut self, limits: &PeelLimits) -> Round {
        let mut round = Round { number: 1, level: limits.levels.start, is_shared: false };
        let mut gone_below = 0;
        let mut removed = 0;
        'levels: while round.level < limits.levels.end {
            let min_count = self.begin_level(round, gone_below);
            if self.frontier.is_empty() {
                round.level = min_count.min(limits.levels.end);
                continue;
            }
            while !self.frontier.is_empty() {
                if self.frontier.len() as u64 > limits.max_round || removed >= limits.max_removed {
                    break 'levels;
                }
                removed += self.frontier.len() as u64;
                self.remove_frontier(round);
                round.number += 1;
            }
            round.level += 1;
            gone_below = round.level;
        }
        burble::say!("removed", removed, "{removed} were removed in {} rounds", round.number - 1);
        round
    }

    /// Makes the frontier of the items whose counts are at most the level, and returns the lowest count of any other.
    /// An item whose count is less than `gone_below` was removed by an earlier level.
    fn begin_level(&mut self, round: Round, gone_below: u32) -> u32 {
        let Self { items, waiting, .. } = self;
        self.team.for_each(waiting.len(), |_, piece| {
            let Waiting { items: listed, scheduled, min_count } = &mut *lock(&waiting[piece]);
            *min_count = sift(*items, round.level, gone_below, listed, scheduled);
            scheduled.iter().for_each(|&item| items.schedule(item, round.number));
        });

        let mut min_count = u32::MAX;
        self.waiting.retain(|piece| {
            let mut piece = lock(piece);
            self.frontier.append(&mut piece.scheduled);
            min_count = min_count.min(piece.min_count);
            !piece.items.is_empty()
        });
        min_count
    }

    /// Runs a round, and replaces the frontier with that of the next.
    fn remove_frontier(&mut self, round: Round) {
        let Self { items, members, frontier, .. } = self;
        let mut work = 0;
        let is_shared = members.len() > 1
            && frontier.iter().any(|&item| {
                work += items.work(item);
                work >= MIN_SHARED_WORK
            });
        let round = Round { is_shared, ..round };
        let remove = |member: usize, piece: &[P::Item]| {
            members.with(member, |Member { workspace, next }| items.remove(piece, round, workspace, next));
        };
        if is_shared {
            let piece_len = (frontier.len() / (PIECES_PER_MEMBER * members.len())).clamp(1, MAX_PIECE_ITEMS);
            self.team.for_each(frontier.len().div_ceil(piece_len), |member, piece| {
                let rest = &frontier[piece * piece_len..];
                remove(member, &rest[..piece_len.min(rest.len())]);
            });
        } else {
            remove(0, frontier);
        }
        frontier.clear();
        for member in members.iter_mut() {
            frontier.append(&mut member.next);
        }
    }
}

/// Moves the items whose counts are at most `level` from `listed` to `leaving`, drops those that are gone already, and
/// returns the lowest count of those that stay.
fn sift<P: Peelable>(
    items: &P,
    level: u32,
    gone_below: u32,
    listed: &mut Vec<P::Item>,
    leaving: &mut Vec<P::Item>,
) -> u32 {
    const BATCH: usize = 256;
    let Some(&any_item) = listed.first() else { return u32::MAX };
    let mut batch = [any_item; BATCH];
    let mut lowest = u32::MAX;
    let mut staying = 0;
    let all = &mut listed[..];
    for places in host::ranges(0..all.len(), BATCH) {
        // Each item is written to both lists, and counted in the one that it belongs to, which spares a branch.
        let mut going = 0;
        for place in places {
            let item = all[place];
            let count = items.count(item);
            let stays = count > level;
            lowest = lowest.min(select_unpredictable(stays, count, u32::MAX));
            all[staying] = item;
            staying += usize::from(stays);
            batch[going % BATCH] = item;
            going += usize::from(!stays & (count >= gone_below));
        }
        leaving.extend(&batch[..going]);
    }
    listed.truncate(staying);
    lowest
}
