// The items that a warp of a resident kernel has gathered in shared memory, so that one atomic reserves room for many.
#pragma once
#include "common/grid.cuh"

/// A warp's lanes make every call together. A kernel has one buffer of each type.
template <class Item, u32 Room> struct WarpBuffer {
    u32 count = 0;

    __device__ static Item* items() {
        __shared__ Item buffers[RESIDENT_WARPS][Room];
        return buffers[warp_in_block()];
    }

    /// Adds the item of each lane that has one. If it returns true, the buffer must be emptied before the next call.
    __device__ bool add(bool has_item, Item item) {
        const u32 place = take_place(count, has_item);
        if (has_item) items()[place] = item;
        return count > Room - WARP;
    }

    /// Empties the buffer into room that has been reserved for it.
    __device__ void write_to(Item* room) {
        __syncwarp();
        for (u32 k = lane(); k < count; k += WARP) room[k] = items()[k];
        __syncwarp();
        count = 0;
    }

    /// Empties the buffer onto the end of a list whose length other warps add to as well.
    __device__ void append_to(Item* list, u64* length) {
        u64 first = 0;
        if (lane() == 0) first = atomicAdd(length, u64(count));
        write_to(list + warp_shuffle(first, 0));
    }
};
