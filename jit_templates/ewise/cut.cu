// Cuts the merge path of one or two compressed patterns into tiles of equal length. The path takes the entries of both
// in order, A's first where they tie, and then `vector_steps` steps at the end of each vector.
// (Green, McColl and Bader, "GPU merge path", 2012.)
//
// Preconditions: the patterns have as many vectors. `b.offsets` is null if there is only A.
// Cost: a search of the offsets, and one of two vectors, for each tile.
// Prelude: Offset.
#include "common/look_back.cuh"
#include "ewise/cut.cuh"

/// As `partition_point`, with three tests at a time. The kernel has few threads, so its time is that of their waits.
template <class Test> __device__ inline u32 four_way_partition_point(u32 count, Test passes) {
    u32 passed = 0;
    while (count >= 4) {
        const u32 quarter = count / 4;
        const u32 first = passed + quarter - 1;
        const u32 quarters = u32(passes(first)) + u32(passes(first + quarter)) + u32(passes(first + 2 * quarter));
        passed += quarters * quarter;
        count = quarters == 3 ? count - 3 * quarter : quarter - 1;
    }
    return passed + partition_point(count, [&](u32 k) { return passes(passed + k); });
}

/// The cut after `steps` entries of one vector of both patterns. It never parts an entry from its partner.
__device__ inline Cut cut_vector(const Pattern& a, const Pattern& b, u32 vector, u64 steps) {
    const Span a_span = a.span(vector);
    if (!b.offsets) return {vector, a_span.start + min_of<u64>(steps, a_span.length), 0};

    const Span b_span = b.span(vector);
    const u32* a_indices = a.indices + a_span.start;
    const u32* b_indices = b.indices + b_span.start;
    const u64 taken = min_of(steps, u64(a_span.length) + b_span.length);
    const u32 min_from_a = taken - min_of<u64>(taken, b_span.length);
    const u32 max_from_a = min_of<u64>(taken, a_span.length);
    const u32 from_a = min_from_a + four_way_partition_point(max_from_a - min_from_a, [&](u32 k) {
                           return __ldg(a_indices + min_from_a + k) <= __ldg(b_indices + (taken - 1 - min_from_a - k));
                       });
    u32 from_b = taken - from_a;
    if (from_a > 0 && from_b < b_span.length && a_indices[from_a - 1] == b_indices[from_b]) ++from_b;
    return {vector, u64(a_span.start) + from_a, u64(b_span.start) + from_b};
}

/// Writes `tiles + 1` cuts, and clears the tiles' states for common/look_back.cuh.
KERNEL(cut_tiles, BLOCK)(Pattern a, Pattern b, u64 tile_steps, u64 vector_steps, u64 tiles, Cut* cuts, u64* states) {
    const u64 tile = thread_in_grid();
    if (tile > tiles) return;
    if (tile < tiles) state_of(states, tile) = 0;

    auto steps_before = [&](u32 vector) {
        return vector * vector_steps + __ldg(a.offsets + vector) + (b.offsets ? __ldg(b.offsets + vector) : 0);
    };
    const u64 steps = tile * tile_steps;
    const u32 vector = four_way_partition_point(a.vectors, [&](u32 k) { return steps_before(k + 1) <= steps; });
    if (vector == a.vectors) cuts[tile] = {a.vectors, a.nnz, b.nnz};
    else cuts[tile] = cut_vector(a, b, vector, steps - steps_before(vector));
}
