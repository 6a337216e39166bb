// A stable radix sort of entries by key, lowest digit first. Sorting the entries of a compressed matrix by their
// indices transposes it. A pass is `count_digits`, a scan of the counts, and `move_by_digit`.
//
// Preconditions: there are entries.
// Cost: each pass sorts on up to 8 bits, and reads and writes every entry once.
// Prelude: Offset; T, any type of the values' size.
#include "common/pattern.cuh"
#include "common/scan.cuh"

extern __shared__ uint4 dynamic_shared[];

constexpr u32 DIGIT_BITS = 8;
constexpr u32 DIGITS = 1 << DIGIT_BITS;
static_assert(DIGITS == BLOCK, "a block has a thread for each digit");
constexpr u32 WARPS = BLOCK / WARP;
constexpr u32 KEYS_PER_THREAD = 24;
constexpr u32 SORT_TILE = BLOCK * KEYS_PER_THREAD;
/// The offsets that a warp of `find_offsets` may have to write by itself.
constexpr u32 WARP_OFFSETS = 4096;

/// Entries as parallel arrays. `values` is null if they are iso.
struct Entries {
    u32* keys;
    u32* vectors;
    T* values;
};

struct Pass {
    u64 count;
    /// A key's digit is `(key >> shift) % digits`.
    u64 shift;
    u64 digits;
    /// The number of tiles, rounded up to a multiple of `WARPS`.
    u64 stride;

    __device__ u32 digit(u32 key) const { return key >> u32(shift) & u32(digits - 1); }
};

/// `counts[digit * stride + tile]` becomes how often a digit occurs in a tile. A warp takes each tile, so that the
/// block writes whole sectors.
KERNEL(count_digits, BLOCK)(const u32* keys, Pass pass, u32* counts) {
    constexpr u32 AT_ONCE = 8;
    __shared__ u32 histograms[WARPS][DIGITS];
    u32* histogram = histograms[warp_in_block()];
    for (u32 k = lane(); k < DIGITS; k += WARP) histogram[k] = 0;
    __syncwarp();
    const u64 base = min_of(u64(warp_tile()) * SORT_TILE, pass.count);
    const u32 size = min_of<u64>(SORT_TILE, pass.count - base);
    for (u32 first = 4 * lane(); first < size; first += AT_ONCE * 4 * WARP) {
        Pack<u32, 4> quads[AT_ONCE] = {};
#pragma unroll
        for (u32 q = 0; q < AT_ONCE; ++q)
            if (first + q * 4 * WARP < size) quads[q] = load_pack<4>(keys + base + first + q * 4 * WARP);
#pragma unroll
        for (u32 k = 0; k < 4 * AT_ONCE; ++k)
            if (first + k / 4 * 4 * WARP + k % 4 < size)
                atomicAdd(histogram + pass.digit(quads[k / 4].values[k % 4]), 1u);
    }
    __syncthreads();
    Pack<u32, WARPS> per_tile;
#pragma unroll
    for (u32 warp = 0; warp < WARPS; ++warp) per_tile.values[warp] = histograms[warp][threadIdx.x];
    if (threadIdx.x < pass.digits)
        reinterpret_cast<Pack<u32, WARPS>*>(counts)[u64(threadIdx.x) * gridDim.x + blockIdx.x] = per_tile;
}

/// The lanes that have this lane's digit. `__match_any_sync` would take longer the more different digits there are.
__device__ inline u32 lanes_with(u32 digit) {
    u32 peers = ALL_LANES;
#pragma unroll
    for (u32 bit = 1; bit < DIGITS; bit *= 2) peers &= warp_ballot(digit & bit) ^ (digit & bit ? 0 : ALL_LANES);
    return peers;
}

