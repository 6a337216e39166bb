// Thread positions, and operations that all 32 lanes of a warp must call together.
#pragma once
#include "common/value.cuh"

/// Declares a kernel. The arguments after its name are those of `__launch_bounds__`.
#define KERNEL(name, ...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name

/// The threads of a block, unless a kernel says otherwise.
constexpr u32 BLOCK = 256;
constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = ~0u;
/// No index has this value.
constexpr u32 NONE = ~0u;

/// For `__launch_bounds__`: `wanted` blocks of `BLOCK` threads, or as many as a multiprocessor of this GPU holds.
__device__ constexpr u32 resident_blocks(u32 wanted) {
    constexpr bool HOLDS_2048_THREADS = __CUDA_ARCH__ == 800 || __CUDA_ARCH__ / 100 == 9 || __CUDA_ARCH__ / 100 == 10;
    constexpr u32 LIMIT = __CUDA_ARCH__ == 750 ? 4 : HOLDS_2048_THREADS ? 8 : 6;
    return wanted < LIMIT ? wanted : LIMIT;
}

template <class N> __device__ inline N min_of(N a, N b) { return a < b ? a : b; }
template <class N> __device__ inline N max_of(N a, N b) { return a < b ? b : a; }
template <class N> __device__ inline N divide_up(N a, N b) { return (a + b - 1) / b; }

__device__ inline u32 lane() { return threadIdx.x % WARP; }
__device__ inline u32 warp_in_block() { return threadIdx.x / WARP; }
__device__ inline u64 thread_in_grid() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }

/// A word with its lowest `count` bits set; all of them if `count` is 32 or more.
__device__ inline u32 low_bits(u32 count) { return __funnelshift_lc(~0u, 0, count); }

/// Starts moving a cache line into L2, and does not wait for it.
__device__ inline void prefetch(const void* address) { asm("prefetch.global.L2 [%0];" ::"l"(address)); }

/// The same address in global memory, but computed once. The compiler would otherwise compute it anew for each
/// conditional load near it, which costs more than the load.
template <class V> __device__ inline const V* computed_once(const V* address) {
#if defined(__CUDACC_RTC__)
    asm("" : "+l"(address));
    __builtin_assume(__isGlobal(address));
#endif
    return address;
}

/// Loads four aligned words. If L2 misses, it fetches their whole cache line, of which more will be wanted.
__device__ inline uint4 load_with_line(const u32* first) {
#if defined(__CUDACC_RTC__)
    uint4 quad;
    asm("ld.global.nc.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
        : "=r"(quad.x), "=r"(quad.y), "=r"(quad.z), "=r"(quad.w)
        : "l"(first));
    return quad;
#else
    return __ldg(reinterpret_cast<const uint4*>(first));
#endif
}

/// Starts a copy of 16 aligned bytes from global to shared memory, which takes no register.
__device__ inline void start_copy(void* shared, const void* global) {
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    const u32 address = __cvta_generic_to_shared(shared);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
#else
    *static_cast<uint4*>(shared) = __ldg(static_cast<const uint4*>(global));
#endif
}

/// Waits for the copies that this thread has started. Other threads see them after a barrier.
__device__ inline void finish_copies() {
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// A bit for each lane, set if its `mine` is true.
__device__ inline u32 warp_ballot(bool mine) { return __ballot_sync(ALL_LANES, mine); }

/// The place of this lane's item, if it has one, at the end of a warp's list of `count`. The count grows to match.
__device__ inline u32 take_place(u32& count, bool has_item) {
    const u32 lanes = warp_ballot(has_item);
    const u32 place = count + __popc(lanes & low_bits(lane()));
    count += __popc(lanes);
    return place;
}

/// Shuffles a value of any type. `other` is the source lane, or if `Xor`, the bits in which the two lanes differ.
template <bool Xor, class V> __device__ inline V shuffle_any(V mine, u32 other) {
    if constexpr (__is_class(V)) {
        Words<V> words = to_words(mine);
#pragma unroll
        for (u32 k = 0; k < (sizeof(V) + 3) / 4; ++k) words.narrow[k] = shuffle_any<Xor>(words.narrow[k], other);
        return words.value;
    } else if constexpr (Xor) {
        return from_bits<V>(__shfl_xor_sync(ALL_LANES, to_bits(mine), other));
    } else {
        return from_bits<V>(__shfl_sync(ALL_LANES, to_bits(mine), other));
    }
}

/// The value of the lane `source`.
template <class V> __device__ inline V warp_shuffle(V mine, u32 source) { return shuffle_any<false>(mine, source); }
/// The value of the lane `lane() ^ bits`.
template <class V> __device__ inline V warp_shuffle_xor(V mine, u32 bits) { return shuffle_any<true>(mine, bits); }

/// As `warp_in_block`, but the compiler knows that the lanes agree, and keeps what follows from it in one register for
/// the whole warp.
__device__ inline u32 uniform_warp_in_block() { return warp_shuffle(warp_in_block(), 0); }

__device__ inline u32 warp_or(u32 mine) {
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(ALL_LANES, mine);
#else
    for (u32 gap = 1; gap < WARP; gap *= 2) mine |= warp_shuffle_xor(mine, gap);
    return mine;
#endif
}

__device__ inline u32 warp_sum(u32 mine) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, mine);
#else
    for (u32 gap = 1; gap < WARP; gap *= 2) mine += warp_shuffle_xor(mine, gap);
    return mine;
#endif
}

__device__ inline u32 warp_max(u32 mine) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(ALL_LANES, mine);
#else
    for (u32 gap = 1; gap < WARP; gap *= 2) mine = max_of(mine, warp_shuffle_xor(mine, gap));
    return mine;
#endif
}

__device__ inline u32 warp_min(u32 mine) { return ~warp_max(~mine); }

/// The sum over this lane and those before it, within each aligned group of `Lanes`.
template <u32 Lanes = WARP, class N> __device__ inline N warp_inclusive_sum(N mine) {
#pragma unroll
    for (u32 gap = 1; gap < Lanes; gap *= 2) {
        N before = __shfl_up_sync(ALL_LANES, mine, gap);
        if (lane() % Lanes >= gap) mine += before;
    }
    return mine;
}

/// Adds the counts of a block of `BLOCK` threads to `total`, with one atomic. Call it once in a kernel.
__device__ inline void block_add_to(u64* total, u32 mine) {
    __shared__ u32 counts[BLOCK / WARP];
    mine = warp_sum(mine);
    if (lane() == 0) counts[warp_in_block()] = mine;
    __syncthreads();
    if (threadIdx.x > 0) return;
    u64 sum = 0;
    for (u32 count : counts) sum += count;
    if (sum) atomicAdd(total, sum);
}
