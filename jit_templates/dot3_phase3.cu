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

using Four = Several<T, 4>;

/// The values of an aligned quad. Taking all four costs one request to L2, where taking each hit's would cost several.
__device__ inline Four four_values(const Operand& operand, Offset position) {
    if (Irregular && !operand.values) {
        T iso = from_bits<T>(operand.iso);
        return {iso, iso, iso, iso};
    }
    return load_several<4>(static_cast<const T*>(operand.values) + position);
}

KERNEL(phase3, BlockThreads, 1024 / BlockThreads)(Job job, const Item* items, u64 item_count, const Task* all_tasks) {
    constexpr u32 WARPS = TeamThreads / WARP;
    __shared__ u32 next_task;
    u64 team = thread_in_grid() / TeamThreads;
    if (team >= item_count) return;
    Item item = items[team];
    const Task* tasks = all_tasks + item.first_task;
    bool near_resident = NearDense || (!FarDense && item.near_resident);
    const Operand resident = near_resident ? job.near : job.far;
    const Operand streamed = near_resident ? job.far : job.near;
    const Span whole = resident.span<OWN == Dense>(item.slot);
    // A block's warps draw batches as they finish, and these are small enough for each warp to draw a few.
    const u32 batch = WARPS == 1 ? WARP : least(divide_up<u32>(item.tasks, 2 * WARPS), WARP);

    Table table{reinterpret_cast<u32*>(dynamic_shared) + threadIdx.x / TeamThreads * (TableBytes / 4)};
    Total total;
    for (Span rest = whole;;) {
        if (WARPS > 1 && threadIdx.x == 0) next_task = WARPS * batch;
        const Span window = {rest.start, table.load(resident, rest)};
        auto fold = [&](const bool (&hits)[4], const u32(&in_window)[4], Offset position) {
            Four held = {}, passing = {};
            if constexpr (!Counting) {
                if (hits[0] | hits[1] | hits[2] | hits[3]) passing = four_values(streamed, position);
#pragma unroll
                for (u32 k = 0; k < 4; ++k)
                    if (hits[k]) held.values[k] = resident.value<T>(window.start + in_window[k]);
            }
            Sum sum;
#pragma unroll
            for (u32 k = 0; k < 4; ++k) {
                T x = held.values[k], y = passing.values[k];
                if (hits[k]) sum.take(Commutes || near_resident ? multiply(x, y) : multiply(y, x));
            }
            return sum;
        };
        for (u32 first = OwnTeam::rank() / WARP * batch; first < item.tasks;) {
            Task task = lane() < batch && first + lane() < item.tasks ? tasks[first + lane()] : Task{};
            Span span = task.streamed;
            if (WINDOWED && window.start != whole.start)
                span = drop_below(streamed.indices, span, resident.first(window));
            if (WINDOWED && window.length != rest.length)
                span = drop_above(streamed.indices, span, resident.last(window));
            Sum sum = stream(table, streamed.indices, span, fold);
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
