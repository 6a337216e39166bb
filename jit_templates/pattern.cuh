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
    if (length == 0) return 0;
    u32 below = 0;
    for (; length > 1; length -= length / 2)
        if (__ldg(indices + (below + length / 2 - 1)) < key) below += length / 2;
    return below + (__ldg(indices + below) < key);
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

/// A warp takes a tile of entries, as this many words of 32. It works on the words together where it can, because a
/// chain of dependent loads for one word leaves the memory system idle. A block's tiles are consecutive.
constexpr u32 TILE_WORDS = 4;
constexpr u32 TILE = TILE_WORDS * WARP;

__device__ inline u32 own_tile() { return blockIdx.x * (BLOCK / WARP) + warp_in_block(); }
/// The position of this lane's entry in word `k` of its warp's tile.
__device__ inline Offset own_position(u32 k) { return Offset(own_tile()) * TILE + k * WARP + lane(); }

struct Pattern {
    const Offset* offsets;
    const u32* indices;
    /// The vector that holds the first entry of each tile, up to and including the tile after the last block's.
    const u32* anchors;
    u64 vectors, entries;

    __device__ Span span(u32 vector) const {
        Offset start = __ldg(offsets + vector);
        return {start, u32(__ldg(offsets + vector + 1) - start)};
    }

    /// Moves each entry's `vector` on to the one that holds it, which is among the `count` from there.
    template <u32 Entries> __device__ void find_vectors(Entry (&found)[Entries], u32 count) const {
        for (; count > 1; count -= count / 2) {
#pragma unroll
            for (Entry& entry : found)
                if (__ldg(offsets + (entry.vector + count / 2)) <= entry.position) entry.vector += count / 2;
        }
    }

    /// Past the end, an entry is a copy of the last one that does not exist.
    __device__ Entry begin_entry(Offset position, u32 first_vector) const {
        Offset inside = least(position, Offset(entries - 1));
        return {inside, first_vector, __ldg(indices + inside), position == inside};
    }

    __device__ Entry entry(Offset position) const {
        Entry found[] = {begin_entry(position, 0)};
        find_vectors(found, vectors);
        return found[0];
    }

    /// This lane's entry in each word of its warp's tile.
    __device__ void own_entries(Entry (&found)[TILE_WORDS]) const {
        u32 first = __ldg(anchors + own_tile()), count = __ldg(anchors + own_tile() + 1) - first + 1;
        if (8 * lane() < count) prefetch(offsets + first + 8 * lane());
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) found[k] = begin_entry(own_position(k), first);
        find_vectors(found, count);
    }

    /// Whether the entry's mirror image is an entry too, and where. The pattern must be square.
    __device__ bool find_image(u32 vector, u32 index, Offset& position) const {
        Span other = span(index);
        u32 within;
        bool found = search(indices + other.start, other.length, vector, within);
        position = other.start + within;
        return found;
    }
};

/// Sets a word of `bits` from this warp's votes. Arrays of bits have room for whole blocks.
__device__ inline void store_votes(u32* bits, u32 k, bool mine) {
    u32 votes = warp_vote(mine);
    if (lane() == 0) bits[own_tile() * TILE_WORDS + k] = votes;
}
