// s = the sum of all the values that are present, by a monoid, in two launches.
//
// Preconditions: `present` is null unless the matrix is a bitmap.
// Cost: one pass, which a thread leaves early once its sum is terminal.
// Prelude: that of common/monoid.cuh.
#include "common/reduce.cuh"

/// Each block leaves its sum for `reduce_partials`.
KERNEL(reduce_values, BLOCK)(const T* values, const bool* present, u64 count, Partial* partials) {
    const u64 first = thread_in_grid();
    const u64 stride = u64(gridDim.x) * BLOCK;
    const Sum sum = block_reduce(present ? reduce_strided<1>(values, present, first, count, stride)
                                         : reduce_strided<PACK>(values, nullptr, first, count, stride));
    if (threadIdx.x == 0) partials[blockIdx.x].set(sum);
}

/// One block adds all the partial sums into the first.
KERNEL(reduce_partials, BLOCK)(Partial* partials, u64 count) {
    Sum sum;
#pragma unroll 4
    for (u32 k = threadIdx.x; k < count; k += BLOCK) sum.accumulate(partials[k].get());
    sum = block_reduce(sum);
    if (threadIdx.x == 0) partials->set(sum);
}
