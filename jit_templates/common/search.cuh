// Binary searches in the ascending indices of a sparse vector.
//
// Prelude: Offset, the type of a position among a matrix's entries.
#pragma once
#include "common/warp.cuh"

/// Consecutive entries of one vector.
struct Span {
    Offset start;
    u32 length;
};

/// How many of the numbers below `count` pass a test that fails from some number on.
template <class N, class Test> __device__ inline N partition_point(N count, Test passes) {
    N passed = 0;
    for (; count > 1; count -= count / 2)
        if (passes(passed + count / 2 - 1)) passed += count / 2;
    return passed + (count > 0 && passes(passed));
}

/// How many of the ascending `indices` are below `key`.
__device__ inline u32 lower_bound(const u32* indices, u32 length, u32 key) {
    return partition_point(length, [&](u32 k) { return __ldg(indices + k) < key; });
}

/// Says whether `key` is among the ascending `indices`. `position` is where it is or would be.
__device__ inline bool search(const u32* indices, u32 length, u32 key, u32& position) {
    position = lower_bound(indices, length, key);
    return position < length && __ldg(indices + position) == key;
}

/// The part of a span whose indices are at least `first`.
__device__ inline Span drop_below(const u32* indices, Span span, u32 first) {
    const u32 dropped = lower_bound(indices + span.start, span.length, first);
    return {span.start + dropped, span.length - dropped};
}

/// The part of a span whose indices are at most `last`.
__device__ inline Span drop_above(const u32* indices, Span span, u32 last) {
    return {span.start, lower_bound(indices + span.start, span.length, last + 1)};
}
