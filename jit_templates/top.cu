// Marks the best `count` entries of each vector for compact.cu. An entry of a short vector counts those that beat it. A
// longer vector goes to a warp, which finds the last key to keep by radix selection. Prelude: Offset; T, a real type.
#include "pattern.cuh"

constexpr u32 DIGITS = 256;

struct Job {
    Pattern pattern;
    Values<T> values;
    u64 count, largest;
    /// It must be clear.
    u32* alive;

    __device__ bool beats(T x, T y) const { return (largest ? x > y : x < y) || (y != y && x == x); }

    /// A number that is lower for a better value, as `rank_key` in src/cpu/select.rs gives.
    __device__ u64 key(T value) const {
        constexpr u64 SIGN = 1ull << 63;
        if (value != value) return ~0ull;
        u64 bits = is_float<T> ? to_bits(double(value)) : u64(value);
        u64 ascending = is_float<T> ? (bits > SIGN ? ~bits : bits | SIGN) : is_signed<T> ? bits ^ SIGN : bits;
        return largest ? ~ascending : ascending;
    }

    __device__ bool is_among_best(Offset position, Span span) const {
        T own = values.at(position);
        u32 ahead = 0;
#pragma unroll 4
        for (Offset other = span.start; other < span.start + span.length && ahead < count; ++other)
            ahead += other < position ? !beats(own, values.at(other)) : beats(values.at(other), own);
        return ahead < count;
    }

    /// The whole warp calls `visit(position, exists, key)` for each word of a vector, in order.
    template <class Visit> __device__ void for_each_key(Span span, Visit visit) const {
        constexpr u32 AT_ONCE = 8;
        for (u64 first = lane(); first - lane() < span.length; first += AT_ONCE * WARP) {
            T loaded[AT_ONCE];
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k)
                loaded[k] = values.at(span.start + least<u64>(first + k * WARP, span.length - 1));
#pragma unroll
            for (u32 k = 0; k < AT_ONCE; ++k)
                visit(span.start + first + k * WARP, first + k * WARP < span.length, key(loaded[k]));
        }
    }
};

/// Each pass counts the keys that are still in doubt by the next 8 bits, from the highest in which any two differ.
__device__ inline void mark_long(const Job& job, Span span, u32* seen) {
    u64 prefix = job.key(job.values.at(span.start)), unknown = 0;
    job.for_each_key(span, [&](u64, bool, u64 key) { unknown |= key ^ prefix; });
    unknown = u64(warp_or(unknown >> 32)) << 32 | warp_or(unknown);
    // Keys that are below `prefix` in the bits that are known are kept, and `wanted` of the `tied` that equal it.
    u32 wanted = job.count, tied = span.length;
    for (prefix &= ~unknown; unknown && wanted < tied;) {
        u32 bits = unknown >> 32 ? 64 - __clz(unknown >> 32) : 32 - __clz(unknown), shift = most(bits, 8u) - 8;
        for (u32 digit = lane(); digit < DIGITS; digit += WARP) seen[digit] = 0;
        __syncwarp();
        job.for_each_key(span, [&](u64, bool exists, u64 key) {
            if (exists && (key & ~unknown) == prefix) atomicAdd(seen + (key >> shift) % DIGITS, 1u);
        });
        __syncwarp();
        for (u32 first = 0;; first += WARP) {
            u32 own = seen[first + lane()], running = warp_running_sum(own), reached = warp_vote(running >= wanted);
            u32 last = reached ? __ffs(reached) - 1 : WARP - 1;
            wanted -= warp_read(reached ? running - own : running, last), tied = warp_read(own, last);
            if (!reached) continue;
            prefix |= u64(first + last) << shift, unknown &= (1ull << shift) - 1;
            break;
        }
        __syncwarp();
    }
    job.for_each_key(span, [&](u64 position, bool exists, u64 key) {
        key &= ~unknown;
        u32 ties = warp_vote(exists && key == prefix);
        if (exists && (key == prefix ? __popc(ties & low_bits(lane())) < wanted : key < prefix))
            atomicOr(job.alive + position / WARP, 1u << position % WARP);
        wanted -= least<u32>(wanted, __popc(ties));
    });
}

/// A vector that is longer than a tile goes to the first warp whose tile begins within it.
KERNEL(mark_top, BLOCK)(Job job) {
    __shared__ u32 seen[BLOCK / WARP][DIGITS];
    Entry entries[TILE_WORDS];
    job.pattern.own_entries(entries);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Span span = job.pattern.span(entries[k].vector);
        bool kept = span.length <= job.count || (span.length <= TILE && job.is_among_best(entries[k].position, span));
        u32 votes = warp_vote(kept && entries[k].exists);
        if (lane() == 0 && votes) atomicOr(job.alive + own_tile() * TILE_WORDS + k, votes);
    }
    u64 first = u64(own_tile()) * TILE;
    Span span = job.pattern.span(job.pattern.anchors[own_tile()]);
    if (first - span.start < TILE && span.length > most<u64>(TILE, job.count) && job.count > 0)
        mark_long(job, span, seen[warp_in_block()]);
}
