// C = A op B for two compressed operands: over the union of their patterns (eWiseAdd), where a lone value is kept as it
// is, or over their intersection (eWiseMult). Or the operator is a test, as for a mask with values, and C has the
// entries of A that have a partner and pass.
//
// A block stages its tile's indices in shared memory. There each entry of A searches its vector of B, and for a union
// each entry of B searches A. That gives every kept entry its place, and the result is written in order.
//
// Preconditions: both operands have entries, and have the same shape and layout.
// Cost: one pass over both patterns, with a binary search for each entry. Only the values that are kept are read.
// Prelude: those of common/operator.cuh and ewise/tile.cuh. `KeepsB` is true for a union, and `Tests` for a test.
#include "common/operator.cuh"
#include "ewise/tile.cuh"

/// The type of the result's values.
using Stored = Conditional<Tests, AValue, Out>;

/// A warp searches for this many words of slots in step, and a thread writes this many entries at a time.
constexpr u32 AT_ONCE = 4;

/// The searches count in bytes, which saves an instruction in each step.
constexpr u32 INDEX_BYTES = sizeof(u32);

/// Where an entry is in the other operand, or would be.
struct Partner {
    /// The byte at which the slot before that place begins, plus 1 if the entry is there.
    u16 bits;

    __device__ u32 slot() const { return bits / INDEX_BYTES + 1; }
    __device__ bool found() const { return bits & 1; }
};

struct MergeMemory {
    alignas(16) u32 indices[Slots];
    /// For each slot, at first its head, which `vector_of` in ewise/tile.cuh reads. Once the slot's entry has been
    /// searched for in the other operand, the bits of its `Partner`.
    alignas(16) u16 notes[Slots];
    /// The slot of each kept entry, in the result's order.
    u16 listed[KeepsB ? Slots : Slots / 2];
    TileMemory tile;
};

/// The end of the slots whose entries may be kept.
__device__ inline u32 end_of_candidates(const Tile& tile) { return KeepsB ? tile.b.end : tile.a.end; }

/// Starts to copy an operand's indices to their slots, 16 bytes at a time.
__device__ inline void stage(const u32* indices, Part part, MergeMemory& memory) {
    constexpr u32 QUAD = sizeof(uint4) / INDEX_BYTES;
#pragma unroll 1
    for (u32 slot = (part.begin / QUAD + threadIdx.x) * QUAD; slot < part.end; slot += Threads * QUAD)
        start_copy(memory.indices + slot, indices + part.position(slot));
}

/// The entry in a slot of A, as a positional operator needs it.
__device__ inline Entry entry_at(const Tile& tile, const MergeMemory& memory, u32 slot) {
    if (!Positional) return {};
    const u32 earlier = partition_point(tile.vectors, [&](u32 k) { return memory.tile.starts[k + 2].a <= slot; });
    return {tile.a.position(slot), tile.first_vector + earlier, memory.indices[slot], true};
}

/// Runs the operator as a test, on the entry in a slot of A and on its partner.
__device__ inline bool passes(const Tile& tile, const MergeMemory& memory, const Operator& op, u32 a_slot, u32 b_slot) {
    const AValue a = op.a.at(tile.a.position(a_slot));
    const BValue b = op.b.at(tile.b.position(b_slot));
    return cast<bool>(op(a, b, entry_at(tile, memory, a_slot)));
}

/// The warp finds the partners of `AT_ONCE` words of slots, and marks the entries that are kept.
__device__ inline void match_words(const Tile& tile, MergeMemory& memory, const Operator& op, u32 first_word) {
    const char* bytes = reinterpret_cast<const char*>(memory.indices);
    auto index_at = [&](u32 byte) { return *reinterpret_cast<const u32*>(bytes + byte); };

    const u32 first_slot = first_word * WARP + lane();
    u16* const notes = memory.notes + first_slot;
    const u32* const own_indices = memory.indices + first_slot;
    u32 keys[AT_ONCE];
    // The last entry that is known to be below the key, and the last of the vector. Both may be the slot before it.
    u32 below[AT_ONCE];
    u32 last[AT_ONCE];
    u32 lengths = 0;
#pragma unroll
    for (u32 k = 0; k < AT_ONCE; ++k) {
        const Starts* starts = memory.tile.starts + vector_of(notes[k * WARP]);
        const bool searches_a = KeepsB && first_slot + k * WARP >= tile.a.end;
        keys[k] = own_indices[k * WARP];
        below[k] = INDEX_BYTES * (searches_a ? starts[0].a : starts[0].b) - INDEX_BYTES;
        last[k] = INDEX_BYTES * (searches_a ? starts[1].a : starts[1].b) - INDEX_BYTES;
        lengths |= last[k] - below[k];
    }
#pragma unroll 1
    for (u32 step = 1u << (31 - __clz(warp_or(lengths) | INDEX_BYTES)); step >= INDEX_BYTES; step /= 2) {
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            const u32 probe = min_of(below[k] + step, last[k]);
            if (index_at(probe) < keys[k]) below[k] = probe;
        }
    }
    bool found[AT_ONCE];
    bool any_found = false;
