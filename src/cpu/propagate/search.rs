//! Breadth-first search that pushes from a narrow frontier and pulls towards a wide one (Beamer, Asanović and
//! Patterson, 2012).

use super::frontier::{Frontier, MIN_SHARED_TERMS};
use super::narrow::search_narrow;
use super::pull::Bitmaps;
use super::push::Push;
use crate::host::simd::Cpu;
use crate::host::{self, PerMember, SharedSlice, Team};
use crate::kernel::{PULL_RATIO, PULL_RATIO_WHILE_GROWING, Progress, Search, Searched};
use crate::storage::{Array, DenseCore, PatternView, Values};
use crate::{Result, burble};

/// The level and the parent of a vertex that has not been reached.
pub(super) const UNREACHED: u32 = u32::MAX;

/// The graph, and what the search knows of its vertices.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub(super) edges: PatternView<'a>,
    pub(super) levels: SharedSlice<'a, u32>,
    pub(super) parents: Option<SharedSlice<'a, u32>>,
}

/// What one member has found in a step.
#[derive(Default)]
pub(super) struct Found {
    /// The vertices, unless the step pulled.
    pub(super) vertices: Vec<u32>,
    pub(super) count: usize,
    /// The edges that leave them.
    pub(super) terms: usize,
    /// Vertices of the frontier with so many edges that the whole team is to follow them.
    pub(super) hubs: Vec<u32>,
}

pub(in crate::cpu) fn search(cpu: Cpu, job: &Search<'_>) -> Result<Searched> {
    let size = job.edges.vectors();
    let mut levels = host::tabulate(size, |_| UNREACHED)?;
    let mut parents = if job.wants_parents { Some(host::tabulate(size, |_| UNREACHED)?) } else { None };
    let shared_parents = parents.as_deref_mut().map(SharedSlice::new);
    let max_level = burble::timed("search", job.edges.nnz(), "entries", || {
        Team::run_for(job.edges.nnz() + size, |team| grow(cpu, job, &mut levels, shared_parents, team))
    })?;

    let (present, nnz) = flag_reached(&mut levels)?;
    let levels = DenseCore::vector(present, nnz, Values::Each(levels.into()));
    Ok(Searched { levels, parents: parents.map(Array::from), max_level })
}

/// Adds one level after another, and returns the last.
fn grow(
    cpu: Cpu,
    job: &Search<'_>,
    levels: &mut [u32],
    parents: Option<SharedSlice<'_, u32>>,
    team: &mut Team<'_>,
) -> Result<u32> {
    let edges = job.edges.host()?;
    let transposed = job.transposed.map(|pattern| pattern.host()).transpose()?;
    let mut found = PerMember::new(team, Found::default);
    let mut frontier = Frontier::new(team);
    let seeds = job.seeds.host::<u32>()?;
    found.with(0, |found| Tree::new(edges, levels, parents).plant(seeds, found));

    // The frontier is in `bitmaps` after a pull, and in the members' lists after a push.
    let mut bitmaps: Option<Bitmaps> = None;
    let mut progress = Progress::default();
    let mut last_terms = 0;
    let mut pulls = 0;
    let mut level = 0;
    let max_level = loop {
        let count: usize = found.iter_mut().map(|found| std::mem::take(&mut found.count)).sum();
        let terms: usize = found.iter_mut().map(|found| std::mem::take(&mut found.terms)).sum();
        if count == 0 {
            break level - 1;
        }
        if job.target.is_some_and(|target| levels[target as usize] != UNREACHED) {
            break level;
        }
        progress.steps += 1;
        progress.terms += terms as u64;
        (job.watch)(progress)?;

        let unexplored = job.edges.nnz().saturating_sub(progress.terms as usize);
        let is_growing = terms >= 2 * last_terms;
        let ratio = if is_growing { PULL_RATIO_WHILE_GROWING } else { PULL_RATIO };
        last_terms = terms;
        level += 1;
        if let Some(transposed) = transposed
            && terms * ratio > unexplored + edges.vectors()
        {
            let bitmaps = match &mut bitmaps {
                Some(bitmaps) => bitmaps,
                None => bitmaps.insert(Bitmaps::of_level(cpu, levels, transposed, level - 1, team)?),
            };
            found.iter_mut().for_each(|found| found.vertices.clear());
            bitmaps.pull(Tree::new(edges, levels, parents), transposed, level, &found, team);
            pulls += 1;
        } else {
            if let Some(bitmaps) = bitmaps.take() {
                bitmaps.list_frontier(&found, team);
            }
            frontier.replace(found.iter_mut().map(|found| &mut found.vertices));
            let tree = Tree::new(edges, levels, parents);
            if terms >= MIN_SHARED_TERMS {
                Push { tree, level, is_scattered: is_growing }.run(&frontier, &mut found, team);
                continue;
            }
            let further = found.with(0, |leader| {
                leader.vertices.extend(frontier.items());
                search_narrow(tree, level, job.target, leader)
            });
            level += further.steps as u32;
            progress.steps += further.steps;
            progress.terms += further.terms;
        }
    };
    burble::say!("levels", progress.steps, "{} levels were searched, {pulls} of them by pull", progress.steps);
    Ok(max_level)
}

impl<'a> Tree<'a> {
    fn new(edges: PatternView<'a>, levels: &'a mut [u32], parents: Option<SharedSlice<'a, u32>>) -> Self {
        Self { edges, levels: SharedSlice::new(levels), parents }
    }

    fn plant(self, seeds: &[u32], found: &mut Found) {
        for &seed in seeds {
            self.reach(seed, 0, seed);
            found.terms += self.edges.range(seed as usize).len();
        }
        found.vertices.extend(seeds);
        found.count = seeds.len();
    }

    /// Gives a level and a parent to a vertex that no other thread looks at.
    #[inline(always)]
    pub(super) fn reach(self, vertex: u32, level: u32, parent: u32) {
        self.levels.set(vertex as usize, level);
        if let Some(parents) = self.parents {
            parents.set(vertex as usize, parent);
        }
    }
}

/// The flags of the vertices that have a level, and their number. The others' levels become zero.
fn flag_reached(levels: &mut [u32]) -> Result<(Array, usize)> {
    let bounds = host::piece_bounds(levels.len());
    let mut present: Vec<bool> = host::zeroed(levels.len())?;
    let pieces = host::split_by(levels, &bounds).into_iter().zip(host::split_by(&mut present, &bounds));
    let counts = host::map_each(pieces, |(levels, present)| {
        let mut count = 0_u32;
        for (level, is_reached) in levels.iter_mut().zip(present) {
            *is_reached = *level != UNREACHED;
            *level = if *is_reached { *level } else { 0 };
            count += u32::from(*is_reached);
        }
        count as usize
    });
    Ok((present.into(), counts.iter().sum()))
}
