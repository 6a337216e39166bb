// The steps of the row-wise product that see no values. Prelude: that of saxpy/job.cuh.
#include "saxpy/task.cuh"

/// The terms of each entry of the left operand.
KERNEL(count_terms, BLOCK)(const u32* left_indices, u64 entries, const Offset* right_offsets, u32* counts) {
    u64 entry = thread_in_grid();
    if (entry < entries) counts[entry] = right_offsets[left_indices[entry] + 1] - right_offsets[left_indices[entry]];
}

/// `sums.before(positions[k])`, or with null positions `sums.before(k)`.
KERNEL(list_sums, BLOCK)(Running sums, const Offset* positions, u64 count, u64* out) {
    u64 k = thread_in_grid();
    if (k < count) out[k] = sums.before(positions ? positions[k] : k);
}

/// The first `MAX_TEAMS` bins are for the teams of saxpy/light.cu: bin `k` takes up to `TEAM_TERMS << k` terms.
constexpr u32 TEAM_TERMS = 8, MAX_TEAMS = 11;
/// The vectors for saxpy/heavy.cu, and the tasks of saxpy/task.cuh.
constexpr u32 HEAVY_BIN = MAX_TEAMS, TASK_BIN = HEAVY_BIN + 1;
/// The counter `HAS_SUMS` is not zero if some vector has several entries in the left operand, and `HAS_PARTS` if some
/// vector is shared among several tasks.
constexpr u32 HAS_SUMS = TASK_BIN + 1, HAS_PARTS = HAS_SUMS + 1, COUNTERS = HAS_PARTS + 1;
constexpr u32 BIN_BLOCK = 1024;

/// The limits of `suits_team`. Past `MAX_COLLIDING_TERMS`, a vector's entries seldom fit in a hash table.
constexpr u64 FEW_TERMS = 256, MAX_TEAM_WINDOW_TERMS = 200, MAX_COLLIDING_TERMS = 2048;
constexpr u32 COLLISION_SAMPLES = 2, COLLISION_STEPS = 16;

/// A vector is shared among tasks of about so many terms: fewer in a small product, so that it still fills the GPU.
constexpr u64 MIN_TASK_TERMS = 2048, MAX_TASK_TERMS = 16384, WANTED_TASKS = 16384;
constexpr u64 MIN_TASK_WIDTH = 64, MAX_PARTS = 65535;
/// Each time a task walks over its terms, one warp reads all of the vector's entries in the left operand. So a vector
/// is sorted instead if it has more than `MAX_TASK_ENTRIES` of those, or if its walks would read more than
/// `MAX_READS_PER_TERM` of them for each term.
constexpr u64 MAX_TASK_ENTRIES = 8192, MAX_READS_PER_TERM = 3;
/// About how many entries window.cu adds up in one walk.
constexpr u64 SUMS_PER_WALK = 512;

/// The bin of a vector, and how many places it takes there: one, or its number of tasks.
struct Route {
    u32 bin, count;
};

/// Guesses whether many terms share an index, as in a mesh. It merges the first terms of two neighbouring entries, at a
/// few places. One match says nothing, since every neighbour in an undirected graph leads back to the vertex itself.
__device__ inline bool terms_collide(const Job& job, u32 vector, u32 entries) {
    for (u32 sample = 0; sample < COLLISION_SAMPLES && entries > 1; ++sample) {
        const Offset entry = job.left_offsets[vector] + u64(entries - 1) * sample / COLLISION_SAMPLES;
        const Span one = job.right_vector(entry);
        const Span next = job.right_vector(entry + 1);
        u32 matches = 0;
        for (u32 i = 0, j = 0; i < one.length && j < next.length && i + j < COLLISION_STEPS;) {
            const u32 x = __ldg(job.right_indices + one.start + i);
            const u32 y = __ldg(job.right_indices + next.start + j);
            if (x == y && ++matches == 2) return true;
            i += x <= y;
            j += y <= x;
        }
    }
    return false;
}

/// True if the vector should go to light.cu, which sorts every term. That is best if there are few terms, or if they
/// are far apart and few of them share an index.
__device__ inline bool suits_team(const Job& job, u32 vector, u32 entries, u64 terms) {
    if (terms <= FEW_TERMS) return true;
    const bool is_sparse = terms < MAX_TEAM_WINDOW_TERMS * divide_up<u64>(job.width, WINDOW);
    return is_sparse && (terms > MAX_COLLIDING_TERMS || !terms_collide(job, vector, entries));
}

