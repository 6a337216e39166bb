// What the single-pass kernels share. A block takes one tile of the merge path (ewise/cut.cu), marks the entries that
// it keeps, learns by look-back where they go, and writes them and the offsets of the vectors that begin in the tile.
//
// Within a block each entry has a *slot*. A's entries come first and B's follow, each aligned as it is in memory.
//
// Prelude:
//   Offset
//   Threads       the threads of a block
//   Slots         the slots of a tile, which are `SLACK` more than its steps
//   VectorSteps   the steps of the merge path at the end of each vector
//   AheadTiles    how far ahead a tile prefetches
//   HasB          true if there is a second compressed operand
//   KeepsB        true if entries of B may be kept too
#pragma once
#include "common/look_back.cuh"
#include "ewise/cut.cuh"

/// The indices in a sector of memory.
constexpr u32 ALIGNMENT = 8;
/// Room for aligning both operands, for a free slot before the first, and for the partner of the last.
constexpr u32 SLACK = 4 * ALIGNMENT;
constexpr u32 WORDS = Slots / WARP;
constexpr u32 WARPS = Threads / WARP;

/// The operands' patterns with their cuts, and the result's pattern.
struct Pass {
    Pattern a;
    Pattern b;
    const Cut* cuts;
    u64* states;
    Offset* offsets;
    u32* indices;
    /// The entries that the result has room for. A tile that would pass this writes none.
    u64 capacity;
};

/// The entries of one operand that are in a tile.
struct Part {
    u32 begin;
    u32 end;
    /// The position that slot 0 would have. It may wrap.
    Offset origin;

    __device__ Part(u64 first_position, u64 end_position, u32 first_free_slot) {
        begin = divide_up(first_free_slot, ALIGNMENT) * ALIGNMENT + u32(first_position) % ALIGNMENT;
        end = begin + u32(end_position - first_position);
        origin = Offset(first_position) - begin;
    }

    __device__ bool has(u32 slot) const { return begin <= slot && slot < end; }
    __device__ Offset position(u32 slot) const { return origin + slot; }

    /// The slot of a position, or the nearer end of the part if the position is outside it.
    __device__ u32 nearest_slot(Offset at) const { return min_of(max_of(at, position(begin)), position(end)) - origin; }
};

/// The first slot of a vector in each operand.
struct alignas(4) Starts {
    u16 a;
    u16 b;
};

/// A tile's shared memory. Its vectors are numbered from 1.
struct TileMemory {
    Starts starts[Slots / VectorSteps + 4];
    /// A bit for each slot whose entry is kept, and the number of such bits before each word.
    alignas(16) u32 kept[WORDS];
    u32 kept_before[WORDS + 1];
    /// The position in the result of the tile's first entry.
    Offset base;

    __device__ u32 count() const { return kept_before[WORDS]; }

    /// The number of kept entries before a slot.
    __device__ u32 rank(u32 slot) const {
        return kept_before[slot / WARP] + __popc(kept[slot / WARP] & low_bits(slot % WARP));
    }
};

struct Tile {
    Part a;
    Part b;
    /// The matrix's number for the tile's vector 1. The tile may have only a piece of its first and last vectors.
    u32 first_vector;
    u32 vectors;

    __device__ Tile(Cut first, Cut last)
        : a(first.a, last.a, 1),
          b(first.b, last.b, a.end),
          first_vector(first.vector),
          vectors(last.vector - first.vector + 1) {}

    __device__ explicit Tile(const Pass& pass) : Tile(pass.cuts[blockIdx.x], pass.cuts[blockIdx.x + 1]) {}

    /// Asks for the offsets early, so that `load_starts` waits for memory only once.
    __device__ void prefetch_offsets(const Pass& pass) const {
        if (threadIdx.x * ALIGNMENT >= vectors) return;
        prefetch(pass.a.offsets + first_vector + threadIdx.x * ALIGNMENT);
        if (HasB) prefetch(pass.b.offsets + first_vector + threadIdx.x * ALIGNMENT);
    }

    /// Where one of the tile's vectors begins, or the one after its last.
    __device__ Starts starts_of(const Pass& pass, u32 vector) const {
        const u32 number = min_of(first_vector + (vector - 1), u32(pass.a.vectors));
        const u16 in_a = a.nearest_slot(__ldg(pass.a.offsets + number));
        const u16 in_b = HasB ? b.nearest_slot(__ldg(pass.b.offsets + number)) : 0;
        return {in_a, in_b};
    }

