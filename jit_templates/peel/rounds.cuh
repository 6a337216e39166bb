// The levels and rounds of a peeling, whatever is peeled. src/kernel/peel.rs says what they are.
//
// `Items` has these members:
//   Item                              an item's number
//   counts, size                      a count for each number, which is NONE if there is no such item
//   schedule(item, round)             notes that the round of this number will remove an item
//   remove(list, start, end, round)   removes a round's items, appends those of the next, and ends the step
//
// Cost: a pass over the counts for each level that removes something, and a barrier or two for each round.
#pragma once
#include "common/worklist.cuh"

/// A launch ends after this many rounds or items, so that a display's watchdog is not kept waiting.
constexpr u32 LAUNCH_ROUNDS = 1024;
constexpr u32 LAUNCH_ITEMS = 1 << 21;

struct Round {
    /// It counts from 1, through all levels.
    u32 number;
    u32 level;
};

/// Where a peeling has got to. It is zero before the first launch.
struct Progress {
    Flag is_done;
    u64 rounds;
    u64 level;
    /// An item with a lower count than this was removed by an earlier level.
    u64 gone_below;
    /// The list has the items that were removed, and then those of the next round.
    u64 removed;
    u64 listed;
    u64 turn;
};

struct Peeling {
    u64 first_level;
    u64 end_level;
    u64 max_round;
    u64 max_removed;
    StepWords* words;
    Progress* progress;
};

/// Lists the items whose counts are at most the level, and returns the lowest count of any other.
template <class Items> __device__ inline u32 begin_level(const Items& items, Worklist<typename Items::Item>& list,
                                                         Round round, u32 gone_below) {
    constexpr u32 READS = 4;
    u32 lowest = NONE;
    for (u64 first = u64(warp_in_grid()) * WARP * READS; first < items.size; first += threads_in_grid() * READS) {
        u32 counts[READS];
#pragma unroll
        for (u32 k = 0; k < READS; ++k) {
            const u64 item = first + k * WARP + lane();
            counts[k] = item < items.size ? items.counts[item] : NONE;
        }
#pragma unroll
        for (u32 k = 0; k < READS; ++k) {
            const typename Items::Item item = first + k * WARP + lane();
            const bool leaves = gone_below <= counts[k] && counts[k] <= round.level;
            if (counts[k] > round.level) lowest = min_of(lowest, counts[k]);
            if (leaves) items.schedule(item, round.number);
            list.append(leaves, item);
        }
    }
    lowest = warp_min(lowest);
    if (lane() == 0 && ~lowest > list.tally().max) atomicMax(&list.tally().max, ~lowest);
    return ~list.end_step().max;
}

/// Goes on with a peeling. `listed` has room for every item.
template <class Items>
__device__ inline void peel(const Items& items, typename Items::Item* listed, const Peeling& job) {
    const Progress before = *job.progress;
    Worklist<typename Items::Item> list = {listed, job.words, before.listed, u32(before.turn)};
    Round round = {u32(before.rounds + 1), u32(max_of(before.level, job.first_level))};
    u32 gone_below = before.gone_below;
    u64 removed = before.removed;
    bool is_done = false;
    // Every thread must have read the progress before it is written.
    list.end_step();
    for (u32 step = 0; step < LAUNCH_ROUNDS && removed - before.removed < LAUNCH_ITEMS; ++step) {
        if (removed == list.length) {
            is_done = round.level >= job.end_level;
            if (is_done) break;
            const u32 lowest = begin_level(items, list, round, gone_below);
            if (removed == list.length) {
                round.level = min_of<u64>(lowest, job.end_level);
                continue;
            }
        }
        const u64 end = list.length;
        is_done = end - removed > job.max_round || removed >= job.max_removed;
        if (is_done) break;
        items.remove(list, removed, end, round);
        removed = end;
        ++round.number;
        if (removed == list.length) gone_below = ++round.level;
    }
    if (thread_in_grid() == 0)
        *job.progress = {is_done, round.number - 1, round.level, gone_below, removed, list.length, list.turn};
}
