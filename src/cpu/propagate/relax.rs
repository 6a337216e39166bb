//! Relaxes edges in steps, the better values first, as delta-stepping does. Each thread has a heap of the vertices
//! whose values have improved. A step takes from all the heaps the vertices up to a limit, and the threads relax their
//! edges.
//!
//! While steps relax more edges than the graph has vertices, the heaps do not store, or *forget*, the vertices beyond
//! the limit, and a pass over all values finds them again. That costs less than queueing every improvement, and it
//! lists the frontier in order.

use std::ops::Range;

use bytemuck::Pod;

use super::frontier::{Frontier, HubPiece, hub_pieces};
use super::heap::{Entry, Keys};
use super::width::{Outcome, Width};
use super::worker::{Network, Worker};
use crate::algebra::bits_of;
use crate::host::simd::Cpu;
use crate::host::{self, PerMember, SharedSlice, Team};
use crate::kernel::{Best, Progress, Relax, Relaxed};
use crate::storage::{Array, DenseCore, Values};
use crate::{Result, burble};

/// The vertices that a member takes at a time in a pass over the values.
const RECALLED_PIECE: usize = 1 << 13;

pub(in crate::cpu) fn relax(cpu: Cpu, job: &Relax<'_>) -> Result<Relaxed> {
    match job.semiring.ty().size() {
        1 => relax_as::<u8>(cpu, job),
        2 => relax_as::<u16>(cpu, job),
        4 => relax_as::<u32>(cpu, job),
        _ => relax_as::<u64>(cpu, job),
    }
}

fn relax_as<P: Pod + Sync>(cpu: Cpu, job: &Relax<'_>) -> Result<Relaxed> {
    let size = job.matrix.vectors();
    let identity = job.semiring.add.identity;
    let mut values = Array::filled(identity, size)?;
    let network = Network::<P> {
        cpu,
        edges: job.matrix.pattern.host()?,
        weights: job.matrix.values.host()?.bytes,
        values: SharedSlice::new(host::typed_mut(values.bytes_mut()?)),
        semiring: job.semiring,
        keys: Keys::new(identity.ty, job.order.unwrap_or(Best::Least)),
        target: job.target,
    };
    let run = || Team::run_for(job.matrix.nnz() + size, |team| Steps::new(job, &network, team)?.run(job, team));
    let Ending { progress, may_improve, is_finished } = burble::timed("relax", job.matrix.nnz(), "entries", run)?;

    let keys = network.keys;
    let target_key = network.target_key();
    let identity = bits_of(host::typed::<P>(identity.bytes())[0]);
    let found: &[P] = host::typed(values.bytes()?);
    let flag = |first: usize, flags: &mut [bool]| {
        cpu.vectorised(
            #[inline(always)]
            || {
                for (flag, &value) in flags.iter_mut().zip(&found[first..]) {
                    *flag = (bits_of(value) != identity) & (keys.of(bits_of(value)) <= target_key);
                }
            },
        )
    };
    let present = Array::from(host::in_pieces(size, &flag)?);
    let nnz = host::map_each(present.bytes()?.chunks(8 * host::GRAIN), host::count_set).iter().sum();
    let values = DenseCore::vector(present, nnz, Values::Each(values));
    Ok(Relaxed { values, progress, may_improve, is_finished })
}

/// As in [`Relaxed`].
struct Ending {
    progress: Progress,
    may_improve: bool,
    is_finished: bool,
}

struct Steps<'a, P> {
    network: &'a Network<'a, P>,
    workers: PerMember<Worker>,
    frontier: Frontier<Entry>,
    width: Width,
    /// True if the team shared the last step, so that it is awake and its heaps are likely to be large.
    was_shared: bool,
    /// `Some` exactly while the heaps forget. It then has the keys from beyond the limit to that of the identity, and every
    /// vertex whose key is among them counts as waiting. Each heap knows only the lowest key that it forgot.
    forgotten: Option<Range<u64>>,
}

impl<'a, P: Pod + Sync> Steps<'a, P> {
    /// Gives the seeds their values, and puts them in the leader's heap.
    fn new(job: &Relax<'_>, network: &'a Network<'a, P>, team: &Team<'_>) -> Result<Self> {
        let workers = PerMember::new(team, Worker::new);
        let seeds = job.seeds.pattern.host()?.indices;
        let seed_values = job.seeds.values.host()?;
        workers.with(0, |leader| {
            for (place, &vertex) in seeds.iter().enumerate() {
                let value = host::typed(seed_values.at(place))[0];
                if network.improves(value, network.values.get(vertex as usize)) {
                    network.values.set(vertex as usize, value);
                    leader.heap.push(Entry { key: network.key_at(vertex), vertex });
                }
            }
            leader.lowest_key = leader.heap.lowest_key();
        });
        let width = match job.order {
            Some(_) => Width::new(team.members(), job.matrix.vectors(), job.matrix.nnz()),
            None => Width::UNLIMITED,
        };
        Ok(Self { network, workers, frontier: Frontier::new(team), width, was_shared: false, forgotten: None })
    }