    /// Fills `memory.starts`. If `SetsHeads`, it also sets each slot's head for `vector_of`, which must be clear.
    template <bool SetsHeads> __device__ void load_starts(const Pass& pass, TileMemory& memory, u16* heads) const {
        auto mark = [&](u32 vector, u32 begin, u32 end) {
#pragma unroll 1
            for (u32 slot = begin; slot < end; slot = (slot | (WARP - 1)) + 1) heads[slot] = vector;
        };
        if (threadIdx.x == 0) memory.starts[0] = {u16(a.begin), u16(b.begin)};
#pragma unroll 1
        for (u32 vector = threadIdx.x + 1; vector <= vectors + 1; vector += Threads) {
            const Starts starts = starts_of(pass, vector);
            memory.starts[vector] = starts;
            if (!SetsHeads) continue;
            const Starts ends = starts_of(pass, vector + 1);
            mark(vector, starts.a, ends.a);
            if (KeepsB) mark(vector, starts.b, ends.b);
        }
    }

    /// Writes the offsets of the vectors that begin in this tile.
    __device__ void store_offsets(const Pass& pass, const TileMemory& memory) const {
        if (blockIdx.x == 0 && threadIdx.x == 0) pass.offsets[0] = 0;
#pragma unroll 1
        for (u32 vector = threadIdx.x + 2; vector <= vectors; vector += Threads) {
            const Starts starts = memory.starts[vector];
            pass.offsets[first_vector + vector - 1] = memory.base + target(memory, starts.a, starts.b);
        }
    }

    /// The number of kept entries before the point of the merge path that is at these two slots.
    __device__ u32 target(const TileMemory& memory, u32 a_slot, u32 b_slot) const {
        return memory.rank(a_slot) + (KeepsB ? memory.rank(b_slot) - memory.rank(b.begin) : 0);
    }
};

/// The block asks L2 for the items from `first` to before `end`.
template <class Item> __device__ inline void prefetch_range(const Item* items, u64 first, u64 end) {
    constexpr u32 ITEMS_PER_THREAD = 64 / sizeof(Item);
#pragma unroll 1
    for (u64 position = first + threadIdx.x * ITEMS_PER_THREAD; position < end; position += Threads * ITEMS_PER_THREAD)
        prefetch(items + position);
}

/// Calls `ask(first, last)` with the cuts of a tile that will start soon, so that it can prefetch what that reads. A
/// tile waits for the slowest of those before it, and loads from L2 vary far less than those from memory.
template <class Ask> __device__ inline void for_tile_ahead(const Pass& pass, Ask ask) {
    const u32 tile = blockIdx.x + AheadTiles;
    if (tile < gridDim.x) ask(pass.cuts[tile], pass.cuts[tile + 1]);
}

/// The block zeroes an array in shared memory that is aligned to 16 bytes, and is a multiple of that long.
template <class Item, u32 Count> __device__ inline void clear(Item (&items)[Count]) {
    constexpr u32 QUADS = sizeof(items) / sizeof(uint4);
#pragma unroll
    for (u32 first = 0; first < QUADS; first += Threads)
        if (first + Threads <= QUADS || first + threadIdx.x < QUADS)
            reinterpret_cast<uint4*>(items)[first + threadIdx.x] = {};
}

/// The tile's number for the vector of this lane's slot, where the warp has one word of slots. A slot's *head* is that
/// number if the slot is its vector's first in the word, and else zero. A slot with no entry gets zero or any vector's.
__device__ inline u32 vector_of(u32 head) {
    const u32 heads_so_far = warp_ballot(head) & low_bits(lane() + 1);
    return warp_shuffle(head, WARP - 1 - __clz(heads_so_far));
}

/// One warp fills `memory.kept_before`, and publishes and returns the tile's count.
__device__ inline u32 count_kept(const Pass& pass, TileMemory& memory) {
    constexpr u32 WORDS_PER_LANE = (WORDS + WARP - 1) / WARP;
    const u32 first_word = lane() * WORDS_PER_LANE;
    u32 counts[WORDS_PER_LANE];
    u32 lane_count = 0;
#pragma unroll
    for (u32 k = 0; k < WORDS_PER_LANE; ++k) {
        counts[k] = first_word + k < WORDS ? __popc(memory.kept[first_word + k]) : 0;
        lane_count += counts[k];
    }
    const u32 count = warp_sum(lane_count);
    publish_count(pass.states, count);

    u32 before = warp_inclusive_sum(lane_count) - lane_count;
#pragma unroll
    for (u32 k = 0; k < WORDS_PER_LANE; ++k) {
        if (first_word + k < WORDS) memory.kept_before[first_word + k] = before;
        before += counts[k];
    }
    if (lane() == 0) memory.kept_before[WORDS] = count;
    return count;
}

/// One warp sets `memory.base`.
__device__ inline void find_base(const Pass& pass, TileMemory& memory, u32 count) {
    const u64 base = look_back(pass.states, count);
    if (lane() == 0) memory.base = base;
}
