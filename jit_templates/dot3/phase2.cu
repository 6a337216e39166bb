// phase2 of C<M> = A B' sorts the long dot products, or tasks, by their resident vector. The tasks of one vector are a
// group. Each group is given a bucket, which is the kernel of phase3 that suits it, and is cut into items of about
// equal work, each for one warp or block. The kernels run in the order `tally_tasks` (unless phase1 has made the
// tallies), `count_items`, `place_items`, `gather_tasks`. Nothing here depends on the semiring.
//
// When values are read, the streamed operand is too large for L2, and each of its vectors is streamed for many groups.
// So if `Swept`, a group's tasks are kept in the order of their streamed vectors, and phase3 runs the items in stages:
// first the early items of every group, then the later ones. The items that run together then stream the same part of
// the operand, and find it in L2.
//
// Preconditions: phase1 has marked the waiting entries.
// Cost: two passes over the groups, and up to two over the tiles of the mask that have waiting entries.
// Prelude: that of dot3/job.cuh, Swept, and the bytes of shared memory that each kind of table has: WarpHashBytes,
// BlockBitmapBytes, BlockHashBytes, WideBitmapBytes and WideHashBytes.
#include "common/scan.cuh"
#include "dot3/bucket.cuh"
#include "dot3/route.cuh"

/// The indices that one item streams: for a warp, for a block, and for a block that fills a multiprocessor.
constexpr u32 WARP_WORK = 1 << 12;
constexpr u32 BLOCK_WORK = 1 << 17;
constexpr u32 WIDE_WORK = 1 << 20;
/// With values, a short task costs far more than its indices, so a wide item also has about this many tasks at most.
constexpr u32 WIDE_TASKS = 1536;
/// For each index streamed, a search costs about as much as this many insertions into a table.
constexpr u32 SEARCH_COST = 2;
constexpr u32 PLAN_BLOCK = 1024;
constexpr u32 USED_STAGES = Swept ? STAGES : 1;
/// There is a list of items for each stage of each bucket.
constexpr u32 LISTS = BUCKETS * STAGES;

struct Plan {
    Bucket bucket;
    u32 tasks_per_item;
};

/// The plan for a group whose `tasks` stream `work` indices in all.
__device__ inline Plan choose_plan(const Job& job, u64 group, u32 tasks, u64 work) {
    auto plan = [&](Bucket bucket, u64 item_work) {
        const u32 items = min_of<u64>(work / item_work + 1, tasks);
        return Plan{bucket, min_of<u32>(divide_up<u64>(tasks, items), 1u << 30)};
    };
    if (group == SPLIT_GROUP) return {Split, 1};
    if (ADense || BDense) return plan(Dense, WARP_WORK);

    const bool a_is_resident = group <= job.mask.vectors;
    const Operand& operand = a_is_resident ? job.a : job.b;
    const Span resident = operand.span<false>(a_is_resident ? group - 1 : group - 1 - job.mask.vectors);
    const u64 length = resident.length;
    if (work * SEARCH_COST < length) return plan(Search, WARP_WORK / 8);
    const bool fits_warp = length <= hash_capacity(hash_slots(WarpHashBytes));
    if (fits_warp && work < WARP_WORK) return plan(WarpHash, WARP_WORK);
    const u64 range = operand.last_index(resident) - operand.first_index(resident) + 1;
    const u64 as_bitmap = bitmap_bytes(range, length);
    if (as_bitmap <= BlockBitmapBytes && length <= MAX_POSITIONS)
        return plan(BlockBitmap, max_of<u64>(BLOCK_WORK, 4 * length));
    if (fits_warp) return plan(WarpHash, WARP_WORK);
    if (length <= hash_capacity(hash_slots(BlockHashBytes))) return plan(BlockHash, BLOCK_WORK);

    // A vector that fits no table is taken in windows, and every task is cut to every window by two searches.
    const u64 bitmaps = max_of(divide_up<u64>(as_bitmap, WideBitmapBytes), divide_up<u64>(length, MAX_POSITIONS));
    const u64 hashes = divide_up<u64>(length, hash_capacity(hash_slots(WideHashBytes)));
    const u64 windows = min_of(bitmaps, hashes);
    if (windows > 1 && work / tasks < 8 * windows) return plan(Search, WARP_WORK / 8);
    const u64 item_work = Counting ? WIDE_WORK : min_of<u64>(WIDE_WORK, work / tasks * WIDE_TASKS);
    return plan(bitmaps <= hashes ? WideBitmap : WideHash, max_of<u64>(item_work, 4 * length));
}

