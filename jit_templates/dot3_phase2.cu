// phase2: gives each group of tasks a bucket, cuts it into items of even work, and gathers its tasks.
// Nothing here depends on the semiring.
//
// Prelude: that of dot3_bucket.cuh.
#include "dot3_bucket.cuh"
#include "dot3_route.cuh"

/// Indices that one item streams: for a warp, for a block, and for a block that fills a multiprocessor.
constexpr u32 WARP_WORK = 1 << 12, BLOCK_WORK = 1 << 17, WIDE_WORK = 1 << 20;
/// A search costs about this many insertions into a table, per index streamed.
constexpr u32 SEARCH_COST = 2;
constexpr u32 PLAN_BLOCK = 1024;

struct Plan {
    Bucket bucket;
    u32 tasks_per_item;
};

__device__ inline Plan choose(const Job& job, u64 group, u32 tasks, u64 work) {
    auto plan = [&](Bucket bucket, u64 item_work) {
        u32 items = least<u64>(work / item_work + 1, tasks);
        return Plan{bucket, least<u32>(divide_up<u64>(tasks, items), 1u << 30)};
    };
    if (group == SPLIT_GROUP) return {Split, 1};
    if (NearDense || FarDense) return plan(Dense, WARP_WORK);

    bool near = group <= job.mask.vectors;
    const Operand& operand = near ? job.near : job.far;
    Span resident = operand.span<false>(near ? group - 1 : group - 1 - job.mask.vectors);
    u64 length = resident.length;
    if (work * SEARCH_COST < length) return plan(Search, WARP_WORK / 8);
    bool fits_warp = length <= hash_capacity(WarpTableBytes);
    if (fits_warp && work < WARP_WORK) return plan(WarpHash, WARP_WORK);
    u64 span = operand.last(resident) - operand.first(resident) + 1;
    if (span <= bitmap_span(BitmapBytes) && length <= MOST_POSITIONS)
        return plan(BlockBitmap, most<u64>(BLOCK_WORK, 4 * length));
    if (fits_warp) return plan(WarpHash, WARP_WORK);
    if (length <= hash_capacity(HashBytes)) return plan(BlockHash, BLOCK_WORK);

    // What does not fit is taken in windows, and every task is cut to every window by two searches.
    u64 bitmaps = most(divide_up<u64>(span, bitmap_span(WideTableBytes)), divide_up<u64>(length, MOST_POSITIONS));
    u64 hashes = divide_up<u64>(length, hash_capacity(WideTableBytes)), windows = least(bitmaps, hashes);
    if (windows > 1 && work / tasks < 8 * windows) return plan(Search, WARP_WORK / 8);
    return plan(bitmaps <= hashes ? WideBitmap : WideHash, most<u64>(WIDE_WORK, 4 * length));
}

/// A thread's group, and its place among those of its block.
struct Group {
    u64 number;
    u32 tasks = 0, items = 0;
    Plan plan = {};

    __device__ Group(const Job& job, u64 groups) : number(thread_in_grid()) {
        u64 tally = number < groups ? job.tallies[number] : 0;
        tasks = u32(tally);
        if (tasks == 0) return;
        plan = choose(job, number, tasks, most<u64>(tally >> 32, tasks) * WORK_UNIT);
        items = divide_up<u64>(tasks, plan.tasks_per_item);
    }
};

/// Counts the tasks and items of each bucket.
KERNEL(count_items, PLAN_BLOCK)(Job job, u64 groups) {
    __shared__ Offset tasks[BUCKETS], items[BUCKETS];
    if (threadIdx.x < BUCKETS) tasks[threadIdx.x] = items[threadIdx.x] = 0;
    __syncthreads();
    Group group(job, groups);
    if (group.tasks) {
        atomicAdd(&tasks[group.plan.bucket], Offset(group.tasks));
        atomicAdd(&items[group.plan.bucket], Offset(group.items));
    }
    __syncthreads();
    if (threadIdx.x < BUCKETS && tasks[threadIdx.x]) {
        atomicAdd(&job.status->tasks[threadIdx.x], u64(tasks[threadIdx.x]));
        atomicAdd(&job.status->items[threadIdx.x], u64(items[threadIdx.x]));
    }
}

