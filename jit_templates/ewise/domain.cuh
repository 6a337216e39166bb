// The domain of a chain of element-wise steps is the operand whose positions are visited. This is the domain for
// kernels that leave each result at its position, or reduce the results. Each warp takes a tile of positions.
//
// Prelude: that of ewise/chain.cuh, and:
//   Chain          the last link
//   IsDense        true if the domain is bitmap or full
//   NeedsVectors   true if an operator or a lookup needs each entry's vector and index
#pragma once
#include "ewise/chain.cuh"

struct Domain {
    /// Only `nnz` is set unless the domain is compressed and its vectors are needed. In a dense one it counts places.
    Pattern pattern;
    u64 width;

    /// This lane's entry in each word of its warp's tile.
    __device__ void lane_entries(Entry (&entries)[TILE_WORDS]) const {
        if constexpr (NeedsVectors && !IsDense) {
            pattern.lane_entries(entries);
        } else {
#pragma unroll
            for (u32 k = 0; k < TILE_WORDS; ++k) {
                const Offset inside = min_of(lane_position(k), Offset(pattern.nnz - 1));
                const u32 vector = NeedsVectors ? inside / Offset(width) : 0;
                const u32 index = NeedsVectors ? inside % Offset(width) : 0;
                entries[k] = {inside, vector, index, inside == lane_position(k)};
            }
        }
    }
};