/// About how many times a vector's entries in the left operand are walked, if it is one task.
__device__ inline u64 count_walks(u64 terms, u64 width) {
    // hash.cu walks each piece once to count its entries and once to write them.
    if (!suits_windows(terms, width)) return 2 * (terms / PIECE_TERMS);
    // window.cu walks once to mark each window, and once more whenever its room for sums is full.
    const u64 windows = width / WINDOW;
    const u64 max_entries = min_of(terms, width);
    return windows + max_entries / SUMS_PER_WALK;
}

__device__ inline Route route(const Job& job, u32 vector, u64 entries, u64 terms, u64 all_terms, u32 teams) {
    // A team also reads the left operand's entries that have no terms.
    const u64 team_work = max_of(terms, entries / 8);
    const bool fits_team = teams > 0 && team_work <= TEAM_TERMS << (teams - 1);
    const Route to_team = {32u - __clz(u32(team_work - 1) / TEAM_TERMS), 1};
    if (fits_team && suits_team(job, vector, entries, terms)) return to_team;

    const u64 task_terms = min_of(max_of(all_terms / WANTED_TASKS, MIN_TASK_TERMS), MAX_TASK_TERMS);
    const u64 parts = min_of(divide_up(terms, task_terms), min_of(divide_up(job.width, MIN_TASK_WIDTH), MAX_PARTS));
    const u64 reads = (count_walks(terms, job.width) + parts - 1) * entries;
    const bool rereads_too_much = entries > WARP && reads > MAX_READS_PER_TERM * terms;
    if (entries > MAX_TASK_ENTRIES || rereads_too_much) return fits_team ? to_team : Route{HEAVY_BIN, 1};
    return {TASK_BIN, u32(parts)};
}

/// What the second run of `fill_bins` writes.
struct Lists {
    /// The vectors of the teams' bins one after another, and then the heavy ones.
    u32* vectors;
    u64* heavy_terms;
    Task* tasks;
};

/// Counts the vectors that have terms into `sizes`, which has room for twice the counters and begins clear. `teams` is
/// the number of the teams' bins in use. With `lists`, it is the second run, which knows the sizes and lists the bins.
KERNEL(fill_bins, BIN_BLOCK)(Job job, u64 vectors, u64 teams, u32* sizes, Lists lists) {
    __shared__ u32 counts[COUNTERS];
    if (threadIdx.x < COUNTERS) counts[threadIdx.x] = 0;
    __syncthreads();
    const u64 vector = thread_in_grid();
    const u64 terms = vector < vectors ? job.first_term(vector + 1) - job.first_term(vector) : 0;
    const u64 entries = terms ? job.left_offsets[vector + 1] - job.left_offsets[vector] : 0;
    const Route to = terms ? route(job, vector, entries, terms, job.first_term(vectors), teams) : Route{};
    if (warp_ballot(entries > 1) && lane() == 0) atomicOr(counts + HAS_SUMS, 1u);
    if (to.count > 1) atomicOr(counts + HAS_PARTS, 1u);
    const u32 place_in_block = terms ? atomicAdd(counts + to.bin, to.count) : 0;
    __syncthreads();

    // Each count becomes the place at which the block's share of that bin begins.
    __shared__ u32 bin_starts[COUNTERS];
    if (const u32 bin = threadIdx.x; bin < COUNTERS && counts[bin]) {
        counts[bin] = atomicAdd(sizes + (lists.vectors ? COUNTERS : 0) + bin, counts[bin]);
        bin_starts[bin] = 0;
        for (u32 earlier = 0; lists.vectors && earlier < bin; ++earlier) bin_starts[bin] += sizes[earlier];
    }
    __syncthreads();
    if (!lists.vectors || !terms) return;
    const u32 place = counts[to.bin] + place_in_block;
    if (to.bin == TASK_BIN) {
        for (u32 part = 0; part < to.count; ++part) lists.tasks[place + part] = {u32(vector), u16(part), u16(to.count)};
        return;
    }
    lists.vectors[bin_starts[to.bin] + place] = vector;
    if (to.bin == HEAVY_BIN) lists.heavy_terms[place] = terms;
}

/// Gives the listed vectors the lengths that they have in a pattern of their own.
KERNEL(copy_lengths, BLOCK)(const u32* list, u64 count, const Offset* offsets, u32* lengths) {
    u64 k = thread_in_grid();
    if (k < count) lengths[list[k]] = offsets[k + 1] - offsets[k];
}
