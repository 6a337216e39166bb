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

/// Loads or stores a state in L2, which all blocks share. A state is one word, so it needs no fence.
__device__ inline u64 load_state(const u64* state) {
#if defined(__CUDACC_RTC__)
    u64 loaded;
    if (TuneScope) asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(loaded) : "l"(state) : "memory");
    else loaded = *(volatile const u64*)state;
    return loaded;
#else
    return *state;
#endif
}

__device__ inline void store_state(u64* state, u64 stored) {
#if defined(__CUDACC_RTC__)
    if (TuneScope) asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(state), "l"(stored) : "memory");
    else *(volatile u64*)state = stored;
#else
    *state = stored;
#endif
}

__device__ inline void pause(u32 nanoseconds) {
#if defined(__CUDACC_RTC__)
    if (nanoseconds) __nanosleep(nanoseconds);
#endif
}

/// One lane tells later blocks this block's count.
__device__ inline void publish_count(u64* states, u32 count) {
    if (lane() == 0) store_state(states + blockIdx.x * TuneStride, u64(count) << STATE_FLAG_BITS | IS_OWN_COUNT);
}

/// The state of the block that is `distance` before this one. Before the first block the sum is zero.
__device__ inline u64 earlier_state(const u64* states, u32 distance) {
    return distance <= blockIdx.x ? load_state(states + (blockIdx.x - distance) * TuneStride) : IS_INCLUSIVE_SUM;
}

/// One warp finds the sum of the counts of the earlier blocks, and publishes that sum with `count` added.
__device__ inline u64 look_back(u64* states, u32 count) {
    if (TuneWindows == 0) {
        const u64 fake = u64(blockIdx.x) * count / (HasB ? 2 : 1) % (u64(gridDim.x) * 1000);
        if (lane() == 0) states[blockIdx.x * TuneStride] = 0;
        return fake;
    }
    // The states of this many windows of 32 blocks are loaded at once.
    constexpr u32 WINDOWS = TuneWindows ? TuneWindows : 1;
    pause(TuneDelay);
    u64 sum = 0;
    for (u32 distance = 1 + lane();; distance += WINDOWS * WARP) {
        u64 loaded[WINDOWS];
#pragma unroll
        for (u32 k = 0; k < WINDOWS; ++k) loaded[k] = earlier_state(states, distance + k * WARP);
#pragma unroll
        for (u32 k = 0; k < WINDOWS; ++k) {
            while (warp_ballot(loaded[k] == 0)) {
                pause(TuneSleep);
#pragma unroll
                for (u32 j = k; j < WINDOWS; ++j)
                    if (TuneRefresh || (j == k && loaded[j] == 0)) loaded[j] = earlier_state(states, distance + j * WARP);
            }
            const u64 number = loaded[k] >> STATE_FLAG_BITS;
            const u32 inclusive_lanes = warp_ballot(loaded[k] & IS_INCLUSIVE_SUM);
            const u32 nearest = inclusive_lanes ? __ffs(inclusive_lanes) - 1 : WARP;
            sum += warp_sum(lane() < nearest ? u32(number) : 0);
            if (inclusive_lanes) {
                sum += warp_shuffle(number, nearest);
                if (lane() == 0) store_state(states + blockIdx.x * TuneStride, (sum + count) << STATE_FLAG_BITS | IS_INCLUSIVE_SUM);
                return sum;
            }
        }
    }
}
