// Keeps the entries whose bit is set in `alive`, in order. `ranks` is the scan of those bits.
//
// Prelude: Offset; T, the type that comes out; Counted, if what goes in are counts of equal terms;
// Scales, if adding such terms is a multiplication; add(x, y).
#include "pattern.cuh"
#include "scan.cuh"

using Stored = Either<Counted, u32, T>;

/// The sum of `stored` copies of `term`, or else `stored` itself.
template <class V> __device__ inline V finish(Either<Counted, u32, V> stored, V term) {
    if constexpr (!Counted) return stored;
    else if constexpr (Scales) return value::times(term, cast<V>(stored));
    else {
        V sum = term;
        for (u32 bit = 31 - __clz(u32(stored)); bit-- > 0;) {
            sum = add(sum, sum);
            if (u32(stored) >> bit & 1) sum = add(sum, term);
        }
        return sum;
    }
}

__device__ inline void compact_offsets(const u32* alive, Scan ranks, const Offset* offsets, u64 count, Offset* kept) {
    Offset positions[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) positions[k] = offsets[least<u64>(own_position(k), count - 1)];
#pragma unroll
    for (Offset& position : positions) position = ranks.rank(alive, position);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        if (own_position(k) < count) kept[own_position(k)] = positions[k];
}

/// A warp takes 32 words, four at a time to keep loads in flight. Either output may be null.
__device__ inline void compact_entries(const u32* alive, Scan ranks, u64 words, u64 own_word, const u32* indices,
                                       u32* kept_indices, const Stored* values, T* kept_values, Literal<T> term) {
    constexpr u32 AT_ONCE = 4;
    u32 own_bits = own_word < words ? alive[own_word] : 0;
    Offset own_rank = own_bits ? ranks.before(own_word) : 0, first = Offset(own_word - lane()) * WARP + lane();
    for (u32 waiting = warp_vote(own_bits); waiting;) {
        bool kept[AT_ONCE];
        Offset target[AT_ONCE];
        u32 index[AT_ONCE] = {};
        Stored stored[AT_ONCE] = {};
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k, waiting &= waiting - 1) {
            u32 owner = (__ffs(waiting) - 1) % WARP, bits = warp_read(own_bits, owner);
            kept[k] = waiting && bits >> lane() & 1;
            target[k] = warp_read(own_rank, owner) + __popc(bits & low_bits(lane()));
            if (kept[k] && kept_indices) index[k] = indices[first + owner * WARP];
            if (kept[k] && kept_values) stored[k] = values[first + owner * WARP];
        }
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            if (kept[k] && kept_indices) kept_indices[target[k]] = index[k];
            if (kept[k] && kept_values) kept_values[target[k]] = finish(stored[k], term.get());
        }
    }
}

/// The first blocks take the `count` offsets, of which there may be none, and the rest take the entries.
KERNEL(compact, BLOCK)(const u32* alive, Scan ranks, const Offset* offsets, u64 count, Offset* kept_offsets, u64 words,
                       const u32* indices, u32* kept_indices, const Stored* values, T* kept_values, Literal<T> term) {
    u64 offset_blocks = divide_up<u64>(count, BLOCK * TILE_WORDS);
    if (blockIdx.x < offset_blocks) compact_offsets(alive, ranks, offsets, count, kept_offsets);
    else
        compact_entries(alive, ranks, words, thread_in_grid() - offset_blocks * BLOCK, indices, kept_indices, values,
                        kept_values, term);
}
