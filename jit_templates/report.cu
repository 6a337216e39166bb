// Writes a few words to pinned host memory. That takes less time than asking a copy engine to. It has no prelude.
#include "warp.cuh"

KERNEL(report, BLOCK)(const u32* words, u64 count, u32* pinned) {
    for (u32 k = threadIdx.x; k < count; k += BLOCK) pinned[k] = words[k];
}
