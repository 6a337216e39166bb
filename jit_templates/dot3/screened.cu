// phase1 of C<M> = A B' where vectors have only a few entries, and values are read.
//
// Most such dot products are empty, and a whole warp would wait while a few of its lanes loaded values. So each entry
// is first screened: its two vectors' indices are compared, and no value is read. The warp then shares out the entries
// that have a match.
//
// Preconditions: both operands are compressed. The status and the bits are clear.
// Cost: for each mask entry, two scattered reads of offsets and of a few indices, and a merge if they match.
// Prelude: that of dot3/short.cuh, without `Mirror`.
#include "dot3/route.cuh"
#include "dot3/short.cuh"

/// Longer vectors always pass the screen.
constexpr u32 SCREENED_LENGTH = 4;

/// False if the two vectors are sure to have no index in common.
__device__ inline bool may_match(const Job& job, Span a, Span b) {
    const u32* a_indices = computed_once(job.a.indices + a.start);
    const u32* b_indices = computed_once(job.b.indices + b.start);
    u32 a_keys[SCREENED_LENGTH];
    u32 b_keys[SCREENED_LENGTH];
#pragma unroll
    for (u32 k = 0; k < SCREENED_LENGTH; ++k) {
        a_keys[k] = k < a.length ? __ldg(a_indices + k) : NONE;
        b_keys[k] = k < b.length ? __ldg(b_indices + k) : NONE - 1;
    }
    bool passes = max_of(a.length, b.length) > SCREENED_LENGTH;
#pragma unroll
    for (u32 a_key : a_keys) {
#pragma unroll
        for (u32 b_key : b_keys) passes |= a_key == b_key;
    }
    return passes;
}

/// The entries of a warp's tile that passed the screen, and which of the tile's entries are alive.
struct Queue {
    struct alignas(16) Vectors {
        Span a, b;
    };
    Vectors vectors[TILE];
    unsigned char entries[TILE];
    bool alive[TILE];
};

KERNEL(phase1, BLOCK, resident_blocks(sizeof(T) <= 8 && sizeof(Offset) == 4 ? 8 : 4))(Job job) {
    __shared__ Queue queues[BLOCK / WARP];
    Queue& queue = queues[warp_in_block()];
    Triangle triangle(job);
    Dot dots[TILE_WORDS];
    lane_dots(job, triangle, dots);
#pragma unroll
    for (Dot& dot : dots) {
        triangle.check(job, dot);
        dot.pending &= may_match(job, dot.a, dot.b);
    }

    // Queue the short ones. Long ones are only marked, and phase2 tallies them.
    u32 count = 0;
    bool waits[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const Dot& dot = dots[k];
        const bool queued = dot.pending && is_short(dot.a, dot.b);
        waits[k] = dot.pending && !queued;
        const u32 place = take_place(count, queued);
        if (queued) {
            queue.vectors[place] = {dot.a, dot.b};
            queue.entries[place] = k * WARP + lane();
        }
        queue.alive[k * WARP + lane()] = false;
    }
    if (warp_ballot(waits[0] | waits[1] | waits[2] | waits[3])) {
        store_ballots(job.waiting, waits);
        note_waiting(job);
    }
    __syncwarp();

    Total total;
#pragma unroll 1
    for (u32 place = lane(); place < count; place += WARP) {
        const auto [a, b] = queue.vectors[place];
        const Sum sum = is_merged(a, b) ? merge<false>(job, a, b) : look_up_shorter(job, a, b);
        if constexpr (Fused) total.accumulate(sum);
        else store_in_tile(job, queue.entries[place], sum, queue.alive);
    }
    if constexpr (Fused) total.publish(job);
    else publish_alive(job, queue.alive);
}
