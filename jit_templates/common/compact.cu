// Stream compaction: keeps the entries whose bit is set in `alive`, in order, and renumbers the offsets to match.
//
// Preconditions: `ranks` is the scan of the bits of `alive`.
// Cost: one pass over the offsets and the bits. Only the entries that are kept are read.
// Prelude:
//   Offset
//   T           the type of the values that come out
//   Counted     true if the values that go in are counts of equal terms, to be turned into their sums
//   Scales      true if adding equal terms is a multiplication
//   add(x, y)   the monoid, which is used otherwise
#include "common/pattern.cuh"
#include "common/scan.cuh"

using Stored = Conditional<Counted, u32, T>;

/// The sum of `stored` copies of `term` if `Counted`, and otherwise `stored` itself.
template <class V> __device__ inline V final_value(Conditional<Counted, u32, V> stored, V term) {
    if constexpr (!Counted) {
        return stored;
    } else if constexpr (Scales) {
        return value::times(term, cast<V>(stored));
    } else {
        // Doubling and adding, from the count's highest bit down.
        V sum = term;
        for (u32 bit = 31 - __clz(u32(stored)); bit-- > 0;) {
            sum = add(sum, sum);
            if (u32(stored) >> bit & 1) sum = add(sum, term);
        }
        return sum;
    }
}

/// The arrays of a compressed matrix, before and after. An output that is not wanted is null.
struct Compaction {
    const u32* alive;
    /// The words of `alive`.
    u64 words;
    Scan ranks;
    /// Zero if the offsets stay as they are.
    u64 offset_count;
    const Offset* offsets;
    const u32* indices;
    const Stored* values;
    Offset* kept_offsets;
    u32* kept_indices;
    T* kept_values;
    Literal<T> term;
};

__device__ inline void compact_offsets(const Compaction& job) {
    Offset positions[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        positions[k] = job.offsets[min_of<u64>(lane_position(k), job.offset_count - 1)];
#pragma unroll
    for (Offset& position : positions) position = job.ranks.rank(job.alive, position);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        if (lane_position(k) < job.offset_count) job.kept_offsets[lane_position(k)] = positions[k];
}

/// Copies the entries that are kept. Each lane passes one word of `alive`. The warp goes through the words that are not
/// zero, four at a time to keep loads in flight, with a lane for each bit.
__device__ inline void compact_entries(const Compaction& job, u64 lane_word) {
    constexpr u32 AT_ONCE = 4;
    const u32 lane_bits = lane_word < job.words ? job.alive[lane_word] : 0;
    const Offset lane_rank = lane_bits ? job.ranks.before(lane_word) : 0;
    const Offset first = Offset(lane_word - lane()) * WARP + lane();
    for (u32 waiting = warp_ballot(lane_bits); waiting;) {
        bool kept[AT_ONCE];
        Offset target[AT_ONCE];
        u32 index[AT_ONCE] = {};
        Stored stored[AT_ONCE] = {};
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k, waiting &= waiting - 1) {
            const u32 owner = (__ffs(waiting) - 1) % WARP;
            const u32 bits = warp_shuffle(lane_bits, owner);
            kept[k] = waiting && bits >> lane() & 1;
            target[k] = warp_shuffle(lane_rank, owner) + __popc(bits & low_bits(lane()));
            if (kept[k] && job.kept_indices) index[k] = job.indices[first + owner * WARP];
            if (kept[k] && job.kept_values) stored[k] = job.values[first + owner * WARP];
        }
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; ++k) {
            if (kept[k] && job.kept_indices) job.kept_indices[target[k]] = index[k];
            if (kept[k] && job.kept_values) job.kept_values[target[k]] = final_value(stored[k], job.term.get());
        }
    }
}

/// The first blocks take the offsets, and the rest take the entries.
KERNEL(compact, BLOCK)(Compaction job) {
    const u64 offset_blocks = divide_up<u64>(job.offset_count, BLOCK * TILE_WORDS);
    if (blockIdx.x < offset_blocks) compact_offsets(job);
    else compact_entries(job, thread_in_grid() - offset_blocks * BLOCK);
}
