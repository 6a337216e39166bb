// The bucket for dot products that are too long for one warp. Each is cut into `slices`; a block looks up one slice
// of the shorter vector in the matching part of the longer, and a second kernel folds the slices in order.
//
// Prelude: those of dot3_bucket.cuh and dot3_merge.cuh.
#include "dot3_bucket.cuh"
#include "dot3_merge.cuh"

KERNEL(dot_slices, BLOCK)(Job job, const Item* items, const Task* tasks, u64 slices, Partial* partials) {
    constexpr u32 SHORTEST_SLICE = 4 * BLOCK;
    Entry entry = job.mask.entry(tasks[items[blockIdx.x / slices].first_task].streamed.start);
    Span near = job.near_span(entry), far = job.far_span(entry);
    bool near_streams = FarDense || (!NearDense && near.length <= far.length);
    Span streamed = near_streams ? near : far, other = near_streams ? far : near;
    u64 share = most<u64>(divide_up<u64>(streamed.length, slices), SHORTEST_SLICE),
        skipped = blockIdx.x % slices * share;
    Sum sum;
    if (skipped < streamed.length) {
        streamed = {Offset(streamed.start + skipped), u32(least(share, streamed.length - skipped))};
        if constexpr (!NearDense && !FarDense) {
            const Operand &keys = near_streams ? job.near : job.far, &table = near_streams ? job.far : job.near;
            other =
                drop_above(table.indices, drop_below(table.indices, other, keys.first(streamed)), keys.last(streamed));
        }
        sum = block_fold(look_up_each(job, near_streams ? streamed : other, near_streams ? other : streamed,
                                      near_streams, threadIdx.x, BLOCK));
    }
    if (threadIdx.x == 0) partials[blockIdx.x].set(sum);
}

/// A warp for each dot product.
KERNEL(fold_slices, BLOCK)(Job job, const Item* items, const Task* tasks, u64 slices, const Partial* partials,
                           u64 item_count) {
    u64 item = thread_in_grid() / WARP;
    if (item >= item_count) return;
    Sum sum;
    for (u64 slice = item * slices + lane(); slice < (item + 1) * slices; slice += WARP)
        sum.take(partials[slice].get());
    if constexpr (Fused) {
        Total total;
        total.take(sum);
        total.publish(job);
    } else if (sum = warp_fold(sum); lane() == 0 && sum.any) {
        Task task = tasks[items[item].first_task];
        job.revive(task.position);
        store(job, task.position, sum.value);
        store_image(job, task.position, task.image, sum.value);
    }
}
