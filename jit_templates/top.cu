// Marks the best `count` entries of each vector for compact.cu. A warp takes a vector, and finds the last key to keep
// by radix selection: each pass counts the next byte of the keys that are still in doubt. Prelude: Offset; T, a real
// type.
#include "pattern.cuh"

constexpr u32 DIGITS = 256;

/// A number that is lower for a better value, as `rank_key` in src/cpu/select.rs gives.
template <class V> __device__ inline u64 rank_key(V value, bool largest) {
    constexpr u64 SIGN = 1ull << 63;
    if (value != value) return ~0ull;
    u64 bits = is_float<V> ? to_bits(double(value)) : u64(value);
    u64 ascending = is_float<V> ? (bits > SIGN ? ~bits : bits | SIGN) : is_signed<V> ? bits ^ SIGN : bits;
    return largest ? ~ascending : ascending;
}

/// `alive` must be clear.
KERNEL(mark_top, BLOCK)(const Offset* offsets, u64 vectors, Values<T> values, u64 count, u64 largest, u32* alive) {
    __shared__ u32 all_seen[BLOCK / WARP][DIGITS];
    u64 vector = thread_in_grid() / WARP;
    if (vector >= vectors || count == 0) return;
    Offset start = offsets[vector];
    u32 length = offsets[vector + 1] - start, *seen = all_seen[warp_in_block()];
    // Keys that are below `prefix` in the bits of `known` are kept, and `wanted` of the `tied` that equal it.
    u64 prefix = 0, known = 0;
    u32 wanted = least<u64>(count, length), tied = length;
    for (int shift = 56; shift >= 0 && wanted < tied; shift -= 8) {
        for (u32 digit = lane(); digit < DIGITS; digit += WARP) seen[digit] = 0;
        __syncwarp();
        for (u64 k = lane(); k < length; k += WARP)
            if (u64 key = rank_key(values.at(start + k), largest); (key & known) == prefix)
                atomicAdd(seen + (key >> shift) % DIGITS, 1u);
        __syncwarp();
        for (u32 first = 0;; first += WARP) {
            u32 own = seen[first + lane()], running = warp_running_sum(own), reached = warp_vote(running >= wanted);
            u32 last = reached ? __ffs(reached) - 1 : WARP - 1;
            wanted -= warp_read(reached ? running - own : running, last), tied = warp_read(own, last);
            if (!reached) continue;
            prefix |= u64(first + last) << shift, known |= u64(DIGITS - 1) << shift;
            break;
        }
        __syncwarp();
    }
    for (u64 k = lane(); k - lane() < length; k += WARP) {
        u64 key = k < length ? rank_key(values.at(start + k), largest) & known : 0;
        u32 ties = warp_vote(k < length && key == prefix);
        bool kept = k < length && (key == prefix ? __popc(ties & low_bits(lane())) < wanted : key < prefix);
        if (kept) atomicOr(alive + (start + k) / WARP, 1u << (start + k) % WARP);
        wanted -= least<u32>(wanted, __popc(ties));
    }
}
