//! The strong component of one well-connected vertex, the *pivot*, by the forward-backward method: it consists of the
//! vertices that can reach the pivot and that the pivot can reach.
//!
//! Both sets are found by sweeps over the vertices, which read only outgoing edges, and read those in order. In the first
//! sweeps, each vertex looks for an edge to one that is known to lead to the pivot. In the others, each of those that
//! has been reached from the pivot passes that on. A graph of long paths would need many sweeps, so they have a budget.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::host::{self, GRAIN, SharedSlice, Team, lock};
use crate::storage::PatternView;
use crate::{Result, burble};

/// A depth-first search alone is quicker if the entries times the threads are fewer than `MIN_SIZE`, or if the mean
/// degree is below `MIN_DEGREE`.
const MIN_SIZE: usize = 1 << 20;
const MIN_DEGREE: usize = 4;
/// The pivot is the best of the ends of this many edges.
const PIVOT_SAMPLES: usize = 256;
/// Each thread may do this many times the graph's work in vain, which takes about as long as a depth-first search.
const WASTE_PER_THREAD: usize = 2;
/// A vertex that looks for an edge costs as much as this many edges.
const VERTEX_WORK: usize = 4;
/// The search ends if the vertices that lead to the pivot are under one in `GIANT_SHARE` of all, and a sweep does not
/// multiply them by `MIN_GROWTH`.
const MIN_GROWTH: usize = 4;
const GIANT_SHARE: usize = 8;
/// The vertices that a thread takes at a time.
const PIECE: usize = 1024;

/// What is known of a vertex, if anything: that it leads to the pivot, or that it is in the pivot's component.
const LEADS: u8 = 1;
pub(super) const IN_GIANT: u8 = 2;

/// A state for each vertex, which is [`IN_GIANT`] for those of the pivot's component. It is `None` if a depth-first search
/// would find that sooner.
pub(super) fn find(graph: PatternView<'_>) -> Result<Option<Vec<u8>>> {
    let vertices = graph.vectors();
    let entries = graph.indices.len();
    if entries < GRAIN.max(MIN_DEGREE * vertices) || entries * rayon::current_num_threads() < MIN_SIZE {
        return Ok(None);
    }
    let ends = graph.sample(PIVOT_SAMPLES).map(|(_, end)| end as usize);
    let Some(pivot) = ends.max_by_key(|&end| graph.range(end).len()) else { return Ok(None) };
    let mut states = host::zeroed(vertices)?;
    let is_found = burble::timed("sweep", entries, "entries", || {
        Team::run(|team| {
            let budget = WASTE_PER_THREAD * team.members() * (entries + vertices);
            let waiting = host::ranges(0..vertices, PIECE).map(|_| Mutex::default()).collect();
            let mut sweeps = Sweeps { graph, states: SharedSlice::new(&mut states), waiting, budget, team };
            sweeps.find_those_leading_to(pivot) && sweeps.find_those_reached_from(pivot)
        })
    });
    Ok(is_found.then_some(states))
}

struct Sweeps<'a, 'team> {
    graph: PatternView<'a>,
    states: SharedSlice<'a, u8>,
    /// For each piece, the vertices that the next sweep visits, in the order in which it does.
    waiting: Vec<Mutex<Vec<u32>>>,
    /// The work that may still be done in vain.
    budget: usize,
    team: &'a mut Team<'team>,
}

impl Sweeps<'_, '_> {
    /// Marks the vertices that can reach the pivot. Like [`Self::find_those_reached_from`], it returns false if it
    /// gives up.
    fn find_those_leading_to(&mut self, pivot: usize) -> bool {
        let Self { graph, states, .. } = *self;
        states.set(pivot, LEADS);
        self.list_waiting(|vertex| vertex != pivot && !graph.range(vertex).is_empty());
        let visit = move |vertex: usize| {
            let ends = graph.vector(vertex);
            let state = |place: usize| states.get(ends[place.min(ends.len() - 1)] as usize);
            // The first few edges are tested with no branch, since that would often be mispredicted.
            let leads = state(0) | state(1) | state(2) | state(ends.len()) != 0
                || ends.iter().skip(3).any(|&end| states.get(end as usize) != 0);
            if leads {
                states.set(vertex, LEADS);
            }
            if leads { Visit::Done } else { Visit::InVain(VERTEX_WORK + ends.len()) }
        };
        let is_hopeless = |before, now| now < graph.vectors() / GIANT_SHARE && now < MIN_GROWTH * before;
        self.sweep_until_settled(visit, is_hopeless)
    }

    fn find_those_reached_from(&mut self, pivot: usize) -> bool {
        let Self { graph, states, .. } = *self;
        self.list_waiting(|vertex| states.get(vertex) == LEADS);
        states.set(pivot, IN_GIANT);
        let visit = move |vertex: usize| {
            if states.get(vertex) != IN_GIANT {
                return Visit::InVain(1);
            }
            for &end in graph.vector(vertex) {
                if states.get(end as usize) == LEADS {
                    states.set(end as usize, IN_GIANT);
                }
            }
            Visit::Done
        };
        self.sweep_until_settled(visit, |_, _| false)
    }

    fn list_waiting(&mut self, is_waiting: impl Fn(usize) -> bool + Sync) {
        let Self { graph, waiting, team, .. } = self;
        team.for_each(waiting.len(), |_, piece| {
            let mut listed = [0; PIECE];
            let mut count = 0;
            for vertex in piece * PIECE..graph.vectors().min((piece + 1) * PIECE) {
                listed[count] = vertex as u32;
                count += usize::from(is_waiting(vertex));
            }
            *lock(&waiting[piece]) = listed[..count].to_vec();
        });
    }

    /// Visits the waiting vertices again and again, until none of them is done. It gives up, and returns false, when
    /// the budget is spent or if `is_hopeless(done before a sweep, done after it)`.
    fn sweep_until_settled(
        &mut self,
        visit: impl Fn(usize) -> Visit + Copy + Sync,
        is_hopeless: impl Fn(usize, usize) -> bool,
    ) -> bool {
        let Self { waiting, budget, team, .. } = self;
        let done = AtomicUsize::new(1);
        let waste = AtomicUsize::new(0);
        // Sweeps go up and down in turn, since a path that runs the way of a sweep is followed to its end.
        let mut goes_up = true;
        loop {
            let before = done.load(Relaxed);
            team.for_each(waiting.len(), |_, piece| {
                let mut vertices = lock(&waiting[if goes_up { piece } else { waiting.len() - 1 - piece }]);
                let count = vertices.len();
                waste.fetch_add(sweep(&mut vertices, visit), Relaxed);
                done.fetch_add(count - vertices.len(), Relaxed);
            });
            goes_up = !goes_up;
            let now = done.load(Relaxed);
            if is_hopeless(before, now) || waste.load(Relaxed) > *budget {
                return false;
            }
            if now == before {
                *budget -= waste.into_inner();
                return true;
            }
        }
    }
}

/// Visits some vertices, leaves those that are not done in the opposite order, and returns the work that was in vain.
fn sweep(vertices: &mut Vec<u32>, visit: impl Fn(usize) -> Visit) -> usize {
    let mut waste = VERTEX_WORK;
    let mut kept = 0;
    let listed = &mut vertices[..];
    for place in 0..listed.len() {
        if let Visit::InVain(work) = visit(listed[place] as usize) {
            waste += work;
            listed[kept] = listed[place];
            kept += 1;
        }
    }
    vertices.truncate(kept);
    vertices.reverse();
    waste
}

enum Visit {
    Done,
    /// The vertex must be visited again, and this visit cost so much work.
    InVain(usize),
}
