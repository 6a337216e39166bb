// One warp streams 32 vectors, one from each lane, past a table. A streamer, which is a `Counter` or a `Multiplier`,
// has:
//
//   alone(span)       streams one vector with the whole warp, and gives each lane the sum of its share
//   together(span)    streams a vector from each lane, if all are shorter than ALONE_LENGTH
//
// Prelude: that of dot3/terms.cuh.
#pragma once
#include "dot3/count.cuh"
#include "dot3/multiply.cuh"

/// Streams every lane's whole span. Each lane gets the sum of its own span, or if `Fused`, some share of the warp's.
template <class Streamer> __device__ inline Sum stream_whole(const Streamer& streamer, Span span) {
    Sum sum;
    for (u32 waiting = warp_ballot(span.length >= Streamer::ALONE_LENGTH); waiting; waiting &= waiting - 1) {
        const u32 owner = __ffs(waiting) - 1;
        const Sum share = streamer.alone({warp_shuffle(span.start, owner), warp_shuffle(span.length, owner)});
        if constexpr (Fused) {
            sum.accumulate(share);
        } else if (warp_ballot(has_value(share))) {
            const T value = warp_shuffle(warp_reduce(share).value, 0);
            if (lane() == owner) sum.accumulate(value);
        }
        if (lane() == owner) span = {};
    }
    sum.accumulate(streamer.together(span));
    return sum;
}

/// Returns the same sums as `stream_whole`. If the monoid has a terminal value, the vectors are streamed in pieces of
/// growing length, and a vector is dropped as soon as its sum is terminal.
template <class Streamer> __device__ inline Sum stream(const Streamer& streamer, Span span) {
    if constexpr (Fused || !(HasTerminal || IsAnyMonoid)) {
        return stream_whole(streamer, span);
    } else {
        constexpr u32 GROWTH = Counting ? 4 : 5;
        Sum sum;
        for (u32 piece = 32; warp_ballot(span.length); piece *= GROWTH) {
            const u32 length = min_of(piece, span.length);
            sum.accumulate(stream_whole(streamer, Span{span.start, length}));
            span = {span.start + length, sum.is_terminal() ? 0 : span.length - length};
        }
        return sum;
    }
}
