// Breadth-first search in one resident kernel, which pushes from a narrow frontier and pulls towards a wide one (Beamer,
// Asanović and Patterson, 2012). A parent is the first vertex of the level before that has an edge to its child.
//
// Preconditions: as in propagate/frontier.cuh. Step 0 plants the seeds, and step `s` finds level `s`.
// Cost: a few microseconds for each level, and each edge once at most while pushing.
// Prelude: Offset; WantsParents.
#include "propagate/frontier.cuh"

/// These are the constants of the same names in src/kernel/propagate.rs, which explains them.
constexpr u64 PULL_RATIO_WHILE_GROWING = 16;
constexpr u64 PULL_RATIO = 2;
/// A lane reads this many of its vertex's edges, four at a time, before the warp helps with the rest.
constexpr u32 OWN_EDGES = 32;

struct Tree {
    /// NONE at a vertex that has not been reached.
    u32* levels;
    u32* parents;
    /// A bit for each vertex of the frontier, in a step that pulls.
    u32* frontier_bits;
};

__device__ inline void plant(Step& step, Tree tree, const u32* seeds, u64 count) {
    for (u64 vertex = thread_in_grid(); vertex < step.edges.vectors; vertex += threads_in_grid()) {
        tree.levels[vertex] = NONE;
        if (WantsParents) tree.parents[vertex] = NONE;
    }
    grid_sync(step.frontier.arrivals);
    for (u64 first = warp_in_grid() * WARP; first < count; first += threads_in_grid()) {
        const bool exists = first + lane() < count;
        const u32 seed = exists ? seeds[first + lane()] : 0;
        if (exists) {
            tree.levels[seed] = 0;
            if (WantsParents) tree.parents[seed] = seed;
            step.terms += step.edges.span(seed).length;
        }
        step.add(exists, seed);
    }
    step.finish();
}

/// Queues the new vertices at the ends of some edges, and counts their own edges.
struct Discover {
    Step& step;
    Tree tree;
    u32 level;

    template <u32 Count> __device__ void operator()(const Edge (&batch)[Count]) const {
        u32 ends[Count], degrees[Count];
        bool is_new[Count];
        // A vertex that another edge has just found may still get an earlier parent.
        const u32 first_open = WantsParents ? level : NONE;
#pragma unroll
        for (u32 k = 0; k < Count; ++k) ends[k] = __ldg(step.edges.indices + batch[k].position);
#pragma unroll
        for (u32 k = 0; k < Count; ++k) is_new[k] = tree.levels[ends[k]] >= first_open && batch[k].exists;
#pragma unroll
        for (u32 k = 0; k < Count; ++k) {
            if (!is_new[k]) continue;
            // This load overlaps the atomic, and brings the offsets into L2 for the next step.
            degrees[k] = step.edges.span(ends[k]).length;
            const u32 before =
                WantsParents ? atomicMin(tree.parents + ends[k], batch[k].from) : atomicExch(tree.levels + ends[k], level);
            is_new[k] = before == NONE;
        }
#pragma unroll
        for (u32 k = 0; k < Count; ++k) {
            if (is_new[k] && WantsParents) tree.levels[ends[k]] = level;
            if (is_new[k]) step.terms += degrees[k];
            step.add(is_new[k], ends[k]);
        }
    }
};

__device__ inline void push(Step& step, Tree tree, u32 count) {
    const auto take = [](bool exists, u32, u32) { return exists; };
    step.push(count, take, Discover{step, tree, u32(step.number)});
}

