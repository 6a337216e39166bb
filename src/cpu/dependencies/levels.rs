//! The vertices of each level of a search.
//!
//! Each piece of a step appends the vertices that it finds as one *segment*, wherever the list then ends. A level is
//! its segments in the order of those pieces. So a thread's share of a level lies next to its share of the one before,
//! and is mostly in its cache.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use crate::Result;
use crate::host::{self, Padded};

#[derive(Clone, Copy)]
pub(super) struct Level {
    /// What the nodes of its vertices hold.
    pub(super) number: u32,
    pub(super) len: usize,
    /// The edges that leave its vertices.
    pub(super) entries: usize,
    first_segment: usize,
    end_segment: usize,
}

struct Segment {
    /// Where it is in the list.
    start: usize,
    /// Which of the level's vertices it has.
    within_level: Range<usize>,
}

/// What one piece of the step in hand has found.
#[derive(Default)]
struct Found {
    start: AtomicUsize,
    len: AtomicUsize,
    entries: AtomicUsize,
}

pub(super) struct Levels {
    list: Vec<AtomicU32>,
    listed: Padded<AtomicUsize>,
    found: Vec<Found>,
    segments: Vec<Segment>,
    levels: Vec<Level>,
}

impl Levels {
    pub(super) fn new(vertices: usize) -> Result<Self> {
        let list = host::zeroed(vertices)?;
        Ok(Self { list, listed: Padded::default(), found: Vec::new(), segments: Vec::new(), levels: Vec::new() })
    }

    pub(super) fn clear(&mut self) {
        *self.listed.0.get_mut() = 0;
        self.segments.clear();
        self.levels.clear();
    }

    pub(super) fn all(&self) -> &[Level] {
        &self.levels
    }

    /// Gets ready for a step of this many pieces to find a level.
    pub(super) fn begin(&mut self, pieces: usize) {
        self.found.resize_with(pieces, Found::default);
    }

    /// Each piece calls this once. `entries` are the edges that leave the vertices.
    pub(super) fn append(&self, piece: usize, vertices: &[u32], entries: usize) {
        let start = self.listed.0.fetch_add(vertices.len(), Relaxed);
        for (listed, &vertex) in self.list[start..].iter().zip(vertices) {
            listed.store(vertex, Relaxed);
        }
        let found = &self.found[piece];
        found.start.store(start, Relaxed);
        found.len.store(vertices.len(), Relaxed);
        found.entries.store(entries, Relaxed);
    }

    /// The level that the step found, unless it is empty.
    pub(super) fn end(&mut self, number: u32) -> Option<Level> {
        let first_segment = self.segments.len();
        let mut len = 0;
        let mut entries = 0;
        for found in &self.found {
            let end = len + found.len.load(Relaxed);
            if end > len {
                self.segments.push(Segment { start: found.start.load(Relaxed), within_level: len..end });
            }
            len = end;
            entries += found.entries.load(Relaxed);
        }
        if len == 0 {
            return None;
        }
        let level = Level { number, len, entries, first_segment, end_segment: self.segments.len() };
        self.levels.push(level);
        Some(level)
    }

    pub(super) fn for_each(&self, level: Level, mut visit: impl FnMut(u32)) {
        self.read(level, 0..level.len, |listed| listed.iter().for_each(|vertex| visit(vertex.load(Relaxed))));
    }

    /// Replaces the contents of `vertices` with a range of a level's.
    pub(super) fn copy(&self, level: Level, wanted: Range<usize>, vertices: &mut Vec<u32>) {
        vertices.clear();
        self.read(level, wanted, |listed| vertices.extend(listed.iter().map(|vertex| vertex.load(Relaxed))));
    }

    /// Calls `visit` with each stretch of the list that has some of a range of a level's vertices.
    #[inline]
    fn read(&self, level: Level, wanted: Range<usize>, mut visit: impl FnMut(&[AtomicU32])) {
        let segments = &self.segments[level.first_segment..level.end_segment];
        let first = segments.partition_point(|segment| segment.within_level.end <= wanted.start);
        for Segment { start, within_level } in &segments[first..] {
            if within_level.start >= wanted.end {
                break;
            }
            let from = wanted.start.saturating_sub(within_level.start);
            let to = wanted.end.min(within_level.end) - within_level.start;
            visit(&self.list[start + from..start + to]);
        }
    }
}