    fn run(mut self, job: &Relax<'_>, team: &mut Team<'_>) -> Result<Ending> {
        let mut progress = Progress::default();
        let mut may_improve = job.order.is_none();
        let mut next_key = self.lowest_key();
        while let Some(lowest_key) = next_key.filter(|&key| key <= self.network.target_key()) {
            if may_improve && progress.terms >= job.max_terms {
                return Ok(Ending { progress, may_improve, is_finished: false });
            }
            let limit = self.take_frontier(lowest_key, team);
            self.choose_to_forget(limit, team);
            let outcome = self.pass_on(team);
            next_key = self.lowest_key();
            self.width.learn(outcome, lowest_key, next_key.unwrap_or(lowest_key));
            may_improve |= outcome.has_improving_edge;
            progress.steps += 1;
            progress.terms += outcome.terms;
            (job.watch)(progress)?;
        }
        Ok(Ending { progress, may_improve, is_finished: true })
    }

    fn lowest_key(&mut self) -> Option<u64> {
        self.workers.iter_mut().filter_map(|worker| worker.lowest_key).min()
    }

    /// Moves the entries within the width from the heaps to the frontier, and narrows the width if they are too many.
    /// Returns the limit.
    fn take_frontier(&mut self, lowest_key: u64, team: &mut Team<'_>) -> u64 {
        let limit = loop {
            let limit = self.width.limit(lowest_key);
            let set_limit = |worker: &mut Worker| worker.heap.set_limit(limit);
            if self.was_shared {
                team.each_member(|member| self.workers.with(member, set_limit));
            } else {
                self.workers.iter_mut().for_each(set_limit);
            }
            if let Some(forgotten) = self.forgotten.take_if(|forgotten| forgotten.start <= limit) {
                self.recall(&forgotten, limit, team);
                self.forgotten = Some(limit.saturating_add(1)..forgotten.end);
            }
            if !self.width.takes_too_many(self.workers.iter_mut().map(|worker| worker.heap.near.len()).sum()) {
                break limit;
            }
            // Some evenly spaced entries show how much of the width is in use.
            let lists = self.workers.iter_mut().map(|worker| &worker.heap.near);
            let sample = lists.flat_map(|near| near.iter().step_by(near.len() / 8 + 1));
            let highest_key = sample.map(|entry| entry.key).max();
            self.width.narrow(lowest_key, highest_key.unwrap_or(limit));
        };
        self.frontier.replace(self.workers.iter_mut().map(|worker| &mut worker.heap.near));
        limit
    }

    /// If this step is large, the heaps forget the vertices beyond the limit. If not, they get back any that they forgot.
    fn choose_to_forget(&mut self, limit: u64, team: &mut Team<'_>) {
        let Network { edges, keys, semiring, .. } = *self.network;
        let terms = self.frontier.estimate_terms(edges, |entry| entry.vertex);
        let is_large = terms >= edges.vectors();
        if self.forgotten.is_none() && !is_large {
            return;
        }
        let identity = host::typed::<P>(semiring.add.identity.bytes())[0];
        let beyond = limit.saturating_add(1)..keys.of(bits_of(identity));
        if is_large {
            self.workers.iter_mut().for_each(|worker| worker.heap.start_forgetting());
        } else {
            self.recall(&beyond, u64::MAX, team);
        }
        self.forgotten = is_large.then_some(beyond);
    }

    /// Puts the forgotten vertices whose keys are up to `last_pushed` in the heaps. If that is all, they stop forgetting.
    fn recall(&mut self, forgotten: &Range<u64>, last_pushed: u64, team: &mut Team<'_>) {
        let Self { network, workers, .. } = self;
        workers.iter_mut().for_each(|worker| worker.heap.start_recalling(last_pushed < u64::MAX));
        let pieces = host::chunk_ranges(network.edges.vectors(), RECALLED_PIECE);
        team.for_each(pieces.len(), |member, piece| {
            workers.with(member, |worker| worker.recall(network, pieces[piece].clone(), forgotten, last_pushed));
        });
    }

    fn pass_on(&mut self, team: &mut Team<'_>) -> Outcome {
        let Self { network, workers, frontier, .. } = self;
        self.was_shared = frontier.is_worth_sharing(network.edges, |entry| entry.vertex);
        if self.was_shared {
            frontier.share(team, |member, pieces| workers.with(member, |worker| worker.step(network, pieces)));
        } else {
            let mut pieces = frontier.pieces();
            let mut workers = workers.iter_mut();
            workers.next().expect("a team has a leader").step(network, &mut pieces);
            workers.for_each(|worker| worker.lowest_key = worker.heap.lowest_key());
        }
        let hubs = hub_pieces(network.edges, workers.iter_mut().map(|worker| &mut worker.hubs));
        if !hubs.is_empty() {
            team.for_each(hubs.len(), |member, piece| {
                let HubPiece { hub, places } = &hubs[piece];
                workers.with(member, |worker| worker.help_hub(network, *hub, places.clone()));
            });
            team.each_member(|member| workers.with(member, |worker| worker.lowest_key = worker.heap.lowest_key()));
            self.was_shared = true;
        }
        workers.iter_mut().map(|worker| std::mem::take(&mut worker.outcome)).fold(Outcome::default(), Outcome::and)
    }
}
