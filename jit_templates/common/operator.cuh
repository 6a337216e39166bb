// A binary operator with its two operands: out = Out(Result(apply(T(a), T(b), row, col))). A unary operator has an iso
// second operand, which is also how a scalar is bound to a binary one.
//
// Prelude:
//   Offset
//   AValue, BValue          the types of the operands' values
//   apply(x, y, row, col)   the operator, which computes in T
//   Result, Out             the operator's own result type, and the type that is stored
//   FlipXY                  true if `b` is the operator's x, and `a` its y
//   Positional              true if the operator reads the row or the column
//   ByRow                   true if the vectors are rows
//   HasHyperlist            true if an axis may have a hyperlist
//   HasOperator             false if only the pattern is wanted, and all of the above are placeholders
#pragma once
#include "common/axis.cuh"
#include "common/pattern.cuh"

struct Operator {
    Values<AValue> a;
    Values<BValue> b;
    /// The axis that numbers the vectors, and the one that runs along them.
    Axis major;
    Axis minor;

    __device__ Out operator()(AValue a_value, BValue b_value, Entry entry) const {
        const long long i = major.index(entry.vector);
        const long long j = minor.index(entry.index);
        const T x = cast<T>(a_value);
        const T y = cast<T>(b_value);
        const T result = apply(FlipXY ? y : x, FlipXY ? x : y, ByRow ? i : j, ByRow ? j : i);
        return cast<Out>(cast<Result>(result));
    }
};