/// The group of this thread, with its plan.
struct Group {
    u64 number;
    u32 tasks = 0;
    u32 items = 0;
    Plan plan = {};

    __device__ Group(const Job& job, u64 groups) : number(thread_in_grid()) {
        const u64 tally = number < groups ? job.tallies[number] : 0;
        tasks = u32(tally);
        if (tasks == 0) return;
        plan = choose_plan(job, number, tasks, max_of<u64>(tally >> 32, tasks) * WORK_UNIT);
        items = divide_up<u64>(tasks, plan.tasks_per_item);
    }

    /// The list that a stage's items go to.
    __device__ u32 list(u32 stage) const { return plan.bucket * STAGES + stage; }

    /// How many of the group's items run before `stage`. They are spread evenly over the stages, and a group's only
    /// item goes in the middle stage.
    __device__ u32 items_before(u32 stage) const { return (u64(stage) * items + (USED_STAGES - 1) / 2) / USED_STAGES; }
    __device__ u32 items_in(u32 stage) const { return items_before(stage + 1) - items_before(stage); }

    /// Adds the items to the counts of their lists.
    __device__ void count_into(Offset (&counts)[LISTS]) const {
        for (u32 stage = 0; items && stage < USED_STAGES; ++stage)
            if (items_in(stage)) atomicAdd(&counts[list(stage)], Offset(items_in(stage)));
    }
};

/// Counts the tasks of each bucket, and the items of each list, into the status.
KERNEL(count_items, PLAN_BLOCK)(Job job, u64 groups) {
    __shared__ Offset tasks[BUCKETS], items[LISTS];
    const u32 k = threadIdx.x;
    if (k < BUCKETS) tasks[k] = 0;
    if (k < LISTS) items[k] = 0;
    __syncthreads();
    const Group group(job, groups);
    if (group.tasks) atomicAdd(&tasks[group.plan.bucket], Offset(group.tasks));
    group.count_into(items);
    __syncthreads();
    if (k < BUCKETS && tasks[k]) atomicAdd(&job.status->tasks[k], u64(tasks[k]));
    if (k < LISTS && items[k]) atomicAdd(&job.status->items[k], u64(items[k]));
}

/// Writes the items, list after list, and turns each tally into the place of the group's first task.
KERNEL(place_items, PLAN_BLOCK)(Job job, u64 groups, Item* items) {
    // These first count the block's tasks and its items of each list, and then say where the next of each goes.
    __shared__ Offset task_cursor, item_cursors[LISTS];
    __shared__ Offset list_sizes[LISTS];
    const u32 k = threadIdx.x;
    if (k == LISTS) task_cursor = 0;
    if (k < LISTS) {
        item_cursors[k] = 0;
        list_sizes[k] = job.status->items[k];
    }
    __syncthreads();
    const Group group(job, groups);
    u64 first_task = group.tasks ? atomicAdd(&task_cursor, Offset(group.tasks)) : 0;
    group.count_into(item_cursors);
    __syncthreads();
    if (k == LISTS && task_cursor) task_cursor = atomicAdd(&job.status->tasks_placed, u64(task_cursor));
    if (k < LISTS && item_cursors[k]) {
        Offset cursor = atomicAdd(&job.status->items_placed[k], u64(item_cursors[k]));
        for (u32 earlier = 0; earlier < k; ++earlier) cursor += list_sizes[earlier];
        item_cursors[k] = cursor;
    }
    __syncthreads();
    if (!group.tasks) return;
    first_task += task_cursor;
    job.tallies[group.number] = first_task;
    const bool a_is_resident = group.number <= job.mask.vectors;
    const u32 vector = group.number - 1 - (a_is_resident ? 0 : job.mask.vectors);
    const u32 share = group.plan.tasks_per_item;
#pragma unroll 1
    for (u32 stage = 0; stage < USED_STAGES; ++stage) {
        if (!group.items_in(stage)) continue;
        Item* next = items + atomicAdd(&item_cursors[group.list(stage)], Offset(group.items_in(stage)));
        for (u32 item = group.items_before(stage); item < group.items_before(stage + 1); ++item)
            *next++ = {first_task + item * share, vector, min_of(share, group.tasks - item * share), a_is_resident};
    }
}

