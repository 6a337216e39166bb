// The work list of a resident kernel: one array that only grows. A step works on some of its items and appends more,
// and every thread then learns how many there are.
//
// Preconditions: the array has room for all that is ever appended.
// Cost: one barrier for a step, and one atomic for about a hundred items.
#pragma once
#include "common/grid.cuh"

/// What the threads of one step add up.
struct alignas(128) Tally {
    u64 appended;
    /// The items that were put off for a block of their own.
    u32 deferred;
    u32 max;
};

/// Zero before the first launch. Steps take the tallies in turn: while one is added to, the last may still be read,
/// and the third is cleared.
struct StepWords {
    Tally tallies[3];
    u32 arrivals;
};
constexpr u32 STEP_WORDS_BYTES = sizeof(StepWords);

/// Every thread has a copy, and all warps make the same calls in the same order, except those of `append`.
template <class Item> struct Worklist {
    static constexpr u32 WARP_BUFFER = 128;

    Item* items;
    StepWords* words;
    /// The items that earlier steps appended.
    u64 length;
    /// The number of the tally in use.
    u32 turn;
    /// The items in this warp's buffer.
    u32 buffered;

    __device__ Tally& tally() const { return words->tallies[turn]; }

    __device__ static Item* warp_buffer() {
        __shared__ Item buffers[RESIDENT_WARPS][WARP_BUFFER];
        return buffers[warp_in_block()];
    }

    /// Appends the item of each lane that has one. The lanes of a warp call it together.
    __device__ void append(bool has_item, Item item) {
        const u32 lanes = warp_ballot(has_item);
        if (has_item) warp_buffer()[buffered + __popc(lanes & low_bits(lane()))] = item;
        buffered += __popc(lanes);
        if (buffered > WARP_BUFFER - WARP) flush();
    }

    __device__ void flush() {
        u64 first = 0;
        if (lane() == 0) first = length + atomicAdd(&tally().appended, u64(buffered));
        first = warp_shuffle(first, 0);
        __syncwarp();
        for (u32 k = lane(); k < buffered; k += WARP) items[first + k] = warp_buffer()[k];
        __syncwarp();
        buffered = 0;
    }

    /// Waits for all threads, and returns the step's tally.
    __device__ Tally end_step() {
        if (buffered > 0) flush();
        grid_sync(&words->arrivals);
        const Tally total = {tally().appended, tally().deferred, tally().max};
        turn = (turn + 1) % 3;
        if (thread_in_grid() == 0) words->tallies[(turn + 1) % 3] = {};
        length += total.appended;
        return total;
    }
};
