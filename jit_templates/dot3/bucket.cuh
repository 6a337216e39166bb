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

/// A cell of a table is a word and, unless the kernel only counts, a 16-bit position beside it.
constexpr u32 CELL_BYTES = Counting ? 4 : 6;
constexpr u32 MAX_POSITIONS = Counting ? ~0u : 1u << 16;

__device__ constexpr u32 bitmap_words(u32 bytes) { return bytes / CELL_BYTES / 4 * 4; }
/// The range of indices that a bitmap covers. Its last word stays zero, for keys outside that range.
__device__ constexpr u32 bitmap_range(u32 bytes) { return (bitmap_words(bytes) - 1) * 32; }

__device__ constexpr u32 hash_slots(u32 bytes) {
    u32 slots = 1;
    while (2 * slots * CELL_BYTES <= bytes) slots *= 2;
    return slots;
}
/// Cuckoo hashing with two choices fails above one half full, so a table is filled to three eighths.
__device__ constexpr u32 hash_capacity(u32 bytes) { return hash_slots(bytes) / 8 * 3; }