/// Finds this lane's dot products, and marks as pending those that phase1 left waiting. Returns false if no entry of
/// the warp's tile is waiting.
__device__ inline bool waiting_dots(const Job& job, Dot (&dots)[TILE_WORDS]) {
    const uint4 quad = __ldg(reinterpret_cast<const uint4*>(job.waiting) + warp_tile());
    const u32 waiting[TILE_WORDS] = {quad.x, quad.y, quad.z, quad.w};
    if (!(quad.x | quad.y | quad.z | quad.w)) return false;
    lane_dots(job, Triangle(job), dots);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) dots[k].pending = waiting[k] >> lane() & 1;
    return true;
}

/// Makes the tallies, which phase1 makes itself when it is `Sorted`.
KERNEL(tally_tasks, BLOCK)(Job job) {
    Dot dots[TILE_WORDS];
    if (!waiting_dots(job, dots)) return;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) tally(job, k, dots[k]);
}

__device__ inline void write_task(EntryTask& place, EntryTask task) { place = task; }
__device__ inline void write_task(FusedTask& place, EntryTask task) { place = {task.streamed}; }

/// Writes each task among those of its group. No result depends on their order there. The tasks of a vector of B arrive
/// nearly in order, since they come from different vectors of the mask. Those of a vector of A arrive all at once, so
/// if `Swept` they are placed by `ranks`, the scan of `waiting_for_a`.
KERNEL(gather_tasks, BLOCK)(Job job, Scan ranks, Task* tasks) {
    Dot dots[TILE_WORDS];
    if (!waiting_dots(job, dots)) return;
    Span streamed[TILE_WORDS];
    u32 peers[TILE_WORDS];
    Offset places[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Route route = route_of(job, dots[k]);
        // A split task holds the position of its entry, from which it finds both vectors again.
        streamed[k] = route.group == SPLIT_GROUP ? Span{dots[k].position} : route.streamed;
        peers[k] = peer_lanes(dots[k], route);
        // Of the lanes whose tasks go to one group, the first reserves places for them all.
        if (!dots[k].pending || peers[k] & low_bits(lane())) continue;
        if (Swept && route.a_is_resident) {
            const Offset before_group = ranks.rank(job.waiting_for_a, job.mask.span(dots[k].vector).start);
            places[k] = job.tallies[route.group] + ranks.rank(job.waiting_for_a, dots[k].position) - before_group;
        } else {
            places[k] = atomicAdd(job.tallies + route.group, u64(__popc(peers[k])));
        }
    }
    MirrorBalance balance;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const Dot& dot = dots[k];
        const Offset place = warp_shuffle(places[k], __ffs(peers[k]) - 1) + __popc(peers[k] & low_bits(lane()));
        if (dot.pending)
            write_task(tasks[place],
                       {streamed[k], dot.position, balance.find_mirror(job, dot.position, dot.vector, dot.index)});
    }
    balance.publish(job);
}
