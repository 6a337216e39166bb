// Finding things in a compressed pattern. Prelude: Offset, the type of a position among the entries.
#pragma once
#include "warp.cuh"

/// Consecutive entries of one vector.
struct Span {
    Offset start;
    u32 length;
};

/// How many of the ascending `indices` are below `key`.
__device__ inline u32 count_below(const u32* indices, u32 length, u32 key) {
    u32 below = 0;
    while (length > 0) {
        u32 half = length / 2;
        bool passed = __ldg(indices + below + half) < key;
        below += passed ? half + 1 : 0;
        length = passed ? length - half - 1 : half;
    }
    return below;
}

/// Looks for `key` among ascending `indices`; `position` is where it is or would be.
__device__ inline bool search(const u32* indices, u32 length, u32 key, u32& position) {
    position = count_below(indices, length, key);
    return position < length && __ldg(indices + position) == key;
}

__device__ inline Span drop_below(const u32* indices, Span span, u32 first) {
    u32 dropped = count_below(indices + span.start, span.length, first);
    return {span.start + dropped, span.length - dropped};
}

__device__ inline Span drop_above(const u32* indices, Span span, u32 last) {
    return {span.start, count_below(indices + span.start, span.length, last + 1)};
}

/// One entry of a pattern: its position, the vector that it is in, and its index there.
struct Entry {
    Offset position;
    u32 vector, index;
    bool exists;
};

/// A pattern whose entries are dealt to warps in words of 32.
struct Pattern {
    const Offset* offsets;
    const u32* indices;
    /// The vector that holds the first entry of each word, and then the last vector.
    const u32* anchors;
    u64 vectors, entries;

    __device__ u32 words() const { return u32((entries + WARP - 1) / WARP); }

    __device__ Span span(u32 vector) const {
        Offset start = __ldg(offsets + vector);
        return {start, u32(__ldg(offsets + vector + 1) - start)};
    }

    /// The entry at `position`; past the end, a copy of the last entry that does not exist.
    __device__ Entry entry(Offset position) const {
        bool exists = position < Offset(entries);
        u32 word = position / WARP, low = __ldg(anchors + word), high = __ldg(anchors + word + 1);
        position = least(position, Offset(entries - 1));
        u32 index = __ldg(indices + position);
        while (low < high) {
            u32 middle = high - (high - low) / 2;
            if (__ldg(offsets + middle) <= position) low = middle;
            else high = middle - 1;
        }
        return {position, low, index, exists};
    }

    /// This lane's entry of a word.
    __device__ Entry lane_entry(u32 word) const { return entry(Offset(word) * WARP + lane()); }
};

/// Words that one warp takes in turn; `WORDS_PER_BLOCK` in src/gpu/pattern.rs follows from it.
constexpr u32 WORDS_PER_WARP = 4;

/// Calls `visit(word)` for this warp's share of `words`. A block's share is consecutive, so its loads meet in L1.
template <class Visit> __device__ inline void for_each_word(u32 words, Visit visit) {
    constexpr u32 WARPS = BLOCK / WARP, SHARE = WARPS * WORDS_PER_WARP;
    u32 end = least(words, (blockIdx.x + 1) * SHARE);
#pragma unroll 1
    for (u32 word = blockIdx.x * SHARE + warp_in_block(); word < end; word += WARPS) visit(word);
}
