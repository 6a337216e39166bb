// A stable radix sort of entries, lowest digit first. Sorting a compressed pattern on its indices transposes it.
// A pass reads and writes every entry once, and takes up to 8 bits. Prelude: Offset; T; KeysPerThread.
#include "pattern.cuh"
#include "scan.cuh"

extern __shared__ uint4 dynamic_shared[];

constexpr u32 DIGIT_BITS = 8, DIGITS = BLOCK, WARPS = BLOCK / WARP;
constexpr u32 SORT_TILE = BLOCK * KeysPerThread;

/// Entries as parallel arrays; `values` may be null.
struct Entries {
    u32* keys;
    u32* vectors;
    T* values;
};

struct Pass {
    u64 count, shift, digits;
    /// The tiles, rounded up to a multiple of `WARPS`.
    u64 stride;

    __device__ u32 digit(u32 key) const { return key >> u32(shift) & u32(digits - 1); }
};

/// `counts[digit * stride + tile]` is how often a digit occurs in a tile. A warp takes each, so that the block writes
/// whole sectors.
KERNEL(count_digits, BLOCK)(const u32* keys, Pass pass, Several<u32, WARPS>* counts) {
    constexpr u32 AT_ONCE = 8;
    __shared__ u32 seen[WARPS][DIGITS];
    u32* own = seen[warp_in_block()];
    for (u32 k = lane(); k < DIGITS; k += WARP) own[k] = 0;
    __syncwarp();
    u64 base = least(u64(own_tile()) * SORT_TILE, pass.count);
    u32 size = least<u64>(SORT_TILE, pass.count - base);
    for (u32 first = 4 * lane(); first < size; first += AT_ONCE * 4 * WARP) {
        Several<u32, 4> quads[AT_ONCE] = {};
#pragma unroll
        for (u32 q = 0; q < AT_ONCE; ++q)
            if (first + q * 4 * WARP < size) quads[q] = load_several<4>(keys + base + first + q * 4 * WARP);
#pragma unroll
        for (u32 k = 0; k < 4 * AT_ONCE; ++k)
            if (first + k / 4 * 4 * WARP + k % 4 < size) atomicAdd(own + pass.digit(quads[k / 4].values[k % 4]), 1u);
    }
    __syncthreads();
    Several<u32, WARPS> tiles;
#pragma unroll
    for (u32 warp = 0; warp < WARPS; ++warp) tiles.values[warp] = seen[warp][threadIdx.x];
    if (threadIdx.x < pass.digits) counts[u64(threadIdx.x) * gridDim.x + blockIdx.x] = tiles;
}

/// The lanes that have this one's digit. `__match_any_sync` takes longer the more digits there are.
__device__ inline u32 lanes_with(u32 digit) {
    u32 peers = EVERY_LANE;
#pragma unroll
    for (u32 bit = 1; bit < 1 << DIGIT_BITS; bit *= 2) peers &= warp_vote(digit & bit) ^ (digit & bit ? 0 : EVERY_LANE);
    return peers;
}

