// Marks the `k` largest or smallest entries of each vector, for common/compact.cu. NaN comes last, and of equal values
// the lower index wins.
//
// Preconditions: the pattern has entries, and `alive` is clear.
// Cost: in a vector of up to TILE entries, each entry counts those that beat it, which is quadratic. A longer vector
// goes to a warp, which finds the last key to keep by radix selection, in up to ten passes over the vector.
// Prelude: Offset; T, a real type.
#include "common/pattern.cuh"
#include "common/rank_key.cuh"

constexpr u32 DIGITS = 256;

struct Job {
    Pattern pattern;
    Values<T> values;
    u64 k;
    Flag largest;
    u32* alive;

    __device__ bool beats(T x, T y) const { return (largest ? x > y : x < y) || (y != y && x == x); }

    /// A number that is lower for a better value. The CPU ranks by the same numbers.
    __device__ u64 key(T value) const {
        return rank_key(value, largest);
    }

    /// True if fewer than `k` entries of the span come before the one at `position`.
    __device__ bool is_among_best(Offset position, Span span) const {
        const T value = values.at(position);
        u32 ahead = 0;
#pragma unroll 4
        for (Offset other = span.start; other < span.start + span.length && ahead < k; ++other)
            ahead += other < position ? !beats(value, values.at(other)) : beats(values.at(other), value);
        return ahead < k;
    }

    /// The whole warp calls `visit(position, exists, key)` for each 32 entries of a vector, in order.
    template <class Visit> __device__ void for_each_key(Span span, Visit visit) const {
        constexpr u32 AT_ONCE = 8;
        for (u64 first = lane(); first - lane() < span.length; first += AT_ONCE * WARP) {
            T loaded[AT_ONCE];
#pragma unroll
            for (u32 j = 0; j < AT_ONCE; ++j)
                loaded[j] = values.at(span.start + min_of<u64>(first + j * WARP, span.length - 1));
#pragma unroll
            for (u32 j = 0; j < AT_ONCE; ++j)
                visit(span.start + first + j * WARP, first + j * WARP < span.length, key(loaded[j]));
        }
    }
};

/// Radix selection by one warp. Each pass counts the keys that are still in doubt by their next 8 bits, starting at the
/// highest bit in which any two keys differ. `histogram` is the warp's own.
__device__ inline void mark_long_vector(const Job& job, Span span, u32* histogram) {
    // `prefix` has the bits of the last key to keep, but for those that are still `unknown`.
    u64 prefix = job.key(job.values.at(span.start));
    u64 unknown = 0;
    job.for_each_key(span, [&](u64, bool, u64 key) { unknown |= key ^ prefix; });
    unknown = u64(warp_or(unknown >> 32)) << 32 | warp_or(unknown);
    prefix &= ~unknown;

    // Keys that are below `prefix` in the known bits are kept, and so are `wanted` of the `tied` keys that equal it.
    u32 wanted = job.k;
    u32 tied = span.length;
    while (unknown && wanted < tied) {
        const u32 unknown_width = unknown >> 32 ? 64 - __clz(unknown >> 32) : 32 - __clz(unknown);
        const u32 shift = max_of(unknown_width, 8u) - 8;
        for (u32 digit = lane(); digit < DIGITS; digit += WARP) histogram[digit] = 0;
        __syncwarp();
        job.for_each_key(span, [&](u64, bool exists, u64 key) {
            if (exists && (key & ~unknown) == prefix) atomicAdd(histogram + (key >> shift) % DIGITS, 1u);
        });
        __syncwarp();
        // The next digit of the prefix is the first at which the running count reaches `wanted`.
        for (u32 first = 0;; first += WARP) {
            const u32 count = histogram[first + lane()];
            const u32 running = warp_inclusive_sum(count);
            const u32 reached = warp_ballot(running >= wanted);
            const u32 last = reached ? __ffs(reached) - 1 : WARP - 1;
            wanted -= warp_shuffle(reached ? running - count : running, last);
            tied = warp_shuffle(count, last);
            if (!reached) continue;
            prefix |= u64(first + last) << shift;
            unknown &= (1ull << shift) - 1;
            break;
        }
        __syncwarp();
    }

    job.for_each_key(span, [&](u64 position, bool exists, u64 key) {
        key &= ~unknown;
        const u32 ties = warp_ballot(exists && key == prefix);
        if (exists && (key == prefix ? __popc(ties & low_bits(lane())) < wanted : key < prefix))
            atomicOr(job.alive + position / WARP, 1u << position % WARP);
        wanted -= min_of<u32>(wanted, __popc(ties));
    });
}

KERNEL(mark_top, BLOCK)(Job job) {
    __shared__ u32 histograms[BLOCK / WARP][DIGITS];
    Entry entries[TILE_WORDS];
    job.pattern.lane_entries(entries);
#pragma unroll
    for (u32 word = 0; word < TILE_WORDS; ++word) {
        const Entry& entry = entries[word];
        const Span span = job.pattern.span(entry.vector);
        const bool kept = span.length <= job.k || (span.length <= TILE && job.is_among_best(entry.position, span));
        const u32 ballot = warp_ballot(kept && entry.exists);
        if (lane() == 0 && ballot) atomicOr(job.alive + warp_tile() * TILE_WORDS + word, ballot);
    }

    // A vector that is longer than a tile goes to the first warp whose tile begins within it.
    const u64 first = u64(warp_tile()) * TILE;
    const Span span = job.pattern.span(job.pattern.tile_vectors[warp_tile()]);
    if (first - span.start < TILE && span.length > max_of<u64>(TILE, job.k) && job.k > 0)
        mark_long_vector(job, span, histograms[warp_in_block()]);
}
