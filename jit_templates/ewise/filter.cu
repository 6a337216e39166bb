// C = a chain of element-wise steps that may drop entries of its domain, which is compressed. With one step it is
// select, masking, or emult with a matrix that is dense or much larger.
//
// Each thread holds a few entries in registers, from their test until the look-back says where they go.
//
// Preconditions: the domain has entries.
// Cost: one pass over each operand, with a binary search for each entry in one that has a pattern of its own.
// Prelude: those of ewise/chain.cuh and ewise/tile.cuh, and:
//   Blocks           the blocks that a multiprocessor should hold
//   Chain            the last link
//   NeedsVectors     true if an operator or a lookup needs each entry's vector
//   StoresValues     false if the result is iso
//   CopiesUntested   true if the result has the domain's values, and the chain does not read those
//   TestedBytes      the size of one of the domain's values if the chain reads them, and else zero
//   Stored           the type of the result's values, or one as large if they are only copied
#include "ewise/chain.cuh"
#include "ewise/tile.cuh"

constexpr u32 ENTRIES_PER_THREAD = Slots / Threads;
constexpr u32 RESIDENT_BLOCKS = resident_blocks(Blocks * Threads / BLOCK) * BLOCK / Threads;

/// A thread's entries, which are one word of slots apart. Only those that are kept need be right.
struct Kept {
    u32 indices[ENTRIES_PER_THREAD];
    Stored values[ENTRIES_PER_THREAD];
};

/// Asks for what a later tile reads before it knows which entries it keeps.
__device__ inline void prefetch_ahead(const Pass& pass, const Inputs& inputs) {
    for_tile_ahead(pass, [&](Cut first, Cut last) {
        prefetch_range(pass.a.offsets, first.vector, last.vector);
        if (NeedsVectors) prefetch_range(pass.a.indices, first.a, last.a);
        if (TestedBytes > 0) prefetch_range(inputs.operands[0].values, first.a * TestedBytes, last.a * TestedBytes);
    });
}

/// Gives each of a thread's entries its vector, and fills `memory.starts`.
__device__ inline void find_vectors(const Pass& pass, const Tile& tile, TileMemory& memory, u32 first_slot,
                                    Entry (&entries)[ENTRIES_PER_THREAD]) {
    __shared__ Pack<u16, Slots> heads;
    clear(heads.values);
    __syncthreads();
    tile.load_starts<true>(pass, memory, heads.values);
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k)
        entries[k].vector = tile.first_vector + max_of(vector_of((heads.values + first_slot)[k * WARP]), 1u) - 1;
}

/// Runs the chain on the warp's words of slots, and marks the entries that it keeps. What the chain does not read is
/// then loaded for those alone, and arrives during the look-back.
__device__ inline Kept test_entries(const Pass& pass, const Inputs& inputs, const Stored* untested, const Tile& tile,
                                    TileMemory& memory, u32 first_word) {
    const u32 first_slot = first_word * WARP + lane();
    // This is below zero for a slot before the matrix's first entry, where nothing is loaded.
    const long long first_position = static_cast<long long>(tile.a.position(tile.a.begin)) + first_slot - tile.a.begin;
    const int slots_left = tile.a.end - first_slot;
    const u32* const indices = pass.a.indices + first_position;
    Entry entries[ENTRIES_PER_THREAD] = {};
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        entries[k].position = first_position + k * WARP;
        entries[k].exists = k == 0 ? tile.a.has(first_slot) : int(k * WARP) < slots_left;
        if (NeedsVectors && entries[k].exists) entries[k].index = indices[k * WARP];
    }
    if constexpr (NeedsVectors) find_vectors(pass, tile, memory, first_slot, entries);

    const auto outcome = run_chain<Chain>(inputs, entries);
    Kept kept = {};
    Pack<u32, ENTRIES_PER_THREAD> words;
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        if (NeedsVectors) kept.indices[k] = entries[k].index;
        else if (outcome.present[k]) kept.indices[k] = indices[k * WARP];
        if (!CopiesUntested) kept.values[k] = cast<Stored>(outcome.values[k]);
        else if (outcome.present[k]) kept.values[k] = (untested + first_position)[k * WARP];
        words.values[k] = warp_ballot(outcome.present[k]);
    }
    if (lane() == 0) *reinterpret_cast<Pack<u32, ENTRIES_PER_THREAD>*>(memory.kept + first_word) = words;
    return kept;
}

/// `indices` and `values` are where the tile's entries go.
__device__ inline void store_kept(const Kept& kept, const TileMemory& memory, u32 first_word, u32* indices,
                                  Stored* values) {
    const auto words = load_pack<ENTRIES_PER_THREAD>(memory.kept + first_word);
    u32 word_target = memory.kept_before[first_word];
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        const u32 bits = words.values[k];
        const u32 target = word_target + __popc(bits & low_bits(lane()));
        if (bits & 1u << lane()) {
            indices[target] = kept.indices[k];
            if (StoresValues) values[target] = kept.values[k];
        }
        word_target += __popc(bits);
    }
}

/// `untested` are the domain's values if `CopiesUntested`.
KERNEL(filter, Threads, RESIDENT_BLOCKS)(Pass pass, Inputs inputs, const Stored* untested, Stored* results) {
    __shared__ TileMemory memory;
    const Tile tile(pass);
    prefetch_ahead(pass, inputs);
    tile.prefetch_offsets(pass);
    // The shuffle shows the compiler that the warp's number is uniform.
    const u32 warp = warp_shuffle(warp_in_block(), 0);
    const u32 first_word = warp * ENTRIES_PER_THREAD;
    const Kept kept = test_entries(pass, inputs, untested, tile, memory, first_word);
    if (!NeedsVectors) tile.load_starts<false>(pass, memory, nullptr);
    __syncthreads();
    if (warp == 0) find_base(pass, memory, count_kept(pass, memory));
    __syncthreads();

    if (memory.base + memory.count() > pass.capacity) return;
    store_kept(kept, memory, first_word, pass.indices + memory.base, results + memory.base);
    tile.store_offsets(pass, memory);
}