/// Orders a tile by digit in shared memory, and then moves each digit's run to its place. `places` is the scan of the
/// counts. If `from` has no vectors, they are found in `pattern`.
KERNEL(move_by_digit, BLOCK, 2)(Pattern pattern, Entries from, Pass pass, Scan places, Entries to) {
    // Wide values pass through shared memory a word at a time.
    using Word = Conditional<(sizeof(T) > 8), u64, T>;
    constexpr u32 WORDS = sizeof(T) / sizeof(Word);
    __shared__ u32 next_rank[WARPS][DIGITS];
    __shared__ Offset rank_to_position[DIGITS];
    auto staged_pairs = reinterpret_cast<Pack<u32, 2>*>(dynamic_shared);
    auto staged_words = reinterpret_cast<Word*>(dynamic_shared);
    const u64 base = u64(blockIdx.x) * SORT_TILE;
    const u32 size = min_of<u64>(SORT_TILE, pass.count - base);
    const u32 first = warp_in_block() * WARP * KEYS_PER_THREAD + lane();

    // Load the keys and their vectors. Places past the end take the last digit, and so sort last.
    u32 keys[KEYS_PER_THREAD];
    u32 vectors[KEYS_PER_THREAD] = {};
    u32 ranks[KEYS_PER_THREAD];
    u32* warp_next_rank = next_rank[warp_in_block()];
#pragma unroll
    for (u32 k = 0; k < KEYS_PER_THREAD; ++k) {
        keys[k] = first + k * WARP < size ? __ldg(from.keys + base + first + k * WARP) : NONE;
        if (from.vectors && first + k * WARP < size) vectors[k] = __ldg(from.vectors + base + first + k * WARP);
    }
    const Offset place = threadIdx.x < pass.digits ? places.before(threadIdx.x * pass.stride + blockIdx.x) : 0;
    if (!from.vectors && first - lane() < size) pattern.list_vectors(base + first, vectors);

    // Rank each key among those of its warp that have its digit.
    for (u32 k = lane(); k < DIGITS; k += WARP) warp_next_rank[k] = 0;
#pragma unroll
    for (u32 k = 0; k < KEYS_PER_THREAD; ++k) {
        const u32 digit = pass.digit(keys[k]);
        const u32 peers = lanes_with(digit);
        __syncwarp();
        ranks[k] = warp_next_rank[digit] + __popc(peers & low_bits(lane()));
        __syncwarp();
        const bool is_last_peer = peers >> lane() == 1;
        if (is_last_peer) warp_next_rank[digit] = ranks[k] + 1;
    }
    __syncthreads();

    // A thread for each digit finds where that digit's keys of each warp begin in the tile.
    u32 in_tile = 0;
    for (u32 warp = 0; warp < WARPS; ++warp) in_tile += next_rank[warp][threadIdx.x];
    u32 total;
    u32 start = block_exclusive_sum(in_tile, total);
    rank_to_position[threadIdx.x] = place - start;
    for (u32 warp = 0; warp < WARPS; ++warp) {
        const u32 in_warp = next_rank[warp][threadIdx.x];
        next_rank[warp][threadIdx.x] = start;
        start += in_warp;
    }
    __syncthreads();

    // Order the keys and their vectors in shared memory, and write them out in runs.
#pragma unroll
    for (u32 k = 0; k < KEYS_PER_THREAD; ++k) {
        ranks[k] += warp_next_rank[pass.digit(keys[k])];
        staged_pairs[ranks[k]] = {keys[k], vectors[k]};
    }
    Word words[KEYS_PER_THREAD] = {};
    auto load_values = [&](u32 word) {
#pragma unroll
        for (u32 k = 0; k < KEYS_PER_THREAD; ++k)
            if (first + k * WARP < size)
                words[k] = reinterpret_cast<Word*>(from.values + base + first + k * WARP)[word];
    };
    if (from.values) load_values(0);
    __syncthreads();
    Offset targets[KEYS_PER_THREAD];
#pragma unroll
    for (u32 k = 0; k < KEYS_PER_THREAD; ++k) {
        const u32 rank = k * BLOCK + threadIdx.x;
        const auto [pair] = staged_pairs[rank];
        targets[k] = rank_to_position[pass.digit(pair[0])] + rank;
        if (rank < size) {
            to.keys[targets[k]] = pair[0];
            to.vectors[targets[k]] = pair[1];
        }
    }

    // The values follow by the same route.
#pragma unroll 1
    for (u32 word = 0; from.values && word < WORDS; ++word) {
        if (word > 0) load_values(word);
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < KEYS_PER_THREAD; ++k) staged_words[ranks[k]] = words[k];
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < KEYS_PER_THREAD; ++k) {
            const u32 rank = k * BLOCK + threadIdx.x;
            if (rank < size) reinterpret_cast<Word*>(to.values + targets[k])[word] = staged_words[rank];
        }
    }
}

/// `offsets[key]` becomes the number of sorted keys below `key`, for every key up to and including `width`.
KERNEL(find_offsets, BLOCK)(const u32* keys, u64 count, u64 width, Offset* offsets) {
    // Each key writes the offsets between itself and the key before it, but for the middle of a long gap.
    list_owners<WARP_OFFSETS>(count + 1, offsets, [&](Offset k) {
        return k == 0 ? 0 : (k > Offset(count) ? u32(width) : __ldg(keys + k - 1)) + 1;
    });

    // Each warp also has a stretch of offsets, which it writes if next to no key lies there. That fills the long gaps.
    const u64 first = u64(warp_tile()) * WARP_OFFSETS;
    const u64 end = first + WARP_OFFSETS;
    if (end > width + 1) return;
    const Offset low = partition_point<Offset>(count, [&](Offset k) { return __ldg(keys + k) < first; });
    if (low + TILE_WORDS < count && keys[low + TILE_WORDS] < end - 1) return;
    for (u64 key = first + lane(); key < end; key += WARP)
        offsets[key] = low + lower_bound(keys + low, min_of<u64>(count - low, TILE_WORDS), key);
}
