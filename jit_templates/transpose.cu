// A stable radix sort of entries, lowest digit first. Sorting a compressed pattern on its indices transposes it.
// A pass reads and writes every entry once, and takes 8 bits. Prelude: Offset, T.
#include "pattern.cuh"
#include "scan.cuh"

constexpr u32 DIGITS = BLOCK;
constexpr u32 KEYS_PER_THREAD = 16;
constexpr u32 SORT_TILE = BLOCK * KEYS_PER_THREAD;

/// Entries as parallel arrays; `values` may be null.
struct Entries {
    u32* keys;
    u32* vectors;
    T* values;
};

KERNEL(list_vectors, BLOCK)(Pattern pattern, u32* vectors) {
    Entry entries[TILE_WORDS];
    pattern.own_entries(entries);
#pragma unroll
    for (Entry& entry : entries)
        if (entry.exists) vectors[entry.position] = entry.vector;
}

/// `counts[digit * tiles + tile]` is how often a digit occurs in a tile.
KERNEL(count_digits, BLOCK)(const u32* keys, u64 count, u64 shift, u32* counts) {
    __shared__ u32 seen[DIGITS];
    seen[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < KEYS_PER_THREAD; ++k) {
        u64 position = u64(blockIdx.x) * SORT_TILE + k * BLOCK + threadIdx.x;
        if (position < count) atomicAdd(&seen[(keys[position] >> shift) % DIGITS], 1u);
    }
    __syncthreads();
    counts[u64(threadIdx.x) * gridDim.x + blockIdx.x] = seen[threadIdx.x];
}

/// Orders a tile by digit in shared memory, then moves each digit's run to its place.
KERNEL(move_by_digit, BLOCK)(Entries from, u64 count, u64 shift, Scan places, Entries to) {
    __shared__ u32 next[BLOCK / WARP][DIGITS];
    __shared__ Offset displacement[DIGITS];
    __shared__ u16 order[SORT_TILE];
    u64 base = u64(blockIdx.x) * SORT_TILE;
    u32 size = least<u64>(SORT_TILE, count - base), first = warp_in_block() * WARP * KEYS_PER_THREAD + lane();
    u32 digit[KEYS_PER_THREAD], rank[KEYS_PER_THREAD], *own_next = next[warp_in_block()];
    for (u32 k = lane(); k < DIGITS; k += WARP) own_next[k] = 0;
#pragma unroll
    for (u32 k = 0; k < KEYS_PER_THREAD; ++k)  // Places past the end take the last digit, and so sort last.
        digit[k] = (first + k * WARP < size ? from.keys[base + first + k * WARP] >> shift : DIGITS - 1) % DIGITS;
#pragma unroll
    for (u32 k = 0; k < KEYS_PER_THREAD; ++k) {
        u32 peers = __match_any_sync(EVERY_LANE, digit[k]), earlier = __popc(peers & low_bits(lane()));
        __syncwarp();
        rank[k] = own_next[digit[k]] + earlier;
        __syncwarp();
        if (earlier == 0) own_next[digit[k]] += __popc(peers);
    }
    __syncthreads();
    u32 in_tile = 0, total;
    for (u32 warp = 0; warp < BLOCK / WARP; ++warp) in_tile += next[warp][threadIdx.x];
    u32 start = block_sum_before(in_tile, total);
    displacement[threadIdx.x] = places.before(u64(threadIdx.x) * gridDim.x + blockIdx.x) - start;
    for (u32 warp = 0; warp < BLOCK / WARP; ++warp) {
        u32 own = next[warp][threadIdx.x];
        next[warp][threadIdx.x] = start;
        start += own;
    }
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < KEYS_PER_THREAD; ++k) order[own_next[digit[k]] + rank[k]] = first + k * WARP;
    __syncthreads();
#pragma unroll 4
    for (u32 k = threadIdx.x; k < size; k += BLOCK) {
        u64 source = base + order[k];
        u32 key = __ldg(from.keys + source);
        Offset target = displacement[(key >> shift) % DIGITS] + k;
        to.keys[target] = key;
        to.vectors[target] = __ldg(from.vectors + source);
        if (from.values) to.values[target] = from.values[source];
    }
}

/// `offsets[key]` is the number of sorted keys below `key`, for every key up to and including `width`.
KERNEL(find_offsets, BLOCK)(const u32* keys, u64 count, u64 width, Offset* offsets) {
    u64 key = thread_in_grid();
    if (key > width) return;
    Offset low = 0, high = count;
    while (low < high) {
        Offset middle = low + (high - low) / 2;
        if (keys[middle] < key) low = middle + 1;
        else high = middle;
    }
    offsets[key] = low;
}
