// The masked product by dot products: for each entry (i, j) of the mask,
//
//     C(i, j) = the sum over k of multiply(A(i, k), B(j, k)), where both exist.
//
// `a` is the operand whose vectors go with the mask's vectors, so neighbouring entries share their vector of A. The
// vectors of `b` go with the mask's indices. An entry that gets no term is a zombie, which common/compact.cu drops.
// This file has what all the kernels share; docs/architecture.md describes the phases.
//
// Prelude:
//   Offset
//   ADense, BDense   true if that operand is bitmap or full
//   Irregular        true if an operand may have a vector map, or null values
//   Counting         true if every term is 1, so that no value is read
//   Fused            true if only the sum of all of C is wanted
//   Mirror           true if C is taken to be symmetric, so that an entry also writes its mirror image
#pragma once
#include "common/pattern.cuh"

constexpr u32 BUCKETS = 8;
/// A total is spread over this many counters, so that atomics seldom meet.
constexpr u32 COUNTERS = 64;

/// What the host reads between the phases. It begins as zero.
struct Status {
    /// Not zero if phase1 left entries to the buckets.
    u64 any_waiting;
    /// The most indices that a task of the split bucket streams.
    u64 longest_split;
    /// Not zero if the mask was taken to be triangular and is not.
    u64 not_triangular;
    /// The size of each bucket.
    u64 tasks[BUCKETS];
    u64 items[BUCKETS];
    /// The cursors of `place_items`.
    u64 tasks_placed;
    u64 items_placed[BUCKETS];
    /// The fused sum, or if `Mirror` the `MirrorBalance`. Each counter is the first word of a 32-byte sector.
    u64 counters[COUNTERS][4];
};

struct Operand {
    /// Both are null if the operand is dense.
    const Offset* offsets;
    const u32* indices;
    /// Null unless the operand is a bitmap.
    const bool* present;
    /// Null if every value has the bits of `iso`, which only a type of up to 8 bytes may.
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
};

struct Job {
    Pattern mask;
    Operand a;
    Operand b;
    /// True if the mask and both operands have one pattern, and that pattern may still be triangular.
    Flag may_be_triangular;
    /// A dot product that streams more indices than this is split over blocks.
    u64 split_length;
    /// The group of B's vector 0. It comes after A's groups, or is A's first if A and B are one matrix.
    u64 first_b_group;
    Status* status;
    /// For each mask entry, its value. It is null if C is iso or `Fused`.
    void* sums;
    /// A bit for each mask entry, set unless it is a zombie. It is not used if `Fused`.
    u32* alive;
    /// A bit for each entry that phase1 left to the buckets.
    u32* waiting;
    /// For each group, its work in the high half and its count of tasks in the low. It is null where it is not needed.
    u64* tallies;

    __device__ Span a_span(Entry entry) const { return a.span<ADense>(entry.vector); }
    __device__ Span b_span(Entry entry) const { return b.span<BDense>(entry.index); }

    /// The counter that this warp adds to.
    __device__ u64* warp_counter() const { return status->counters[thread_in_grid() / WARP % COUNTERS]; }

    /// Sets an entry's bit in `alive`, and says whether it was set before.
    __device__ bool mark_alive(Offset position) const {
        const u32 bit = 1u << position % WARP;
        return atomicOr(alive + position / WARP, bit) & bit;
    }
};
