// The bucket of C<M> = A B' for dot products that are too long for one warp. Each is cut into `slices`. A block looks
// up one slice of the shorter vector in the matching part of the longer, and a second kernel adds the slices in order.
//
// Preconditions: each item has one task, which holds the position of its mask entry.
// Cost: a binary search for each index of the shorter vector.
// Prelude: that of dot3/terms.cuh.
#include "dot3/bucket.cuh"
#include "dot3/merge.cuh"

constexpr u32 SHORTEST_SLICE = 4 * BLOCK;

/// Computes the partial sum of each slice, with one block for each.
KERNEL(dot_slices, BLOCK)(Job job, const Item* items, const Task* tasks, u64 slices, Partial* partials) {
    const Entry entry = job.mask.entry(tasks[items[blockIdx.x / slices].first_task].streamed.start);
    const Span a = job.a_span(entry);
    const Span b = job.b_span(entry);
    const bool a_streams = BDense || (!ADense && a.length <= b.length);
    Span streamed = a_streams ? a : b;
    Span searched = a_streams ? b : a;
    const u64 slice_length = max_of<u64>(divide_up<u64>(streamed.length, slices), SHORTEST_SLICE);
    const u64 skipped = blockIdx.x % slices * slice_length;
    Sum sum;
    if (skipped < streamed.length) {
        streamed = {Offset(streamed.start + skipped), u32(min_of(slice_length, streamed.length - skipped))};
        if constexpr (!ADense && !BDense) {
            const Operand& keys = a_streams ? job.a : job.b;
            const Operand& table = a_streams ? job.b : job.a;
            searched = drop_below(table.indices, searched, keys.first_index(streamed));
            searched = drop_above(table.indices, searched, keys.last_index(streamed));
        }
        const Span a_part = a_streams ? streamed : searched;
        const Span b_part = a_streams ? searched : streamed;
        sum = block_reduce(look_up_each(job, a_part, b_part, a_streams, threadIdx.x, BLOCK));
    }
    if (threadIdx.x == 0) partials[blockIdx.x].set(sum);
}

/// Adds up the partial sums of each dot product's slices, with one warp for each dot product, and stores the result.
KERNEL(add_slices, BLOCK)(Job job, const Item* items, const Task* tasks, u64 slices, const Partial* partials,
                          u64 item_count) {
    const u64 item = thread_in_grid() / WARP;
    if (item >= item_count) return;
    Sum sum;
    for (u64 slice = item * slices + lane(); slice < (item + 1) * slices; slice += WARP)
        sum.accumulate(partials[slice].get());
    if constexpr (Fused) {
        Total total;
        total.accumulate(sum);
        total.publish(job);
    } else {
        sum = warp_reduce(sum);
        if (lane() == 0 && sum.has_term) {
            const Task task = tasks[items[item].first_task];
            job.mark_alive(task.position);
            store(job, task.position, sum.value);
            store_mirror(job, task.position, task.mirror, sum.value);
        }
    }
}
