// The value at a position, from one matrix's own value there and another's; `Rule` in src/matrix/jobs.rs.
//
// Prelude: Offset; Own and Other, the types of the two; apply(x, y, row, col), which computes in T; Middle and Out, the
// types that its result is cast to in turn; Flipped, if the own value is y; Positional, and then ByRow, and Labelled if
// an axis may have labels; HasRule, unless all of that is a placeholder.
#pragma once
#include "pattern.cuh"

struct Rule {
    Values<Own> own;
    Values<Other> other;
    /// For the major and the minor axis, the index of each slot or null, and a number to add to it.
    const u64* labels[2];
    u64 firsts[2];

    __device__ long long position(u32 axis, u32 slot) const {
        return Positional ? firsts[axis] + (Labelled && labels[axis] ? labels[axis][slot] : slot) : 0;
    }

    __device__ Out both(Own own, Other other, Entry entry) const {
        long long major = position(0, entry.vector), minor = position(1, entry.index);
        T x = cast<T>(own), y = cast<T>(other);
        return cast<Out>(
            cast<Middle>(apply(Flipped ? y : x, Flipped ? x : y, ByRow ? major : minor, ByRow ? minor : major)));
    }
};
