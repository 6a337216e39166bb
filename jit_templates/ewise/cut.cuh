// Where one tile of a single pass ends and the next begins.
#pragma once
#include "common/pattern.cuh"

/// A point on the merge path of A and B: a vector, and a position in that vector of each operand or at its end.
struct Cut {
    u64 vector;
    u64 a;
    u64 b;
};