/// Orders a tile by digit in shared memory, then moves each digit's run to its place. If `from` has no vectors, they
/// are those of `pattern`.
KERNEL(move_by_digit, BLOCK, 2)(Pattern pattern, Entries from, Pass pass, Scan places, Entries to) {
    using Word = Either<(sizeof(T) > 8), u64, T>;
    constexpr u32 WORDS = sizeof(T) / sizeof(Word);
    __shared__ u32 next[WARPS][DIGITS];
    __shared__ Offset displacement[DIGITS];
    auto pairs = reinterpret_cast<Several<u32, 2>*>(dynamic_shared);
    auto staged = reinterpret_cast<Word*>(dynamic_shared);
    const u64 base = u64(blockIdx.x) * SORT_TILE;
    const u32 size = least<u64>(SORT_TILE, pass.count - base), first = warp_in_block() * WARP * KeysPerThread + lane();
    u32 keys[KeysPerThread], vectors[KeysPerThread] = {}, ranks[KeysPerThread], *own_next = next[warp_in_block()];
#pragma unroll
    for (u32 k = 0; k < KeysPerThread; ++k) {  // Places past the end take the last digit, and so sort last.
        keys[k] = first + k * WARP < size ? __ldg(from.keys + base + first + k * WARP) : NONE;
        if (from.vectors && first + k * WARP < size) vectors[k] = __ldg(from.vectors + base + first + k * WARP);
    }
    Offset place = threadIdx.x < pass.digits ? places.before(threadIdx.x * pass.stride + blockIdx.x) : 0;
    if (!from.vectors && first - lane() < size) pattern.list_vectors(base + first, vectors);
    for (u32 k = lane(); k < DIGITS; k += WARP) own_next[k] = 0;
#pragma unroll
    for (u32 k = 0; k < KeysPerThread; ++k) {
        u32 digit = pass.digit(keys[k]), peers = lanes_with(digit);
        __syncwarp();
        ranks[k] = own_next[digit] + __popc(peers & low_bits(lane()));
        __syncwarp();
        if (peers >> lane() == 1) own_next[digit] = ranks[k] + 1;
    }
    __syncthreads();
    u32 in_tile = 0, total;
    for (u32 warp = 0; warp < WARPS; ++warp) in_tile += next[warp][threadIdx.x];
    u32 start = block_sum_before(in_tile, total);
    displacement[threadIdx.x] = place - start;
    for (u32 warp = 0; warp < WARPS; ++warp) {
        u32 own = next[warp][threadIdx.x];
        next[warp][threadIdx.x] = start;
        start += own;
    }
    __syncthreads();
#pragma unroll
    for (u32 k = 0; k < KeysPerThread; ++k) pairs[ranks[k] += own_next[pass.digit(keys[k])]] = {keys[k], vectors[k]};
    Word words[KeysPerThread] = {};
    auto load = [&](u32 word) {
#pragma unroll
        for (u32 k = 0; k < KeysPerThread; ++k)
            if (first + k * WARP < size)
                words[k] = reinterpret_cast<Word*>(from.values + base + first + k * WARP)[word];
    };
    if (from.values) load(0);
    __syncthreads();
    Offset targets[KeysPerThread];
#pragma unroll
    for (u32 k = 0; k < KeysPerThread; ++k) {
        u32 rank = k * BLOCK + threadIdx.x;
        auto [pair] = pairs[rank];
        targets[k] = displacement[pass.digit(pair[0])] + rank;
        if (rank < size) to.keys[targets[k]] = pair[0], to.vectors[targets[k]] = pair[1];
    }
#pragma unroll 1
    for (u32 word = 0; from.values && word < WORDS; ++word) {
        if (word > 0) load(word);
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < KeysPerThread; ++k) staged[ranks[k]] = words[k];
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < KeysPerThread; ++k)
            if (u32 rank = k * BLOCK + threadIdx.x; rank < size)
                reinterpret_cast<Word*>(to.values + targets[k])[word] = staged[rank];
    }
}

/// `offsets[key]` is the number of sorted keys below `key`, for every key up to and including `width`. A warp also
/// takes a stretch of `STRETCH` offsets, and writes it if next to no key lies there, so that none has a long gap to
/// itself.
KERNEL(find_offsets, BLOCK)(const u32* keys, u64 count, u64 width, Offset* offsets) {
    constexpr u32 STRETCH = 4096;
    list_owners<STRETCH>(count + 1, offsets, [&](Offset k) {
        return k == 0 ? 0 : (k > Offset(count) ? u32(width) : __ldg(keys + k - 1)) + 1;
    });
    const u64 first = u64(own_tile()) * STRETCH, end = first + STRETCH;
    if (end > width + 1) return;
    Offset low = count_while<Offset>(count, [&](Offset k) { return __ldg(keys + k) < first; });
    if (low + TILE_WORDS < count && keys[low + TILE_WORDS] < end - 1) return;
    for (u64 key = first + lane(); key < end; key += WARP)
        offsets[key] = low + count_below(keys + low, least<u64>(count - low, TILE_WORDS), key);
}
