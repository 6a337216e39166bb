// The buckets of phase3, their tasks, and what their tables can hold.
//
// Prelude: Counting; WarpTableBytes, BitmapBytes, HashBytes and WideTableBytes, the shared memory of each team.
#pragma once
#include "dot3.cuh"

/// In the order of `Bucket` in src/gpu/dot3/bucket.rs.
enum Bucket : u32 { WideBitmap, WideHash, BlockHash, BlockBitmap, WarpHash, Search, Dense, Split };

/// A vector to stream, and the mask entries that its result belongs to. One store writes a task.
struct alignas(16) EntryTask {
    Span streamed;
    Offset position, image;
};

struct alignas(8) FusedTask {
    Span streamed;
    static constexpr Offset position = 0, image = 0;
};

using Task = Either<Fused, FusedTask, EntryTask>;

/// Consecutive tasks of one group: the work of one warp or block.
struct alignas(16) Item {
    u64 first_task;
    u32 slot;
    u32 tasks : 31, near_resident : 1;
};

/// A table keeps a word and, unless only counting, a 16-bit position beside it.
constexpr u32 BYTES_PER_CELL = Counting ? 4 : 6;
constexpr u32 MOST_POSITIONS = Counting ? ~0u : 1u << 16;

__device__ constexpr u32 bitmap_words(u32 bytes) { return bytes / BYTES_PER_CELL / 4 * 4; }
/// The last word of a bitmap stays zero, for keys outside its range.
__device__ constexpr u32 bitmap_span(u32 bytes) { return (bitmap_words(bytes) - 1) * 32; }

__device__ constexpr u32 hash_slots(u32 bytes) {
    u32 slots = 1;
    while (2 * slots * BYTES_PER_CELL <= bytes) slots *= 2;
    return slots;
}
/// Cuckoo hashing with two choices fails above one half full.
__device__ constexpr u32 hash_capacity(u32 bytes) { return hash_slots(bytes) / 8 * 3; }
