// The unit of work of the accumulating kernels, hash.cu and window.cu: one warp computes one vector of the result, or
// an even share of its width if the vector has many terms.
//
// Each kernel runs twice. The first run counts the entries of each task, and the second writes them.
#pragma once
#include "saxpy/job.cuh"

/// The length of a window, which is the range of indices that window.cu marks in its bitmap at one time.
constexpr u32 WINDOW = 16384;
/// A task goes to window.cu if it has this many terms for each such window. Sparser ones stay in hash.cu.
constexpr u32 MIN_WINDOW_TERMS = 100;
/// A task of hash.cu that must be cut aims at this many terms in each piece.
constexpr u32 PIECE_TERMS = 160;

/// Indices from `first` to before `end`.
struct IndexRange {
    u32 first, end;

    __device__ u32 size() const { return end - first; }
    /// The first `count` indices from `start` on, of those in this range.
    __device__ IndexRange from(u32 start, u32 count) const { return {start, start + min_of(count, end - start)}; }
};

struct alignas(16) Task {
    /// A value of `table_slots` for a task that belongs to window.cu.
    static constexpr u32 IN_WINDOWS = NONE;

    u32 vector;
    /// Which share of the vector this is, and of how many. The tasks of one vector are consecutive.
    u16 part, parts;
    /// The first run sets these two: the entries that the task writes, and the slots of a hash table that holds all of
    /// its indices, or 0 if none does.
    u32 length, table_slots;

    __device__ IndexRange indices(u64 width) const {
        if (parts == 1) return {0, u32(width)};
        return {u32(width * part / parts), u32(width * (part + 1u) / parts)};
    }
};

__device__ inline bool suits_windows(u64 terms, u32 indices) {
    return terms >= u64(MIN_WINDOW_TERMS) * divide_up<u64>(indices, WINDOW);
}
