//! The forms in which a step looks up the vertices of the neighbouring level. By default it reads each neighbour's
//! node. A wide level is worth copying to a bitmap or a dense vector, which is quicker to look in.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::levels::{Level, Levels};
use super::node::{Node, Scaled};
use crate::Result;
use crate::host::{self, SharedSlice, Team};
use crate::storage::PatternView;

/// A level is copied if the step will read at least one entry for this many vertices of the graph.
const MAX_VERTICES_PER_ENTRY: usize = 2;
/// A dense vector is used if it mostly stays in the cache, and the graph's vectors are long enough to pay for a loop each.
const MAX_DENSE_VERTICES: usize = 1 << 19;
const MIN_DENSE_DEGREE: usize = 8;
/// The bitmap of a level with more than one vertex in this many is made by a pass over the nodes, which threads share.
const SCANNED_LEVEL_SHARE: usize = 16;
/// The vertices in a piece of that pass. It is a multiple of 32.
const SCAN_PIECE: usize = 4096;

/// How a step finds the neighbours that are in a level, and their values.
#[derive(Clone, Copy)]
pub(super) enum Among<'a> {
    /// By the level in their nodes.
    Level(u32),
    /// By a bitmap, which stays in the cache where the nodes do not.
    Bitmap(&'a [u32]),
    /// In a vector that is zero for every other vertex. The values have no scale.
    Dense(&'a [f64]),
}

#[derive(Clone, Copy)]
enum Form {
    Level(u32),
    Bitmap,
    Dense,
}

/// The level that the next step pulls from.
pub(super) struct Lookup {
    form: Form,
    bitmap: Vec<u32>,
    /// It is empty if it does not suit the graph.
    dense: Vec<f64>,
}

impl Lookup {
    pub(super) fn new(graph: PatternView<'_>) -> Result<Self> {
        let vertices = graph.vectors();
        let suits_dense = vertices <= MAX_DENSE_VERTICES && graph.indices.len() >= MIN_DENSE_DEGREE * vertices;
        let dense = host::zeroed(if suits_dense { vertices } else { 0 })?;
        Ok(Self { form: Form::Level(0), bitmap: host::zeroed(vertices.div_ceil(32))?, dense })
    }

    pub(super) fn among(&self) -> Among<'_> {
        match self.form {
            Form::Level(number) => Among::Level(number),
            Form::Bitmap => Among::Bitmap(&self.bitmap),
            Form::Dense => Among::Dense(&self.dense),
        }
    }

    /// Gets `level` ready for a step that reads this many entries. The form does not depend on the team.
    pub(super) fn set(&mut self, level: Level, entries: usize, levels: &Levels, nodes: &[Node], team: &mut Team<'_>) {
        self.form = if entries * MAX_VERTICES_PER_ENTRY < nodes.len() {
            Form::Level(level.number)
        } else if !self.dense.is_empty() && self.fill_dense(level, levels, nodes, team) {
            Form::Dense
        } else {
            self.fill_bitmap(level, levels, nodes, team);
            Form::Bitmap
        };
    }

    /// Returns false if a value has a scale.
    fn fill_dense(&mut self, level: Level, levels: &Levels, nodes: &[Node], team: &mut Team<'_>) -> bool {
        let dense = self.dense.as_mut_slice();
        if team.members() == 1 {
            dense.fill(0.0);
            let mut scales = 0;
            levels.for_each(level, |vertex| {
                let scaled = nodes[vertex as usize].scaled();
                dense[vertex as usize] = scaled.value;
                scales |= scaled.scale;
            });
            return scales == 0;
        }
        let dense = SharedSlice::new(dense);
        let has_scale = AtomicBool::new(false);
        team.for_each(nodes.len().div_ceil(SCAN_PIECE), |_, piece| {
            let first = piece * SCAN_PIECE;
            let mut scales = 0;
            for (vertex, node) in (first..first + SCAN_PIECE).zip(&nodes[first..]) {
                let scaled = select_unpredictable(node.level() == level.number, node.scaled(), Scaled::ZERO);
                dense.set(vertex, scaled.value);
                scales |= scaled.scale;
            }
            if scales != 0 {
                has_scale.store(true, Relaxed);
            }
        });
        !has_scale.into_inner()
    }

    fn fill_bitmap(&mut self, level: Level, levels: &Levels, nodes: &[Node], team: &mut Team<'_>) {
        let bitmap = self.bitmap.as_mut_slice();
        if level.len * SCANNED_LEVEL_SHARE < nodes.len() || team.members() == 1 {
            bitmap.fill(0);
            return levels.for_each(level, |vertex| bitmap[vertex as usize / 32] |= 1 << (vertex % 32));
        }
        let words = SharedSlice::new(bitmap);
        team.for_each(nodes.len().div_ceil(SCAN_PIECE), |_, piece| {
            let first = piece * SCAN_PIECE;
            for (number, nodes) in nodes[first..nodes.len().min(first + SCAN_PIECE)].chunks(32).enumerate() {
                let bits = nodes.iter().enumerate().map(|(bit, node)| u32::from(node.level() == level.number) << bit);
                words.set(first / 32 + number, bits.sum());
            }
        });
    }
}
