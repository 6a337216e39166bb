// The prefix sum of one count from each block, within the kernel that makes the counts. A block publishes its count,
// and adds up those of the blocks before it until it meets one that has published its own prefix sum already.
// (Merrill and Garland, "Single-pass parallel prefix scan with decoupled look-back", 2016.)
//
// Preconditions: the states begin as zero. As in CUB, blocks are taken to start in the order of their numbers.
#pragma once
#include "common/warp.cuh"

/// A block's state is a number, with one of these two flags below it.
constexpr u64 IS_OWN_COUNT = 1;
constexpr u64 IS_INCLUSIVE_SUM = 2;
constexpr u32 STATE_FLAG_BITS = 2;

/// The states lie this many words apart. Hundreds of warps poll the latest ones, and would queue for a shared sector.
constexpr u32 STATE_STRIDE = TuneStride;

__device__ inline void pause(u32 nanoseconds) {
#if defined(__CUDACC_RTC__)
    if (nanoseconds) __nanosleep(nanoseconds);
#endif
}

/// One lane tells later tiles this tile's count.
__device__ inline void publish_count(volatile u64* states, u32 tile, u32 count) {
    if (lane() == 0) states[u64(tile) * STATE_STRIDE] = u64(count) << STATE_FLAG_BITS | IS_OWN_COUNT;
}

/// One warp finds the sum of the counts of the earlier tiles, and publishes that sum with `count` added.
__device__ inline u64 look_back(volatile u64* states, u32 tile, u32 count) {
    pause(TuneDelay);
    u64 sum = 0;
    for (u32 distance = 1 + lane();; distance += WARP) {
        // Before the first tile the sum is zero.
        u64 state = distance <= tile ? states[u64(tile - distance) * STATE_STRIDE] : IS_INCLUSIVE_SUM;
        u32 nearest;
        while (true) {
            const u32 inclusive_lanes = warp_ballot(state & IS_INCLUSIVE_SUM);
            nearest = inclusive_lanes ? __ffs(inclusive_lanes) - 1 : WARP;
            const bool is_awaited = state == 0 && lane() < nearest;
            if (!warp_ballot(is_awaited)) break;
            pause(TuneSleep);
            if (TuneRefresh ? lane() < nearest : is_awaited) state = states[u64(tile - distance) * STATE_STRIDE];
        }
        const u64 number = state >> STATE_FLAG_BITS;
        sum += warp_sum(lane() < nearest ? u32(number) : 0);
        if (nearest < WARP) {
            sum += warp_shuffle(number, nearest);
            if (lane() == 0) states[u64(tile) * STATE_STRIDE] = (sum + count) << STATE_FLAG_BITS | IS_INCLUSIVE_SUM;
            return sum;
        }
    }
}
