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

__device__ inline void prefetch_tile(const Pass& pass, const Inputs& inputs, Cut first, Cut last) {
    prefetch_range(pass.a.indices, first.a, last.a);
    prefetch_range(pass.a.offsets, first.vector, last.vector);
    if (inputs.operands[0].values) prefetch_range(reinterpret_cast<const Stored*>(inputs.operands[0].values), first.a, last.a);
}

struct Kept {
    u32 indices[ENTRIES_PER_THREAD];
    Stored values[ENTRIES_PER_THREAD];
};

__device__ inline Kept test_tile(const Pass& pass, const Inputs& inputs, const Stored* untested, const Tile& tile, TileMemory& memory, u32 warp, u32 ahead) {
    __shared__ Pack<u16, NeedsVectors ? Slots : 1> heads;
    tile.prefetch_offsets(pass);
    // A thread's slots are one word apart.
    const u32 first_word = warp * ENTRIES_PER_THREAD;
    const u32 first_slot = first_word * WARP + lane();
    const u64 first_position = u64(tile.a.position(tile.a.begin)) + first_slot - tile.a.begin;
    const int remaining = int(tile.a.end - first_slot);
    Entry entries[ENTRIES_PER_THREAD] = {};
    Kept kept = {};
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        Entry& entry = entries[k];
        entry.position = first_position + k * WARP;
        entry.exists = k == 0 ? tile.a.has(first_slot) : int(k * WARP) < remaining;
        if (entry.exists) entry.index = (pass.a.indices + first_position)[k * WARP];
    }
    if (ahead && blockIdx.x + ahead < gridDim.x)
        prefetch_tile(pass, inputs, pass.cuts[blockIdx.x + ahead], pass.cuts[blockIdx.x + ahead + 1]);
    if (TunePersistent && !NeedsVectors) __syncthreads();
    if constexpr (NeedsVectors) {
        clear(heads.values);
        __syncthreads();
        tile.load_starts<true>(pass, memory, heads.values);
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k)
            entries[k].vector = tile.first_vector + max_of(vector_of((heads.values + first_slot)[k * WARP]), 1u) - 1;
    }

    const auto outcome = run_chain<Chain>(inputs, entries);
    Pack<u32, ENTRIES_PER_THREAD> words;
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        kept.indices[k] = entries[k].index;
        if (!CopiesUntested) kept.values[k] = cast<Stored>(outcome.values[k]);
        else if (outcome.present[k]) kept.values[k] = (untested + first_position)[k * WARP];
        words.values[k] = warp_ballot(outcome.present[k]);
    }
    if (lane() == 0) *reinterpret_cast<Pack<u32, ENTRIES_PER_THREAD>*>(memory.kept + first_word) = words;
    if (!NeedsVectors) tile.load_starts<false>(pass, memory, nullptr);
    return kept;
}

__device__ inline void store_kept(const Kept& kept, const TileMemory& memory, u32 warp, u32* indices, Stored* values) {
    const u32 first_word = warp * ENTRIES_PER_THREAD;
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

struct Held {
    u32 indices[TunePersistent ? Slots : 1];
    Stored values[TunePersistent ? Slots : 1];
    u16 targets[TunePersistent ? Slots : 1];
    u32 tile, count, first_vector, vectors, ticket;
};

__device__ inline void flush(const Pass& pass, const Held& held, Offset base, Stored* results) {
    const u32 count = held.count;
    if (u64(base) + count > pass.capacity) return;
#pragma unroll 4
    for (u32 k = threadIdx.x; k < count; k += Threads) {
        (pass.indices + base)[k] = held.indices[k];
        if (StoresValues) (results + base)[k] = held.values[k];
    }
#pragma unroll 1
    for (u32 vector = threadIdx.x + 2; vector <= held.vectors; vector += Threads)
        pass.offsets[held.first_vector + vector - 1] = base + held.targets[vector];
}

KERNEL(filter, Threads, TuneBlocks)(Pass pass, Inputs inputs, const Stored* untested, Stored* results) {
    __shared__ TileMemory memory;
    const u32 warp = warp_shuffle(warp_in_block(), 0);
    if constexpr (!TunePersistent) {
        const Tile tile(pass);
        const Kept kept = test_tile(pass, inputs, untested, tile, memory, warp, TuneAhead);
        __syncthreads();
        if (warp == 0) find_base(pass, memory, count_kept(pass, memory));
        __syncthreads();
        if (memory.base + memory.count() > pass.capacity) return;
        store_kept(kept, memory, warp, pass.indices + memory.base, results + memory.base);
        tile.store_offsets(pass, memory);
    } else {
        __shared__ Held held;
        u32* const counter = reinterpret_cast<u32*>(pass.states + pass.tiles * STATE_STRIDE);
        const bool claims = threadIdx.x == Threads - 1;
        const u32 tiles = pass.tiles;
        if (claims) {
            held.ticket = atomicAdd(counter, 1u);
            held.tile = NONE;
            held.count = held.vectors = 0;
            memory.base = 0;
            if (blockIdx.x == 0) pass.offsets[0] = 0;
        }
        __syncthreads();
        u32 number = warp_shuffle(held.ticket, 0);
        Cut first = pass.cuts[min_of(number, tiles - 1)];
        Cut last = pass.cuts[min_of(number, tiles - 1) + 1];
#pragma unroll 1
        while (number < tiles) {
            const u32 ticket = claims ? atomicAdd(counter, 1u) : 0;
            const Tile tile(first, last);
            const Kept kept = test_tile(pass, inputs, untested, tile, memory, warp, 0);
            if (claims) held.ticket = ticket;
            __syncthreads();
            const u32 next = warp_shuffle(held.ticket, 0);
            first = pass.cuts[min_of(next, tiles - 1)];
            last = pass.cuts[min_of(next, tiles - 1) + 1];
            if (warp == 0) count_kept(pass, memory, number);
            if (warp == 1 && warp_shuffle(held.tile, 0) != NONE) find_base(pass, memory, held.count, held.tile);
            if (TuneAhead) prefetch_tile(pass, inputs, first, last);
            __syncthreads();
            flush(pass, held, memory.base, results);
            __syncthreads();
            store_kept(kept, memory, warp, held.indices, held.values);
#pragma unroll 1
            for (u32 vector = threadIdx.x + 2; vector <= tile.vectors; vector += Threads)
                held.targets[vector] = memory.rank(memory.starts[vector].a);
            if (claims) {
                held.tile = number;
                held.count = memory.count();
                held.first_vector = tile.first_vector;
                held.vectors = tile.vectors;
            }
            number = next;
        }
        __syncthreads();
        if (warp == 1 && warp_shuffle(held.tile, 0) != NONE) find_base(pass, memory, held.count, held.tile);
        __syncthreads();
        flush(pass, held, memory.base, results);
    }
}
