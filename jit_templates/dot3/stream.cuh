// One warp streams 32 vectors, one from each lane, past a table.
//
// The vectors are laid end to end in units of aligned quads, and each step deals the next 32 quads to the lanes.
// So every load is 16 bytes wide and nearly every lane is busy, however uneven the lengths are.
//
// For example, with units of one quad, take three vectors at positions 6 to 8, 20 to 21 and 33 to 42. They touch 2, 1
// and 3 aligned quads, so the line has 6 units. In its one step, lanes 0 and 1 load positions 4 to 11, lane 2 loads 20
// to 23, and lanes 3 to 5 load 32 to 43. Each lane ignores the indices that lie outside its vector.
//
// The functions take `sum_hits(hits, their positions in the table, the quad's position)`, which sums a quad's terms.
//
// Prelude: that of dot3/terms.cuh.
#pragma once
#include "dot3/terms.cuh"

/// The steps whose loads are in flight together.
constexpr u32 STEPS_AT_ONCE = Counting ? 4 : 2;
/// From this length a vector has the warp to itself, which saves dealing and collecting at every step.
constexpr u32 ALONE_LENGTH = Counting ? 640 : 384;
/// The lanes in a unit. Values are added within a unit and then unit by unit, which is the same order wherever in the
/// line a vector stands. Counts and fused sums are exact, and need no order.
constexpr u32 UNIT_LANES = Counting || Fused ? 1 : 8;
constexpr u32 UNITS_PER_STEP = WARP / UNIT_LANES;

/// The four indices that one lane has in one step.
struct Quad {
    uint4 keys;
    Offset position;
    /// The first key's distance from the start of its vector. It wraps if the quad begins before the vector.
    u32 distance;
    /// The length of the vector.
    u32 length;

    Quad() = default;

    __device__ Quad(const u32* indices, Span span, u32 distance)
        : keys(), position(span.start + Offset(int(distance))), distance(distance), length(span.length) {
        if (int(distance) < int(length)) keys = __ldg(reinterpret_cast<const uint4*>(indices + position));
    }
};

/// The vectors of a warp, laid end to end.
struct Line {
    /// This lane's vector, which takes the units from `begin` up to `end`.
    Span span;
    u32 begin;
    u32 end;
    /// The units of all the vectors.
    u32 units;
    /// The place in the line of the first index of this lane's vector.
    u32 origin;
    /// The vectors that have begun in earlier steps.
    u32 begun = 0;

    __device__ explicit Line(Span span) : span(span) {
        // An empty vector in the middle takes one unit, so that the n-th vector to begin is that of lane n.
        const bool in_line = warp_ballot(span.length) >> lane();
        const u32 skipped = span.start % 4;
        const u32 lane_units = in_line ? max_of(divide_up(skipped + span.length, 4 * UNIT_LANES), 1u) : 0;
        end = warp_inclusive_sum(lane_units);
        begin = end - lane_units;
        units = warp_shuffle(end, WARP - 1);
        origin = begin * 4 * UNIT_LANES + skipped;
    }

    /// This lane's quad in the step that begins at `first_unit`. Steps must come in order.
    __device__ Quad deal(const u32* indices, u32 first_unit) {
        const u32 ahead = begin - first_unit;
        const u32 beginnings = warp_or(ahead < UNITS_PER_STEP ? 1u << ahead : 0);
        const u32 owner = begun + __popc(beginnings & low_bits(lane() / UNIT_LANES + 1)) - 1;
        begun += __popc(beginnings);
        const Span dealt = {warp_shuffle(span.start, owner), warp_shuffle(span.length, owner)};
        return Quad(indices, dealt, (first_unit * UNIT_LANES + lane()) * 4 - warp_shuffle(origin, owner));
    }

    /// Each lane brings what it `found` in a step. Adds to `sum` the part that belongs to this lane's vector.
    __device__ void collect(Sum& sum, Sum found, u32 first_unit) const {
        if constexpr (Counting) {
            const u32 lanes =
                low_bits(max_of(int(end - first_unit), 0)) & ~low_bits(max_of(int(begin - first_unit), 0));
            // A quad has up to four hits, so three ballots carry the counts.
            u32 count = 0;
#pragma unroll
            for (u32 bit = 0; bit < (IsAnyMonoid ? 1 : 3); ++bit)
                count += __popc(warp_ballot(cast<u32>(found.value) >> bit & 1) & lanes) << bit;
            sum.accumulate(Sum(cast<T>(count), count));
        } else if (const u32 lanes_with_terms = warp_ballot(found.has_term)) {
            const T unit_sum = warp_reduce<UNIT_LANES>(found).value;
#pragma unroll
            for (u32 unit = 0; unit < UNITS_PER_STEP; ++unit) {
                const T value = warp_shuffle(unit_sum, unit * UNIT_LANES);
                const bool is_mine = first_unit + unit - begin < end - begin;
                if (is_mine && lanes_with_terms >> unit * UNIT_LANES & low_bits(UNIT_LANES)) sum.accumulate(value);
            }
        }
    }
};

