// phase1: visits every mask entry. One thread finishes an entry whose vectors are short; the others are tallied for
// the buckets. Entries that get no value, the zombies, keep a clear bit in `alive`.
//
// Prelude: that of dot3_merge.cuh; Sorted, if vectors are long enough on average for `sorted_tile`.
#include "dot3_merge.cuh"
#include "dot3_route.cuh"

// The figures here and in phase2 were tuned on the graphs of benches/gpu_table.py.

/// A thread merges two vectors of up to this length together, unless one is longer by more than the gap.
/// Without sorting a long merge holds up its warp, and a mirrored task is cheap because it is never scattered.
constexpr u32 MERGE_LENGTH = !Sorted ? 48 : Mirror ? 120 : 320, MERGE_GAP = 140;
/// Merges are sorted into 31 classes of this width.
constexpr u32 CLASS_LENGTH = Mirror ? 4 : 8;
/// A thread looks up this many indices in a longer sparse vector.
constexpr u32 SEARCH_LENGTH = Sorted ? 2 : 4;
/// Blocks on a multiprocessor. More would spill registers, or evict from L1 the vectors being merged.
constexpr u32 RESIDENT_BLOCKS = Sorted ? (Counting && !Mirror ? 5 : 4) : Counting ? 8 : 6;
/// A thread looks up this many indices in a dense vector.
constexpr u32 DENSE_LENGTH = 32;

__device__ inline bool merges(Span near, Span far) {
    u32 longer = most(near.length, far.length), shorter = least(near.length, far.length);
    return !NearDense && !FarDense && longer - shorter <= MERGE_GAP && u64(longer) + shorter <= MERGE_LENGTH;
}

__device__ inline bool is_short(Span near, Span far) {
    if (NearDense || FarDense) return (NearDense ? far : near).length <= DENSE_LENGTH;
    return merges(near, far) || least(near.length, far.length) <= SEARCH_LENGTH;
}

__device__ inline Sum look_up_shorter(const Job& job, Span near, Span far) {
    return look_up_each(job, near, far, FarDense || (!NearDense && near.length < far.length), 0, 1);
}

__device__ inline void note_waiting(const Job& job) {
    if (lane() == 0 && !job.status->any_waiting) job.status->any_waiting = 1;
}

/// Each thread computes its own entries. With a few indices to a vector, finding them is most of the work, and the
/// kernel is kept small so that many warps hide its loads. Long entries are only marked.
__device__ inline void direct_tile(const Job& job, Total& total) {
    Triangle triangle(job);
    Entry entries[TILE_WORDS];
    job.mask.own_entries(entries);
    Span nears[TILE_WORDS], fars[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        triangle.check(job, entries[k]);
        nears[k] = triangle.cut(entries[k], job.near_span(entries[k]));
        if (entries[k].exists && nears[k].length) fars[k] = job.far_span(entries[k]);
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Span near = nears[k], far = fars[k];
        bool open = far.length;
        Sum sum;
        if (open && merges(near, far)) sum = merge<false>(job, near, far), open = false;
        if (warp_vote(open)) {
            if (open && is_short(near, far)) sum = look_up_shorter(job, near, far), open = false;
            store_votes(job.waiting, k, open);
            if (warp_vote(open)) note_waiting(job);
        }
        if constexpr (Fused) {
            total.take(sum);
        } else {
            if (has_value(sum)) store(job, own_position(k), sum.value);
            store_votes(job.alive, k, has_value(sum));
        }
    }
}

/// Tallies the dots that are still open, and leaves them to phase2. With no tallies, they are in buckets already.
__device__ inline void leave_waiting(const Job& job, const Dot (&dots)[TILE_WORDS]) {
    if (!job.tallies || !warp_vote(dots[0].open | dots[1].open | dots[2].open | dots[3].open)) return;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        tally(job, dots[k]);
        store_votes(job.waiting, k, dots[k].open);
    }
    note_waiting(job);
}

/// A warp waits for its longest merge. So the block sorts its short entries by length in shared memory, longest first,
/// and deals them out again. That also closes the gaps that zombies, followers and long entries leave.
__device__ inline void sorted_tile(const Job& job, Total& total) {
    constexpr u32 ENTRIES = BLOCK * TILE_WORDS;
    struct alignas(16) Vectors {
        Span near, far;
    };
    __shared__ Vectors queue[ENTRIES];
    __shared__ u32 queued_vector[Mirror ? ENTRIES : 1], class_sizes[WARP];
    __shared__ u16 queued_entry[Fused ? 1 : ENTRIES];
    __shared__ bool alive[Fused ? 1 : ENTRIES];
    const Offset base = Offset(blockIdx.x) * ENTRIES;
    if (threadIdx.x < WARP) class_sizes[threadIdx.x] = 0;
    __syncthreads();

    Triangle triangle(job);
    Dot dots[TILE_WORDS];
    own_dots(job, triangle, dots);
    Balance balance;
    bool queued[TILE_WORDS];
    u32 classes[TILE_WORDS], ranks[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Dot& dot = dots[k];
        balance.surplus -= dot.follows;
        triangle.check(job, dot);
        queued[k] = dot.open && is_short(dot.near, dot.far);
        dot.open &= !queued[k];
        classes[k] = merges(dot.near, dot.far)
                         ? WARP - 1 - least((dot.near.length + dot.far.length) / CLASS_LENGTH, WARP - 2)
                         : 0;
        if (queued[k]) ranks[k] = atomicAdd(&class_sizes[classes[k]], 1u);
        if (!Fused) alive[own_position(k) - base] = false;
    }
    __syncthreads();
    u32 class_end = warp_running_sum(class_sizes[lane()]), count = warp_read(class_end, WARP - 1);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        u32 place = warp_read(class_end, classes[k]) - 1 - ranks[k];
        if (!queued[k]) continue;
        queue[place] = {dots[k].near, dots[k].far};
        if (!Fused) queued_entry[place] = own_position(k) - base;
        if (Mirror) queued_vector[place] = dots[k].vector;
    }
    leave_waiting(job, dots);
    __syncthreads();

#pragma unroll 1
    for (u32 place = threadIdx.x; place < count; place += BLOCK) {
        auto [near, far] = queue[place];
        Offset position = Fused ? 0 : base + queued_entry[place], image = position;
        if (Mirror) image = balance.image(job, position, queued_vector[place], __ldg(job.mask.indices + position));
        Sum sum = merges(near, far) ? merge<true>(job, near, far) : look_up_shorter(job, near, far);
        if constexpr (Fused) {
            total.take(sum);
        } else {
            if (!has_value(sum)) continue;
            alive[position - base] = true;
            store(job, position, sum.value);
            store_image(job, position, image, sum.value);
        }
    }
    balance.publish(job);
    if constexpr (!Fused) {
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) {
            u32 votes = warp_vote(alive[own_position(k) - base]);
            if (lane() == 0 && votes) atomicOr(job.alive + own_tile() * TILE_WORDS + k, votes);
        }
    }
}

KERNEL(phase1, BLOCK, least_blocks(RESIDENT_BLOCKS))(Job job) {
    Total total;
    if constexpr (Sorted) sorted_tile(job, total);
    else direct_tile(job, total);
    if constexpr (Fused) total.publish(job);
}
