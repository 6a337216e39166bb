// A compressed core times a dense one: SpMV, SpMM, the pull step of a traversal, and the reduction of each vector.
//
// A group of lanes takes a vector: ColumnLanes of them lie along the dense operand, with PACK columns each, and
// EntryLanes such runs take the entries in turn. A vector that is long for a group goes to the whole warp, and one that
// is long for that to the block. Which it is depends only on its length, so float results repeat.
//
// Prelude: Offset; that of sum.cuh; multiply(left, right); ColumnLanes; EntryLanes; PACK, which divides the width.
#include "pattern.cuh"
#include "sum.cuh"

constexpr u32 GROUP = ColumnLanes * EntryLanes;
constexpr u32 GROUP_LENGTH = 32 * EntryLanes, WARP_LENGTH = 128 * (WARP / ColumnLanes);
constexpr bool MAY_END = AnyTermEnds || HasTerminal;

struct Job {
    const Offset* offsets;
    const u32* indices;
    u64 vectors, width;
    Values<T> left, right;
    /// Null unless the dense operand, or the mask, is a bitmap; they are then one wide.
    const bool *present, *mask;
    u64 complemented;
    /// Null if the result is iso.
    T* sums;
    /// For each vector, whether it has a term; and the number that have.
    bool* flags;
    u64* count;
};

using Pack = Several<T, PACK>;

struct Sums {
    Sum columns[PACK];

    __device__ bool ended() const { return PACK == 1 && columns[0].ended(); }

    /// Adds the sums of the lanes that have the same columns, within aligned runs of `Lanes`.
    template <u32 Lanes> __device__ void join() {
#pragma unroll
        for (u32 gap = ColumnLanes; gap < Lanes; gap *= 2) {
            bool any = warp_swap(columns[0].any, gap);
#pragma unroll
            for (Sum& sum : columns) sum.take(Sum(warp_swap(sum.value, gap), any));
        }
    }
};

/// Folds the entries of `span` from `first` on, `stride` apart, with several loads in flight.
__device__ inline Sums fold(const Job& job, Span span, u32 first, u32 stride, u64 column) {
    constexpr u32 AT_ONCE = 4;
    Sums sums;
    for (u64 done = first; done < span.length && column < job.width && !sums.ended(); done += AT_ONCE * stride) {
        u32 indices[AT_ONCE] = {};
        bool has[AT_ONCE];
        T factors[AT_ONCE] = {};
        Pack packs[AT_ONCE] = {};
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            Offset position = span.start + done + k * stride;
            has[k] = done + k * stride < span.length;
            if (has[k] && (job.present || job.right.each)) indices[k] = __ldg(job.indices + position);
            if (has[k]) factors[k] = job.left.at(position);
        }
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            has[k] = has[k] && (!job.present || job.present[indices[k]]);
            u64 place = indices[k] * job.width + column;
            if (has[k] && PACK > 1) packs[k] = *reinterpret_cast<const Pack*>(job.right.each + place);
            if (has[k] && PACK == 1) packs[k].values[0] = job.right.at(place);
        }
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k)
#pragma unroll
            for (u32 v = 0; v < PACK; ++v)
                if (has[k]) sums.columns[v].take(multiply(factors[k], packs[k].values[v]));
    }
    return sums;
}

/// Returns whether this thread counts an entry.
__device__ inline bool store(const Job& job, u64 vector, u64 column, const Sums& sums) {
    Pack pack;
#pragma unroll
    for (u32 v = 0; v < PACK; ++v) pack.values[v] = sums.columns[v].value;
    if (job.sums && column < job.width) *reinterpret_cast<Pack*>(job.sums + vector * job.width + column) = pack;
    if (column == 0) job.flags[vector] = sums.columns[0].any;
    return column == 0 && sums.columns[0].any;
}

/// Folds one vector with the whole block. The first `ColumnLanes` threads get the result.
__device__ inline Sums fold_in_block(const Job& job, Span span, u64 column) {
    __shared__ T values[BLOCK / WARP][ColumnLanes][PACK];
    __shared__ bool any[BLOCK / WARP][ColumnLanes];
    Sums own = fold(job, span, threadIdx.x / ColumnLanes, BLOCK / ColumnLanes, column), all;
    own.join<WARP>();
    for (u32 v = 0; v < PACK && lane() < ColumnLanes; ++v)
        values[warp_in_block()][lane()][v] = own.columns[v].value, any[warp_in_block()][lane()] = own.columns[0].any;
    __syncthreads();
    for (u32 warp = 0; warp < BLOCK / WARP && threadIdx.x < ColumnLanes; ++warp)
#pragma unroll
        for (u32 v = 0; v < PACK; ++v) all.columns[v].take(Sum(values[warp][lane()][v], any[warp][lane()]));
    __syncthreads();
    return all;
}

/// Neighbouring blocks take the same vectors, each for a slice of the columns.
KERNEL(times_dense, BLOCK)(Job job) {
    __shared__ u32 longest[BLOCK / GROUP], longest_count, entries;
    if (threadIdx.x == 0) longest_count = entries = 0;
    __syncthreads();
    u32 slices = divide_up<u64>(job.width, ColumnLanes * PACK), counted = 0;
    u64 vector = u64(blockIdx.x / slices) * (BLOCK / GROUP) + threadIdx.x / GROUP;
    u64 column = (u64(blockIdx.x % slices) * ColumnLanes + lane() % ColumnLanes) * PACK;
    auto span_of = [&](u64 vector) {
        return Span{job.offsets[vector], u32(job.offsets[vector + 1] - job.offsets[vector])};
    };
    bool exists = vector < job.vectors, leads = lane() % GROUP == 0;
    Span span = exists && (!job.mask || job.mask[vector]) != bool(job.complemented) ? span_of(vector) : Span{};

    // Where a fold may end early, the start of a long vector is often enough.
    u32 length = span.length <= GROUP_LENGTH ? span.length : MAY_END ? GROUP_LENGTH : 0;
    Sums sums = fold(job, {span.start, length}, lane() % GROUP / ColumnLanes, EntryLanes, column);
    sums.join<GROUP>();
    bool ended = MAY_END && ColumnLanes == 1 && warp_read(sums.ended(), lane() - lane() % GROUP);
    bool done = ended || length == span.length;
    if (done && exists && lane() % GROUP < ColumnLanes) counted += store(job, vector, column, sums);
    if (!done && leads && span.length > WARP_LENGTH) longest[atomicAdd(&longest_count, 1u)] = vector;

    for (u32 owners = warp_vote(!done && leads && span.length <= WARP_LENGTH); owners; owners &= owners - 1) {
        u64 shared = warp_read(vector, __ffs(owners) - 1);
        sums = fold(job, span_of(shared), lane() / ColumnLanes, WARP / ColumnLanes, column);
        sums.join<WARP>();
        if (lane() < ColumnLanes) counted += store(job, shared, column, sums);
    }
    __syncthreads();
    for (u32 k = 0; k < longest_count; ++k) {
        sums = fold_in_block(job, span_of(longest[k]), column);
        if (threadIdx.x < ColumnLanes) counted += store(job, longest[k], column, sums);
    }
    counted = warp_running_sum(counted);
    if (counted && lane() == WARP - 1) atomicAdd(&entries, counted);
    __syncthreads();
    if (entries && threadIdx.x == 0) atomicAdd(job.count, u64(entries));
}

/// Gives each place the flag of its vector.
KERNEL(widen_flags, BLOCK)(const bool* flags, u64 width, u64 places, bool* present) {
    u64 place = thread_in_grid();
    if (place < places) present[place] = flags[place / width];
}
