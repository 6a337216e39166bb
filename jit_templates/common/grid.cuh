// The grid barrier of a resident kernel. That is a persistent kernel: all its blocks stay on the GPU while it runs many
// steps of an algorithm, without returning to the host between them.
//
// Preconditions: the launch is `Launch::resident`, so all blocks run at once, with one on each multiprocessor.
// Cost: about a microsecond.
#pragma once
#include "common/warp.cuh"

/// The threads of a resident kernel's block.
constexpr u32 RESIDENT_BLOCK = 1024;
constexpr u32 RESIDENT_WARPS = RESIDENT_BLOCK / WARP;

__device__ inline u32 threads_in_grid() { return gridDim.x * RESIDENT_BLOCK; }
__device__ inline u32 warps_in_grid() { return gridDim.x * RESIDENT_WARPS; }
/// Consecutive numbers are in different blocks, so a little work is spread over all multiprocessors.
__device__ inline u32 warp_in_grid() { return warp_in_block() * gridDim.x + blockIdx.x; }

/// Waits for every thread of the grid. Plain loads then see what any thread wrote before; `__ldg` may not.
///
/// `arrivals` is a word that is zero before its first use, and may serve one launch after another. The arrivals at a
/// barrier add up to 2^31, so the last one flips the top bit and leaves the others zero.
__device__ inline void grid_sync(u32* arrivals) {
    constexpr u32 TOP_BIT = 1u << 31;
    __syncthreads();
    // The emulator runs a resident kernel as one block.
#if defined(__CUDACC_RTC__)
    if (threadIdx.x == 0) {
        const u32 share = blockIdx.x == 0 ? TOP_BIT - (gridDim.x - 1) : 1;
        u32 before, now;
        asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;" : "=r"(before) : "l"(arrivals), "r"(share) : "memory");
        do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(arrivals) : "memory");
        while (((before ^ now) & TOP_BIT) == 0);
    }
#endif
    __syncthreads();
}
