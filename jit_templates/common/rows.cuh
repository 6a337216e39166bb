// One step of a resident (persistent) kernel. For each item of a work list, it reads a vector of a pattern, such as a
// vertex's neighbours, and adds up what it finds there.
//
// A few lanes share a short vector, and a warp takes a longer one. A very long one, a hub, is put off until a whole
// block can take it. The choice depends only on the vector's length, and so does the order of its sum, so a float sum
// has the same bits on every run.
//
// A `Visitor` has these members:
//   Row                       what a thread keeps while it reads a vector, with the fields `vector` and `sum`
//   begin(item)               the row of an item, with a sum of zero
//   visit(row, indices)       takes ROW_READS indices, of which any may be NONE. A warp's lanes call it together
//   add(sum, sum)             a sum of two threads' sums. It commutes
//   end(item, row)            takes the whole sum, on one thread
//
// Cost: one barrier, or two if there is a hub.
// Prelude: Offset.
#pragma once
#include "common/pattern.cuh"
#include "common/worklist.cuh"

/// The indices that a thread reads before it uses any.
constexpr u32 ROW_READS = 4;
/// The lanes that share a short vector read it in at most this many turns.
constexpr u32 MAX_SHORT_TURNS = 3;
/// A vector with more entries than this is a hub.
constexpr u32 MAX_WARP_ROW = 1024;

struct Rows {
    Pattern pattern;
    /// The base 2 logarithm of the lanes that share a short vector.
    u64 lane_bits;
    /// Room for the items of one step that are hubs.
    u32* hubs;
};

/// Visits this thread's share of a span, which `threads` read in turns. `longest` is the same throughout the warp.
template <class Visitor> __device__ inline void visit_span(const Pattern& pattern, Span span, u32 longest, u32 thread,
                                                           u32 threads, Visitor& visitor, typename Visitor::Row& row) {
    for (Offset first = 0; first < longest; first += threads * ROW_READS) {
        u32 indices[ROW_READS];
#pragma unroll
        for (u32 k = 0; k < ROW_READS; ++k) {
            const Offset within = first + k * threads + thread;
            indices[k] = within < span.length ? __ldg(pattern.indices + span.start + within) : NONE;
        }
        visitor.visit(row, indices);
    }
}

/// The sum over each aligned group of `lanes`.
template <class Visitor, class Sum> __device__ inline Sum add_lanes(Sum sum, u32 lanes) {
    for (u32 gap = 1; gap < lanes; gap *= 2) sum = Visitor::add(sum, warp_shuffle_xor(sum, gap));
    return sum;
}

template <class Visitor> __device__ inline void visit_by_warp(const Pattern& pattern, u32 item, Visitor& visitor) {
    auto row = visitor.begin(item);
    const Span span = pattern.span(row.vector);
    visit_span(pattern, span, warp_max(span.length), lane(), WARP, visitor, row);
    row.sum = add_lanes<Visitor>(row.sum, WARP);
    if (lane() == 0) visitor.end(item, row);
}

template <class Visitor> __device__ inline void visit_by_block(const Pattern& pattern, u32 item, Visitor& visitor) {
    auto row = visitor.begin(item);
    const Span span = pattern.span(row.vector);
    visit_span(pattern, span, warp_max(span.length), threadIdx.x, RESIDENT_BLOCK, visitor, row);
    __shared__ decltype(row.sum) warp_sums[RESIDENT_WARPS];
    row.sum = add_lanes<Visitor>(row.sum, WARP);
    if (lane() == 0) warp_sums[warp_in_block()] = row.sum;
    __syncthreads();
    row.sum = add_lanes<Visitor>(warp_sums[lane()], WARP);
    if (threadIdx.x == 0) visitor.end(item, row);
    __syncthreads();
}

/// Visits the vectors of the list's items from `start` to `end`, and ends the step.
template <class Visitor>
__device__ inline void visit_rows(const Rows& rows, Worklist<u32>& list, u32 start, u32 end, Visitor& visitor) {
    const u32 lanes = 1 << rows.lane_bits;
    const u32 warp_items = WARP >> rows.lane_bits;
    const u32 thread = lane() & (lanes - 1);
    for (u64 first = start + u64(warp_in_grid()) * warp_items; first < end; first += warps_in_grid() * warp_items) {
        const u64 position = first + (lane() >> rows.lane_bits);
        const bool exists = position < end;
        const u32 item = list.items[exists ? position : first];
        auto row = visitor.begin(item);
        Span span = rows.pattern.span(row.vector);
        const bool is_short = span.length <= MAX_SHORT_TURNS * ROW_READS * lanes;
        const bool is_hub = span.length > MAX_WARP_ROW;
        const bool leads = exists && thread == 0;
        if (!exists || !is_short) span.length = 0;
        visit_span(rows.pattern, span, warp_max(span.length), thread, lanes, visitor, row);
        row.sum = add_lanes<Visitor>(row.sum, lanes);
        if (leads && is_short) visitor.end(item, row);
        if (leads && is_hub) rows.hubs[atomicAdd(&list.tally().deferred, 1u)] = item;
        for (u32 waiting = warp_ballot(leads && !is_short && !is_hub); waiting; waiting &= waiting - 1)
            visit_by_warp(rows.pattern, warp_shuffle(item, __ffs(waiting) - 1), visitor);
    }
    const u32 hubs = list.end_step().deferred;
    if (hubs == 0) return;
    for (u32 hub = blockIdx.x; hub < hubs; hub += gridDim.x) visit_by_block(rows.pattern, rows.hubs[hub], visitor);
    list.end_step();
}
