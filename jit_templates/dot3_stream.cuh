// Streams 32 vectors past a table with one warp.
//
// The vectors are laid end to end in units of aligned quads, and each step deals the next 32 quads to the lanes.
// So every load is 16 bytes wide and nearly every lane is busy, however uneven the lengths are.
#pragma once
#include "dot3_merge.cuh"

/// Steps whose loads are in flight together.
constexpr u32 STEPS_AT_ONCE = Counting ? 4 : 2;
/// From this length a vector has the warp to itself, which saves dealing and collecting at every step.
constexpr u32 ALONE_LENGTH = Counting ? 640 : 384;
/// Lanes in a unit. Values are folded within a unit and then unit by unit, which is the same order wherever
/// in the line a vector stands. Counts need no order.
constexpr u32 UNIT_LANES = Counting || Fused ? 1 : 8;
constexpr u32 UNITS_PER_STEP = WARP / UNIT_LANES;

/// One lane's quad in one step.
struct Quad {
    uint4 keys;
    Offset position;
    /// The first key's distance from the start of its vector, wrapped if it lies before it; and that vector's length.
    u32 distance, length;

    Quad() = default;

    __device__ Quad(const u32* indices, Span span, u32 distance)
        : keys(), position(span.start + Offset(int(distance))), distance(distance), length(span.length) {
        if (int(distance) < int(length)) keys = __ldg(reinterpret_cast<const uint4*>(indices + position));
    }
};

/// The vectors of a warp, laid end to end. This lane's own takes the units from `begin` to `end`.
struct Line {
    Span own;
    u32 begin, end, units, origin, begun = 0;

    __device__ explicit Line(Span span) : own(span) {
        // An empty vector in the middle takes one unit, so that the n-th vector to begin is that of lane n.
        bool in_line = warp_vote(span.length) >> lane();
        u32 skipped = span.start % 4,
            own_units = in_line ? most(divide_up(skipped + span.length, 4 * UNIT_LANES), 1u) : 0;
        end = warp_running_sum(own_units);
        begin = end - own_units;
        units = warp_read(end, WARP - 1);
        origin = begin * 4 * UNIT_LANES + skipped;
    }

    /// Steps must come in order.
    __device__ Quad deal(const u32* indices, u32 first_unit) {
        u32 ahead = begin - first_unit, begins = warp_or(ahead < UNITS_PER_STEP ? 1u << ahead : 0);
        u32 owner = begun + __popc(begins & low_bits(lane() / UNIT_LANES + 1)) - 1;
        begun += __popc(begins);
        Span span = {warp_read(own.start, owner), warp_read(own.length, owner)};
        return Quad(indices, span, (first_unit * UNIT_LANES + lane()) * 4 - warp_read(origin, owner));
    }

    /// Adds to `own_sum` the part of a step's results that belongs to this lane's vector.
    __device__ void collect(Sum& own_sum, Sum found, u32 first_unit) const {
        if constexpr (Counting) {
            u32 mine = low_bits(most(int(end - first_unit), 0)) & ~low_bits(most(int(begin - first_unit), 0)),
                count = 0;
#pragma unroll
            for (u32 bit = 0; bit < (AnyTermEnds ? 1 : 3); ++bit)
                count += __popc(warp_vote(cast<u32>(found.value) >> bit & 1) & mine) << bit;
            own_sum.take(Sum(cast<T>(count), count));
        } else if (u32 any = warp_vote(found.any)) {
            T folded = warp_fold<UNIT_LANES>(found).value;
#pragma unroll
            for (u32 unit = 0; unit < UNITS_PER_STEP; ++unit) {
                T value = warp_read(folded, unit * UNIT_LANES);
                bool mine = first_unit + unit - begin < end - begin;
                if (mine && any >> unit * UNIT_LANES & low_bits(UNIT_LANES)) own_sum.take(value);
            }
        }
    }
};

/// `fold(hits, their positions in the table, position)` folds what a quad finds.
template <class Table, class Fold> __device__ inline Sum probe(const Table& table, const Quad& quad, Fold fold) {
    u32 keys[4] = {quad.keys.x, quad.keys.y, quad.keys.z, quad.keys.w}, positions[4] = {};
    bool hits[4];
#pragma unroll
    for (u32 k = 0; k < 4; ++k) {
        bool inside = quad.distance + k < quad.length;
        hits[k] =
            Table::IN_SHARED ? inside & table.find(keys[k], positions[k]) : inside && table.find(keys[k], positions[k]);
    }
    return fold(hits, positions, quad.position);
}

/// Streams one vector with the whole warp. Each lane gets the fold of its share.
template <class Table, class Fold>
__device__ inline Sum stream_alone(const Table& table, const u32* indices, Span span, Fold fold) {
    constexpr u32 AT_ONCE = 2;
    Sum sum;
    for (int first = -int(span.start % 4); first < int(span.length); first += AT_ONCE * 4 * WARP) {
        Quad quads[AT_ONCE];
#pragma unroll
        for (u32 step = 0; step < AT_ONCE; ++step)
            quads[step] = Quad(indices, span, first + 4 * (step * WARP + lane()));
#pragma unroll
        for (const Quad& quad : quads) sum.take(probe(table, quad, fold));
    }
    return sum;
}

/// Looks up the keys of `span` in `table`. Each lane gets the fold of its own span; or, if `Fused`, some share of the
/// warp's.
template <class Table, class Fold>
__device__ inline Sum stream_all(const Table& table, const u32* indices, Span span, Fold fold) {
    Sum sum;
    for (u32 owners = warp_vote(span.length >= ALONE_LENGTH); owners; owners &= owners - 1) {
        u32 owner = __ffs(owners) - 1;
        Sum share =
            stream_alone(table, indices, Span{warp_read(span.start, owner), warp_read(span.length, owner)}, fold);
        if constexpr (Fused) sum.take(share);
        else if (warp_vote(has_value(share)))
            if (T value = warp_read(warp_fold(share).value, 0); lane() == owner) sum.take(value);
        if (lane() == owner) span = {};
    }
    Line line(span);
    for (u32 unit = 0; unit < line.units; unit += STEPS_AT_ONCE * UNITS_PER_STEP) {
        Quad quads[STEPS_AT_ONCE];
#pragma unroll
        for (u32 step = 0; step < STEPS_AT_ONCE; ++step) quads[step] = line.deal(indices, unit + step * UNITS_PER_STEP);
#pragma unroll
        for (u32 step = 0; step < STEPS_AT_ONCE; ++step) {
            Sum found = probe(table, quads[step], fold);
            if constexpr (Fused) sum.take(found);
            else line.collect(sum, found, unit + step * UNITS_PER_STEP);
        }
    }
    return sum;
}

/// As `stream_all`, but if the monoid can end early, in growing pieces with a look at the result between them.
template <class Table, class Fold>
__device__ inline Sum stream(const Table& table, const u32* indices, Span span, Fold fold) {
    if constexpr (Fused || !(HasTerminal || AnyTermEnds)) {
        return stream_all(table, indices, span, fold);
    } else {
        Sum sum;
        for (u32 piece = 32; warp_vote(span.length); piece *= 4) {
            u32 length = least(piece, span.length);
            sum.take(stream_all(table, indices, Span{span.start, length}, fold));
            span = {span.start + length, sum.ended() ? 0 : span.length - length};
        }
        return sum;
    }
}
