// Where the entries of a task go when they leave its accumulator: through the selects and the top-k, and then into the
// result, or in the first run only into a count. An entry that is dropped is never written there.
//
// Prelude: those of walk.cuh and filter.cuh; StoresValues, unless the result is iso.
#pragma once
#include "saxpy/filter.cuh"
#include "saxpy/walk.cuh"

constexpr u32 WARPS = 2, THREADS = WARPS * WARP;

/// Counters that the kernels share. They begin at zero.
struct Progress {
    u32 window_tasks;
    /// The next of the tasks for window.cu that is to be counted, and the next to be written.
    u32 next_to_count, next_to_write;
    u32 max_table_slots;
};

/// Each warp's candidates for a top-k.
struct Candidates {
    /// How many candidates a warp has room for. It is at least 32 more than the top-k keeps.
    u64 capacity;
    u32* indices;
    T* values;
};

/// The parameter of every kernel that runs tasks.
struct Accumulate {
    Job job;
    Values<T> left, right;
    Task* tasks;
    u64 task_count;
    /// The numbers of the tasks that hash.cu leaves to window.cu.
    u32* window_tasks;
    Progress* progress;
    /// The slots that each warp's hash table has room for.
    u64 table_slots;
    /// The first run writes the length of each vector to `lengths`. The second reads their prefix sums from `places`,
    /// and writes the entries.
    u32* lengths;
    Running places;
    u32* indices;
    T* values;
    Filter filter;
    Candidates candidates;
};

/// The warp's number in its block. Coming from a shuffle, it is known to the compiler to be the same in every lane, and
/// so is all that follows from it. That saves a check for divergence at every warp operation.
__device__ inline u32 own_warp() { return warp_shuffle(warp_in_block(), 0); }
__device__ inline u32 warp_in_grid() { return blockIdx.x * WARPS + own_warp(); }

/// The entries of one task, which must come in ascending order of index if it `Writes`. The whole warp calls
/// each method.
template <bool Writes> struct Output {
    const Accumulate& p;
    const Task task;
    /// Where the task's entries begin in the result.
    u64 place = 0;
    /// Where entries go as they come: the result, or for a top-k the warp's list of candidates.
    u32* indices = nullptr;
    T* values = nullptr;
    u32 length = 0;
    /// Once the top-k has k candidates, `bar` is the key of the worst, and a new one's key must be below it. An entry
    /// with an equal key would lose, since it comes later and so has a higher index.
    bool has_bar = false;
    Bits<T> bar = 0;

    __device__ Output(const Accumulate& p, u32 number, Task task) : p(p), task(task) {
        if (!Writes) return;
        place = p.places.before(task.vector);
        if (task.part > 0) {
            u32 earlier = 0;
            for (u32 part = lane(); part < task.part; part += WARP) earlier += p.tasks[number - task.part + part].length;
            place += warp_sum(earlier);
        }
        const u64 own = u64(warp_in_grid()) * p.candidates.capacity;
        indices = must_choose() ? p.candidates.indices + own : p.indices + place;
        values = must_choose() ? p.candidates.values + own : p.values + place;
    }

    /// True if the task may have more entries than its top-k keeps.
    __device__ bool must_choose() const { return KeepsBest && task.length == p.filter.best_count; }

    /// True if no further entry can change the count.
    __device__ bool is_finished() const { return !Writes && KeepsBest && length >= p.filter.best_count; }

    __device__ void take(bool exists, u32 index, T value) {
        exists = exists && p.filter.selects(value, task.vector, index);
        if constexpr (Writes && KeepsBest) exists = exists && (!has_bar || key(value) < bar);
        const u32 votes = warp_ballot(exists);
        if (Writes && exists) {
            const u32 at = length + __popc(votes & low_bits(lane()));
            indices[at] = index;
            if (StoresValues) values[at] = value;
        }
        length += __popc(votes);
        if constexpr (Writes && KeepsBest)
            if (must_choose() && length + WARP > p.candidates.capacity) drop_worst();
    }

    /// Ends the second run of a task.
    __device__ void finish() {
        if constexpr (KeepsBest) {
            if (!must_choose()) return;
            if (length > p.filter.best_count) drop_worst();
            __syncwarp();
            for (u32 k = lane(); k < length; k += WARP) {
                p.indices[place + k] = indices[k];
                p.values[place + k] = values[k];
            }
            __syncwarp();
        }
    }

    /// Ends the first run of a task.
    __device__ void record(u32 number, u32 table_slots) const {
        const u32 kept = KeepsBest ? min_of<u64>(length, p.filter.best_count) : length;
        if (lane() > 0) return;
        p.tasks[number] = {task.vector, task.part, task.parts, kept, table_slots};
        if (task.parts == 1) p.lengths[task.vector] = kept;
        else atomicAdd(p.lengths + task.vector, kept);
    }

    template <class V> __device__ Bits<V> key(V value) const { return p.filter.key(value); }

    /// Leaves the best candidates, in their order, and sets the bar. The key of the last to stay is found a bit
    /// at a time, among the bits in which any two keys differ.
    template <class V = T> __device__ void drop_worst() {
        using Key = Bits<V>;
        __syncwarp();
        const Key any_key = key<V>(values[0]);
        Key undecided = 0;
        for (u32 k = lane(); k < length; k += WARP) undecided |= key<V>(values[k]) ^ any_key;
        undecided = Key(u64(sizeof(Key) > 4 ? warp_or(u64(undecided) >> 32) : 0) << 32 | warp_or(undecided));

        // Keys below `limit` stay, and `ties` of those that equal it.
        Key limit = any_key & ~undecided;
        u32 ties = p.filter.best_count;
        while (undecided && ties > 0) {
            const Key bit = highest_bit(undecided);
            undecided ^= bit;
            u32 below = 0;
            for (u32 k = lane(); k < length; k += WARP) below += key<V>(values[k]) < (limit | bit);
            below = warp_sum(below);
            if (below > p.filter.best_count) continue;
            limit |= bit;
            ties = p.filter.best_count - below;
        }

        u32 kept = 0;
        for (u32 first = 0; first < length; first += WARP) {
            const bool exists = first + lane() < length;
            const u32 index = exists ? indices[first + lane()] : 0;
            const V value = exists ? values[first + lane()] : V{};
            const u32 tied = warp_ballot(exists && key(value) == limit);
            const bool wins_tie = __popc(tied & low_bits(lane())) < ties;
            const bool stays = exists && (key(value) == limit ? wins_tie : key(value) < limit);
            const u32 votes = warp_ballot(stays);
            __syncwarp();
            if (stays) {
                const u32 at = kept + __popc(votes & low_bits(lane()));
                indices[at] = index;
                values[at] = value;
            }
            kept += __popc(votes);
            ties -= min_of<u32>(ties, __popc(tied));
        }
        length = kept;
        bar = limit;
        has_bar = true;
    }
};
