// What a positional operator knows of an axis.
//
// Prelude: Positional, if the operator reads the row or the column; HasHyperlist, if an axis may have one.
#pragma once
#include "common/value.cuh"

/// Turns the local indices of one axis into the matrix's own.
struct Axis {
    /// Null unless the axis is hypersparse.
    const u64* hyperlist;
    /// Added to every index, if the operand is a band of a larger matrix.
    u64 first;

    __device__ long long index(u32 local) const {
        if (!Positional) return 0;
        return first + (HasHyperlist && hyperlist ? hyperlist[local] : local);
    }
};
