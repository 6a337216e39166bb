// phase1 of C<M> = A B': visits every mask entry. One thread finishes an entry whose vectors are short. The others are
// marked as waiting for the buckets. Zombies keep a clear bit in `alive`.
//
// Preconditions: at least one operand is compressed. The status, the bits and the tallies are clear.
// Cost: for each mask entry, two scattered reads of offsets, and a merge or a few searches if it is short.
// Prelude: that of dot3/short.cuh.
#include "dot3/route.cuh"
#include "dot3/short.cuh"

/// `sorted_tile` sorts merges into 31 classes by the total length of their two vectors. This is the width of a class.
constexpr u32 CLASS_LENGTH = MERGE_LENGTH <= 120 ? 4 : 8;
/// Blocks on a multiprocessor. More would spill registers, or evict from L1 the vectors being merged.
constexpr u32 BLOCKS = Sorted ? (Counting && !Mirror ? 5 : 4) : Counting ? 8 : 6;

/// Each thread computes its own entries. With a few indices to a vector, finding them is most of the work, so the
/// kernel is kept small, and many warps hide its loads. Long entries are only marked, and phase2 tallies them.
__device__ inline void direct_tile(const Job& job, Total& total) {
    Triangle triangle(job);
    Entry entries[TILE_WORDS];
    job.mask.lane_entries(entries);
    Span a_spans[TILE_WORDS];
    Span b_spans[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        triangle.check(job, entries[k]);
        a_spans[k] = triangle.cut(entries[k], job.a_span(entries[k]));
        if (entries[k].exists && a_spans[k].length) b_spans[k] = job.b_span(entries[k]);
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const Span a = a_spans[k];
        const Span b = b_spans[k];
        bool pending = b.length;
        Sum sum;
        if (pending && is_merged(a, b)) {
            sum = merge<false>(job, a, b);
            pending = false;
        }
        if (warp_ballot(pending)) {
            if (pending && is_short(a, b)) {
                sum = look_up_shorter(job, a, b);
                pending = false;
            }
            store_ballot(job.waiting, k, pending);
            if (warp_ballot(pending)) note_waiting(job);
        }
        if constexpr (Fused) {
            total.accumulate(sum);
        } else {
            if (has_value(sum)) store(job, lane_position(k), sum.value);
            store_ballot(job.alive, k, has_value(sum));
        }
    }
}

/// A warp takes as long as its longest merge. So the block sorts its short entries by length in shared memory, longest
/// first, and shares them out again in that order. This also leaves no thread idle for an entry that needs no merge:
/// one with an empty vector, one that its transposed entry computes, or one that waits for phase3.
__device__ inline void sorted_tile(const Job& job, Total& total) {
    constexpr u32 ENTRIES = BLOCK * TILE_WORDS;
    struct alignas(16) Vectors {
        Span a, b;
    };
    __shared__ Vectors queue[ENTRIES];
    __shared__ u32 queued_vector[Mirror ? ENTRIES : 1];
    __shared__ u32 class_sizes[WARP];
    __shared__ u16 queued_entry[Fused ? 1 : ENTRIES];
    __shared__ bool alive[Fused ? 1 : ENTRIES];
    const Offset base = Offset(blockIdx.x) * ENTRIES;
    if (threadIdx.x < WARP) class_sizes[threadIdx.x] = 0;
    __syncthreads();

    // Give each short entry a class by its length, and a rank within that class. Lookups take class 0.
    Triangle triangle(job);
    Dot dots[TILE_WORDS];
    lane_dots(job, triangle, dots);
    MirrorBalance balance;
    bool queued[TILE_WORDS];
    u32 classes[TILE_WORDS];
    u32 ranks[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Dot& dot = dots[k];
        balance.surplus -= dot.follows;
        triangle.check(job, dot);
        queued[k] = dot.pending && is_short(dot.a, dot.b);
        dot.pending &= !queued[k];
        classes[k] =
            is_merged(dot.a, dot.b) ? WARP - 1 - min_of((dot.a.length + dot.b.length) / CLASS_LENGTH, WARP - 2) : 0;
        if (queued[k]) ranks[k] = atomicAdd(&class_sizes[classes[k]], 1u);
        if (!Fused) alive[lane_position(k) - base] = false;
    }
    __syncthreads();

    // Put them in the queue, class after class. Lane `c` knows where class `c` ends.
    const u32 class_end = warp_inclusive_sum(class_sizes[lane()]);
    const u32 count = warp_shuffle(class_end, WARP - 1);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const u32 place = warp_shuffle(class_end, classes[k]) - 1 - ranks[k];
        if (!queued[k]) continue;
        queue[place] = {dots[k].a, dots[k].b};
        if (!Fused) queued_entry[place] = lane_position(k) - base;
        if (Mirror) queued_vector[place] = dots[k].vector;
    }
    leave_waiting(job, dots);
    __syncthreads();

    // Compute them in the order of the queue.
#pragma unroll 1
    for (u32 place = threadIdx.x; place < count; place += BLOCK) {
        const auto [a, b] = queue[place];
        const Offset position = Fused ? 0 : base + queued_entry[place];
        Offset mirror = position;
        if (Mirror)
            mirror = balance.find_mirror(job, position, queued_vector[place], __ldg(job.mask.indices + position));
        const Sum sum = is_merged(a, b) ? merge<true>(job, a, b) : look_up_shorter(job, a, b);
        if constexpr (Fused) {
            total.accumulate(sum);
        } else {
            if (!has_value(sum)) continue;
            alive[position - base] = true;
            store(job, position, sum.value);
            store_mirror(job, position, mirror, sum.value);
        }
    }
    balance.publish(job);

    // Under `Mirror`, other blocks may set bits in these words for their transposed entries, so the OR is atomic.
    if constexpr (!Fused) {
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) {
            const u32 ballot = warp_ballot(alive[lane_position(k) - base]);
            if (lane() == 0 && ballot) atomicOr(job.alive + warp_tile() * TILE_WORDS + k, ballot);
        }
    }
}

KERNEL(phase1, BLOCK, resident_blocks(BLOCKS))(Job job) {
    Total total;
    if constexpr (Sorted) sorted_tile(job, total);
    else direct_tile(job, total);
    if constexpr (Fused) total.publish(job);
}
