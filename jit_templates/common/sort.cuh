// Sorts keys that a few lanes of a warp hold in registers, by Batcher's bitonic network (1968).
#pragma once
#include "common/warp.cuh"

/// Orders each pair of keys whose numbers differ by `bits`. Key `k` of member `m` has the number `m * PerLane + k`.
template <u32 PerLane, class Key> __device__ inline void order_pairs(Key (&keys)[PerLane], u32 bits) {
    const u32 key_bits = bits % PerLane;
    const u32 lane_bits = bits / PerLane;
    Key partners[PerLane];
#pragma unroll
    for (u32 k = 0; k < PerLane; ++k)
        partners[k] = lane_bits ? warp_shuffle_xor(keys[k ^ key_bits], lane_bits) : keys[k ^ key_bits];
#pragma unroll
    for (u32 k = 0; k < PerLane; ++k) {
        const bool is_lower = lane_bits ? lane() < (lane() ^ lane_bits) : k < (k ^ key_bits);
        keys[k] = is_lower ? min_of(keys[k], partners[k]) : max_of(keys[k], partners[k]);
    }
}

/// Orders the pairs that are `Gap` apart, then those that are half as far apart, and so on down to neighbours.
template <u32 Gap, u32 PerLane, class Key> __device__ inline void order_from_gap(Key (&keys)[PerLane]) {
    if constexpr (Gap > 0) {
        order_pairs(keys, Gap);
        order_from_gap<Gap / 2>(keys);
    }
}

/// Merges sorted runs of `Run / 2` keys in pairs, and then those in pairs, until there is one.
template <u32 Run, u32 Lanes, u32 PerLane, class Key> __device__ inline void merge_runs(Key (&keys)[PerLane]) {
    if constexpr (Run <= Lanes * PerLane) {
        // The first step compares a run with the next one backwards.
        order_pairs(keys, Run - 1);
        order_from_gap<Run / 4>(keys);
        merge_runs<2 * Run, Lanes>(keys);
    }
}

/// Sorts the keys of each aligned group of `Lanes` lanes. Afterwards its lanes have consecutive runs of them.
template <u32 Lanes, u32 PerLane, class Key> __device__ inline void warp_sort(Key (&keys)[PerLane]) {
    merge_runs<2, Lanes>(keys);
}
