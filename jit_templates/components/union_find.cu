// Connected components by union-find with sampling (Afforest: Sutton, Ben-Nun and Barak, 2018), in the steps that
// src/kernel/components.rs describes. The kernels run one after another, with no wait for the host.
//
// Preconditions: the pattern is square and has entries.
// Cost: three to five passes over the vertices, and at worst two searches for a root for each entry.
// Prelude: Offset.
#include "common/pattern.cuh"
#include "components/forest.cuh"

constexpr u32 SAMPLE_STRIDE = 13;
constexpr u32 GIANT_SAMPLES = 128;
constexpr u32 GIANT_VOTES = 32;
/// A thread reads this many entries of its vertex. The others are cut into parts, which warps take.
constexpr u32 THREAD_ENTRIES = 16;
constexpr u32 PART_ENTRIES = 1024;

/// What the kernels tell each other and the host. `hook` clears it.
struct Tally {
    u64 roots;
    u64 parts;
    /// A vertex of the giant tree, or `NONE`.
    u64 giant;
};

/// Up to `PART_ENTRIES` entries of a vertex, after the first `skipped`.
struct Part {
    u32 vertex;
    u32 skipped;
};

struct Job {
    Pattern pattern;
    Flag is_symmetric;
    Forest forest;
    Tally* tally;
    Part* parts;

    /// True if each edge is read only from its later end.
    __device__ bool reads_lower_triangle(u32 giant) const { return is_symmetric && giant == NONE; }
    /// True if a root is known to be that of the giant tree, which holds most of the graph's edges.
    __device__ bool is_giant(u32 root, u32 giant) const {
        return giant != NONE && (root == giant || root == forest.root<IfFar::GiveUp>(giant));
    }
};

KERNEL(hook, BLOCK)(Job job) {
    const u64 vertex = thread_in_grid();
    if (vertex == 0) *job.tally = {0, 0, NONE};
    if (vertex >= job.pattern.vectors) return;
    const Span span = job.pattern.span(vertex);
    const u32 first = span.length ? __ldg(job.pattern.indices + span.start) : NONE;
    job.forest.parents[vertex] = min_of<u32>(vertex, first);
}

/// The threads stride over the vertices. With `only_for_parts`, they do nothing unless parts have been listed.
KERNEL(flatten, BLOCK)(Job job, Flag only_for_parts) {
    if (only_for_parts && job.tally->parts == 0) return;
    for (u64 vertex = thread_in_grid(); vertex < job.pattern.vectors; vertex += u64(gridDim.x) * BLOCK)
        job.forest.flatten(vertex);
}

KERNEL(join_sample, BLOCK)(Job job) {
    const u64 vertex = thread_in_grid() * SAMPLE_STRIDE;
    if (vertex >= job.pattern.vectors) return;
    const Span span = job.pattern.span(vertex);
    if (span.length) job.forest.join<IfFar::GiveUp>(vertex, __ldg(job.pattern.indices + span.start + span.length - 1));
}

/// It runs as one block.
KERNEL(find_giant, GIANT_SAMPLES)(Job job) {
    __shared__ u32 votes[GIANT_SAMPLES];
    __shared__ u64 winner;
    const u32 voter = job.pattern.indices[threadIdx.x * job.pattern.nnz / GIANT_SAMPLES];
    const u32 mine = job.forest.root<IfFar::GiveUp>(voter);
    votes[threadIdx.x] = mine;
    if (threadIdx.x == 0) winner = 0;
    __syncthreads();
    u64 same = 0;
    for (u32 vote : votes) same += vote == mine;
    atomicMax(&winner, same << 32 | mine);
    __syncthreads();
    if (threadIdx.x == 0 && winner >> 32 >= GIANT_VOTES) job.tally->giant = u32(winner);
}

/// A thread joins its vertex to its first few neighbours, or until a root is too far, and lists the parts that remain.
KERNEL(join_vertices, BLOCK)(Job job) {
    if (thread_in_grid() >= job.pattern.vectors) return;
    const u32 vertex = thread_in_grid();
    const u32 giant = job.tally->giant;
    const bool is_lower_only = job.reads_lower_triangle(giant);
    const Span span = job.pattern.span(vertex);
    // In the lower triangle, the first neighbour has been hooked to.
    u32 done = is_lower_only;
    if (done >= span.length) return;
    u32 root = is_lower_only ? vertex : job.forest.root<IfFar::GiveUp>(vertex);
    while (root != NONE) {
        if (done == span.length || job.is_giant(root, giant)) return;
        if (done == THREAD_ENTRIES) break;
        const u32 neighbour = __ldg(job.pattern.indices + span.start + done);
        if (is_lower_only && neighbour >= vertex) return;
        root = job.forest.join<IfFar::GiveUp>(root, neighbour);
        if (root != NONE) ++done;
    }
    const u32 count = divide_up<u64>(span.length - done, PART_ENTRIES);
    Part* parts = job.parts + atomicAdd(&job.tally->parts, u64(count));
    for (u32 k = 0; k < count; ++k) parts[k] = {vertex, done + k * PART_ENTRIES};
}

/// The warps stride over the parts.
KERNEL(join_parts, BLOCK)(Job job) {
    const u32 giant = job.tally->giant;
    const bool is_lower_only = job.reads_lower_triangle(giant);
    const u64 parts = job.tally->parts;
    for (u64 number = thread_in_grid() / WARP; number < parts; number += gridDim.x * (BLOCK / WARP)) {
        const Part part = job.parts[number];
        const Span span = job.pattern.span(part.vertex);
        const u32* neighbours = job.pattern.indices + span.start + part.skipped;
        const u32 count = min_of(span.length - part.skipped, PART_ENTRIES);
        u32 root = job.forest.root<IfFar::GoOn>(part.vertex);
        for (u32 k = lane(); k < count && !job.is_giant(root, giant); k += WARP) {
            const u32 neighbour = __ldg(neighbours + k);
            if (is_lower_only && neighbour >= part.vertex) break;
            root = job.forest.join<IfFar::GoOn>(root, neighbour);
        }
    }
}

/// Leaves each vertex's root as its parent, and counts the roots.
KERNEL(find_roots, BLOCK)(Job job) {
    const u64 vertex = thread_in_grid();
    const bool is_root = vertex < job.pattern.vectors && job.forest.flatten(vertex) == vertex;
    block_add_to(&job.tally->roots, is_root);
}