/// The first vertex of the frontier among each lane's `span` of `indices`, or NONE.
__device__ inline u32 first_in_frontier(const u32* indices, Span span, const u32* frontier_bits) {
    const auto if_in_frontier = [&](Span span, u32 k) {
        const u32 from = __ldg(indices + span.start + min_of(k, span.length - 1));
        return frontier_bits[from / WARP] >> from % WARP & 1 ? from : NONE;
    };
    // The indices ascend, so the first is the least.
    u32 parent = NONE;
    for (u32 k = 0; k < min_of(span.length, OWN_EDGES) && parent == NONE; k += 4) {
#pragma unroll
        for (u32 next = 0; next < 4; ++next) parent = min_of(parent, if_in_frontier(span, k + next));
    }
    for (u32 waiting = warp_ballot(parent == NONE && span.length > OWN_EDGES); waiting; waiting &= waiting - 1) {
        const u32 owner = __ffs(waiting) - 1;
        const Span shared = {warp_shuffle(span.start, owner), warp_shuffle(span.length, owner)};
        u32 found = NONE;
        for (u64 k = OWN_EDGES; k < shared.length && found == NONE; k += 2 * WARP)
            found = warp_min(min_of(if_in_frontier(shared, k + lane()), if_in_frontier(shared, k + WARP + lane())));
        if (lane() == owner) parent = found;
    }
    return parent;
}

__device__ inline void pull(Step& step, Tree tree, const Pattern& transposed) {
    const u32 level = step.number;
    const u64 size = transposed.vectors;
#pragma unroll 4
    for (u64 first = warp_in_grid() * WARP; first < size; first += threads_in_grid()) {
        const u32 bits = warp_ballot(tree.levels[min_of(first + lane(), size - 1)] == level - 1);
        if (lane() == 0) tree.frontier_bits[first / WARP] = bits;
    }
    grid_sync(step.frontier.arrivals);
    for (u64 first = warp_in_grid() * WARP; first < size; first += threads_in_grid()) {
        const u32 vertex = min_of(first + lane(), size - 1);
        Span span = transposed.span(vertex);
        const u32 degree = step.edges.span(vertex).length;
        if (tree.levels[vertex] != NONE || first + lane() >= size) span.length = 0;
        const u32 parent = first_in_frontier(transposed.indices, span, tree.frontier_bits);
        if (parent != NONE) {
            tree.levels[vertex] = level;
            if (WantsParents) tree.parents[vertex] = parent;
            step.terms += degree;
        }
        step.add(parent != NONE, vertex);
    }
    step.finish();
}

/// `transposed` has null offsets if the search cannot pull, and `target` is NONE if there is none.
KERNEL(search_levels, RESIDENT_BLOCK, 1)
(Pattern edges, Pattern transposed, const u32* seeds, u64 seed_count, u64 target, Tree tree, Frontier frontier) {
    Progress progress(frontier);
    if (progress.steps == 0) {
        Step step(frontier, edges, progress.steps++);
        plant(step, tree, seeds, seed_count);
    }
    for (u64 last_terms = 0;; ++progress.steps) {
        Step step(frontier, edges, progress.steps);
        const Tally found = *step.tally(0);
        // Another block may be in this step already, so only the levels before it count.
        const bool has_target = target != NONE && tree.levels[target] < progress.steps;
        if (found.vertices == 0 || has_target) return progress.save(true);
        if (progress.launch_is_over()) return progress.save(false);

        progress.terms += found.terms;
        const u64 ratio = found.terms >= 2 * last_terms ? PULL_RATIO_WHILE_GROWING : PULL_RATIO;
        last_terms = found.terms;
        if (transposed.offsets && found.terms * ratio > edges.nnz - progress.terms + edges.vectors)
            pull(step, tree, transposed);
        else push(step, tree, found.vertices);
    }
}

/// Flags and counts the vertices that have a level. The others' levels become zero.
KERNEL(flag_levels, BLOCK)(u32* levels, u64 size, bool* present, u64* count) {
    u32 mine = 0;
    for (u64 vertex = thread_in_grid(); vertex < size; vertex += u64(gridDim.x) * BLOCK) {
        const bool is_reached = levels[vertex] != NONE;
        if (!is_reached) levels[vertex] = 0;
        present[vertex] = is_reached;
        mine += is_reached;
    }
    block_add_to(count, mine);
}