#pragma unroll
    for (u32 k = 0; k < AT_ONCE; ++k) {
        found[k] = index_at(below[k] + INDEX_BYTES) == keys[k] && below[k] < last[k];
        any_found |= found[k];
    }
    if (!KeepsB && !warp_ballot(any_found)) return;

    Pack<u32, AT_ONCE> kept;
#pragma unroll
    for (u32 k = 0; k < AT_ONCE; ++k) {
        const u32 slot = first_slot + k * WARP;
        bool keeps_a = tile.a.has(slot) && (found[k] || KeepsB);
        if (Tests && keeps_a) keeps_a = passes(tile, memory, op, slot, below[k] / INDEX_BYTES + 1);
        const bool keeps_b = KeepsB && tile.b.has(slot) && !found[k];
        notes[k * WARP] = below[k] + found[k];
        kept.values[k] = warp_ballot(keeps_a || keeps_b);
    }
    if (lane() == 0) *reinterpret_cast<Pack<u32, AT_ONCE>*>(memory.tile.kept + first_word) = kept;
}

/// The slots of a kept entry in the operands that have it.
struct Sources {
    bool in_a;
    bool in_b;
    u32 a_slot;
    u32 b_slot;

    __device__ Sources(const Tile& tile, const MergeMemory& memory, u32 slot) {
        const Partner partner = {memory.notes[slot]};
        in_a = !KeepsB || slot < tile.a.end;
        in_b = !KeepsB || !in_a || partner.found();
        a_slot = in_a ? slot : partner.slot();
        b_slot = in_a ? partner.slot() : slot;
    }
};

/// All warps but the first, which is looking back, fill `memory.listed` and ask for the values that will be read.
__device__ inline void list_kept(const Tile& tile, MergeMemory& memory, const Operator& op) {
    static_assert(WORDS <= WARP * (WARPS - 1));
    auto word_of = [](u32 owner) { return owner * (WARPS - 1) + warp_in_block() - 1; };
    const u32 lane_bits = word_of(lane()) < WORDS ? memory.tile.kept[word_of(lane())] : 0;
    for (u32 waiting = warp_ballot(lane_bits); waiting; waiting &= waiting - 1) {
        const u32 word = word_of(__ffs(waiting) - 1);
        if (memory.tile.kept[word] >> lane() & 1) {
            const u32 slot = word * WARP + lane();
            const Sources sources(tile, memory, slot);
            memory.listed[tile.target(memory.tile, sources.a_slot, sources.b_slot)] = slot;
            if (op.a.each && sources.in_a) prefetch(op.a.each + tile.a.position(sources.a_slot));
            if (!Tests && op.b.each && sources.in_b) prefetch(op.b.each + tile.b.position(sources.b_slot));
        }
    }
}

/// Writes the indices and the values of the listed entries.
__device__ inline void store_entries(const Pass& pass, const Tile& tile, const MergeMemory& memory, const Operator& op,
                                     Stored* results) {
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
            if constexpr (Tests) {
                if (results) results[base + target] = cast<Stored>(a[k]);
            } else if constexpr (HasOperator) {
                const Sources sources(tile, memory, slots[k]);
                Out result = sources.in_a ? cast<Out>(a[k]) : cast<Out>(b[k]);
                if (sources.in_a && sources.in_b) result = op(a[k], b[k], entry_at(tile, memory, slots[k]));
                results[base + target] = cast<Stored>(result);
            }
        }
    }
}

/// `results` is null if they are iso.
KERNEL(merge, Threads, resident_blocks(5))(Pass pass, Operator op, Stored* results) {
    __shared__ MergeMemory memory;
    const Tile tile(pass);
    stage(pass.a.indices, tile.a, memory);
    stage(pass.b.indices, tile.b, memory);
    tile.prefetch_offsets(pass);
    for_tile_ahead(pass, [&](Cut first, Cut last) {
        prefetch_range(pass.a.indices, first.a, last.a);
        prefetch_range(pass.b.indices, first.b, last.b);
        prefetch_range(pass.a.offsets, first.vector, last.vector);
        prefetch_range(pass.b.offsets, first.vector, last.vector);
    });
    clear(memory.notes);
    clear(memory.tile.kept);
    __syncthreads();
    tile.load_starts<true>(pass, memory.tile, memory.notes);
    finish_copies();
    __syncthreads();

    // The shuffle shows the compiler that the loop is uniform.
    const u32 warp = warp_shuffle(warp_in_block(), 0);
#pragma unroll 1
    for (u32 word = warp * AT_ONCE; word * WARP < end_of_candidates(tile); word += WARPS * AT_ONCE)
        match_words(tile, memory, op, word);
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
