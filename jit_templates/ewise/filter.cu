// C = a chain of element-wise steps that may drop entries of its domain, which is compressed. With one step it is select,
// masking, or emult with a matrix that is dense or much larger.
//
// Each thread holds a few entries in registers, from their test until the look-back says where they go.
//
// Preconditions: the domain has entries.
// Cost: one pass over each operand, with a binary search for each entry in one that has a pattern of its own.
// Prelude: those of ewise/chain.cuh and ewise/tile.cuh, and:
//   Chain            the last link
//   NeedsVectors     true if an operator or a lookup needs each entry's vector
//   StoresValues     false if the result is iso
//   CopiesUntested   true if the result has the domain's values, and the chain does not read those
//   Stored           the type of the result's values, or one as large if they are only copied
#include "ewise/chain.cuh"
#include "ewise/tile.cuh"

constexpr u32 ENTRIES_PER_THREAD = Slots / Threads;

/// If `CopiesUntested`, the domain's values are `untested`, and only those that are kept are loaded.
KERNEL(filter, Threads, TuneBlocks)(Pass pass, Inputs inputs, const Stored* untested, Stored* results) {
    __shared__ TileMemory memory;
    __shared__ Pack<u16, NeedsVectors ? Slots : 1> heads;
    const Tile tile(pass);
    tile.prefetch_offsets(pass);

    // A thread's slots are one word apart.
    const u32 warp = warp_shuffle(warp_in_block(), 0);
    const u32 first_word = warp * ENTRIES_PER_THREAD;
    const u32 first_slot = first_word * WARP + lane();
    Entry entries[ENTRIES_PER_THREAD] = {};
    Stored stored[ENTRIES_PER_THREAD] = {};
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        Entry& entry = entries[k];
        const u32 slot = first_slot + k * WARP;
        entry.position = tile.a.position(slot);
        entry.exists = k == 0 ? tile.a.has(slot) : slot < tile.a.end;
        if (entry.exists) entry.index = pass.a.indices[entry.position];
        if (entry.exists && TuneEager && CopiesUntested) stored[k] = untested[entry.position];
    }
    if (TuneAhead && blockIdx.x + TuneAhead < gridDim.x) {
        const Cut first = pass.cuts[blockIdx.x + TuneAhead];
        const Cut last = pass.cuts[blockIdx.x + TuneAhead + 1];
        prefetch_range(pass.a.indices, first.a, last.a);
        prefetch_range(pass.a.offsets, first.vector, last.vector);
        if (inputs.operands[0].values) prefetch_range(reinterpret_cast<const Stored*>(inputs.operands[0].values), first.a, last.a);
    }
    if constexpr (NeedsVectors) {
        clear(heads.values);
        __syncthreads();
        tile.load_starts<true>(pass, memory, heads.values);
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k)
            entries[k].vector = tile.first_vector + max_of(vector_of(heads.values[first_slot + k * WARP]), 1u) - 1;
    }

    const auto outcome = run_chain<Chain>(inputs, entries);
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        const bool is_kept = outcome.present[k];
        if (!CopiesUntested) stored[k] = cast<Stored>(outcome.values[k]);
        else if (is_kept && !TuneEager) stored[k] = untested[entries[k].position];
        const u32 bits = warp_ballot(is_kept);
        if (lane() == 0) memory.kept[first_word + k] = bits;
    }
    if (!NeedsVectors) tile.load_starts<false>(pass, memory, nullptr);
    __syncthreads();
    if (warp == 0) find_base(pass, memory, count_kept(pass, memory));
    __syncthreads();

    if (memory.base + memory.count() > pass.capacity) return;
    Offset word_target = memory.base + memory.kept_before[first_word];
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        const u32 bits = memory.kept[first_word + k];
        const Offset target = word_target + __popc(bits & low_bits(lane()));
        if (bits & 1u << lane()) {
            pass.indices[target] = entries[k].index;
            if (StoresValues) results[target] = stored[k];
        }
        word_target += __popc(bits);
    }
    tile.store_offsets(pass, memory);
}
