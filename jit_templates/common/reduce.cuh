// One thread's share of the reduction of an array.
//
// Prelude: that of common/monoid.cuh.
#pragma once
#include "common/monoid.cuh"

/// The values in one load, where they lie side by side.
constexpr u32 PACK = sizeof(T) >= 16 ? 1 : sizeof(T) < 4 ? 8 : 16 / sizeof(T);

/// Sums the values below position `end` in the packs numbered `first`, `first + stride` and so on, with several loads
/// in flight. `values` must be aligned to a pack. `present` must be null unless a pack is one value.
template <u32 PackSize>
__device__ inline Sum reduce_strided(const T* values, const bool* present, u64 first, u64 end, u64 stride) {
    constexpr u32 AT_ONCE = PackSize == 1 ? 8 : 4;
    first *= PackSize;
    stride *= PackSize;
    Sum sum;
    for (; first < end && !sum.is_terminal(); first += AT_ONCE * stride) {
        Pack<T, PackSize> packs[AT_ONCE];
        u32 counts[AT_ONCE];
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            const u64 position = first + k * stride;
            const bool exists = position < end && (!present || present[position]);
            counts[k] = exists ? min_of<u64>(end - position, PackSize) : 0;
            if (counts[k]) packs[k] = load_pack<PackSize>(values + position);
        }
        Sum part;
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
#pragma unroll
            for (u32 j = 0; j < PackSize; ++j)
                if (j < counts[k]) part.accumulate(packs[k].values[j]);
        }
        sum.accumulate(part);
    }
    return sum;
}
