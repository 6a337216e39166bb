// C = the entries of a compressed A at which B has an entry and op(A(i, j), B(i, j)) is true, or all the others. It is
// select, where B is iso and full, and masking by a matrix that is dense or has A's pattern.
//
// Each thread holds a few entries in registers, from their test until the look-back says where they go.
//
// Preconditions: A has entries.
// Cost: one pass. Values that the operator does not read are loaded only if they are kept.
// Prelude: those of common/operator.cuh and ewise/tile.cuh, and:
//   Stored         the type of A's values, or one as large if they are not tested
//   HasValues      false if A is iso
//   TestsValues    true if the operator reads them
//   BIsIso         true if B is iso, or the operator does not read it
//   IsStrided      true if B's position follows from the coordinates, and false if it is A's position
//   AlwaysFound    true if B has an entry at every position that is looked up
#include "common/operator.cuh"
#include "ewise/tile.cuh"

constexpr u32 ENTRIES_PER_THREAD = Slots / Threads;
constexpr bool NEEDS_VECTORS = Positional || IsStrided;

struct Test {
    Operator op;
    /// Null unless B is a bitmap.
    const bool* b_present;
    /// If `IsStrided`, how far B's position moves with A's vector, and with its index.
    u64 b_vector_stride;
    u64 b_index_stride;
    Flag complemented;

    /// `stored` is the entry's value if `TestsValues`. The entry's coordinates are in range even if it does not exist.
    __device__ bool keeps(Entry entry, Stored stored) const {
        const u64 b_position = IsStrided ? entry.vector * b_vector_stride + entry.index * b_index_stride : entry.position;
        bool passes = AlwaysFound || !b_present || (entry.exists && b_present[b_position]);
        if (HasOperator) {
            const AValue a = TestsValues ? cast<AValue>(stored) : op.a.iso.get();
            const BValue b = !BIsIso && entry.exists ? op.b.each[b_position] : op.b.iso.get();
            passes &= cast<bool>(op(a, b, entry));
        }
        return entry.exists & (passes != bool(complemented));
    }
};

KERNEL(filter, Threads, TuneBlocks)(Pass pass, Test test, const Stored* values, Stored* kept_values) {
    __shared__ TileMemory memory;
    __shared__ Pack<u16, NEEDS_VECTORS ? Slots : 1> heads;
    const Tile tile(pass);
    tile.prefetch_offsets(pass);

    // A thread's slots are one word apart.
    const u32 warp = warp_shuffle(warp_in_block(), 0);
    const u32 first_word = warp * ENTRIES_PER_THREAD;
    const u32 first_slot = first_word * WARP + lane();
    const long long first_position = tile.a.position(tile.a.begin) + (static_cast<long long>(first_slot) - tile.a.begin);
    auto exists = [&](u32 k) { return k == 0 ? tile.a.has(first_slot) : first_slot + k * WARP < tile.a.end; };
    const u32* const own_indices = pass.a.indices + first_position;
    const Stored* const own_values = values + first_position;
    u32 indices[ENTRIES_PER_THREAD] = {};
    Stored stored[ENTRIES_PER_THREAD] = {};
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        if (exists(k)) indices[k] = own_indices[k * WARP];
        if (exists(k) && (TestsValues || (TuneEager && HasValues))) stored[k] = own_values[k * WARP];
    }
    if constexpr (NEEDS_VECTORS) {
        clear(heads.values);
        __syncthreads();
    }
    tile.load_starts<NEEDS_VECTORS>(pass, memory, heads.values);
    if (NEEDS_VECTORS) __syncthreads();

#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        Entry entry = {Offset(first_position + k * WARP), 0, indices[k], exists(k)};
        if constexpr (NEEDS_VECTORS)
            entry.vector = tile.first_vector + max_of(vector_of(heads.values[first_slot + k * WARP]), 1u) - 1;
        const bool is_kept = test.keeps(entry, stored[k]);
        if (is_kept && HasValues && !TestsValues && !TuneEager) stored[k] = own_values[k * WARP];
        const u32 bits = warp_ballot(is_kept);
        if (lane() == 0) memory.kept[first_word + k] = bits;
    }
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
            pass.indices[target] = indices[k];
            if (HasValues) kept_values[target] = stored[k];
        }
        word_target += __popc(bits);
    }
    tile.store_offsets(pass, memory);
}
