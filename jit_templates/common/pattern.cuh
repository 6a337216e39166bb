// A compressed pattern (CSR or CSC), and how threads share its entries evenly whatever the lengths of its vectors.
//
// Each warp takes a tile of 128 consecutive entries, as four words of 32. A table gives the vector in which each tile
// begins, so a lane finds the vector of its entry by a short search.
//
// Prelude: Offset, the type of a position among the entries.
#pragma once
#include "common/search.cuh"

/// A warp works on the words of its tile together, because a chain of dependent loads for one word leaves the memory
/// system idle.
constexpr u32 TILE_WORDS = 4;
constexpr u32 TILE = TILE_WORDS * WARP;

/// The number of this warp's tile. A block's tiles are consecutive.
__device__ inline u32 warp_tile() { return blockIdx.x * (BLOCK / WARP) + warp_in_block(); }
/// The position of this lane's entry in word `k` of its warp's tile.
__device__ inline Offset lane_position(u32 k) { return Offset(warp_tile()) * TILE + k * WARP + lane(); }

/// One entry of a pattern: its position, the vector that it is in, and its index there.
struct Entry {
    Offset position;
    u32 vector;
    u32 index;
    /// False for a lane past the last entry. Such a lane has a copy of the last entry, so it may load as others do.
    bool exists;
};

struct Pattern {
    const Offset* offsets;
    const u32* indices;
    /// The vector that holds the first entry of each tile, up to and including the tile after the last block's. It is
    /// null for a kernel that does not go by tiles.
    const u32* tile_vectors;
    u64 vectors;
    u64 nnz;

    __device__ Span span(u32 vector) const {
        const Offset start = __ldg(offsets + vector);
        return {start, u32(__ldg(offsets + vector + 1) - start)};
    }

    /// Moves each entry's `vector` on to the one that holds it, which must be among the `count` from there.
    template <u32 Entries> __device__ void find_vectors(Entry (&entries)[Entries], u32 count) const {
        for (; count > 1; count -= count / 2) {
#pragma unroll
            for (Entry& entry : entries)
                if (__ldg(offsets + (entry.vector + count / 2)) <= entry.position) entry.vector += count / 2;
        }
    }

    /// The entry at a position, ready for `find_vectors` to search from `first_vector`.
    __device__ Entry begin_entry(Offset position, u32 first_vector) const {
        const Offset inside = min_of(position, Offset(nnz - 1));
        return {inside, first_vector, __ldg(indices + inside), position == inside};
    }

    /// The entry at any position, by a search of all the vectors.
    __device__ Entry entry(Offset position) const {
        Entry entries[] = {begin_entry(position, 0)};
        find_vectors(entries, vectors);
        return entries[0];
    }

    /// This lane's entry in each word of its warp's tile.
    __device__ void lane_entries(Entry (&entries)[TILE_WORDS]) const {
        const u32 first = __ldg(tile_vectors + warp_tile());
        const u32 count = __ldg(tile_vectors + warp_tile() + 1) - first + 1;
        if (8 * lane() < count) prefetch(offsets + first + 8 * lane());
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) entries[k] = begin_entry(lane_position(k), first);
        find_vectors(entries, count);
    }

    /// The vectors of the entry at `first` and of every 32nd after it. Lane 0's `first` must begin a tile.
    template <u32 Count> __device__ void list_vectors(u64 first, u32 (&listed)[Count]) const {
        const u32 tile = first / TILE;
        const u32 first_vector = __ldg(tile_vectors + tile);
        const u64 end_tile = min_of<u64>(tile + Count / TILE_WORDS, divide_up<u64>(nnz, TILE));
        const u32 count = __ldg(tile_vectors + end_tile) - first_vector + 1;
        Entry entries[Count];
#pragma unroll
        for (u32 k = 0; k < Count; ++k) entries[k] = {Offset(min_of(first + k * WARP, nnz - 1)), first_vector};
        find_vectors(entries, count);
#pragma unroll
        for (u32 k = 0; k < Count; ++k) listed[k] = entries[k].vector;
    }

    /// Says whether the transposed position (index, vector) has an entry, and where that is. The pattern is square.
    __device__ bool find_mirror(u32 vector, u32 index, Offset& position) const {
        const Span other = span(index);
        u32 within;
        const bool found = search(indices + other.start, other.length, vector, within);
        position = other.start + within;
        return found;
    }
};

/// Sets word `k` of this warp's tile in an array with a bit for each entry. Such arrays have room for whole blocks.
__device__ inline void store_ballot(u32* bits, u32 k, bool mine) {
    const u32 ballot = warp_ballot(mine);
    if (lane() == 0) bits[warp_tile() * TILE_WORDS + k] = ballot;
}

/// Sets all four words of this warp's tile, in one store.
__device__ inline void store_ballots(u32* bits, const bool (&mine)[TILE_WORDS]) {
    const uint4 ballots = {warp_ballot(mine[0]), warp_ballot(mine[1]), warp_ballot(mine[2]), warp_ballot(mine[3])};
    if (lane() == 0) reinterpret_cast<uint4*>(bits)[warp_tile()] = ballots;
}

/// Inverts an ascending map: for each of `count` items, writes the item's number to `owners` at the places from
/// `bound(item)` up to `bound(item + 1)`. A thread takes `TILE_WORDS` items, and its warp shares the long ranges.
/// If `Ends` is not zero, only about that many places are written at either end of a long range.
template <u32 Ends = 0, class Owner, class Bound>
__device__ inline void list_owners(Offset count, Owner* owners, Bound bound) {
    constexpr u32 SHORT_RANGE = 8;
    const Offset first = min_of(Offset(thread_in_grid()) * TILE_WORDS, count);
    Offset bounds[TILE_WORDS + 1];
#pragma unroll
    for (u32 k = 0; k <= TILE_WORDS; ++k) bounds[k] = bound(min_of(first + k, count));
    auto write = [&](Offset first, const Offset(&bounds)[TILE_WORDS + 1], u64 place) {
        owners[place] =
            first + (bounds[1] <= Offset(place)) + (bounds[2] <= Offset(place)) + (bounds[3] <= Offset(place));
    };
    const bool is_long = bounds[TILE_WORDS] - bounds[0] > SHORT_RANGE;
#pragma unroll 1
    for (Offset place = bounds[0]; place < bounds[TILE_WORDS] && !is_long; ++place) write(first, bounds, place);

    for (u32 waiting = warp_ballot(is_long); waiting; waiting &= waiting - 1) {
        const u32 source = __ffs(waiting) - 1;
        const Offset shared_first = warp_shuffle(first, source);
        Offset shared[TILE_WORDS + 1];
#pragma unroll
        for (u32 k = 0; k <= TILE_WORDS; ++k) shared[k] = warp_shuffle(bounds[k], source);
        for (u64 place = u64(shared[0]) + lane(); place < shared[TILE_WORDS]; place += WARP) {
            if (Ends && place - shared[0] >= Ends && shared[TILE_WORDS] - place > Ends + WARP)
                place += (shared[TILE_WORDS] - place - Ends) / WARP * WARP;
            write(shared_first, shared, place);
        }
    }
}
