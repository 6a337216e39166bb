// pinned[k] = words[k]: copies a few words to pinned host memory, in less time than a copy engine takes to start.
//
// Preconditions: one block runs it.
// Cost: one launch.
// Prelude: none.
#include "common/warp.cuh"

KERNEL(report, BLOCK)(const u32* words, u64 count, u32* pinned) {
    for (u32 k = threadIdx.x; k < count; k += BLOCK) pinned[k] = words[k];
}
