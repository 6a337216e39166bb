// Kernels that see only positions: the first vector of each tile, a sampled test for symmetry, and the prefix sums
// before[k] = items[0] + ... + items[k - 1]. They share a file because nearly every operation needs them all.
//
// Preconditions: a pattern has entries, and the sum of all the items fits in an Offset.
// Cost: one pass over the offsets, or over the items.
// Prelude: Offset.
#include "common/pattern.cuh"
#include "common/scan.cuh"

constexpr u32 SYMMETRY_SAMPLES = 1024;

/// Fills the `count` places of `tile_vectors`. Tiles past the end begin in the last vector that has entries.
KERNEL(find_tile_vectors, BLOCK)(Pattern pattern, u64 count, u32* tile_vectors) {
    list_owners(pattern.vectors, tile_vectors, [&](u32 vector) {
        const Offset start = __ldg(pattern.offsets + vector);
        return start == Offset(pattern.nnz) ? Offset(count) : divide_up<Offset>(start, TILE);
    });
}

/// Run as one block. Sets `all_found` if, for each entry (i, j) in an even sample of a square pattern, (j, i) is an
/// entry too.
KERNEL(sample_symmetry, SYMMETRY_SAMPLES)(Pattern pattern, u32* all_found) {
    const Entry entry = pattern.entry((2 * threadIdx.x + 1) * pattern.nnz / (2 * blockDim.x));
    Offset mirror;
    const bool any_missing = __syncthreads_or(!pattern.find_mirror(entry.vector, entry.index, mirror));
    if (threadIdx.x == 0) *all_found = !any_missing;
}

/// The block scans `measure(item)` over the tile that begins at `first`, starting from `base`, and returns the sum that
/// it reaches. There are `count` items in all, and the place after the last gets a sum too. `out` may be `items`.
template <class Item, class Measure>
__device__ inline Offset scan_tile(const Item* items, u64 first, u64 count, Offset base, Offset* out, Measure measure) {
    constexpr u32 ITEMS = SCAN_ITEMS_PER_THREAD;
    first += threadIdx.x * ITEMS;
    Pack<Item, ITEMS> mine = {};
    if (first + ITEMS <= count) {
        mine = load_pack<ITEMS>(items + first);
    } else {
#pragma unroll
        for (u32 k = 0; k < ITEMS; ++k)
            if (first + k < count) mine.values[k] = items[first + k];
    }
    Pack<Offset, ITEMS> sums;
    Offset thread_total = 0;
#pragma unroll
    for (u32 k = 0; k < ITEMS; ++k) {
        sums.values[k] = thread_total;
        thread_total += measure(mine.values[k]);
    }
    Offset block_total;
    const Offset before = base + block_exclusive_sum(thread_total, block_total);
#pragma unroll
    for (Offset& sum : sums.values) sum += before;
    if (first <= count) *reinterpret_cast<Pack<Offset, ITEMS>*>(out + first) = sums;
    return base + block_total;
}

/// Scans each tile of the items, or of their counts of set bits, and leaves the tiles' totals in `before_tile`.
/// If there is only one tile the scan is then finished, and otherwise `scan_totals` must follow.
KERNEL(scan_tiles, BLOCK)(const u32* items, u64 count, Flag counts_bits, Offset* within_tile, Offset* before_tile) {
    auto measure = [&](u32 item) { return counts_bits ? __popc(item) : item; };
    const Offset total = scan_tile(items, u64(blockIdx.x) * SCAN_TILE, count, 0, within_tile, measure);
    if (threadIdx.x > 0) return;
    if (gridDim.x == 1) {
        before_tile[0] = 0;
        before_tile[1] = total;
    } else {
        before_tile[blockIdx.x] = total;
    }
}

/// One block turns the tiles' totals into the sum before each tile, followed by the grand total.
KERNEL(scan_totals, BLOCK)(Offset* before_tile, u64 tiles) {
    Offset sum = 0;
    for (u64 first = 0; first <= tiles; first += SCAN_TILE)
        sum = scan_tile(before_tile, first, tiles, sum, before_tile, [](Offset total) { return total; });
}
