// phase3: a team of threads takes one item. It loads the item's resident vector into a table, a window at a time if
// it is too long, and streams the item's tasks past it. The cost is the resident length plus the streamed lengths.
//
// Prelude: those of dot3_bucket.cuh and dot3_merge.cuh; BucketNumber, BlockThreads, TeamThreads and TableBytes.
#include "dot3_stream.cuh"
#include "dot3_table.cuh"

extern __shared__ uint4 dynamic_shared[];

constexpr Bucket OWN = Bucket(BucketNumber);
constexpr bool WINDOWED = OWN == WideBitmap || OWN == WideHash;
using OwnTeam = Team<TeamThreads>;
using Table = Either<OWN == Dense, DenseTable,
                     Either<OWN == Search, SearchTable,
                            Either<OWN == BlockBitmap || OWN == WideBitmap, BitmapTable<OwnTeam, TableBytes>,
                                   HashTable<OwnTeam, TableBytes>>>>;

KERNEL(phase3, BlockThreads, 1024 / BlockThreads)(Job job, const Item* items, u64 item_count, const Task* all_tasks) {
    constexpr u32 WARPS = TeamThreads / WARP;
    __shared__ u32 next_task;
    u64 team = thread_in_grid() / TeamThreads;
    if (team >= item_count) return;
    Item item = items[team];
    const Task* tasks = all_tasks + item.first_task;
    bool near_resident = NearDense || (!FarDense && item.near_resident);
    const Operand resident = near_resident ? job.near : job.far;
    const u32* streamed_indices = near_resident ? job.far.indices : job.near.indices;
    const Span whole = resident.span<OWN == Dense>(item.slot);
    // A block's warps draw batches as they finish, and these are small enough for each warp to draw a few.
    const u32 batch = WARPS == 1 ? WARP : least(divide_up<u32>(item.tasks, 2 * WARPS), WARP);

    Table table{reinterpret_cast<u32*>(dynamic_shared) + threadIdx.x / TeamThreads * (TableBytes / 4)};
    Total total;
    for (Span rest = whole;;) {
        if (WARPS > 1 && threadIdx.x == 0) next_task = WARPS * batch;
        const Span window = {rest.start, table.load(resident, rest)};
        auto fold = [&](const bool (&hits)[4], const u32(&in_window)[4], Offset streamed) {
            Offset near[4], far[4];
#pragma unroll
            for (u32 k = 0; k < 4; ++k) {
                near[k] = near_resident ? window.start + in_window[k] : streamed + k;
                far[k] = near_resident ? streamed + k : window.start + in_window[k];
            }
            Sum sum;
            take_four(job, sum, hits, near, far);
            return sum;
        };
        for (u32 first = OwnTeam::rank() / WARP * batch; first < item.tasks;) {
            Task task = lane() < batch && first + lane() < item.tasks ? tasks[first + lane()] : Task{};
            Span span = task.streamed;
            if (WINDOWED && window.start != whole.start)
                span = drop_below(streamed_indices, span, resident.first(window));
            if (WINDOWED && window.length != rest.length)
                span = drop_above(streamed_indices, span, resident.last(window));
            Sum sum = stream(table, streamed_indices, span, fold);
            if constexpr (Fused) {
                total.take(sum);
            } else if (has_value(sum)) {
                if (job.revive(task.position) && WINDOWED && job.sums)
                    sum.take(static_cast<T*>(job.sums)[task.position]);
                store(job, task.position, sum.value);
                store_image(job, task.position, task.image, sum.value);
            }
            if constexpr (WARPS == 1) first += batch;
            else first = warp_read(lane() == 0 ? atomicAdd(&next_task, batch) : 0, 0);
        }
        if (!WINDOWED || window.length == rest.length) break;
        rest = {rest.start + window.length, rest.length - window.length};
        OwnTeam::wait();
    }
    if constexpr (Fused) total.publish(job);
}
