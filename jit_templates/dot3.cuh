// What every kernel of the masked product shares.
//
// For each mask entry (v, i), C(v, i) is the fold over k of multiply(near(v, k), far(i, k)), taken where both exist.
// "Near" is the operand that goes with the mask's vectors, so neighbouring entries share their near vector.
//
// Prelude: Offset; NearDense and FarDense; Irregular, if an operand may have picks or null values; Fused, if only the
// fold of all of C is wanted; Mirror, if C is taken to be symmetric.
// Kernels that compute values also have that of dot3_merge.cuh.
#pragma once
#include "pattern.cuh"

constexpr u32 BUCKETS = 8;
/// Fused results are spread over this many counters, a sector apart, so that atomics seldom meet.
constexpr u32 TOTALS = 64;

/// What the host reads between phases; `Status` in src/gpu/dot3/status.rs.
struct Status {
    u64 any_waiting, longest_split;
    /// Not zero if the mask was taken to be triangular and is not.
    u64 not_triangular;
    u64 tasks[BUCKETS], items[BUCKETS];
    u64 tasks_placed, items_placed[BUCKETS];
    /// The fused fold; or, if `Mirror`, the images that were found less the entries that wait to be one.
    u64 totals[TOTALS][4];
};

struct Operand {
    const Offset* offsets;
    const u32* indices;
    /// Null unless the operand is a bitmap.
    const bool* present;
    /// Null if every value has the bits of `iso`, which only a type of up to 8 bytes may.
    const void* values;
    u64 iso;
    /// The vector, or `NONE`, for each slot of the mask; null if they are numbered alike.
    const u32* picks;
    u64 width;

    template <bool Dense> __device__ Span span(u32 slot) const {
        if (Irregular && picks) {
            slot = picks[slot];
            if (slot == NONE) return {0, 0};
        }
        if (Dense) return {Offset(slot) * Offset(width), u32(width)};
        Offset start = __ldg(offsets + slot);
        return {start, u32(__ldg(offsets + slot + 1) - start)};
    }

    __device__ u32 first(Span span) const { return __ldg(indices + span.start); }
    __device__ u32 last(Span span) const { return __ldg(indices + span.start + span.length - 1); }
    __device__ bool has(Offset position) const { return !present || present[position]; }

    template <class V> __device__ V value(Offset position) const {
        return Irregular && !values ? from_bits<V>(iso) : static_cast<const V*>(values)[position];
    }
};

struct Job {
    Pattern mask;
    Operand near, far;
    /// Not zero if the mask and both operands have one pattern, which is not known to be other than triangular.
    u64 may_cut;
    /// A dot product that streams more than this is split over blocks.
    u64 split_length;
    /// The group of far vector 0: after the near ones, or the same as theirs if it does not matter which a vector is.
    u64 far_groups;
    Status* status;
    /// For each mask entry, its value and whether it has one. Neither is used if `Fused`, and `sums` is null if C is
    /// iso.
    void* sums;
    u32* alive;
    /// A bit for each entry that phase1 left to the buckets.
    u32* waiting;
    /// For each group, its work in the high half and its count of tasks in the low; null until they are needed.
    u64* tallies;

    __device__ Span near_span(Entry entry) const { return near.span<NearDense>(entry.vector); }
    __device__ Span far_span(Entry entry) const { return far.span<FarDense>(entry.index); }

    __device__ u64* own_total() const { return status->totals[thread_in_grid() / WARP % TOTALS]; }

    /// Sets an entry's bit in `alive`, and says whether it was set before.
    __device__ bool revive(Offset position) const {
        u32 bit = 1u << position % WARP;
        return atomicOr(alive + position / WARP, bit) & bit;
    }
};
