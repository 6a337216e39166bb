// Kernels that see only positions: anchors and prefix sums. Prelude: Offset.
#include "pattern.cuh"
#include "scan.cuh"

KERNEL(find_anchors, BLOCK)(Pattern pattern, u64 count, u32* anchors) {
    list_owners(pattern.vectors, anchors, [&](u32 vector) {
        Offset start = __ldg(pattern.offsets + vector);
        return start == Offset(pattern.entries) ? Offset(count) : divide_up<Offset>(start, TILE);
    });
}

/// One block says whether each of a sample of a square pattern's entries has its mirror image.
KERNEL(sample_images, 1024)(Pattern pattern, u32* all_found) {
    Entry entry = pattern.entry((2 * threadIdx.x + 1) * pattern.entries / (2 * blockDim.x));
    Offset image;
    bool missing = __syncthreads_or(!pattern.find_image(entry.vector, entry.index, image));
    if (threadIdx.x == 0) *all_found = !missing;
}

/// A block scans a tile of the `count` items from `first`, and the place after the last, from `base` on. Returns what
/// it reaches. `out` may be `items`.
template <class Item, class Measure>
__device__ inline Offset scan_tile(const Item* items, u64 first, u64 count, Offset base, Offset* out, Measure measure) {
    constexpr u32 OWN = SCAN_ITEMS_PER_THREAD;
    first += threadIdx.x * OWN;
    Several<Item, OWN> mine = {};
    if (first + OWN <= count) mine = load_several<OWN>(items + first);
    else
#pragma unroll
        for (u32 k = 0; k < OWN; ++k)
            if (first + k < count) mine.values[k] = items[first + k];
    Several<Offset, OWN> sums;
    Offset sum = 0, total;
#pragma unroll
    for (u32 k = 0; k < OWN; ++k) sums.values[k] = sum, sum += measure(mine.values[k]);
    Offset before = base + block_sum_before(sum, total);
#pragma unroll
    for (Offset& own : sums.values) own += before;
    if (first <= count) *reinterpret_cast<Several<Offset, OWN>*>(out + first) = sums;
    return base + total;
}

/// Scans `count` items, or their counts of set bits, and one zero after them. One tile needs no `scan_totals`.
KERNEL(scan_tiles, BLOCK)(const u32* items, u64 count, u64 count_bits, Scan scan) {
    Offset total = scan_tile(items, u64(blockIdx.x) * SCAN_TILE, count, 0, scan.within_tile,
                             [&](u32 item) { return count_bits ? __popc(item) : item; });
    if (threadIdx.x > 0) return;
    if (gridDim.x == 1) scan.before_tile[0] = 0, scan.before_tile[1] = total;
    else scan.before_tile[blockIdx.x] = total;
}

/// One block turns the tiles' totals into sums before each tile, followed by the grand total.
KERNEL(scan_totals, BLOCK)(Scan scan, u64 tiles) {
    Offset sum = 0;
    for (u64 first = 0; first <= tiles; first += SCAN_TILE)
        sum = scan_tile(scan.before_tile, first, tiles, sum, scan.before_tile, [](Offset total) { return total; });
}
