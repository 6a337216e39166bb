// The data that phase2 hands to phase3, and the capacities of phase3's tables. A bucket is one method of computing long
// dot products, with a kernel of its own. A task is one such dot product, and an item is a run of tasks with the same
// resident vector, which is the vector that is loaded into the table.
//
// Prelude: that of dot3/job.cuh.
#pragma once
#include "dot3/job.cuh"

/// In the order of `Bucket` in src/gpu/dot3/bucket.rs.
enum Bucket : u32 { WideBitmap, WideHash, BlockHash, BlockBitmap, WarpHash, Search, Dense, Split };

/// One dot product: the vector to stream past the table, and the position in the mask of its entry (i, j). `mirror` is
/// the position of (j, i) if that gets the same result, and otherwise equals `position`. One store writes a task.
struct alignas(16) EntryTask {
    Span streamed;
    Offset position;
    Offset mirror;
};

/// One dot product whose result only goes into the sum of all of C, so that it needs no position in the mask.
struct alignas(8) FusedTask {
    Span streamed;
    static constexpr Offset position = 0;
    static constexpr Offset mirror = 0;
};

using Task = Conditional<Fused, FusedTask, EntryTask>;

/// Consecutive tasks of one group: the work of one warp or block.
struct alignas(16) Item {
    u64 first_task;
    /// The resident vector, as a local index of the mask.
    u32 vector;
    u32 tasks : 31;
    u32 a_is_resident : 1;
};

/// The most entries that a bitmap table can hold. Unless it only counts, it stores their positions in 16 bits.
constexpr u32 MAX_POSITIONS = Counting ? ~0u : 1u << 16;

/// The words of a bitmap over a range of indices. A bit after the range stays clear, for keys outside it.
__device__ constexpr u64 bitmap_words(u64 range) { return (range / 256 + 1) * 8; }

/// The size of a bitmap table. Unless the kernel only counts, it has a position beside each word, and the values.
__device__ constexpr u64 bitmap_bytes(u64 range, u64 length) {
    return bitmap_words(range) * (Counting ? 4 : 6) + length * ValueBytes;
}

/// Cuckoo hashing with two choices fails above one half full, so a table is filled to three eighths.
__device__ constexpr u32 hash_capacity(u32 slots) { return slots / 8 * 3; }

/// The size of a hash table: a word for each slot, and the values.
__device__ constexpr u32 hash_bytes(u32 slots) { return 4 * slots + hash_capacity(slots) * ValueBytes; }

/// The slots of the largest hash table that fits.
__device__ constexpr u32 hash_slots(u32 bytes) {
    u32 slots = 1;
    while (hash_bytes(2 * slots) <= bytes) slots *= 2;
    return slots;
}
