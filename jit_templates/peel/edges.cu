// Truss decomposition: removes edges in order of their number of triangles. An edge is identified by the position of
// its entry above the diagonal.
//
// Preconditions: the pattern is symmetric, and `rounds` is zero.
// Cost: removing an edge searches the longer vector of its two ends for each index of the shorter.
// Prelude: Offset.
#include "common/pattern.cuh"
#include "peel/rounds.cuh"

struct Edges {
    using Item = Offset;

    Pattern pattern;
    u64 size;
    /// For each entry above the diagonal, its count and its vector.
    u32* counts;
    u32* vectors;
    /// For each entry, the round that removes its edge, or 0 if none is known yet.
    u32* rounds;

    /// The position of the entry (j, i) that goes with an edge's entry (i, j). If the pattern is not symmetric after
    /// all and lacks it, this is the entry's own position.
    __device__ Offset mirror(u32 vector, Offset position) const {
        Offset found;
        return pattern.find_mirror(vector, __ldg(pattern.indices + position), found) ? found : position;
    }

    __device__ void schedule(Offset edge, u32 round) const {
        rounds[edge] = round;
        rounds[mirror(vectors[edge], edge)] = round;
    }

    /// If `lowers`, takes a triangle from the count of the edge that has this entry. A warp's lanes call it together.
    __device__ void lower_count(bool lowers, u32 vector, Offset position, u32 index, Round round,
                                Worklist<Offset>& list) const {
        const Offset edge = lowers && index < vector ? mirror(vector, position) : position;
        const bool leaves = lowers && atomicAdd(counts + edge, ~0u) == round.level + 1;
        if (leaves) schedule(edge, round.number + 1);
        list.append(leaves, edge);
    }

    /// One warp's part in removing an edge.
    __device__ void remove_edge(Offset edge, u32 part, u32 parts, Round round, Worklist<Offset>& list) const {
        const u32 vector = vectors[edge];
        const u32 index = __ldg(pattern.indices + edge);
        const bool is_index_longer = pattern.span(index).length > pattern.span(vector).length;
        const u32 long_end = is_index_longer ? index : vector;
        const u32 short_end = is_index_longer ? vector : index;
        const Span long_span = pattern.span(long_end);
        const Span short_span = pattern.span(short_end);
        if (part == 0 && lane() == 0) counts[edge] = round.level;
        const auto is_gone = [&](u32 its_round) { return its_round != 0 && its_round < round.number; };

        const u32 length = warp_max(short_span.length);
        for (Offset first = part * WARP; first < length; first += parts * WARP) {
            const Offset from_short = short_span.start + min_of<Offset>(first + lane(), length - 1);
            const u32 apex = __ldg(pattern.indices + from_short);
            const u32 short_round = rounds[from_short];
            u32 within = 0;
            bool is_triangle = first + lane() < length && !is_gone(short_round);
            if (is_triangle) is_triangle = search(pattern.indices + long_span.start, long_span.length, apex, within);
            const Offset from_long = long_span.start + within;
            const u32 long_round = is_triangle ? rounds[from_long] : 0;
            is_triangle &= !is_gone(long_round);
            // If the round removes two edges of a triangle, both find it. Each has an end on the third edge, and the
            // one for which that end is the lower takes the triangle from it.
            const bool long_leaves = long_round == round.number;
            const bool short_leaves = short_round == round.number;
            const bool lowers_long = is_triangle && !long_leaves && (!short_leaves || long_end < apex);
            const bool lowers_short = is_triangle && !short_leaves && (!long_leaves || short_end < apex);
            lower_count(lowers_long, long_end, from_long, apex, round, list);
            lower_count(lowers_short, short_end, from_short, apex, round, list);
        }
    }

    /// If a round has few edges, several warps share each.
    __device__ void remove(Worklist<Offset>& list, u64 start, u64 end, Round round) const {
        constexpr u32 TASKS_PER_WARP = 2;
        constexpr u32 MAX_PARTS = 256;
        const u32 parts = max_of<u64>(min_of<u64>(TASKS_PER_WARP * warps_in_grid() / (end - start), MAX_PARTS), 1);
        for (u64 task = warp_in_grid(); task < (end - start) * parts; task += warps_in_grid()) {
            const u64 number = parts == 1 ? task : u32(task) % u32(end - start);
            const u32 part = parts == 1 ? 0 : u32(task) / u32(end - start);
            remove_edge(list.items[start + number], part, parts, round, list);
        }
        list.end_step();
    }
};

/// Copies the `given` counts to those of the edges and to `results`.
KERNEL(begin_edges, BLOCK)(Edges edges, const u32* given, u32* results) {
    Entry entries[TILE_WORDS];
    edges.pattern.lane_entries(entries);
#pragma unroll
    for (const Entry& entry : entries) {
        if (!entry.exists) continue;
        const u32 count = given[entry.position];
        results[entry.position] = count;
        edges.counts[entry.position] = entry.vector < entry.index ? count : NONE;
        edges.vectors[entry.position] = entry.vector;
    }
}

KERNEL(peel_edges, RESIDENT_BLOCK, 1)(Edges edges, Offset* listed, Peeling job) { peel(edges, listed, job); }

/// Writes each count that has changed to both entries of its edge, and marks the entries for common/compact.cu.
KERNEL(end_edges, BLOCK)(Edges edges, u64 rounds_run, u32* results, u32* removed, u32* remaining) {
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const bool exists = lane_position(k) < edges.size;
        const Offset position = exists ? lane_position(k) : 0;
        const u32 vector = edges.vectors[position];
        const u32 count = edges.counts[position];
        if (exists && vector < __ldg(edges.pattern.indices + position) && count != results[position]) {
            results[position] = count;
            results[edges.mirror(vector, position)] = count;
        }
        const u32 round = edges.rounds[position];
        const bool is_removed = round != 0 && round <= rounds_run;
        store_ballot(removed, k, exists && is_removed);
        store_ballot(remaining, k, exists && !is_removed);
    }
}
