// The passes over the vertices in PageRank. A vertex's share is its rank divided by the total weight of its outgoing
// edges, and src/kernel/walk.rs explains the other words. The sums over the edges come from spmm/merge_path.cu.
//
// Preconditions: the grid's size depends only on the number of vertices, so that totals repeat.
// Cost: one pass over the vertices for each kernel.
// Prelude: Offset; Share, the type in which shares are stored; and Width, the number of columns.
#include "common/search.cuh"

/// The most columns.
constexpr u32 PANEL = 8;

/// A thread keeps to one column.
__device__ inline u32 column() { return threadIdx.x % Width; }

struct Vertices {
    u64 count;
    const Offset* outgoing_offsets;
    /// Null if every weight is 1.
    const double* out_weights;
    /// The indices of the symmetric pattern, or null if pairs are not to be found.
    const u32* neighbours;

    __device__ Offset degree(u64 vertex) const {
        return __ldg(outgoing_offsets + vertex + 1) - __ldg(outgoing_offsets + vertex);
    }

    __device__ bool is_paired(u64 vertex) const {
        return neighbours && degree(vertex) == 1 && degree(__ldg(neighbours + __ldg(outgoing_offsets + vertex))) == 1;
    }

    __device__ double out_weight(u64 vertex) const {
        return out_weights && degree(vertex) ? __ldg(out_weights + vertex) : double(degree(vertex));
    }

    /// Calls `visit(vertex, out-weight)` for this thread's vertices. Each goes to a thread of every column.
    template <class Visit> __device__ void for_each(Visit visit) const {
        for (u64 vertex = thread_in_grid() / Width; vertex < count; vertex += u64(gridDim.x) * BLOCK / Width)
            visit(vertex, out_weight(vertex));
    }
};

/// What a vertex's rank is divided by to give its share.
__device__ inline double divisor(double out_weight) { return out_weight > 0 ? out_weight : 1; }

/// Adds up each of the threads' `Count` sums over each column of the block. The block's row of `totals` gets
/// those of one column after another.
template <u32 Count> __device__ inline void store_totals(const double (&mine)[Count], double* totals) {
    __shared__ double of_warps[Width * Count][BLOCK / WARP];
#pragma unroll
    for (u32 k = 0; k < Count; ++k) {
        double sum = mine[k];
        for (u32 gap = Width; gap < WARP; gap *= 2) sum += warp_shuffle_xor(sum, gap);
        if (lane() < Width) of_warps[lane() * Count + k][warp_in_block()] = sum;
    }
    __syncthreads();
    if (threadIdx.x >= Width * Count) return;
    double total = 0;
    for (double sum : of_warps[threadIdx.x]) total += sum;
    totals[blockIdx.x * Width * Count + threadIdx.x] = total;
}

/// The totals are those of `Census`.
KERNEL(take_census, BLOCK)(Vertices vertices, double* totals) {
    double leaving = 0;
    double total_weight = 0;
    double paired = 0;
    vertices.for_each([&](u64 vertex, double out_weight) {
        paired += vertices.is_paired(vertex);
        leaving += out_weight > 0;
        total_weight += out_weight;
    });
    const double mine[] = {leaving, total_weight, paired};
    store_totals(mine, totals);
}

KERNEL(start_shares, BLOCK)(Vertices vertices, double constant, double per_weight, double paired, Share* shares) {
    vertices.for_each([&](u64 vertex, double out_weight) {
        const double rank = vertices.is_paired(vertex) ? paired : constant + per_weight * out_weight;
        shares[vertex * Width + column()] = rank / divisor(out_weight);
    });
}

/// It has none if the walk jumps to every vertex.
struct Seeds {
    const u64* places;
    const double* weights;
    u64 count;

    __device__ double weight(u64 place) const {
        if (count == 0) return 1;
        const u64 found = partition_point(count, [&](u64 k) { return __ldg(places + k) < place; });
        return found < count && __ldg(places + found) == place ? __ldg(weights + found) : 0;
    }
};

struct Step {
    double damping;
    double jumps[PANEL];
    Seeds seeds;
    double momentum;
    /// The sum over the edges that lead to each vertex. `has_inflow` is null if every vertex has such an edge.
    const Share* inflows;
    const bool* has_inflow;
    const Share* shares;
    /// The shares before the latest step, which are replaced with the next ones. A plain step does not read them.
    Share* earlier;
};

/// The totals are those of `StepSums`.
KERNEL(update_shares, BLOCK)(Vertices vertices, Step step, double* totals) {
    double change = 0;
    double leaving = 0;
    double dangling = 0;
    double jump = 0;
#pragma unroll
    for (u32 k = 0; k < Width; ++k)
        if (k == column()) jump = step.jumps[k];
    vertices.for_each([&](u64 vertex, double out_weight) {
        const u64 place = vertex * Width + column();
        const double inflow = !step.has_inflow || step.has_inflow[place] ? __ldg(step.inflows + place) : 0;
        const double plain = jump * step.seeds.weight(place) + step.damping * inflow;
        change += fabs(plain - __ldg(step.shares + place) * divisor(out_weight));
        double share = plain / divisor(out_weight);
        if (step.momentum != 1) share = step.momentum * share + (1 - step.momentum) * step.earlier[place];
        const Share stored = share > 0 ? share : 0;
        step.earlier[place] = stored;
        if (out_weight > 0) leaving += stored * out_weight;
        else dangling += stored;
    });
    const double mine[] = {change, leaving, dangling};
    store_totals(mine, totals);
}

/// Only the threads of the column `wanted` have work.
KERNEL(write_ranks, BLOCK)(Vertices vertices, const Share* shares, u64 wanted, double scale, double* ranks) {
    if (column() != wanted) return;
    vertices.for_each([&](u64 vertex, double out_weight) {
        ranks[vertex] = __ldg(shares + vertex * Width + wanted) * divisor(out_weight) * scale;
    });
}
