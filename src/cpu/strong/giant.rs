//! The strong component of one well-connected vertex, the *pivot*: those that lead to it, and that it leads to.
//!
//! The first are found by sweeps, in which each vertex looks for an edge to one that is known to lead there. That reads
//! only outgoing edges, and in a small world few of them. A graph of long paths would need many sweeps, so they have a
//! budget. The second are found by a breadth-first search.

use crate::cpu::propagate::search;
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN, SharedSlice};
use crate::kernel::{Search, StrongComponents};
use crate::storage::{Array, PatternView};
use crate::{Result, burble};

/// Below this mean degree, the sweeps would be too many or the giant too small.
const MIN_DEGREE: usize = 4;
/// The pivot is the best of the ends of this many edges.
const PIVOT_SAMPLES: usize = 256;
/// Each thread may read the graph this many times in the sweeps, which takes about as long as a depth-first search.
const READS_PER_THREAD: usize = 2;
/// The sweeps also end unless the vertices that have been found grow by this factor, while they are under one in
/// `GIANT_SHARE` of all.
const MIN_GROWTH: usize = 4;
const GIANT_SHARE: usize = 8;
/// The words of the bitmap that a thread takes at a time.
const PIECE_WORDS: usize = 32;

/// A set of vertices, as a bit for each. It is not empty.
pub(super) struct Giant(Vec<u64>);

impl Giant {
    pub(super) fn has(&self, vertex: usize) -> bool {
        self.0[vertex / 64] >> (vertex % 64) & 1 == 1
    }

    pub(super) fn first(&self) -> u32 {
        let word = self.0.iter().position(|&bits| bits != 0).expect("the pivot is in its component");
        64 * word as u32 + self.0[word].trailing_zeros()
    }
}

/// The pivot's component, unless a depth-first search would find it sooner.
pub(super) fn find(cpu: Cpu, job: &StrongComponents<'_>) -> Result<Option<Giant>> {
    let edges = &job.graph.pattern;
    let graph = edges.host()?;
    if edges.nnz() < GRAIN.max(MIN_DEGREE * edges.vectors()) {
        return Ok(None);
    }
    let ends = graph.sample(PIVOT_SAMPLES).map(|(_, end)| end);
    let Some(pivot) = ends.max_by_key(|&end| graph.range(end as usize).len()) else { return Ok(None) };
    let Some(mut words) = burble::timed("sweep", edges.nnz(), "entries", || leading_to(graph, pivot as usize))? else {
        return Ok(None);
    };

    let seeds = &Array::from(vec![pivot]);
    let from_pivot =
        Search { edges, transposed: job.transposed, seeds, target: None, wants_parents: false, watch: &|_| Ok(()) };
    if let Some(present) = search(cpu, &from_pivot)?.levels.present {
        for (word, flags) in words.iter_mut().zip(present.bytes()?.chunks(64)) {
            *word &= host::pack_flags(flags);
        }
    }
    burble::say!("  the giant has {} vertices", words.iter().map(|word| u64::from(word.count_ones())).sum::<u64>());
    Ok(Some(Giant(words)))
}

/// What a sweep did.
#[derive(Default)]
struct Swept {
    found: usize,
    /// The vertices and edges that it read.
    work: usize,
}

/// A bit for each vertex that leads to the pivot, unless those are few or take too long to find.
fn leading_to(graph: PatternView<'_>, pivot: usize) -> Result<Option<Vec<u64>>> {
    let vertices = graph.vectors();
    let mut words: Vec<u64> = host::zeroed(vertices.div_ceil(64))?;
    words[pivot / 64] = 1 << (pivot % 64);
    let mut pieces = host::chunk_ranges(words.len(), PIECE_WORDS);
    let shared = SharedSlice::new(&mut words);
    let budget = READS_PER_THREAD * rayon::current_num_threads() * (vertices + graph.indices.len());
    let mut total = Swept { found: 1, work: 0 };
    // Sweeps go up and down in turn, since a path that runs the way of a sweep is followed to its end.
    for number in 0.. {
        let before = total.found;
        for piece in host::map_each(pieces.iter().cloned(), |piece| match number % 2 {
            0 => sweep(graph, shared, piece, |bit| bit),
            _ => sweep(graph, shared, piece.rev(), |bit| 63 - bit),
        }) {
            total.found += piece.found;
            total.work += piece.work;
        }
        pieces.reverse();
        burble::say!("  sweep {number}: {} vertices lead to the pivot", total.found);
        let is_few = total.found < vertices / GIANT_SHARE;
        if total.work > budget || (is_few && total.found < MIN_GROWTH * before) {
            return Ok(None);
        }
        if total.found == before {
            break;
        }
    }
    Ok(Some(words))
}

/// Sets the bit of each vertex of some words that has an edge to a vertex whose bit is set.
fn sweep(
    graph: PatternView<'_>,
    words: SharedSlice<'_, u64>,
    own_words: impl Iterator<Item = usize>,
    in_turn: impl Fn(usize) -> usize,
) -> Swept {
    let is_found = |&vertex: &u32| words.get(vertex as usize / 64) >> (vertex % 64) & 1 == 1;
    let mut swept = Swept::default();
    for word in own_words {
        let mut bits = words.get(word);
        swept.work += 1;
        if bits == u64::MAX {
            continue;
        }
        for bit in (0..64).map(&in_turn) {
            let vertex = 64 * word + bit;
            if bits >> bit & 1 == 1 || vertex >= graph.vectors() {
                continue;
            }
            let ends = graph.vector(vertex);
            let place = ends.iter().position(is_found);
            swept.work += 1 + place.unwrap_or(ends.len());
            if place.is_some() {
                bits |= 1 << bit;
                words.set(word, bits);
                swept.found += 1;
            }
        }
    }
    swept
}