/// Writes the items, bucket after bucket, and turns each tally into the place of the group's first task.
KERNEL(place_items, PLAN_BLOCK)(Job job, u64 groups, Item* items) {
    __shared__ Offset counts[BUCKETS + 1];
    __shared__ u64 bases[BUCKETS + 1];
    if (threadIdx.x <= BUCKETS) counts[threadIdx.x] = 0;
    __syncthreads();
    Group group(job, groups);
    u64 first_item = 0, first_task = 0;
    if (group.tasks) {
        first_item = atomicAdd(&counts[group.plan.bucket], Offset(group.items));
        first_task = atomicAdd(&counts[BUCKETS], Offset(group.tasks));
    }
    __syncthreads();
    if (u32 k = threadIdx.x; k <= BUCKETS && counts[k]) {
        u64 base = atomicAdd(k < BUCKETS ? &job.status->items_placed[k] : &job.status->tasks_placed, u64(counts[k]));
        for (u32 earlier = 0; earlier < k % BUCKETS; ++earlier) base += job.status->items[earlier];
        bases[k] = base;
    }
    __syncthreads();
    if (!group.tasks) return;
    job.tallies[group.number] = first_task += bases[BUCKETS];
    bool near = group.number <= job.mask.vectors;
    u32 slot = group.number - 1 - (near ? 0 : job.mask.vectors), share = group.plan.tasks_per_item;
    for (u32 k = 0; k < group.items; ++k)
        items[bases[group.plan.bucket] + first_item + k] = {first_task + k * share, slot,
                                                            least(share, group.tasks - k * share), near};
}

/// This lane's dots as phase1 left them. Returns false if the warp's tile has none that wait.
__device__ inline bool waiting_dots(const Job& job, Dot (&dots)[TILE_WORDS]) {
    uint4 quad = __ldg(reinterpret_cast<const uint4*>(job.waiting) + own_tile());
    u32 waiting[TILE_WORDS] = {quad.x, quad.y, quad.z, quad.w};
    if (!(quad.x | quad.y | quad.z | quad.w)) return false;
    own_dots(job, Triangle(job), dots);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) dots[k].open = waiting[k] >> lane() & 1;
    return true;
}

/// The tally that phase1 makes itself when it is `Sorted`.
KERNEL(tally_tasks, BLOCK)(Job job) {
    Dot dots[TILE_WORDS];
    if (!waiting_dots(job, dots)) return;
#pragma unroll
    for (const Dot& dot : dots) tally(job, dot);
}

__device__ inline void write_task(EntryTask& place, EntryTask task) { place = task; }
__device__ inline void write_task(FusedTask& place, EntryTask task) { place = {task.streamed}; }

/// The order of tasks within a group varies from run to run. No result depends on it.
KERNEL(gather_tasks, BLOCK)(Job job, Task* tasks) {
    Dot dots[TILE_WORDS];
    if (!waiting_dots(job, dots)) return;
    Span streamed[TILE_WORDS];
    u32 fellows[TILE_WORDS];
    Offset places[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Route way = route(job, dots[k]);
        // A split task finds both of its vectors again from its entry.
        streamed[k] = way.group == SPLIT_GROUP ? Span{dots[k].position} : way.streamed;
        fellows[k] = fellow_lanes(dots[k], way);
        if (dots[k].open && !(fellows[k] & low_bits(lane())))
            places[k] = atomicAdd(job.tallies + way.group, u64(__popc(fellows[k])));
    }
    Balance balance;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const Dot& dot = dots[k];
        Offset place = warp_read(places[k], __ffs(fellows[k]) - 1) + __popc(fellows[k] & low_bits(lane()));
        if (dot.open)
            write_task(tasks[place],
                       {streamed[k], dot.position, balance.image(job, dot.position, dot.vector, dot.index)});
    }
    balance.publish(job);
}