/// Looks up a quad's keys in the table, and sums the terms of those that it finds.
template <class Table, class SumHits>
__device__ inline Sum probe(const Table& table, const Quad& quad, SumHits sum_hits) {
    const u32 keys[4] = {quad.keys.x, quad.keys.y, quad.keys.z, quad.keys.w};
    u32 positions[4] = {};
    bool hits[4];
#pragma unroll
    for (u32 k = 0; k < 4; ++k) {
        const bool inside = quad.distance + k < quad.length;
        // A table in shared memory takes any key, so its lookup needs no branch.
        hits[k] =
            Table::IN_SHARED ? inside & table.find(keys[k], positions[k]) : inside && table.find(keys[k], positions[k]);
    }
    return sum_hits(hits, positions, quad.position);
}

/// Streams one vector with the whole warp. Each lane gets the sum of its share.
template <class Table, class SumHits>
__device__ inline Sum stream_alone(const Table& table, const u32* indices, Span span, SumHits sum_hits) {
    constexpr u32 AT_ONCE = 2;
    Sum sum;
    for (int first = -int(span.start % 4); first < int(span.length); first += AT_ONCE * 4 * WARP) {
        Quad quads[AT_ONCE];
#pragma unroll
        for (u32 step = 0; step < AT_ONCE; ++step)
            quads[step] = Quad(indices, span, first + 4 * (step * WARP + lane()));
#pragma unroll
        for (const Quad& quad : quads) sum.accumulate(probe(table, quad, sum_hits));
    }
    return sum;
}

/// Streams every lane's whole span. Each lane gets the sum of its own span, or if `Fused`, some share of the warp's.
template <class Table, class SumHits>
__device__ inline Sum stream_whole(const Table& table, const u32* indices, Span span, SumHits sum_hits) {
    Sum sum;
    for (u32 waiting = warp_ballot(span.length >= ALONE_LENGTH); waiting; waiting &= waiting - 1) {
        const u32 owner = __ffs(waiting) - 1;
        const Span long_span = {warp_shuffle(span.start, owner), warp_shuffle(span.length, owner)};
        const Sum share = stream_alone(table, indices, long_span, sum_hits);
        if constexpr (Fused) {
            sum.accumulate(share);
        } else if (warp_ballot(has_value(share))) {
            const T value = warp_shuffle(warp_reduce(share).value, 0);
            if (lane() == owner) sum.accumulate(value);
        }
        if (lane() == owner) span = {};
    }

    Line line(span);
    for (u32 unit = 0; unit < line.units; unit += STEPS_AT_ONCE * UNITS_PER_STEP) {
        Quad quads[STEPS_AT_ONCE];
#pragma unroll
        for (u32 step = 0; step < STEPS_AT_ONCE; ++step) quads[step] = line.deal(indices, unit + step * UNITS_PER_STEP);
#pragma unroll
        for (u32 step = 0; step < STEPS_AT_ONCE; ++step) {
            const Sum found = probe(table, quads[step], sum_hits);
            if constexpr (Fused) sum.accumulate(found);
            else line.collect(sum, found, unit + step * UNITS_PER_STEP);
        }
    }
    return sum;
}

/// Gives what `stream_whole` does. If the monoid has a terminal value, it streams growing pieces of the spans, and
/// drops a span once its sum is terminal.
template <class Table, class SumHits>
__device__ inline Sum stream(const Table& table, const u32* indices, Span span, SumHits sum_hits) {
    if constexpr (Fused || !(HasTerminal || IsAnyMonoid)) {
        return stream_whole(table, indices, span, sum_hits);
    } else {
        Sum sum;
        for (u32 piece = 32; warp_ballot(span.length); piece *= 4) {
            const u32 length = min_of(piece, span.length);
            sum.accumulate(stream_whole(table, indices, Span{span.start, length}, sum_hits));
            span = {span.start + length, sum.is_terminal() ? 0 : span.length - length};
        }
        return sum;
    }
}
