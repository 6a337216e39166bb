// Prefix sums in two levels: within tiles, and over the tiles' totals. Readers add the two.
#pragma once
#include "warp.cuh"

constexpr u32 SCAN_ITEMS_PER_THREAD = 8;
constexpr u32 SCAN_TILE = BLOCK * SCAN_ITEMS_PER_THREAD;

template <class N> struct ScanOf {
    N* within_tile;
    N* before_tile;

    /// The sum of the items before `item`.
    __device__ N before(u64 item) const { return before_tile[item / SCAN_TILE] + within_tile[item]; }

    /// The set bits before a position, if the items are the words of `bits`.
    __device__ N rank(const u32* bits, u64 position) const {
        return before(position / WARP) + __popc(bits[position / WARP] & low_bits(position % WARP));
    }
};
using Scan = ScanOf<Offset>;

/// The sum over the threads before this one in a block of `Threads`; `total` is the sum over all.
template <u32 Threads = BLOCK, class N> __device__ inline N block_sum_before(N mine, N& total) {
    __shared__ N warp_totals[Threads / WARP];
    N running = warp_running_sum(mine), before = running - mine;
    if (lane() == WARP - 1) warp_totals[warp_in_block()] = running;
    __syncthreads();
    total = 0;
    for (u32 warp = 0; warp < Threads / WARP; ++warp) {
        if (warp < warp_in_block()) before += warp_totals[warp];
        total += warp_totals[warp];
    }
    __syncthreads();
    return before;
}
