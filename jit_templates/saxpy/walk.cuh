// A warp walks the terms of one vector that lie in a range of indices, in the order of the left operand's entries.
//
// Each entry of the left operand gives a segment: the part of a vector of the right operand that lies in the range. The
// segments of 32 entries are laid end to end and read 32 terms to a round, so short ones leave no lane idle. The indices
// within a segment differ, so only lanes of different segments can meet at one sum, and those take turns. That fixes the
// order of every sum without a sort, and float results repeat.
//
// Every loop with a warp operation in it has a condition that is plainly the same in all lanes. One that is not makes
// the compiler check for divergence throughout the kernel, which costs a quarter of its time.
//
// Prelude: that of common/monoid.cuh; multiply(left, right); AddsAtomically, if the monoid is an exact sum of
// 32-bit words.
#pragma once
#include "common/monoid.cuh"
#include "saxpy/task.cuh"

/// The rounds whose loads are in flight together.
constexpr u32 ROUNDS_AT_ONCE = 4;
/// Lanes of different segments take turns to add their terms. With more segments than this in a round, it is cheaper to
/// find which lanes really add to the same sum, and make only those wait.
constexpr u32 MAX_TURNS = 4;

/// What a lane has in one round.
struct Round {
    bool exists;
    u32 index;
    T term;
    /// A bit for each lane, but for the first, at which a segment begins.
    u32 segment_starts;
};

/// A warp's shared memory for the segments in hand.
struct Segments {
    /// The entry of the left operand.
    T factors[WARP];
    /// What to add to a term's number for its position in the right operand.
    Offset shifts[WARP];
};

struct Walker {
    const Job& job;
    const Values<T>&left, &right;
    Segments& segments;
    /// The vector's entries in the left operand.
    Offset start, end;

    /// The part of a vector of the right operand that lies in a range. `next` is lowered to its first index past that.
    __device__ Span clip(Span span, IndexRange range, u32& next) const {
        if (span.length == 0) return span;
        const u32* indices = job.right_indices + span.start;
        u32 low = 0, high = 0;
        // The two searches share a loop, so that their loads overlap.
        for (u32 count = span.length; count > 1; count -= count / 2) {
            if (__ldg(indices + low + count / 2 - 1) < range.first) low += count / 2;
            if (__ldg(indices + high + count / 2 - 1) < range.end) high += count / 2;
        }
        low += __ldg(indices + low) < range.first;
        high += __ldg(indices + high) < range.end;
        if (high < span.length) next = min_of(next, __ldg(indices + high));
        return {span.start + low, high - low};
    }

    /// Calls `visit(round)` until it returns false. Terms are computed only `WithValues`. Returns the lowest index past
    /// the range that a term has, or `NONE`. The whole warp calls this.
    template <bool WithValues, class Visit> __device__ u32 walk(IndexRange range, Visit visit) const {
        u32 next = NONE;
        for (Offset first = start; first < end; first += WARP) {
            const Offset entry = first + lane();
            Span span = {};
            T factor = {};
            if (entry < end) {
                if (WithValues) factor = left.at(entry);
                span = job.right_vector(entry);
            }
            if (range.size() < job.width) span = clip(span, range, next);
            if (!walk_segments<WithValues>(span, factor, visit)) break;
        }
        __syncwarp();
        return warp_min(next);
    }

    /// Walks the terms of 32 segments, one from each lane, of which any may be empty. Returns false as soon as `visit`
    /// does.
    template <bool WithValues, class Visit> __device__ bool walk_segments(Span span, T factor, Visit& visit) const {
        const u32 running = warp_inclusive_sum(span.length);
        const u32 terms = warp_shuffle(running, WARP - 1);
        const u32 first_term = span.length ? running - span.length : NONE;
        const u32 place = __popc(warp_ballot(span.length > 0) & low_bits(lane()));
        __syncwarp();
        if (span.length) {
            segments.shifts[place] = span.start - first_term;
            if (WithValues) segments.factors[place] = factor;
        }
        __syncwarp();

        u32 begun = 0;
        for (u32 base = 0; base < terms; base += ROUNDS_AT_ONCE * WARP) {
            Round rounds[ROUNDS_AT_ONCE];
            u32 segment[ROUNDS_AT_ONCE];
#pragma unroll
            for (u32 k = 0; k < ROUNDS_AT_ONCE; ++k) {
                const u32 first = base + k * WARP;
                const u32 starts = warp_or(first_term - first < WARP ? 1u << (first_term - first) : 0);
                segment[k] = begun + __popc(starts & low_bits(lane() + 1)) - 1;
                begun += __popc(starts);
                // A lane past the last term reads that one again, which needs no branch.
                const Offset position = segments.shifts[segment[k]] + min_of(first + lane(), terms - 1);
                rounds[k] = {first + lane() < terms, __ldg(job.right_indices + position), {}, starts & ~1u};
                if (WithValues) rounds[k].term = right.at(position);
            }
#pragma unroll
            for (u32 k = 0; k < ROUNDS_AT_ONCE; ++k) {
                if (base + k * WARP >= terms) break;
                if (WithValues) rounds[k].term = multiply(segments.factors[segment[k]], rounds[k].term);
                if (!visit(rounds[k])) return false;
            }
        }
        return true;
    }
};

/// Adds the term of each lane that `adds` to `sums[slot]` in shared memory, earlier segments first.
__device__ inline void add_in_order(T* sums, u32 slot, const Round& round, bool adds) {
    if constexpr (AddsAtomically) {
        if (adds) atomicAdd(reinterpret_cast<u32*>(sums + slot), u32(to_bits(round.term)));
    } else {
        u32 turn = __popc(round.segment_starts & low_bits(lane() + 1));
        u32 last_turn = __popc(round.segment_starts);
        if (last_turn >= MAX_TURNS) {
            const u32 peers = __match_any_sync(ALL_LANES, adds ? slot : NONE);
            turn = adds ? __popc(peers & low_bits(lane())) : 0;
            last_turn = warp_max(turn);
        }
        if (!adds) turn = NONE;
#pragma unroll 1
        for (u32 now = 0; now <= last_turn; ++now) {
            if (turn == now) sums[slot] = IsAnyMonoid ? round.term : add(sums[slot], round.term);
            __syncwarp();
        }
    }
}
