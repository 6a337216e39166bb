//! Turns a matrix into the job of a walk, and the walk's result into a vector.
//!
//! The job has only the vertices that have a local index. The others have no edge, and are no seeds, so they all have one rank.

use std::sync::Arc;

use super::iterate::{Settings, iterate};
use super::jumps::Jumps;
use super::weights::Weights;
use crate::algebra::Type;
use crate::exec::Context;
use crate::host::{self, GRAIN};
use crate::kernel::{Census, Walk};
use crate::storage::{Axis, Compressed, PatternView, Storage, Stored, Values};
use crate::{Result, burble};

/// Below this mean degree, components of two vertices are not looked for. Their starting ranks are then near enough,
/// and finding them would not be cheap beside a step.
const MIN_DEGREE_FOR_PAIRS: usize = 8;

/// The ranks of a walk.
pub(super) struct Ranks {
    /// A column with an entry for at least the vertices that have an edge.
    pub(super) listed: Storage,
    /// The rank of each other vertex.
    pub(super) isolated: f64,
}

/// A graph's edges by their source and by their target, over one axis.
struct Edges {
    outgoing: Storage<Compressed>,
    incoming: Storage<Compressed>,
    is_symmetric: bool,
}

impl Context<'_> {
    /// The ranks of a walk for each of `jumps`, or with none, of one walk that jumps to every vertex alike.
    pub(super) fn walk(self, weights: &Weights, jumps: &[Jumps], settings: Settings<'_>) -> Result<Vec<Ranks>> {
        burble::say!("graph", weights.matrix.stored, "A: {}", weights.matrix.stored);
        let seeds = Jumps::axis(jumps, weights.matrix.shape().0)?;
        let mut edges = Edges::new(self, &weights.matrix.stored, &seeds)?;
        let mut job = edges.job(self, weights, settings)?;
        let mut census = self.kernels.census(&job)?;
        // The vertices are renumbered on the host. On a GPU that would take longer than the steps that it spares.
        if self.kernels.traits().uses_host_memory && edges.are_mostly_dangling(census) {
            edges = edges.on_axis(self, &edges.vertices_with_edges()?.union(&seeds)?)?;
            burble::say!(
                "vertices with an edge",
                edges.incoming.core.vectors(),
                "only the {} vertices that have an edge take part",
                edges.incoming.core.vectors()
            );
            job = edges.job(self, weights, settings)?;
            census = self.kernels.census(&job)?;
        }

        let axis = &edges.incoming.major;
        let mut outcomes = Vec::new();
        if jumps.is_empty() {
            outcomes = iterate(self.kernels, &job, 1, census, edges.is_symmetric, settings)?;
        }
        let panels = jumps.len().div_ceil(Walk::PANEL) as u64;
        for (panel, done) in jumps.chunks(Walk::PANEL).zip(0..) {
            job.width = if panel.len() == 1 { 1 } else { Walk::PANEL };
            job.seeds = Some(Jumps::side_by_side(panel, job.width, axis));
            let progress = &|steps, total: u64| (settings.progress)(done * total + steps, panels * total);
            let settings = Settings { progress, ..settings };
            outcomes.extend(iterate(self.kernels, &job, panel.len(), census, edges.is_symmetric, settings)?);
        }
        let ranks = outcomes.into_iter().map(|outcome| {
            let listed = self.column_over(axis, Values::Each(outcome.ranks))?;
            Ok(Ranks { listed, isolated: outcome.isolated_rank })
        });
        ranks.collect()
    }
}

impl Edges {
    fn new(context: Context<'_>, weights: &Stored, seeds: &Axis) -> Result<Self> {
        let is_symmetric = weights.is_known_symmetric();
        let stored = context.compressed(weights.storage()?)?;
        let transposed_core = match weights.cached_transpose()? {
            _ if is_symmetric => stored.core.to_core(),
            Some(core) => core.clone(),
            None => context.kernels.transposed(&stored.core.to_core())?,
        };
        let transposed = context.compressed(&weights.storage()?.with_transposed_core(transposed_core))?;
        let axis = stored.major.union(&stored.minor)?.union(seeds)?;
        let (outgoing, incoming) = stored.layout.order(stored, transposed);
        Self { outgoing, incoming, is_symmetric }.on_axis(context, &axis)
    }

    fn on_axis(&self, context: Context<'_>, axis: &Axis) -> Result<Self> {
        let incoming = context.renumber_compressed(&self.incoming, axis, axis)?;
        // Of the outgoing edges, only the offsets are read, so their indices can stay as they are.
        let outgoing = context.renumber_compressed(&self.outgoing, axis, &self.outgoing.minor)?;
        Ok(Self { outgoing, incoming, is_symmetric: self.is_symmetric })
    }

    fn job(&self, context: Context<'_>, weights: &Weights, settings: Settings<'_>) -> Result<Walk> {
        let has_high_degree = self.incoming.core.nnz() >= MIN_DEGREE_FOR_PAIRS * self.incoming.core.vectors();
        let mut job = Walk {
            incoming: self.incoming.core.clone(),
            outgoing_offsets: self.outgoing.core.pattern.offsets.clone(),
            out_weights: None,
            share_type: Type::F64,
            finds_pairs: self.is_symmetric
                && weights.out_weights.is_none()
                && has_high_degree
                && settings.starts_near_the_end(),
            width: 1,
            seeds: None,
        };
        if let Some(out_weights) = &weights.out_weights {
            let column = context.dense_column(out_weights.storage()?, &self.incoming.major)?;
            job.out_weights = Some(context.kernels.expand_iso(&column.values, column.places())?);
        } else if settings.allows_single_precision() {
            job.share_type = Type::F32;
        }
        Ok(job)
    }

    /// True if the vertices that no edge leaves would be over half of the work of a step.
    fn are_mostly_dangling(&self, census: Census) -> bool {
        let dangling = self.incoming.core.vectors() as f64 - census.vertices;
        dangling > census.vertices + (self.incoming.core.nnz() / Walk::VERTEX_WORK) as f64
    }

    fn vertices_with_edges(&self) -> Result<Axis> {
        let axis = &self.incoming.major;
        let outgoing = PatternView::of_offsets(&self.outgoing.core.pattern.offsets)?;
        let incoming = PatternView::of_offsets(&self.incoming.core.pattern.offsets)?;
        let has_edge = |&vertex: &usize| !outgoing.range(vertex).is_empty() || !incoming.range(vertex).is_empty();
        let pieces = host::map_each(host::chunk_ranges(axis.local_len(), GRAIN), |piece| {
            piece.filter(has_edge).map(|vertex| axis.global_index(vertex)).collect::<Vec<u64>>()
        });
        Ok(Axis { len: axis.len, hyperlist: Some(Arc::new(pieces.concat())) })
    }
}
