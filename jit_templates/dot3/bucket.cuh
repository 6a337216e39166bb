// The buckets of phase3, their tasks, and what their tables can hold.
//
// Prelude: that of dot3/job.cuh.
#pragma once
#include "dot3/job.cuh"

/// In the order of `Bucket` in src/gpu/dot3/bucket.rs.
enum Bucket : u32 { WideBitmap, WideHash, BlockHash, BlockBitmap, WarpHash, Search, Dense, Split };

/// A vector to stream, and the positions of the mask entry and of the mirror image that its result belongs to. One
/// store writes a task.
struct alignas(16) EntryTask {
    Span streamed;
    Offset position;
    Offset mirror;
};

/// The result of a fused task belongs to no entry.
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

/// A bitmap keeps positions in 16 bits.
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
