// Which dot products one thread of phase1 computes, and how.
//
// Prelude: that of dot3/terms.cuh, and:
//   Sorted   true if a block sorts its entries by length
#pragma once
#include "dot3/merge.cuh"

// The thresholds of all the phases were tuned on the masked products of benches/compare.py.

/// One thread merges two vectors whose lengths add up to at most this. The limit is low without sorting, where a long
/// merge holds up its whole warp. It is also lower under `Mirror`, where leaving an entry to phase3 is cheap because
/// its task is never scattered to a group of B, and when values are read, since most steps of a merge then wait for a
/// load.
constexpr u32 MERGE_LENGTH = !Sorted ? 48 : Mirror || !Counting ? 120 : 320;
/// Vectors whose lengths differ by more than this are not merged.
constexpr u32 MERGE_GAP = 140;
/// A thread looks up this many indices in a longer sparse vector.
constexpr u32 SEARCH_LENGTH = Sorted ? 2 : 4;
/// A thread looks up this many indices in a dense vector.
constexpr u32 DENSE_LENGTH = 32;

/// True if one thread merges the two vectors.
__device__ inline bool is_merged(Span a, Span b) {
    const u32 longer = max_of(a.length, b.length);
    const u32 shorter = min_of(a.length, b.length);
    return !ADense && !BDense && longer - shorter <= MERGE_GAP && u64(longer) + shorter <= MERGE_LENGTH;
}

/// True if one thread computes the dot product, by a merge or by lookups.
__device__ inline bool is_short(Span a, Span b) {
    if (ADense || BDense) return (ADense ? b : a).length <= DENSE_LENGTH;
    return is_merged(a, b) || min_of(a.length, b.length) <= SEARCH_LENGTH;
}

__device__ inline Sum look_up_shorter(const Job& job, Span a, Span b) {
    const bool a_streams = BDense || (!ADense && a.length < b.length);
    return look_up_each(job, a, b, a_streams, 0, 1);
}
