// phase1 of C<M> = A B' where the vectors of the mask and of the operands have tens of entries, and values are read.
//
// Neighbouring entries share their vector of A, so a warp puts it in a hash table. Groups of lanes then stream the
// vectors of B past it, with coalesced loads. Entries with longer vectors are left waiting for the buckets.
//
// Preconditions: both operands are compressed. The status, the bits and the tallies are clear.
// Cost: for each mask entry, a scattered read of offsets and of its vector of B; a table for each run of entries.
// Prelude: that of dot3/multiply.cuh, without `Fused` or `Mirror`.
#include "dot3/multiply.cuh"
#include "dot3/route.cuh"
#include "dot3/table.cuh"

/// The table's slots, which limit the length of a vector of A.
constexpr u32 SLOTS = sizeof(T) <= 16 ? 256 : 128;
/// A vector of B is streamed if it has at most this length, and is at most this much longer than the vector of A.
constexpr u32 MAX_LENGTH = 128;
constexpr u32 MAX_EXCESS = 64;
/// The lanes that share an entry, and the keys that each takes in a step.
constexpr u32 GROUP_LANES = 8;
constexpr u32 GROUP_KEYS = keys_in_hand(4);
constexpr u32 BLOCKS = sizeof(T) <= 8 ? 6 : 3;

using Table = HashTable<Team<WARP>, SLOTS>;

/// A vector of B, and the entry of the tile that it is for.
struct alignas(8) Queued {
    Offset start;
    u32 length : 16;
    u32 entry : 16;
};

/// A warp's shared memory.
struct alignas(16) Room {
    u32 table[hash_bytes(SLOTS) / 4];
    /// The entries that the warp computes, in the order of the mask, and the mask's vector of each.
    Queued queue[TILE];
    u32 vectors[TILE];
    bool alive[TILE];
};

/// Queues the short entries of the warp's tile, leaves the rest waiting, and returns the length of the queue.
__device__ inline u32 fill_queue(const Job& job, Room& room) {
    Dot dots[TILE_WORDS];
    lane_dots(job, Triangle(job), dots);
    u32 count = 0;
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Dot& dot = dots[k];
        const bool queued = dot.pending && dot.a.length <= hash_capacity(SLOTS) &&
                            dot.b.length <= min_of(MAX_LENGTH, dot.a.length + MAX_EXCESS);
        dot.pending &= !queued;
        const u32 place = take_place(count, queued);
        if (queued) {
            room.queue[place] = {dot.b.start, dot.b.length, k * WARP + lane()};
            room.vectors[place] = dot.vector;
        }
        room.alive[k * WARP + lane()] = false;
    }
    leave_waiting(job, dots);
    __syncwarp();
    return count;
}

/// Each group of lanes takes one vector of B, and its first lane gets the dot product of that with the table's vector.
__device__ inline Sum group_dot(const Multiplier<Table>& multiplier, Queued queued) {
    const u32 rank = lane() % GROUP_LANES;
    Offset position = queued.start + rank;
    int left = queued.length - rank;
    Sum sum;
#pragma unroll 1
    do {
        multiplier.add_step<GROUP_KEYS>(sum, position, left, GROUP_LANES);
        position += GROUP_KEYS * GROUP_LANES;
        left -= GROUP_KEYS * GROUP_LANES;
    } while (warp_ballot(left > 0));
    return warp_ballot(sum.has_term) ? warp_reduce<GROUP_LANES>(sum) : sum;
}

KERNEL(phase1, BLOCK, resident_blocks(BLOCKS))(Job job) {
    __shared__ Room rooms[BLOCK / WARP];
    Room& room = rooms[uniform_warp_in_block()];
    const u32 count = fill_queue(job, room);
    Table table{room.table};
    const Multiplier<Table> multiplier{table, job.b, true};
    for (u32 first = 0; first < count;) {
        // Find the end of the run of entries that share a vector of A.
        const u32 vector = room.vectors[first];
        u32 end = first;
        for (u32 same = ALL_LANES; same == ALL_LANES; end += __popc(same))
            same = warp_ballot(end + lane() < count && room.vectors[end + lane()] == vector);

        table.load(job.a, job.a.span<false>(vector));
#pragma unroll 1
        for (; first < end; first += WARP / GROUP_LANES) {
            const u32 place = first + lane() / GROUP_LANES;
            const Queued queued = place < end ? room.queue[place] : Queued{};
            const Sum sum = group_dot(multiplier, queued);
            if (lane() % GROUP_LANES == 0) store_in_tile(job, queued.entry, sum, room.alive);
        }
        first = end;
        __syncwarp();
    }
    publish_alive(job, room.alive);
}
