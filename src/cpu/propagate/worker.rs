//! One member's part in a relaxation: it passes values along their edges, and keeps the vertices that improve in its heap.

use std::ops::Range;

use bytemuck::{Pod, bytes_of, bytes_of_mut};

use super::frontier::{HUB_EDGES, Piece};
use super::heap::{Entry, Heap, Keys};
use super::width::Outcome;
use crate::algebra::{DynSemiring, Function, Improvement, RelaxRow, RelaxRows, Terminal, bits_of};
use crate::host::simd::Cpu;
use crate::host::{SharedSlice, pack_flags, set_bits};
use crate::storage::PatternView;

/// The rows that go to the semiring's loop together.
const BATCH_ROWS: usize = 256;
/// How many entries ahead a vertex's value and offsets are prefetched.
const VERTICES_AHEAD: usize = 16;
/// A member goes on with the near vertices that it finds, with no barrier, for up to this many terms (bucket fusion:
/// Zhang and others, 2020).
const FUSED_TERMS: u64 = 16 << 10;

/// The graph, and the best value that each vertex has had. `P` is a plain type of the values' size.
pub(super) struct Network<'a, P> {
    pub(super) cpu: Cpu,
    pub(super) edges: PatternView<'a>,
    pub(super) weights: &'a [u8],
    pub(super) values: SharedSlice<'a, P>,
    pub(super) semiring: &'a DynSemiring,
    pub(super) keys: Keys,
    pub(super) target: Option<u32>,
}

impl<P: Pod> Network<'_, P> {
    #[inline(always)]
    pub(super) fn key_at(&self, vertex: u32) -> u64 {
        self.keys.of(bits_of(self.values.get(vertex as usize)))
    }

    /// No value with a higher key than this is needed.
    pub(super) fn target_key(&self) -> u64 {
        self.target.map_or(u64::MAX, |target| self.key_at(target))
    }

    pub(super) fn improves(&self, term: P, value: P) -> bool {
        let add = &self.semiring.add;
        add.terminal == Terminal::Always || bits_of(apply(&add.function, term, value)) != bits_of(value)
    }

    #[inline(always)]
    fn relax(&self, rows: &[RelaxRow], improvements: &mut Vec<Improvement>) {
        let job = RelaxRows {
            rows,
            indices: self.edges.indices,
            weights: self.weights,
            values: self.values.cast(),
            improvements,
        };
        match self.semiring.relax_loop {
            Some(compiled) => (compiled.0)(self.cpu, job),
            None => self.relax_by_calls(job),
        }
    }

    /// For a semiring that has no loop of its own.
    #[inline(never)]
    fn relax_by_calls(&self, job: RelaxRows<'_>) {
        job.run::<P>(
            Cpu::PORTABLE,
            |term, value| self.improves(term, value).into(),
            |x, y| apply(&self.semiring.multiply, x, y),
        );
    }
}

fn apply<P: Pod>(function: &Function, x: P, y: P) -> P {
    let mut result = x;
    function.apply_each(bytes_of_mut(&mut result), bytes_of(&x), bytes_of(&y));
    result
}

pub(super) struct Worker {
    pub(super) heap: Heap,
    pub(super) outcome: Outcome,
    /// The heap's lowest key, as of the end of this worker's last step.
    pub(super) lowest_key: Option<u64>,
    /// Vertices whose values the whole team is to pass on.
    pub(super) hubs: Vec<u32>,
    /// The near entries that are being passed on, while the heap lists the next ones.
    fused: Vec<Entry>,
    rows: Vec<RelaxRow>,
    improvements: Vec<Improvement>,
}

impl Worker {
    pub(super) fn new() -> Self {
        Self {
            heap: Heap::new(),
            outcome: Outcome::default(),
            lowest_key: None,
            hubs: Vec::new(),
            fused: Vec::new(),
            rows: Vec::new(),
            improvements: Vec::new(),
        }
    }

    /// Passes on the values of some pieces of the frontier, and then for a while the near ones that those lead to.
    pub(super) fn step<P: Pod>(
        &mut self,
        network: &Network<'_, P>,
        pieces: &mut dyn Iterator<Item = Piece<'_, Entry>>,
    ) {
        for piece in pieces {
            self.list_rows(network, piece);
        }
        self.relax_rows(network);

        let terms_per_value = self.outcome.terms / self.outcome.passed.max(1);
        let max_terms = self.outcome.terms + FUSED_TERMS;
        let mut fused = std::mem::take(&mut self.fused);
        while !self.heap.near.is_empty()
            && self.outcome.terms + self.heap.near.len() as u64 * terms_per_value < max_terms
        {
            fused.clear();
            std::mem::swap(&mut fused, &mut self.heap.near);
            self.list_rows(network, Piece { items: &fused, len: fused.len() });
            self.relax_rows(network);
        }
        self.fused = fused;
        self.lowest_key = self.heap.lowest_key();
    }

