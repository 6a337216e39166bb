// phase3 of C<M> = A B', for one bucket. A team, which is a warp or a block, takes one item: some dot products that
// have one vector in common. It loads that resident vector into a table, and streams the other vector of each dot
// product past it. A resident vector that is too long for the table is loaded one part, or window, at a time.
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
                                HashTable<ItemTeam, hash_slots(TableBytes)>>;
using Table = Conditional<BUCKET == Dense || BUCKET == Search, TableInPlace<BUCKET == Dense>, SharedTable>;
constexpr u32 WARPS = TeamThreads / WARP;
/// True if the table holds values but is small. More warps then fit on a multiprocessor, and each loads fewer keys at
/// once to save registers.
constexpr bool IS_LIGHT = !Counting && !WINDOWED && sizeof(T) <= 8 && sizeof(Offset) == 4;
constexpr u32 RESIDENT_THREADS = resident_blocks(IS_LIGHT ? 5 : 4) * BLOCK;

/// The tasks that a warp takes at a time, when `done` of them have been taken. A block's warps draw batches as they
/// finish. With values the batches shrink, so that the warps end together.
__device__ inline u32 batch_size(u32 tasks, u32 done) {
    constexpr u32 MIN_BATCH = 6;
    constexpr u32 SHARES = 3;
    if (WARPS == 1) return WARP;
    if (Counting) return min_of(divide_up(tasks, 2 * WARPS), WARP);
    const u32 even_share = divide_up(tasks, WARPS);
    return min_of(max_of((tasks - done) / (SHARES * WARPS), min_of(even_share, MIN_BATCH)), WARP);
}

__device__ inline auto streamer_for(const Table& table, const Operand& streamed, bool a_is_resident) {
    if constexpr (Counting) return Counter<Table>{table, streamed.indices};
    else return Multiplier<Table, IS_LIGHT ? 6 : 8>{table, streamed, a_is_resident};
}

KERNEL(phase3, BlockThreads, RESIDENT_THREADS / BlockThreads)(Job job, const Item* items, u64 item_count,
                                                              const Task* all_tasks) {
    __shared__ u32 next_task;
    // Counting has registers to spare, and is 3% quicker without the shuffle.
    const u32 warp = Counting ? warp_in_block() : uniform_warp_in_block();
    const u32 team_in_block = WARPS == 1 ? warp : 0;
    const u64 team = u64(blockIdx.x) * (BlockThreads / TeamThreads) + team_in_block;
    if (team >= item_count) return;
    const Item item = items[team];
    const Task* tasks = all_tasks + item.first_task;
    const bool a_is_resident = ADense || (!BDense && item.a_is_resident);
    const Operand resident = a_is_resident ? job.a : job.b;
    const Operand streamed = a_is_resident ? job.b : job.a;
    const Span whole = resident.span<BUCKET == Dense>(item.vector);

    Table table{reinterpret_cast<u32*>(dynamic_shared) + team_in_block * (TableBytes / 4)};
    const auto streamer = streamer_for(table, streamed, a_is_resident);
    Total total;
    for (Span rest = whole;;) {
        u32 batch = batch_size(item.tasks, 0);
        if (WARPS > 1 && threadIdx.x == 0) next_task = WARPS * batch;
        const Span window = {rest.start, table.load(resident, rest)};

        for (u32 first = warp % WARPS * batch; first < item.tasks;) {
            const Task task = lane() < batch && first + lane() < item.tasks ? tasks[first + lane()] : Task{};
            Span span = task.streamed;
            if (WINDOWED && window.start != whole.start)
                span = drop_below(streamed.indices, span, resident.first_index(window));
            if (WINDOWED && window.length != rest.length)
                span = drop_above(streamed.indices, span, resident.last_index(window));
            Sum sum = stream(streamer, span);
            if constexpr (Fused) {
                total.accumulate(sum);
            } else if (has_value(sum)) {
                // An entry that is alive already has a sum from an earlier window.
                if (job.mark_alive(task.position) && WINDOWED && job.sums)
                    sum.accumulate(static_cast<T*>(job.sums)[task.position]);
                store(job, task.position, sum.value);
                store_mirror(job, task.position, task.mirror, sum.value);
            }
            batch = batch_size(item.tasks, first);
            if constexpr (WARPS == 1) first += batch;
            else first = warp_shuffle(lane() == 0 ? atomicAdd(&next_task, batch) : 0, 0);
        }

        if (!WINDOWED || warp_ballot(window.length == rest.length)) break;
        rest = {rest.start + window.length, rest.length - window.length};
        ItemTeam::sync();
    }
    if constexpr (Fused) total.publish(job);
}
