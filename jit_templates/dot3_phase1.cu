// phase1: a thread for each mask entry. It finishes the entry if the vectors are short, and otherwise tallies it for
// the buckets. Entries that get no value, the zombies, keep a clear bit in `alive`.
//
// Prelude: that of dot3_merge.cuh; QuadMerge, if vectors are long enough on average for wide loads.
#include "dot3_merge.cuh"
#include "dot3_route.cuh"

#ifndef MERGE_LENGTH
#define MERGE_LENGTH 96
#endif
#ifndef MIXED_LENGTH
#define MIXED_LENGTH 16
#endif
#ifndef P1_BLOCKS
#define P1_BLOCKS 1
#endif
/// A thread looks up this many indices in a longer sparse vector, or in a dense one.
constexpr u32 SEARCH_LENGTH = 2, DENSE_LENGTH = 32;

KERNEL(phase1, BLOCK, P1_BLOCKS)(Job job) {
    Total total;
    bool any_waiting = false;
    for_each_word(job.mask.words(), [&](u32 word) {
        Entry entry = job.mask.lane_entry(word);
        Span near = job.near_span(entry), far = job.far_span(entry);
        bool open = entry.exists && near.length && far.length;
        Sum sum;
        if constexpr (NearDense || FarDense) {
            if (open && (NearDense ? far : near).length <= DENSE_LENGTH)
                sum = look_up_each(job, near, far, FarDense, 0, 1), open = false;
        } else {
            // The warp waits for its longest merge. If some lanes go to the buckets anyway, the middling ones follow.
            u64 both = u64(near.length) + far.length;
            u32 limit = warp_vote(open && both > MERGE_LENGTH) ? MIXED_LENGTH : MERGE_LENGTH;
            if (open && both <= limit)
                sum = QuadMerge ? merge_quads(job, near, far) : merge_singly(job, near, far), open = false;
            else if (open && least(near.length, far.length) <= SEARCH_LENGTH)
                sum = look_up_each(job, near, far, near.length < far.length, 0, 1), open = false;
        }

        u32 waiting = warp_vote(open);
        if (waiting) {
            any_waiting = true;
            if (job.mirrored) {
                // Of an entry and its image, the one with the longer near vector is computed.
                Offset image;
                bool follows = near.length != far.length ? near.length < far.length : entry.vector > entry.index;
                follows = open && follows && find_mirror(job.mask, entry, image);
                open &= !follows;
                u32 mirrored = warp_vote(follows);
                if (lane() == 0) job.mirrored[word] = mirrored;
            }
            Route way = {};
            if (open) way = route(job, entry, near, far);
            open &= way.streamed.length > 0;
            if (job.tallies) tally(job, open, entry, way);
            waiting = warp_vote(open);
            if (lane() == 0) job.waiting[word] = waiting;
        }

        if constexpr (Fused) {
            total.take(sum);
        } else {
            if (sum.any) store(job, entry.position, sum.value);
            u32 alive = warp_vote(sum.any);
            if (lane() == 0) job.alive[word] = alive;
        }
    });
    if (any_waiting && lane() == 0 && !job.status->any_waiting) job.status->any_waiting = 1;
    if constexpr (Fused) total.publish(job);
}
