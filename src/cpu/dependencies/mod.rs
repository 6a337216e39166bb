//! Brandes' dependencies. This file shares the sources among threads, and adds up what they give.
//!
//! `search.rs` takes one source through its levels and back, `steps.rs` has what a thread does with a piece of a level,
//! and `batch.rs` reads that piece's neighbours. `levels.rs`, `lookup.rs` and `node.rs` are the memory of a search.
//!
//! The sources are cut into *groups* by a rule that ignores the threads. A group's dependencies are summed in the order
//! of its sources, and the groups' sums are added in their order. A *wave* runs several groups side by side, each on a
//! team of threads, so it makes no difference to the bits whether threads share the sources or the levels.

mod batch;
mod levels;
mod lookup;
mod node;
mod search;
mod steps;
mod sums;

use std::sync::Mutex;

use self::search::Search;
use self::steps::Graph;
use self::sums::Sums;
use crate::host::simd::Cpu;
use crate::host::{self, Team};
use crate::kernel::Dependencies;
use crate::storage::Array;
use crate::{Result, burble};

/// Adding a group's sums may take a pass over the vertices, so there are only this many groups.
const MAX_GROUPS: usize = 256;
/// A group has enough sources to read this many entries.
const MIN_GROUP_ENTRIES: usize = 1 << 16;
/// Up to this many vertices, a search stays in one core's cache, and is best left to one thread.
const MAX_CACHED_VERTICES: usize = 1 << 18;
/// A thread is of full use in a team if each level has this many entries for it.
const LEVEL_ENTRIES_PER_MEMBER: usize = 1 << 14;
/// Fewer searches than this may all have been in small components, and so say little of the others.
const MIN_TELLING_SOURCES: usize = 4;
/// The searches of a wave may together take this many bytes, or this many times the graph's.
const MIN_WAVE_BYTES: usize = 512 << 20;
const WAVE_BYTES_PER_GRAPH_BYTE: usize = 8;

/// Runs one group in each wave.
struct Runner<'a> {
    search: Search<'a>,
    sums: Sums,
}

pub(super) fn dependencies(cpu: Cpu, job: &Dependencies<'_>) -> Result<Array> {
    let is_symmetric = job.outgoing.is(job.incoming);
    let graph = Graph { cpu, outgoing: job.outgoing.host()?, incoming: job.incoming.host()?, is_symmetric };
    let vertices = job.outgoing.vectors();
    let threads = rayon::current_num_threads();
    let group_len = job.sources.len().div_ceil(MAX_GROUPS).max(MIN_GROUP_ENTRIES.div_ceil(job.outgoing.nnz()));
    let groups: Vec<&[u32]> = job.sources.chunks(group_len).collect();

    let mut totals = Sums::new(vertices)?;
    let mut runners = Vec::new();
    let mut level_entries = job.guess_level_entries();
    let done = Mutex::new(0);
    let mut waiting = groups.as_slice();
    while !waiting.is_empty() {
        let wanted = side_by_side(job, level_entries, threads).min(waiting.len());
        while runners.len() < wanted {
            match Runner::new(graph) {
                Ok(runner) => runners.push(runner),
                Err(cause) if runners.is_empty() => return Err(cause),
                Err(_) => break,
            }
        }
        let (wave, later) = waiting.split_at(wanted.min(runners.len()));
        let members = threads / wave.len();
        if waiting.len() == groups.len() {
            burble::say!(
                "searches at once",
                wave.len(),
                "{} sources, {} at a time with {members} threads each",
                job.sources.len(),
                wave.len()
            );
        }
        host::map_each(runners.iter_mut().zip(wave).enumerate(), |(number, (runner, group))| {
            // If a wave's first group is one source, adding it to the totals at once gives the same bits.
            let sums = if number == 0 && group.len() == 1 { &totals } else { &runner.sums };
            Team::run_with(members, |team| {
                for &source in *group {
                    runner.search.add_dependencies(source, sums, team);
                    // Every runner reports, so that a report which unwinds stops them all. The lock keeps the order.
                    let mut done = host::lock(&done);
                    *done += 1;
                    (job.progress)(*done);
                }
            });
        });
        totals.take_from(&Vec::from_iter(runners[..wave.len()].iter().map(|runner| &runner.sums)));
        if *host::lock(&done) >= MIN_TELLING_SOURCES {
            level_entries = mean_level_entries(&runners);
        }
        waiting = later;
    }
    Ok(totals.into_values().into())
}

impl<'a> Runner<'a> {
    fn new(graph: Graph<'a>) -> Result<Self> {
        Ok(Self { search: Search::new(graph)?, sums: Sums::new(graph.outgoing.vectors())? })
    }
}

fn mean_level_entries(runners: &[Runner<'_>]) -> usize {
    let entries: usize = runners.iter().map(|runner| runner.search.entries_seen).sum();
    let levels: usize = runners.iter().map(|runner| runner.search.levels_seen).sum();
    entries / levels
}

/// How many searches should run at once, if a level reads about `level_entries`.
fn side_by_side(job: &Dependencies<'_>, level_entries: usize, threads: usize) -> usize {
    let vertices = job.outgoing.vectors();
    let members = if vertices <= MAX_CACHED_VERTICES { 1 } else { level_entries / LEVEL_ENTRIES_PER_MEMBER };
    let graph_bytes = job.outgoing.offsets.size() + job.outgoing.indices.size();
    let runner_bytes = vertices * (Search::BYTES_PER_VERTEX + size_of::<f64>());
    let affordable = MIN_WAVE_BYTES.max(WAVE_BYTES_PER_GRAPH_BYTE * graph_bytes) / runner_bytes;
    let members = members.max(threads.div_ceil(affordable.max(1))).clamp(1, threads);
    threads / members
}