    /// Lists the edges of the entries that are neither stale nor worse than the target.
    #[inline(always)]
    fn list_rows<P: Pod>(&mut self, network: &Network<'_, P>, piece: Piece<'_, Entry>) {
        let target_key = network.target_key();
        for (k, &Entry { key, vertex }) in piece.items[..piece.len].iter().enumerate() {
            if let Some(later) = piece.items.get(k + VERTICES_AHEAD) {
                network.values.prefetch(later.vertex as usize);
                network.edges.prefetch_offset(later.vertex as usize);
            }
            if network.key_at(vertex) != key || key > target_key {
                continue;
            }
            let places = network.edges.range(vertex as usize);
            self.outcome.passed += 1;
            self.outcome.terms += places.len() as u64;
            self.outcome.highest_key = self.outcome.highest_key.max(key);
            if places.len() > HUB_EDGES {
                self.hubs.push(vertex);
            } else {
                self.list_edges(network, vertex, places);
            }
        }
    }

    /// Finds the forgotten entries among some vertices: those whose keys are within `forgotten`. It pushes those up to
    /// `last_pushed`, and forgets the others again.
    pub(super) fn recall<P: Pod>(
        &mut self,
        network: &Network<'_, P>,
        vertices: Range<usize>,
        forgotten: &Range<u64>,
        last_pushed: u64,
    ) {
        let Network { values, keys, .. } = *network;
        let Range { start: first_key, end: end_key } = *forgotten;
        network.cpu.vectorised(
            #[inline(always)]
            || {
                for first in vertices.clone().step_by(64) {
                    let mut word = [P::zeroed(); 64];
                    let word = &mut word[..64.min(vertices.end - first)];
                    word.iter_mut().zip(first..).for_each(|(value, vertex)| *value = values.get(vertex));
                    let mut flags = [0; 64];
                    let mut lowest_left = u64::MAX;
                    for (flag, &value) in flags.iter_mut().zip(&*word) {
                        let key = keys.of(bits_of(value));
                        let is_forgotten = (key >= first_key) & (key < end_key);
                        *flag = u8::from(is_forgotten & (key <= last_pushed));
                        lowest_left = lowest_left.min(if is_forgotten & (key > last_pushed) { key } else { u64::MAX });
                    }
                    self.heap.forget(lowest_left);
                    for k in set_bits(pack_flags(&flags)) {
                        self.heap.push(Entry { key: keys.of(bits_of(word[k])), vertex: (first + k) as u32 });
                    }
                }
            },
        );
    }

    /// Passes a hub's value along some of its edges.
    pub(super) fn help_hub<P: Pod>(&mut self, network: &Network<'_, P>, hub: u32, places: Range<usize>) {
        self.list_edges(network, hub, places);
        self.relax_rows(network);
    }

    #[inline(always)]
    fn list_edges<P: Pod>(&mut self, network: &Network<'_, P>, vertex: u32, mut places: Range<usize>) {
        while !places.is_empty() {
            let end = places.end.min(places.start + RelaxRow::MAX_EDGES);
            self.rows.push(RelaxRow { vertex, places: places.start..end });
            places.start = end;
            if self.rows.len() == BATCH_ROWS {
                self.relax_rows(network);
            }
        }
    }

    fn relax_rows<P: Pod>(&mut self, network: &Network<'_, P>) {
        network.relax(&self.rows, &mut self.improvements);
        self.rows.clear();
        let keys = network.keys;
        let limit = self.heap.limit();
        let mut wasted = 0;
        let mut has_improving_edge = false;
        for Improvement { vertex, old, new, passed } in self.improvements.drain(..) {
            let key = keys.of(new);
            if keys.of(old) <= limit {
                wasted += network.edges.range(vertex as usize).len() as u64 + 1;
            }
            has_improving_edge |= key < keys.of(passed);
            self.heap.push(Entry { key, vertex });
        }
        self.outcome.wasted += wasted;
        self.outcome.has_improving_edge |= has_improving_edge;
    }
}
