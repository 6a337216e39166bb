// C = the entries of a compressed A at which B has an entry and op(A(i, j), B(i, j)) is true, or all the others. It is
// select, where B is iso and full, and masking by a matrix that is dense or has A's pattern.
//
// Each thread holds a few entries in registers, from their test until the look-back says where they go.
//
// Preconditions: A has entries.
// Cost: one pass. Values that the operator does not read are loaded only if they are kept.
// Prelude: those of common/operator.cuh and ewise/tile.cuh, and:
//   Stored         a type as large as A's values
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

    __device__ u64 b_position(Entry entry) const {
        return IsStrided ? entry.vector * b_vector_stride + entry.index * b_index_stride : entry.position;
    }
};

/// `values` and `kept_values` are null if A is iso.
KERNEL(filter, Threads, TuneBlocks)(Pass pass, Test test, const Stored* values, Stored* kept_values) {
    __shared__ TileMemory memory;
    __shared__ Pack<u16, NEEDS_VECTORS ? Slots : 1> heads;
    const Tile tile(pass);
    if constexpr (NEEDS_VECTORS) {
        clear_heads(heads.values);
        __syncthreads();
    }
    tile.prefetch_offsets(pass);

    const u32 first_word = warp_in_block() * ENTRIES_PER_THREAD;
    auto slot_of = [&](u32 k) { return (first_word + k) * WARP + lane(); };
    // A slot with no entry reads the matrix's first, so that no load is under a branch.
    auto position_of = [&](u32 k) { return tile.a.has(slot_of(k)) ? tile.a.position(slot_of(k)) : 0; };
    u32 indices[ENTRIES_PER_THREAD];
    AValue a[ENTRIES_PER_THREAD] = {};
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        indices[k] = __ldg(pass.a.indices + position_of(k));
        if (HasOperator) a[k] = test.op.a.at(position_of(k));
    }
    tile.load_starts(pass, memory, NEEDS_VECTORS ? heads.values : nullptr);
    if (NEEDS_VECTORS) __syncthreads();

    bool kept[ENTRIES_PER_THREAD];
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        Entry entry = {position_of(k), 0, indices[k], tile.a.has(slot_of(k))};
        if constexpr (NEEDS_VECTORS) {
            const u32 vector = tile.first_vector + vector_of(heads.values, slot_of(k)) - 1;
            if (entry.exists) entry.vector = vector;
        }
        const u64 b_position = test.b_position(entry);
        bool passes = AlwaysFound || !test.b_present || test.b_present[b_position];
        if (HasOperator && passes) passes = cast<bool>(test.op(a[k], test.op.b.at(b_position), entry));
        kept[k] = entry.exists && passes != bool(test.complemented);
    }

    Stored stored[ENTRIES_PER_THREAD] = {};
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        const u32 bits = warp_ballot(kept[k]);
        if (lane() == 0) memory.kept[first_word + k] = bits;
        if (kept[k] && values) stored[k] = values[tile.a.position(slot_of(k))];
    }
    __syncthreads();
    if (warp_in_block() == 0) find_base(pass, memory, count_kept(pass, memory));
    __syncthreads();

    if (memory.base + memory.count() > pass.capacity) return;
#pragma unroll
    for (u32 k = 0; k < ENTRIES_PER_THREAD; ++k) {
        const Offset target = memory.base + memory.rank(slot_of(k));
        if (kept[k]) pass.indices[target] = indices[k];
        if (kept[k] && values) kept_values[target] = stored[k];
    }
    tile.store_offsets(pass, memory);
}
