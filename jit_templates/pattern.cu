// Kernels that see only positions: anchors and prefix sums. Prelude: Offset.
#include "pattern.cuh"
#include "scan.cuh"

KERNEL(find_anchors, BLOCK)(Pattern pattern, u64 count, u32* anchors) {
    u64 tile = thread_in_grid();
    if (tile < count) anchors[tile] = pattern.entry(least(tile * TILE, pattern.entries - 1)).vector;
}

/// One block says whether each of a sample of a square pattern's entries has its mirror image.
KERNEL(sample_images, 1024)(Pattern pattern, u32* all_found) {
    Entry entry = pattern.entry((2 * threadIdx.x + 1) * pattern.entries / (2 * blockDim.x));
    Offset image;
    bool missing = __syncthreads_or(!pattern.find_image(entry.vector, entry.index, image));
    if (threadIdx.x == 0) *all_found = !missing;
}

/// Scans `count` items, or their counts of set bits, and one zero after them. One tile needs no `scan_totals`.
KERNEL(scan_tiles, BLOCK)(const u32* items, u64 count, u64 count_bits, Scan scan) {
    u64 first = thread_in_grid() * SCAN_ITEMS_PER_THREAD;
    u32 mine[SCAN_ITEMS_PER_THREAD];
    Offset sum = 0, total;
#pragma unroll
    for (u32 k = 0; k < SCAN_ITEMS_PER_THREAD; ++k) {
        u32 item = first + k < count ? items[first + k] : 0;
        sum += mine[k] = count_bits ? __popc(item) : item;
    }
    sum = block_sum_before(sum, total);
#pragma unroll
    for (u32 k = 0; k < SCAN_ITEMS_PER_THREAD; sum += mine[k++])
        if (first + k <= count) scan.within_tile[first + k] = sum;
    if (threadIdx.x > 0) return;
    if (gridDim.x == 1) scan.before_tile[0] = 0, scan.before_tile[1] = total;
    else scan.before_tile[blockIdx.x] = total;
}

/// One block turns the tiles' totals into sums before each tile, followed by the grand total.
KERNEL(scan_totals, BLOCK)(Scan scan, u64 tiles) {
    u64 share = divide_up<u64>(tiles, BLOCK), first = threadIdx.x * share, end = least(tiles, first + share);
    Offset sum = 0, total;
    for (u64 tile = first; tile < end; ++tile) sum += scan.before_tile[tile];
    sum = block_sum_before(sum, total);
    for (u64 tile = first; tile < end; ++tile) {
        Offset own = scan.before_tile[tile];
        scan.before_tile[tile] = sum;
        sum += own;
    }
    if (threadIdx.x == 0) scan.before_tile[tiles] = total;
}
