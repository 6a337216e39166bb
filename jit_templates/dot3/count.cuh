// One warp takes 32 streamed vectors, one from each lane, and counts how many indices of each are in a table.
//
// A quad is four consecutive indices at an address that is a multiple of 16 bytes. The quads of all 32 vectors are laid
// end to end in a line, and each step gives the next 32 quads to the lanes. So every load is 16 bytes wide and nearly
// every lane is busy, however uneven the lengths are.
//
// For example, take three vectors at positions 6 to 8, 20 to 21 and 33 to 42. They touch 2, 1 and 3 aligned quads, so
// the line has 6. In its one step, lanes 0 and 1 load positions 4 to 11, lane 2 loads 20 to 23, and lanes 3 to 5 load
// 32 to 43. Each lane ignores the indices that lie outside its vector.
//
// Prelude: that of dot3/terms.cuh, with `Counting`.
#pragma once
#include "dot3/terms.cuh"

/// The four indices that one lane has in one step.
struct Quad {
    uint4 keys;
    /// The first key's distance from the start of its vector. It wraps if the quad begins before the vector.
    u32 distance;
    /// The length of the vector.
    u32 length;

    Quad() = default;

    __device__ Quad(const u32* indices, Span span, u32 distance) : keys(), distance(distance), length(span.length) {
        const Offset position = span.start + Offset(int(distance));
        if (int(distance) < int(length)) keys = __ldg(reinterpret_cast<const uint4*>(indices + position));
    }
};

/// The vectors of a warp, laid end to end.
struct Line {
    /// This lane's vector, which takes the quads from `begin` up to `end`.
    Span span;
    u32 begin;
    u32 end;
    /// The quads of all the vectors.
    u32 quads;
    /// The place in the line of the first index of this lane's vector.
    u32 origin;
    /// The vectors that have begun in earlier steps.
    u32 begun = 0;

    __device__ explicit Line(Span span) : span(span) {
        // An empty vector in the middle takes one quad, so that the n-th vector to begin is that of lane n.
        const bool in_line = warp_ballot(span.length) >> lane();
        const u32 skipped = span.start % 4;
        const u32 own_quads = in_line ? max_of(divide_up(skipped + span.length, 4u), 1u) : 0;
        end = warp_inclusive_sum(own_quads);
        begin = end - own_quads;
        quads = warp_shuffle(end, WARP - 1);
        origin = begin * 4 + skipped;
    }

    /// This lane's quad in the step that begins at `first_quad`. Steps must come in order.
    __device__ Quad deal(const u32* indices, u32 first_quad) {
        const u32 ahead = begin - first_quad;
        const u32 beginnings = warp_or(ahead < WARP ? 1u << ahead : 0);
        const u32 owner = begun + __popc(beginnings & low_bits(lane() + 1)) - 1;
        begun += __popc(beginnings);
        const Span dealt = {warp_shuffle(span.start, owner), warp_shuffle(span.length, owner)};
        return Quad(indices, dealt, (first_quad + lane()) * 4 - warp_shuffle(origin, owner));
    }

    /// Each lane passes the matches that it `found` in one step. Returns how many of the warp's matches in that step
    /// belong to this lane's own vector.
    __device__ Sum collect(Sum found, u32 first_quad) const {
        const u32 lanes = low_bits(max_of(int(end - first_quad), 0)) & ~low_bits(max_of(int(begin - first_quad), 0));
        // A quad has up to four hits, so three ballots carry the counts.
        u32 count = 0;
#pragma unroll
        for (u32 bit = 0; bit < (IsAnyMonoid ? 1 : 3); ++bit)
            count += __popc(warp_ballot(cast<u32>(found.value) >> bit & 1) & lanes) << bit;
        return Sum(cast<T>(count), count);
    }
};

/// Counts how many indices of a streamed vector are in the table. `indices` are those of the whole streamed operand.
template <class Table> struct Counter {
    /// A vector of at least this length is streamed by the whole warp, which saves `deal` and `collect` at every step.
    static constexpr u32 ALONE_LENGTH = 640;
    const Table& table;
    const u32* indices;

    __device__ Sum probe(const Quad& quad) const {
        const u32 keys[4] = {quad.keys.x, quad.keys.y, quad.keys.z, quad.keys.w};
        Sum count;
#pragma unroll
        for (u32 k = 0; k < 4; ++k) {
            const bool inside = quad.distance + k < quad.length;
            // A table in shared memory takes any key, so its lookup needs no branch.
            const u32 key = Table::IN_SHARED || inside ? keys[k] : NONE;
            if (inside & table.is_place(table.locate(key))) count.accumulate(cast<T>(1));
        }
        return count;
    }

    /// Streams one vector with the whole warp. Each lane gets the count of its share.
    __device__ Sum alone(Span span) const {
        constexpr u32 AT_ONCE = 2;
        Sum sum;
        for (int first = -int(span.start % 4); first < int(span.length); first += AT_ONCE * 4 * WARP) {
            Quad quads[AT_ONCE];
#pragma unroll
            for (u32 step = 0; step < AT_ONCE; ++step)
                quads[step] = Quad(indices, span, first + 4 * (step * WARP + lane()));
#pragma unroll
            for (const Quad& quad : quads) sum.accumulate(probe(quad));
        }
        return sum;
    }

    /// Streams every lane's vector. Each lane gets the count of its own, or if `Fused`, some share of the warp's.
    __device__ Sum together(Span span) const {
        constexpr u32 AT_ONCE = 4;
        Sum sum;
        Line line(span);
        for (u32 first = 0; first < line.quads; first += AT_ONCE * WARP) {
            Quad quads[AT_ONCE];
#pragma unroll
            for (u32 step = 0; step < AT_ONCE; ++step) quads[step] = line.deal(indices, first + step * WARP);
#pragma unroll
            for (u32 step = 0; step < AT_ONCE; ++step) {
                const Sum found = probe(quads[step]);
                sum.accumulate(Fused ? found : line.collect(found, first + step * WARP));
            }
        }
        return sum;
    }
};
