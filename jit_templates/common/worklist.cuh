// The work list of a resident kernel: one array that only grows. A step works on some of its items and appends more,
// and every thread then learns how many there are.
//
// Preconditions: the array has room for all that is ever appended.
// Cost: one barrier for a step, and an atomic whenever a warp empties its buffer.
#pragma once
#include "common/warp_buffer.cuh"

/// A warp gathers this many items before it reserves room for them. More would not leave kernels enough shared memory.
constexpr u32 WORKLIST_GATHERED = 128;

/// What the threads of one step add up.
struct alignas(128) Tally {
    u64 appended;
    /// The items that were put off for a block of their own.
    u32 deferred;
    u32 max;
};

/// The words that all threads share, which are zero before the first launch. Steps use the three tallies in turn: while
/// one is added to, the previous step's may still be read, and the third is cleared for the next step.
struct StepWords {
    Tally tallies[3];
    u32 arrivals;
};
constexpr u32 STEP_WORDS_BYTES = sizeof(StepWords);

/// Every thread has a copy, and all warps make the same calls in the same order, except those of `append`.
template <class Item> struct Worklist {
    Item* items;
    StepWords* words;
    /// The items that earlier steps appended.
    u64 length;
    /// The number of the tally in use.
    u32 turn;
    WarpBuffer<Item, WORKLIST_GATHERED> buffer;

    __device__ Tally& tally() const { return words->tallies[turn]; }

    /// Appends the item of each lane that has one. The lanes of a warp call it together.
    __device__ void append(bool has_item, Item item) {
        if (buffer.add(has_item, item)) flush();
    }

    __device__ void flush() { buffer.append_to(items + length, &tally().appended); }

    /// Waits for all threads, and returns the step's tally.
    __device__ Tally end_step() {
        if (buffer.count > 0) flush();
        grid_sync(&words->arrivals);
        const Tally total = {tally().appended, tally().deferred, tally().max};
        turn = (turn + 1) % 3;
        if (thread_in_grid() == 0) words->tallies[(turn + 1) % 3] = {};
        length += total.appended;
        return total;
    }
};
