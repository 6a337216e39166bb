// The selects and the top-k that a row-wise product applies to a vector before it writes that.
//
// Prelude: T; Selects, and then passes(value, major, minor, scalars); KeepsBest, for a top-k; that of common/axis.cuh.
#pragma once
#include "common/axis.cuh"
#include "common/rank_key.cuh"

struct Filter {
    /// The selects' axes, and two words for the scalar of each.
    Axis major, minor;
    u64 scalars[8];
    /// How many entries of a vector the top-k keeps, and whether those are the largest.
    u64 best_count;
    Flag largest;

    /// True if an entry passes every select.
    __device__ bool selects(T value, u32 vector, u32 index) const {
        return !Selects || passes(value, major.index(vector), minor.index(index), scalars);
    }

    /// A number that is lower for a better value. Of two entries with one key, the top-k prefers the lower index.
    template <class V> __device__ Bits<V> key(V value) const { return rank_key(value, largest); }
};
