// C = A op B for two compressed operands: over the union of their patterns (eWiseAdd), where a lone value is kept as it
// is, or over their intersection (eWiseMult).
//
// A block stages its tile's indices in shared memory. There each entry of A searches its vector of B, and for a union
// each entry of B searches A. That gives every kept entry its place, and the result is written in order.
//
// Preconditions: both operands have entries, and have the same shape and layout.
// Cost: one pass over both patterns, with a binary search for each entry. Only the values that are kept are read.
// Prelude: those of common/operator.cuh and ewise/tile.cuh. `KeepsB` is true for a union.
#include "common/operator.cuh"
#include "ewise/tile.cuh"

/// A warp searches for this many words of slots in step, and a thread writes this many entries at a time.
constexpr u32 AT_ONCE = 4;

/// Where an entry is in the other operand, or would be: a slot, and whether the entry is there.
struct Partner {
    u32 slot;
    bool found;

    __device__ u16 packed() const { return slot << 1 | found; }
    __device__ static Partner unpack(u32 bits) { return {bits >> 1, bool(bits & 1)}; }
};

struct MergeMemory {
    alignas(16) u32 indices[Slots];
    /// The heads of the vectors until a slot has been searched for, and then its packed `Partner`.
    alignas(16) u16 notes[Slots];
    /// The slot of each kept entry, in the result's order.
    u16 listed[KeepsB ? Slots : Slots / 2];
    TileMemory tile;
};

/// The end of the slots whose entries may be kept.
__device__ inline u32 end_of_candidates(const Tile& tile) { return KeepsB ? tile.b.end : tile.a.end; }

/// Copies both operands' indices to their slots, 16 bytes at a time, and finds where the vectors begin.
__device__ inline void stage(const Pass& pass, const Tile& tile, MergeMemory& memory) {
    constexpr u32 QUADS = (Slots / 4 + Threads - 1) / Threads;
    auto slot_of = [](u32 k) { return 4 * (k * Threads + threadIdx.x); };
    tile.prefetch_offsets(pass);
    uint4 quads[QUADS] = {};
#pragma unroll
    for (u32 k = 0; k < QUADS; ++k) {
        const u32 slot = slot_of(k);
        const bool is_a = slot < tile.a.end;
        const Part& part = is_a ? tile.a : tile.b;
        const u32* first = (is_a ? pass.a.indices : pass.b.indices) + part.position(slot);
        if (slot + 4 > part.begin && slot < part.end) quads[k] = __ldcs(reinterpret_cast<const uint4*>(first));
    }
#pragma unroll
    for (u32 k = 0; k < QUADS; ++k)
        if (slot_of(k) < Slots) *reinterpret_cast<uint4*>(memory.indices + slot_of(k)) = quads[k];
    tile.load_starts(pass, memory.tile, memory.notes);
}

/// The warp finds the partners of `AT_ONCE` words of slots, and marks the entries that are kept.
__device__ inline void match_words(const Tile& tile, MergeMemory& memory, u32 first_word) {
    // The searches count in bytes, which saves an instruction in each step.
    constexpr u32 SIZE = sizeof(u32);
    const char* bytes = reinterpret_cast<const char*>(memory.indices);
    auto index_at = [&](u32 byte) { return *reinterpret_cast<const u32*>(bytes + byte); };

    u32 keys[AT_ONCE];
    // The last entry that is known to be below the key, and the last of the vector. Both may be the slot before it.
    u32 below[AT_ONCE];
    u32 last[AT_ONCE];
    u32 lengths = 0;
#pragma unroll
    for (u32 k = 0; k < AT_ONCE; ++k) {
        const u32 slot = (first_word + k) * WARP + lane();
        const Starts* starts = memory.tile.starts + vector_of(memory.notes, slot);
        const bool searches_a = KeepsB && slot >= tile.a.end;
        keys[k] = memory.indices[slot];
        below[k] = SIZE * (searches_a ? starts[0].a : starts[0].b) - SIZE;
        last[k] = SIZE * (searches_a ? starts[1].a : starts[1].b) - SIZE;
        lengths |= last[k] - below[k];
    }
#pragma unroll 1
    for (u32 step = 1u << (31 - __clz(warp_or(lengths) | SIZE)); step >= SIZE; step /= 2) {
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            const u32 probe = min_of(below[k] + step, last[k]);
            if (index_at(probe) < keys[k]) below[k] = probe;
        }
    }
    u32 lane_bits = 0;
#pragma unroll
    for (u32 k = 0; k < AT_ONCE; ++k) {
        const u32 slot = (first_word + k) * WARP + lane();
        const bool is_equal = index_at(below[k] + SIZE) == keys[k];
        const Partner partner = {below[k] / SIZE + 1, is_equal && below[k] < last[k]};
        const bool keeps_a = tile.a.has(slot) && (partner.found || KeepsB);
        const bool keeps_b = KeepsB && tile.b.has(slot) && !partner.found;
        if (keeps_a || keeps_b) memory.notes[slot] = partner.packed();
        const u32 bits = warp_ballot(keeps_a || keeps_b);
        if (lane() == k) lane_bits = bits;
    }
    if (lane() < AT_ONCE) memory.tile.kept[first_word + lane()] = lane_bits;
}

