// The masked product of two bitmap or full operands (SDDMM). Every entry costs the same, so there are no buckets.
//
// A group of 8 lanes takes 8 consecutive entries, and reads each vector in runs of 8 packs. The cost is one read
// of the far vector for each entry; the near vector is mostly shared, and stays in registers.
//
// Prelude: that of dot3_merge.cuh; Packed, if both operands are full, have values, and have whole 16-byte packs.
#include "dot3_merge.cuh"

constexpr u32 GROUP = 8;
constexpr u32 PACK = Packed ? 16 / sizeof(T) : 1;

struct alignas(PACK * sizeof(T)) Pack {
    T values[PACK];
};

__device__ inline Pack load_pack(const Operand& operand, Offset position) {
    union {
        uint4 bits;
        Pack pack;
    } loaded = {__ldg(reinterpret_cast<const uint4*>(static_cast<const T*>(operand.values) + position))};
    return loaded.pack;
}

#ifndef DENSE_BLOCKS
#define DENSE_BLOCKS 3
#endif
KERNEL(dense_dots, BLOCK, DENSE_BLOCKS)(Job job) {
    Total total;
    const u32 width = job.near.width, member = lane() % GROUP;
    for_each_word(job.mask.words(), [&](u32 word) {
        Entry entry = job.mask.lane_entry(word);
        Span own_near = job.near_span(entry), own_far = job.far_span(entry);
        Offset near[GROUP], far[GROUP];
        Sum sums[GROUP];
#pragma unroll
        for (u32 e = 0; e < GROUP; ++e)
            near[e] = warp_read(own_near.start, lane() - member + e), far[e] = warp_read(own_far.start, lane() - member + e);

        for (u64 k = member * PACK; k < width; k += GROUP * PACK) {
            if constexpr (Packed) {
                Pack x, y[GROUP];
#pragma unroll
                for (u32 e = 0; e < GROUP; ++e) y[e] = load_pack(job.far, far[e] + k);
#pragma unroll
                for (u32 e = 0; e < GROUP; ++e) {
                    if (e == 0 || near[e] != near[e - 1]) x = load_pack(job.near, near[e] + k);
#pragma unroll
                    for (u32 v = 0; v < PACK; ++v) sums[e].take(multiply(x.values[v], y[e].values[v]));
                }
            } else {
#pragma unroll
                for (u32 e = 0; e < GROUP; ++e)
                    if (job.near.has(near[e] + k) && job.far.has(far[e] + k)) sums[e].take(term(job, near[e] + k, far[e] + k));
            }
            bool ended = true;
#pragma unroll
            for (u32 e = 0; e < GROUP; ++e) ended &= sums[e].ended();
            if (ended) break;
        }

        // Each round halves the sums that a lane holds, until it is left with that of its own entry.
#pragma unroll
        for (u32 gap = GROUP / 2; gap > 0; gap /= 2) {
#pragma unroll
            for (u32 e = 0; e < gap; ++e) {
                Sum given = member & gap ? sums[e] : sums[e + gap];
                sums[e] = member & gap ? sums[e + gap] : sums[e];
                sums[e].take(Sum(warp_swap(given.value, gap), (Packed && !AnyTermEnds) || warp_swap(given.any, gap)));
            }
        }
        bool alive = entry.exists && own_near.length && own_far.length && sums[0].any;
        if constexpr (Fused) {
            if (alive) total.take(sums[0]);
        } else {
            if (alive) store(job, entry.position, sums[0].value);
            u32 bits = warp_vote(alive);
            if (lane() == 0) job.alive[word] = bits;
        }
    });
    if constexpr (Fused) total.publish(job);
}
