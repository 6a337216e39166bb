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

/// One lane tells later blocks this block's count.
__device__ inline void publish_count(volatile u64* states, u32 count) {
    if (lane() == 0) states[blockIdx.x] = u64(count) << STATE_FLAG_BITS | IS_OWN_COUNT;
}

/// The state of the block that is `distance` before this one. Before the first block the sum is zero.
__device__ inline u64 earlier_state(volatile u64* states, u32 distance) {
    return distance <= blockIdx.x ? states[blockIdx.x - distance] : IS_INCLUSIVE_SUM;
}

/// One warp finds the sum of the counts of the earlier blocks, and publishes that sum with `count` added.
__device__ inline u64 look_back(volatile u64* states, u32 count) {
    // The states of this many windows of 32 blocks are loaded at once.
    constexpr u32 WINDOWS = TuneWindows;
    u64 sum = 0;
    for (u32 distance = 1 + lane();; distance += WINDOWS * WARP) {
        u64 loaded[WINDOWS];
#pragma unroll
        for (u32 k = 0; k < WINDOWS; ++k) loaded[k] = earlier_state(states, distance + k * WARP);
#pragma unroll
        for (u32 k = 0; k < WINDOWS; ++k) {
            u64 state = loaded[k];
            while (warp_ballot(state == 0)) {
#if defined(__CUDACC_RTC__)
                if (TuneSleep) __nanosleep(TuneSleep);
#endif
                if (state == 0) state = earlier_state(states, distance + k * WARP);
            }
            const u64 number = state >> STATE_FLAG_BITS;
            const u32 inclusive_lanes = warp_ballot(state & IS_INCLUSIVE_SUM);
            const u32 nearest = inclusive_lanes ? __ffs(inclusive_lanes) - 1 : WARP;
            sum += warp_sum(lane() < nearest ? u32(number) : 0);
            if (inclusive_lanes) {
                sum += warp_shuffle(number, nearest);
                if (lane() == 0) states[blockIdx.x] = (sum + count) << STATE_FLAG_BITS | IS_INCLUSIVE_SUM;
                return sum;
            }
        }
    }
}
