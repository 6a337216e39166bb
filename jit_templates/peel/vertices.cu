// Peels vertices by their degrees, which leaves each with its core number.
//
// Preconditions: the pattern is symmetric.
// Cost: each entry is read once, when its vertex is removed.
// Prelude: Offset.
#include "common/rows.cuh"
#include "peel/rounds.cuh"

/// Takes 1 from the degree of each neighbour that is not gone or going.
struct LowerNeighbours {
    struct Row {
        u32 vector;
        /// Nothing is summed.
        u32 sum;
    };

    u32* degrees;
    Worklist<u32>& list;
    u32 level;

    __device__ Row begin(u32 vertex) const { return {vertex, 0}; }

    __device__ void visit(Row&, const u32 (&neighbours)[ROW_READS]) {
        u32 before[ROW_READS];
#pragma unroll
        for (u32 k = 0; k < ROW_READS; ++k) before[k] = neighbours[k] != NONE ? degrees[neighbours[k]] : 0;
#pragma unroll
        for (u32 k = 0; k < ROW_READS; ++k)
            if (before[k] > level) before[k] = atomicAdd(degrees + neighbours[k], ~0u);
#pragma unroll
        for (u32 k = 0; k < ROW_READS; ++k) list.append(before[k] == level + 1, neighbours[k]);
    }

    __device__ static u32 add(u32, u32) { return 0; }

    /// Threads that lowered the degree at the same time may have taken it below the level.
    __device__ void end(u32 vertex, const Row&) const { degrees[vertex] = level; }
};

struct Vertices {
    using Item = u32;

    Rows rows;
    u64 size;
    u32* counts;

    /// A vertex whose degree is at most the level is known by that alone to be gone or going.
    __device__ void schedule(u32, u32) const {}

    __device__ void remove(Worklist<u32>& list, u32 start, u32 end, Round round) const {
        LowerNeighbours visitor = {counts, list, round.level};
        visit_rows(rows, list, start, end, visitor);
    }
};

KERNEL(count_degrees, BLOCK)(Vertices vertices) {
    const u64 vertex = thread_in_grid();
    if (vertex < vertices.size) vertices.counts[vertex] = vertices.rows.pattern.span(vertex).length;
}

KERNEL(peel_vertices, RESIDENT_BLOCK, 1)(Vertices vertices, u32* listed, Peeling job) { peel(vertices, listed, job); }
