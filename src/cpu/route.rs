//! One shortest path, by Dijkstra's method from both ends (Pohl, 1971).
//!
//! The two searches go on until every vertex of every shortest path has a distance from one of them. The forward search
//! then goes on alone, through just those vertices. So it adds the weights in the order of a relaxation, sees every tie,
//! and gives the same route and the same bits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::host::simd::prefetch_range;
use crate::kernel::{Route, RouteStop};
use crate::storage::{Compressed, PatternView, Values};
use crate::{Result, burble, host};

/// A path is followed as long as it may be within this factor of the best one. The margin is more than rounding can add
/// to a sum.
const ROUNDING: f64 = 1.0 + 1e-6;
/// A vertex that is taken from a heap costs as much as this many edges.
const VERTEX_WORK: usize = 16;

/// The vertices of the route with their distances, or an empty list if there is no route. It is `None` if the search
/// gave up, because it met a negative weight or a relaxation on all threads would be quicker.
pub(super) fn route(job: &Route<'_>) -> Result<Option<Vec<RouteStop>>> {
    // The searches give up once they have read as much as each thread of a relaxation would.
    let budget = (job.edges.nnz() + VERTEX_WORK * job.edges.vectors()) / job.threads;
    let mut forward = Search::new(job.edges, job.source)?;
    // Without the transpose, this search takes no step.
    let mut backward = Search::new(job.transposed.unwrap_or(job.edges), job.target)?;
    let mut limit = if job.source == job.target { 0.0 } else { f64::MAX };

    // A path with two vertices that neither search has passed on from is at least this long.
    while forward.radius() + job.least_weight + backward.radius() <= limit {
        let went_on = if job.transposed.is_some() && backward.work_after_step() < forward.work_after_step() {
            backward.step(&forward, forward.radius(), &mut limit)
        } else {
            forward.step(&backward, backward.radius(), &mut limit)
        };
        if !went_on || forward.work + backward.work > budget {
            return Ok(None);
        }
    }
    forward.waiting.retain(|Reverse(way)| way.distance() + backward.distance(way.vertex()) <= limit);
    while !forward.waiting.is_empty() {
        if !forward.step(&backward, f64::INFINITY, &mut limit) {
            return Ok(None);
        }
    }
    burble::say!(
        "route",
        "from both ends",
        "searches from both ends reached {} and {} vertices",
        forward.found.len(),
        backward.found.len()
    );
    Ok(Some(forward.stops_to(job.target)))
}

/// A path to a vertex, as the heap holds it. Of two paths to one vertex, the one that compares less is the better.
///
/// Its distance, its number of edges and its vertex are one number, so that the heap compares with no branch. The bits of a
/// distance, which is not negative, are in the order of its value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Way(u128);

impl Way {
    fn new(distance: f64, edges: u32, vertex: u32) -> Self {
        Self(u128::from(distance.to_bits()) << 64 | u128::from(edges) << 32 | u128::from(vertex))
    }

    fn distance(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }

    fn edges(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn vertex(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Found {
    way: Way,
    parent: u32,
}

#[derive(Clone, Copy)]
enum Weights<'a> {
    Each(&'a [f64]),
    Iso(f64),
}

/// The search from one end.
struct Search<'a> {
    edges: PatternView<'a>,
    weights: Weights<'a>,
    /// For each vertex, its place in `found` counted from 1, or zero. Only this grows with the graph.
    places: Vec<u32>,
    found: Vec<Found>,
    waiting: BinaryHeap<Reverse<Way>>,
    work: usize,
}

impl<'a> Search<'a> {
    fn new(graph: &'a Compressed, start: u32) -> Result<Self> {
        let mut search = Self {
            edges: graph.pattern.host()?,
            weights: match &graph.values {
                Values::Each(each) => Weights::Each(each.host()?),
                Values::Iso(weight) => Weights::Iso(weight.get()),
            },
            places: host::zeroed(graph.vectors())?,
            found: Vec::new(),
            waiting: BinaryHeap::new(),
            work: 0,
        };
        search.offer(Found { way: Way::new(0.0, 0, start), parent: start });
        Ok(search)
    }

    #[inline(always)]
    fn best(&self, vertex: u32) -> Option<&Found> {
        self.found.get((self.places[vertex as usize] as usize).wrapping_sub(1))
    }

    #[inline(always)]
    fn distance(&self, vertex: u32) -> f64 {
        self.best(vertex).map_or(f64::INFINITY, |best| best.way.distance())
    }

    /// The least distance in the heap. Every vertex that is nearer is settled, and has had its edges relaxed.
    fn radius(&self) -> f64 {
        self.waiting.peek().map_or(f64::INFINITY, |Reverse(way)| way.distance())
    }

    fn work_after_step(&self) -> usize {
        self.work + self.waiting.peek().map_or(0, |Reverse(way)| self.edges.range(way.vertex() as usize).len())
    }

    #[inline(always)]
    fn offer(&mut self, offered: Found) {
        let place = &mut self.places[offered.way.vertex() as usize];
        match self.found.get_mut((*place as usize).wrapping_sub(1)) {
            Some(best) if *best <= offered => return,
            Some(best) if best.way == offered.way => return best.parent = offered.parent,
            Some(best) => *best = offered,
            None => {
                self.found.push(offered);
                *place = self.found.len() as u32;
            }
        }
        self.waiting.push(Reverse(offered.way));
    }

    /// Settles the nearest waiting vertex and relaxes its edges. Where they meet the `other` search, it lowers `limit`,
    /// the bound on the route's length. A vertex that the other search has not reached is at least `its_radius` from
    /// that search's start. Returns false if it meets a negative weight.
    fn step(&mut self, other: &Self, its_radius: f64, limit: &mut f64) -> bool {
        let Some(Reverse(way)) = self.waiting.pop() else { return true };
        if self.best(way.vertex()).is_some_and(|best| best.way != way) {
            return true;
        }
        let places = self.edges.range(way.vertex() as usize);
        self.work += VERTEX_WORK + places.len();
        let weights = self.weights;
        if let Some(Reverse(next)) = self.waiting.peek() {
            let places = self.edges.range(next.vertex() as usize);
            prefetch_range(self.edges.indices, &places);
            if let Weights::Each(each) = weights {
                prefetch_range(each, &places);
            }
        }
        for (&end, place) in self.edges.indices[places.clone()].iter().zip(places) {
            let weight = match weights {
                Weights::Each(each) => each[place],
                Weights::Iso(weight) => weight,
            };
            let distance = way.distance() + weight;
            if distance > self.distance(end) {
                continue;
            }
            let to_go = other.distance(end);
            let is_short_enough = distance + to_go.min(its_radius) <= *limit;
            if !is_short_enough {
                continue;
            }
            if weight < 0.0 {
                return false;
            }
            *limit = limit.min((distance + to_go) * ROUNDING);
            let longer = Way::new(distance, way.edges() + 1, end);
            self.offer(Found { way: longer, parent: way.vertex() });
        }
        true
    }

    fn stops_to(&self, target: u32) -> Vec<RouteStop> {
        let before = |stop: &&Found| self.best(stop.parent).filter(|_| stop.way.edges() > 0);
        let backwards = std::iter::successors(self.best(target), before);
        let mut stops = Vec::from_iter(backwards.map(|Found { way, .. }| (way.vertex(), way.distance())));
        stops.reverse();
        stops
    }
}
