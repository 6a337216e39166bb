// One stage of a reduction along an axis: sums[outer, part, inner] is the sum of one part of values[outer, :, inner].
// A team of `lanes` threads takes each sum. The parts of the axis are interleaved, so that neighbouring threads read
// neighbouring values.
//
// Preconditions: both arrays are contiguous. `lanes` is 1, 4, WARP or BLOCK, and is 1 unless `inner` is.
// Cost: one pass.
// Prelude: that of common/monoid.cuh.
#include "common/reduce.cuh"

/// `length` is that of the axis, and `count` is the number of sums.
KERNEL(reduce_axis, BLOCK)(const T* values, u64 length, u64 inner, u64 parts, u64 lanes, u64 count, T* sums) {
    const u64 team = thread_in_grid() >> (__ffs(lanes) - 1);
    const u64 member = threadIdx.x & (lanes - 1);
    const u64 outer = team / (parts * inner);
    const u64 first = team % (parts * inner) * lanes + member;
    const u64 end = team < count ? length * inner : 0;
    const u64 stride = parts * inner * lanes;
    // Packs change the order of the terms, so whether they are used depends only on the array's shape and offset.
    const bool packed =
        lanes >= WARP && (length % PACK == 0 || count == parts) && u64(values) % (PACK * sizeof(T)) == 0;
    values += outer * length * inner;
    Sum sum = packed ? reduce_strided<PACK>(values, nullptr, first, end, stride)
                     : reduce_strided<1>(values, nullptr, first, end, stride);
    if (lanes == BLOCK) sum = block_reduce(sum);
    else if (lanes == WARP) sum = warp_reduce(sum);
    else if (lanes > 1) sum = warp_reduce<4>(sum);
    if (team < count && member == 0) sums[team] = sum.value;
}
