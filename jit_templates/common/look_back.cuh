// The prefix sum of one count from each block, within the kernel that makes the counts. A block publishes its count,
// and adds up those of the blocks before it until it meets one that has published its own prefix sum already.
// (Merrill and Garland, "Single-pass parallel prefix scan with decoupled look-back", 2016.)
//
// Preconditions: the states begin as zero. As in CUB, blocks are taken to start in the order of their numbers.
#pragma once
#include "common/warp.cuh"

/// A block's state is one word, so that it needs no fence: a number, with one of these two flags below it.
constexpr u64 IS_OWN_COUNT = 1;
constexpr u64 IS_INCLUSIVE_SUM = 2;
constexpr u32 STATE_FLAG_BITS = 2;

/// Hundreds of warps read the latest states, and queue for them in L2. So each state has a sector of its own, which is
/// this many words, and a warp waits before its first look and between two others.
constexpr u32 STATE_STRIDE = 4;
constexpr u32 FIRST_WAIT_NANOSECONDS = 500;
constexpr u32 LATER_WAIT_NANOSECONDS = 200;

__device__ inline void sleep_for(u32 nanoseconds) {
#if defined(__CUDACC_RTC__)
    __nanosleep(nanoseconds);
#endif
}

__device__ inline volatile u64& state_of(u64* states, u32 block) { return states[u64(block) * STATE_STRIDE]; }

/// One lane tells later blocks this block's count.
__device__ inline void publish_count(u64* states, u32 count) {
    if (lane() == 0) state_of(states, blockIdx.x) = u64(count) << STATE_FLAG_BITS | IS_OWN_COUNT;
}

/// The state of the block that is `distance` before this one, once every lane's block has published one.
__device__ inline u64 await_state(u64* states, u32 distance) {
    // Before the first block the sum is zero.
    u64 state = distance <= blockIdx.x ? state_of(states, blockIdx.x - distance) : IS_INCLUSIVE_SUM;
    while (warp_ballot(state == 0)) {
        sleep_for(LATER_WAIT_NANOSECONDS);
        if (state == 0) state = state_of(states, blockIdx.x - distance);
    }
    return state;
}

/// One warp finds the sum of the counts of the earlier blocks, and publishes that sum with `count` added.
__device__ inline u64 look_back(u64* states, u32 count) {
    sleep_for(FIRST_WAIT_NANOSECONDS);
    u64 sum = 0;
    for (u32 distance = 1 + lane();; distance += WARP) {
        const u64 state = await_state(states, distance);
        const u64 number = state >> STATE_FLAG_BITS;
        const u32 inclusive_lanes = warp_ballot(state & IS_INCLUSIVE_SUM);
        const u32 nearest = inclusive_lanes ? __ffs(inclusive_lanes) - 1 : WARP;
        sum += warp_sum(lane() < nearest ? u32(number) : 0);
        if (inclusive_lanes) {
            sum += warp_shuffle(number, nearest);
            if (lane() == 0) state_of(states, blockIdx.x) = (sum + count) << STATE_FLAG_BITS | IS_INCLUSIVE_SUM;
            return sum;
        }
    }
}
