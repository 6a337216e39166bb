// Folds values by a monoid. Prelude: that of sum.cuh.
#include "sum.cuh"

/// The values in one load, where they lie side by side.
constexpr u32 PACK = sizeof(T) >= 16 ? 1 : sizeof(T) < 4 ? 8 : 16 / sizeof(T);

/// Folds the values below `end` in packs `first`, `first + stride` and so on, with several loads in flight.
/// `values` is aligned to a pack, and `present` is null unless a pack is one value.
template <u32 Pack>
__device__ inline Sum fold_strided(const T* values, const bool* present, u64 first, u64 end, u64 stride) {
    constexpr u32 AT_ONCE = Pack == 1 ? 8 : 4;
    Sum sum;
    for (first *= Pack, stride *= Pack; first < end && !sum.ended(); first += AT_ONCE * stride) {
        Several<T, Pack> packs[AT_ONCE];
        u32 counts[AT_ONCE];
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            u64 position = first + k * stride;
            counts[k] = position < end && (!present || present[position]) ? least<u64>(end - position, Pack) : 0;
            if (counts[k]) packs[k] = load_several<Pack>(values + position);
        }
        Sum part;
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k)
#pragma unroll
            for (u32 j = 0; j < Pack; ++j)
                if (j < counts[k]) part.take(packs[k].values[j]);
        sum.take(part);
    }
    return sum;
}

/// Each block leaves its fold for `reduce_partials`.
KERNEL(reduce_all, BLOCK)(const T* values, const bool* present, u64 count, Partial* partials) {
    u64 first = thread_in_grid(), stride = u64(gridDim.x) * BLOCK;
    Sum sum = block_fold(present ? fold_strided<1>(values, present, first, count, stride)
                                 : fold_strided<PACK>(values, nullptr, first, count, stride));
    if (threadIdx.x == 0) partials[blockIdx.x].set(sum);
}

/// One block folds the partials into the first.
KERNEL(reduce_partials, BLOCK)(Partial* partials, u64 count) {
    Sum sum;
#pragma unroll 4
    for (u32 k = threadIdx.x; k < count; k += BLOCK) sum.take(partials[k].get());
    sum = block_fold(sum);
    if (threadIdx.x == 0) partials->set(sum);
}

/// One stage of a reduction along an axis; `Folds` in src/matrix/strided.rs. A team of `lanes` takes each sum, and
/// the parts of an axis are interleaved, so that neighbouring threads read neighbouring values.
KERNEL(fold_parts, BLOCK)(const T* values, u64 len, u64 inner, u64 parts, u64 lanes, u64 count, T* sums) {
    u64 sum = thread_in_grid() >> (__ffs(lanes) - 1), member = threadIdx.x & (lanes - 1);
    u64 outer = sum / (parts * inner), first = sum % (parts * inner) * lanes + member;
    u64 end = sum < count ? len * inner : 0, stride = parts * inner * lanes;
    // Packs change the order of the terms, so whether they are used depends only on the array's shape and offset.
    bool packed = lanes >= WARP && (len % PACK == 0 || count == parts) && u64(values) % (PACK * sizeof(T)) == 0;
    values += outer * len * inner;
    Sum mine = packed ? fold_strided<PACK>(values, nullptr, first, end, stride)
                      : fold_strided<1>(values, nullptr, first, end, stride);
    if (lanes == BLOCK) mine = block_fold(mine);
    else if (lanes == WARP) mine = warp_fold(mine);
    else if (lanes > 1) mine = warp_fold<4>(mine);
    if (sum < count && member == 0) sums[sum] = mine.value;
}
