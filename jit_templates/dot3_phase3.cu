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
              Either<OWN == BlockBitmap || OWN == WideBitmap, BitmapTable<OwnTeam, TableBytes>, HashTable<OwnTeam, TableBytes>>>>;

template <class AnyTask> __device__ inline Offset entry_of(const AnyTask& task) {
    if constexpr (Fused) return 0;
    else return task.position;
}

#ifndef P3_THREADS
#define P3_THREADS (Counting ? 1536 : 1024)
#endif
KERNEL(phase3, BlockThreads, WINDOWED ? 1 : P3_THREADS / BlockThreads)(Job job, const Item* items, u64 item_count, const Task* all_tasks) {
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
        auto pair = [&](u32 in_window, Offset streamed) {
            Offset held = window.start + in_window;
            return term(job, near_resident ? held : streamed, near_resident ? streamed : held);
        };
        for (u32 first = OwnTeam::rank() / WARP * batch; first < item.tasks;) {
            Task task = lane() < batch && first + lane() < item.tasks ? tasks[first + lane()] : Task{};
            Span span = task;
            if (WINDOWED && window.start != whole.start) span = drop_below(streamed_indices, span, resident.first(window));
            if (WINDOWED && window.length != rest.length) span = drop_above(streamed_indices, span, resident.last(window));
            Sum sum = stream(table, streamed_indices, span, pair);
            if constexpr (Fused) {
                total.take(sum);
            } else if (sum.any) {
                Offset entry = entry_of(task);
                if (job.revive(entry) && WINDOWED && job.sums) sum.take(static_cast<T*>(job.sums)[entry]);
                store(job, entry, sum.value);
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
