// phase3 of C<M> = A B', for one bucket. A team of threads takes one item. It loads the item's resident vector into a
// table, a window at a time if it is too long, and streams the item's tasks past it.
//
// Preconditions: phase2 gave the items this bucket. The block has TableBytes of shared memory for each team.
// Cost: for each item, the length of the resident vector plus the lengths of the streamed ones.
// Prelude: that of dot3/terms.cuh, and:
//   BucketNumber
//   BlockThreads, TeamThreads   the threads of a block, and those of them that share an item
//   TableBytes
#include "dot3/stream.cuh"
#include "dot3/table.cuh"

extern __shared__ uint4 dynamic_shared[];

constexpr Bucket BUCKET = Bucket(BucketNumber);
constexpr bool WINDOWED = BUCKET == WideBitmap || BUCKET == WideHash;
using ItemTeam = Team<TeamThreads>;
using SharedTable = Conditional<BUCKET == BlockBitmap || BUCKET == WideBitmap, BitmapTable<ItemTeam, TableBytes>,
                                HashTable<ItemTeam, TableBytes>>;
using Table = Conditional<BUCKET == Dense, DenseTable, Conditional<BUCKET == Search, SearchTable, SharedTable>>;

/// The values of an aligned quad. Taking all four costs one request to L2, where taking each hit's would cost several.
__device__ inline Pack<T, 4> quad_values(const Operand& operand, Offset position) {
    if (Irregular && !operand.values) {
        const T iso = from_bits<T>(operand.iso);
        return {iso, iso, iso, iso};
    }
    return load_pack<4>(static_cast<const T*>(operand.values) + position);
}

KERNEL(phase3, BlockThreads, 1024 / BlockThreads)(Job job, const Item* items, u64 item_count, const Task* all_tasks) {
    constexpr u32 WARPS = TeamThreads / WARP;
    __shared__ u32 next_task;
    const u64 team = thread_in_grid() / TeamThreads;
    if (team >= item_count) return;
    const Item item = items[team];
    const Task* tasks = all_tasks + item.first_task;
    const bool a_is_resident = ADense || (!BDense && item.a_is_resident);
    const Operand resident = a_is_resident ? job.a : job.b;
    const Operand streamed = a_is_resident ? job.b : job.a;
    const Span whole = resident.span<BUCKET == Dense>(item.vector);
    // A block's warps draw batches of tasks as they finish. A batch is small enough for each warp to draw a few.
    const u32 batch = WARPS == 1 ? WARP : min_of(divide_up<u32>(item.tasks, 2 * WARPS), WARP);

    Table table{reinterpret_cast<u32*>(dynamic_shared) + threadIdx.x / TeamThreads * (TableBytes / 4)};
    Total total;
    for (Span rest = whole;;) {
        if (WARPS > 1 && threadIdx.x == 0) next_task = WARPS * batch;
        const Span window = {rest.start, table.load(resident, rest)};

        // The sum of the terms of the streamed quad at `position`, whose `hits` lie at `in_window` in the table.
        auto sum_hits = [&](const bool (&hits)[4], const u32(&in_window)[4], Offset position) {
            Pack<T, 4> resident_values = {};
            Pack<T, 4> streamed_values = {};
            if constexpr (!Counting) {
                if (hits[0] | hits[1] | hits[2] | hits[3]) streamed_values = quad_values(streamed, position);
#pragma unroll
                for (u32 k = 0; k < 4; ++k)
                    if (hits[k]) resident_values.values[k] = resident.value<T>(window.start + in_window[k]);
            }
            Sum sum;
#pragma unroll
            for (u32 k = 0; k < 4; ++k) {
                const T x = resident_values.values[k];
                const T y = streamed_values.values[k];
                if (hits[k]) sum.accumulate(Commutes || a_is_resident ? multiply(x, y) : multiply(y, x));
            }
            return sum;
        };

        for (u32 first = ItemTeam::rank() / WARP * batch; first < item.tasks;) {
            const Task task = lane() < batch && first + lane() < item.tasks ? tasks[first + lane()] : Task{};
            Span span = task.streamed;
            if (WINDOWED && window.start != whole.start)
                span = drop_below(streamed.indices, span, resident.first_index(window));
            if (WINDOWED && window.length != rest.length)
                span = drop_above(streamed.indices, span, resident.last_index(window));
            Sum sum = stream(table, streamed.indices, span, sum_hits);
            if constexpr (Fused) {
                total.accumulate(sum);
            } else if (has_value(sum)) {
                // An entry that is alive already has a sum from an earlier window.
                if (job.mark_alive(task.position) && WINDOWED && job.sums)
                    sum.accumulate(static_cast<T*>(job.sums)[task.position]);
                store(job, task.position, sum.value);
                store_mirror(job, task.position, task.mirror, sum.value);
            }
            if constexpr (WARPS == 1) first += batch;
            else first = warp_shuffle(lane() == 0 ? atomicAdd(&next_task, batch) : 0, 0);
        }

        if (!WINDOWED || window.length == rest.length) break;
        rest = {rest.start + window.length, rest.length - window.length};
        ItemTeam::sync();
    }
    if constexpr (Fused) total.publish(job);
}
