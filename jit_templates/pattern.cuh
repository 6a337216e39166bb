// Finding things in a compressed pattern. Prelude: Offset, the type of a position among the entries.
#pragma once
#include "warp.cuh"

/// Consecutive entries of one vector.
struct Span {
    Offset start;
    u32 length;
};

/// How many of the numbers below `count` pass a test that fails from some point on.
template <class N, class Test> __device__ inline N count_while(N count, Test passes) {
    N passed = 0;
    for (; count > 1; count -= count / 2)
        if (passes(passed + count / 2 - 1)) passed += count / 2;
    return passed + (count > 0 && passes(passed));
}

/// How many of the ascending `indices` are below `key`.
__device__ inline u32 count_below(const u32* indices, u32 length, u32 key) {
    return count_while(length, [&](u32 k) { return __ldg(indices + k) < key; });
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

/// Where an entry is in another pattern, or would be.
struct Partner {
    Offset position;
    bool found;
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

    /// The same, with each one's partner in a pattern that has the same vectors.
    __device__ void own_partners(const Offset* other_offsets, const u32* other_indices, Entry (&found)[TILE_WORDS],
                                 Partner (&partners)[TILE_WORDS]) const {
        u32 first = __ldg(anchors + own_tile()), last = __ldg(anchors + own_tile() + 1);
        Offset start = __ldg(other_offsets + first), end = __ldg(other_offsets + last + 1);
        own_entries(found);
        if (8 * lane() < end - start) prefetch(other_indices + start + 8 * lane());
        Span spans[TILE_WORDS];
        u32 longest = 0;
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k)
            spans[k] = Pattern{other_offsets}.span(found[k].vector), longest |= spans[k].length;
        for (; longest > 1; longest -= longest / 2) {
#pragma unroll
            for (u32 k = 0; k < TILE_WORDS; ++k) {
                u32 half = spans[k].length / 2;
                if (half && __ldg(other_indices + (spans[k].start + half)) <= found[k].index) spans[k].start += half;
                spans[k].length -= half;
            }
        }
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) {
            u32 nearest = spans[k].length ? __ldg(other_indices + spans[k].start) : NONE;
            partners[k] = {spans[k].start + (nearest < found[k].index), nearest == found[k].index};
        }
    }

    /// The vectors of the entries at `first` and every 32nd after it. Lane 0's `first` is an entry that begins a tile.
    template <u32 Count> __device__ void list_vectors(u64 first, u32 (&listed)[Count]) const {
        u32 tile = first / TILE, vector = __ldg(anchors + tile);
        u32 count = __ldg(anchors + least<u64>(tile + Count / TILE_WORDS, divide_up<u64>(entries, TILE))) - vector + 1;
        Entry found[Count];
#pragma unroll
        for (u32 k = 0; k < Count; ++k) found[k] = {Offset(least(first + k * WARP, entries - 1)), vector};
        find_vectors(found, count);
#pragma unroll
        for (u32 k = 0; k < Count; ++k) listed[k] = found[k].vector;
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

/// The same for all the words of its tile.
__device__ inline void store_votes(u32* bits, const bool (&mine)[TILE_WORDS]) {
    uint4 votes = {warp_vote(mine[0]), warp_vote(mine[1]), warp_vote(mine[2]), warp_vote(mine[3])};
    if (lane() == 0) reinterpret_cast<uint4*>(bits)[own_tile()] = votes;
}

/// Inverts an ascending map: for each of `count` items, writes its number to `owners` from `bound(item)` up to
/// `bound(item + 1)`. A thread takes `TILE_WORDS` items, and its warp shares the long stretches. Of those it
/// writes only so many places at either end, if `Ends` is given.
template <u32 Ends = 0, class Owner, class Bound>
__device__ inline void list_owners(Offset count, Owner* owners, Bound bound) {
    constexpr u32 SHORT = 8;
    const Offset first = least(Offset(thread_in_grid()) * TILE_WORDS, count);
    Offset bounds[TILE_WORDS + 1];
#pragma unroll
    for (u32 k = 0; k <= TILE_WORDS; ++k) bounds[k] = bound(least(first + k, count));
    auto write = [&](Offset first, const Offset(&bounds)[TILE_WORDS + 1], u64 place) {
        owners[place] =
            first + (bounds[1] <= Offset(place)) + (bounds[2] <= Offset(place)) + (bounds[3] <= Offset(place));
    };
    const bool is_long = bounds[TILE_WORDS] - bounds[0] > SHORT;
#pragma unroll 1
    for (Offset place = bounds[0]; place < bounds[TILE_WORDS] && !is_long; ++place) write(first, bounds, place);
    for (u32 waiting = warp_vote(is_long); waiting; waiting &= waiting - 1) {
        Offset shared[TILE_WORDS + 1], shared_first = warp_read(first, __ffs(waiting) - 1);
#pragma unroll
        for (u32 k = 0; k <= TILE_WORDS; ++k) shared[k] = warp_read(bounds[k], __ffs(waiting) - 1);
        for (u64 place = u64(shared[0]) + lane(); place < shared[TILE_WORDS]; place += WARP) {
            if (Ends && place - shared[0] >= Ends && shared[TILE_WORDS] - place > Ends + WARP)
                place += (shared[TILE_WORDS] - place - Ends) / WARP * WARP;
            write(shared_first, shared, place);
        }
    }
}
