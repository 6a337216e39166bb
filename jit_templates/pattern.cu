// Kernels that see only positions: anchors and prefix sums. Prelude: Offset.
#include "pattern.cuh"
#include "scan.cuh"

/// Fills `Pattern::anchors`. A thread takes one vector, and the warp shares those that cover many words.
KERNEL(find_anchors, BLOCK)(Pattern pattern, u32* anchors) {
    constexpr u32 MANY_WORDS = 4;
    u64 vector = thread_in_grid();
    u32 first = 0, end = 0;
    if (vector < pattern.vectors) {
        Offset start = pattern.offsets[vector], stop = pattern.offsets[vector + 1];
        first = divide_up<Offset>(start, WARP);
        end = divide_up<Offset>(stop, WARP);
        if (start < stop && stop == pattern.entries) anchors[end] = vector;
    }
    bool shared = end - first > MANY_WORDS;
    for (u32 word = first; word < end && !shared; ++word) anchors[word] = vector;
    for (u32 owners = warp_vote(shared); owners; owners &= owners - 1) {
        u32 owner = __ffs(owners) - 1, stop = warp_read(end, owner);
        for (u32 word = warp_read(first, owner) + lane(); word < stop; word += WARP) anchors[word] = vector - lane() + owner;
    }
}

/// Scans `count` items, or their counts of set bits, and one zero after them.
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
    if (threadIdx.x == 0) scan.before_tile[blockIdx.x] = total;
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
