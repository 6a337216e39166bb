// An operand of the masked product, as vectors that go with the rows or the columns of the mask.
//
// Prelude:
//   Offset
//   Irregular   true if an operand may have a vector map, or null values
#pragma once
#include "common/pattern.cuh"

struct Operand {
    /// Both are null if the operand is dense.
    const Offset* offsets;
    const u32* indices;
    /// Null unless the operand is a bitmap.
    const bool* present;
    /// Null if the operand is iso, and then `iso` has the bits of its value. Only a type of up to 8 bytes is passed so.
    const void* values;
    u64 iso;
    /// For each local index of the mask, the operand's vector or `NONE`. It is null if the two are numbered alike.
    const u32* vector_map;
    u64 width;

    /// The entries of the vector that goes with a local index of the mask.
    template <bool Dense> __device__ Span span(u32 vector) const {
        if (Irregular && vector_map) {
            vector = vector_map[vector];
            if (vector == NONE) return {0, 0};
        }
        if (Dense) return {Offset(vector) * Offset(width), u32(width)};
        const Offset start = __ldg(offsets + vector);
        return {start, u32(__ldg(offsets + vector + 1) - start)};
    }

    __device__ u32 first_index(Span span) const { return __ldg(indices + span.start); }
    __device__ u32 last_index(Span span) const { return __ldg(indices + span.start + span.length - 1); }
    __device__ bool has(Offset position) const { return !present || present[position]; }

    template <class V> __device__ V value(Offset position) const {
        return Irregular && !values ? from_bits<V>(iso) : static_cast<const V*>(values)[position];
    }

    /// The values from a position on, for a loop that loads several under conditions.
    template <class V> struct Run {
        const V* first;
        bool is_iso;
        u64 iso;

        __device__ V operator[](u32 k) const { return Irregular && is_iso ? from_bits<V>(iso) : first[k]; }
    };

    template <class V> __device__ Run<V> values_from(u64 position) const {
        return {computed_once(static_cast<const V*>(values) + position), !values, iso};
    }
};
