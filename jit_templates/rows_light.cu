// Vectors of a row-wise product whose terms fit in shared memory. A team of threads takes each: once to count its
// distinct indices in a hash table, and once to sort its terms (Batcher's bitonic network) and fold them.
//
// Prelude: those of rows.cuh and sum.cuh; multiply(left, right); Stores, unless the result is iso; TeamThreads, which
// is 1, 32 or BLOCK; Capacity, the most terms, a power of two; Key, which has room for an index and a term's number.
#include "rows.cuh"
#include "sum.cuh"

constexpr u32 TEAMS = BLOCK / TeamThreads;

__device__ inline u32 member() { return threadIdx.x % TeamThreads; }

__device__ inline void meet() {
    if constexpr (TeamThreads == WARP) __syncwarp();
    if constexpr (TeamThreads == BLOCK) __syncthreads();
}

/// The sum over the members before this one; `total` is the sum over all.
__device__ inline u32 team_sum_before(u32 mine, u32& total) {
    if constexpr (TeamThreads == BLOCK) return block_sum_before(mine, total);
    u32 running = TeamThreads == WARP ? warp_running_sum(mine) : mine;
    total = TeamThreads == WARP ? warp_read(running, WARP - 1) : mine;
    return running - mine;
}

/// Where item `k` of this team is among the block's, `Size` to a team. Lone threads interleave, for the banks' sake.
template <u32 Size> __device__ inline u32 at(u32 k) {
    return TeamThreads == 1 ? k * TEAMS + threadIdx.x : threadIdx.x / TeamThreads * Size + k;
}

/// The least power of two that is at least `count`, which is not zero.
__device__ inline u32 padded(u32 count) { return 1u << (32 - __clz(count - 1)); }

KERNEL(count_indices, BLOCK)(Job job, const u32* list, u64 count, u32* lengths) {
    __shared__ u32 table[TEAMS * 2 * Capacity];
    if (thread_in_grid() / TeamThreads >= count) return;
    u32 vector = list[thread_in_grid() / TeamThreads], fresh = 0, total;
    u64 first = job.first_term(vector);
    u32 terms = job.first_term(vector + 1) - first, size = 2 * padded(terms);
    for (u32 k = member(); k < size; k += TeamThreads) table[at<2 * Capacity>(k)] = NONE;
    meet();
    for (u32 k = member(); k < terms; k += TeamThreads) {
        u32 index = job.index(vector, job.term(vector, first + k));
        for (u32 cell = index * 0x9e3779b1u >> 16; index != NONE; ++cell) {
            u32 held = atomicCAS(table + at<2 * Capacity>(cell & (size - 1)), NONE, index);
            fresh += held == NONE;
            if (held == NONE || held == index) break;
        }
    }
    team_sum_before(fresh, total);
    if (member() == 0) lengths[vector] = total;
}

/// `places` is the scan of the vectors' lengths.
KERNEL(sum_terms, BLOCK)(Job job, const u32* list, u64 count, Values<T> left, Values<T> right, Running places,
                         u32* indices, T* sums) {
    constexpr Key ABSENT = ~Key(0);
    __shared__ Key keys[TEAMS * Capacity];
    __shared__ T products[Stores ? TEAMS * Capacity : 1];
    if (thread_in_grid() / TeamThreads >= count) return;
    u32 vector = list[thread_in_grid() / TeamThreads];
    u64 first = job.first_term(vector), place = places.before(vector);
    u32 terms = job.first_term(vector + 1) - first, size = padded(terms);
    auto key = [&](u32 k) -> Key& { return keys[at<Capacity>(k)]; };
    for (u32 k = member(); k < size; k += TeamThreads) {
        Term term = k < terms ? job.term(vector, first + k) : Term{};
        u32 index = k < terms ? job.index(vector, term) : NONE;
        key(k) = index == NONE ? ABSENT : Key(index) * Capacity + k;
        if (Stores && index != NONE) products[at<Capacity>(k)] = multiply(left.at(term.left), right.at(term.right));
    }
    meet();
    for (u32 run = 2; run <= size; run *= 2)
        for (u32 gap = run / 2; gap > 0; gap /= 2) {
            for (u32 pair = member(); pair < size / 2; pair += TeamThreads) {
                u32 low = 2 * pair - (pair & (gap - 1));
                Key x = key(low), y = key(low + gap);
                if ((x > y) == !(low & run)) key(low) = y, key(low + gap) = x;
            }
            meet();
        }
    for (u32 done = 0; done < terms; done += TeamThreads) {
        u32 k = done + member(), total;
        Key own = k < terms ? key(k) : ABSENT;
        bool begins = own != ABSENT && (k == 0 || key(k - 1) / Capacity != own / Capacity);
        u64 target = place + team_sum_before(begins, total);
        place += total;
        if (begins) indices[target] = own / Capacity;
        if (!Stores || !begins) continue;
        Sum sum;
        for (; k < terms && key(k) / Capacity == own / Capacity; ++k)
            sum.take(products[at<Capacity>(key(k) % Capacity)]);
        sums[target] = sum.value;
    }
}