/// The slots of a kept entry in the operands that have it.
struct Sources {
    bool in_a;
    bool in_b;
    u32 a_slot;
    u32 b_slot;

    __device__ Sources(const Tile& tile, const MergeMemory& memory, u32 slot) {
        const Partner partner = Partner::unpack(memory.notes[slot]);
        in_a = !KeepsB || slot < tile.a.end;
        in_b = !KeepsB || !in_a || partner.found;
        a_slot = in_a ? slot : partner.slot;
        b_slot = in_a ? partner.slot : slot;
    }
};

/// All warps but the first, which is looking back, fill `memory.listed` and ask for the values that will be read.
__device__ inline void list_kept(const Tile& tile, MergeMemory& memory, const Operator& op) {
    const u32 lane_word = lane() * (WARPS - 1) + warp_in_block() - 1;
    static_assert(WORDS <= WARP * (WARPS - 1));
    const u32 lane_bits = lane_word < WORDS ? memory.tile.kept[lane_word] : 0;
    for (u32 waiting = warp_ballot(lane_bits); waiting; waiting &= waiting - 1) {
        const u32 word = (__ffs(waiting) - 1) * (WARPS - 1) + warp_in_block() - 1;
        if (memory.tile.kept[word] >> lane() & 1) {
            const u32 slot = word * WARP + lane();
            const Sources sources(tile, memory, slot);
            memory.listed[tile.target(memory.tile, sources.a_slot, sources.b_slot)] = slot;
            if (TunePrefetch && op.a.each && sources.in_a) prefetch(op.a.each + tile.a.position(sources.a_slot));
            if (TunePrefetch && op.b.each && sources.in_b) prefetch(op.b.each + tile.b.position(sources.b_slot));
        }
    }
}

/// The entry in a slot of A, as a positional operator needs it.
__device__ inline Entry entry_at(const Tile& tile, const MergeMemory& memory, u32 slot) {
    if (!Positional) return {};
    const u32 earlier = partition_point(tile.vectors, [&](u32 k) { return memory.tile.starts[k + 2].a <= slot; });
    return {tile.a.position(slot), tile.first_vector + earlier, memory.indices[slot], true};
}

/// Writes the indices and the values of the listed entries.
__device__ inline void store_entries(const Pass& pass, const Tile& tile, const MergeMemory& memory, const Operator& op,
                                     Out* results) {
    const u32 count = memory.tile.count();
    const Offset base = memory.tile.base;
#pragma unroll 1
    for (u32 first = threadIdx.x; first < count; first += AT_ONCE * Threads) {
        u32 slots[AT_ONCE];
        AValue a[AT_ONCE] = {};
        BValue b[AT_ONCE] = {};
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            slots[k] = memory.listed[min_of(first + k * Threads, count - 1)];
            const Sources sources(tile, memory, slots[k]);
            if (HasOperator && sources.in_a) a[k] = op.a.at(tile.a.position(sources.a_slot));
            if (HasOperator && sources.in_b) b[k] = op.b.at(tile.b.position(sources.b_slot));
        }
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            const u32 target = first + k * Threads;
            if (target >= count) break;
            pass.indices[base + target] = memory.indices[slots[k]];
            if (!HasOperator) continue;
            const Sources sources(tile, memory, slots[k]);
            Out result = sources.in_a ? cast<Out>(a[k]) : cast<Out>(b[k]);
            if (sources.in_a && sources.in_b) result = op(a[k], b[k], entry_at(tile, memory, slots[k]));
            results[base + target] = result;
        }
    }
}

/// `results` is null if there is no operator.
KERNEL(merge, Threads, TuneBlocks)(Pass pass, Operator op, Out* results) {
    __shared__ MergeMemory memory;
    const Tile tile(pass);
    clear_heads(memory.notes);
    for (u32 word = threadIdx.x; word <= WORDS; word += Threads) memory.tile.kept[word] = 0;
    __syncthreads();
    stage(pass, tile, memory);
    __syncthreads();

    // The shuffle shows the compiler that the loop is uniform.
    const u32 warp = warp_shuffle(warp_in_block(), 0);
#pragma unroll 1
    for (u32 word = warp * AT_ONCE; word * WARP < end_of_candidates(tile); word += WARPS * AT_ONCE)
        match_words(tile, memory, word);
    __syncthreads();
    if (warp == 0) count_kept(pass, memory.tile);
    __syncthreads();
    if (warp == 0) find_base(pass, memory.tile, memory.tile.count());
    else list_kept(tile, memory, op);
    __syncthreads();

    if (memory.tile.base + memory.tile.count() > pass.capacity) return;
    store_entries(pass, tile, memory, op, results);
    tile.store_offsets(pass, memory.tile);
}
