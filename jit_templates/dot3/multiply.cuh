// One warp multiplies the vector in a table by 32 others, one from each lane.
//
// The streamed vectors' indices are the keys that are looked up in the table. Neighbouring lanes take neighbouring
// keys, so the loads of the matching values are coalesced. The order in which a vector's terms are added depends only
// on its position and length, and not on the other 31 vectors, so a float sum has the same bits on every run.
//
// Prelude: that of dot3/terms.cuh, without `Counting`.
#pragma once
#include "dot3/terms.cuh"

/// How many keys a lane loads at once: `of_8_bytes` for values of up to 8 bytes, and fewer for larger values, which
/// would not fit in its registers.
__device__ constexpr u32 keys_in_hand(u32 of_8_bytes) { return sizeof(T) <= 8 ? of_8_bytes : sizeof(T) <= 16 ? 4 : 2; }

/// Multiplies the table's vector by vectors of the streamed operand. A lane takes `AloneKeys` of a long one at once.
template <class Table, u32 AloneKeys = 8> struct Multiplier {
    static constexpr u32 ALONE_KEYS = keys_in_hand(AloneKeys);
    static constexpr u32 TOGETHER_KEYS = keys_in_hand(5);
    /// A vector of at least this length is streamed by the whole warp.
    static constexpr u32 ALONE_LENGTH = TOGETHER_KEYS * WARP + 1;
    const Table& table;
    const Operand& streamed;
    bool a_is_resident;

    /// One lane's entries in one step: `Count` of them, a stride apart. Each stage starts all of its loads before the
    /// next stage waits for any.
    template <u32 Count> struct Step {
        u32 keys[Count] = {};
        u32 places[Count] = {};
        T values[Count] = {};

        /// Loads the keys from `position` on, of which `left` are in the vector.
        __device__ void load_keys(const Multiplier& by, u64 position, int left, int stride) {
            const u32* first = computed_once(by.streamed.indices + position);
#pragma unroll
            for (int k = 0; k < Count; ++k) keys[k] = k * stride < left ? __ldg(first + k * stride) : NONE;
        }

        /// Looks the keys up, and loads the values of those that match.
        __device__ void match(const Multiplier& by, u64 position, int stride) {
            const auto first = by.streamed.template values_from<T>(position);
#pragma unroll
            for (int k = 0; k < Count; ++k) places[k] = by.table.locate(keys[k]);
#pragma unroll
            for (int k = 0; k < Count; ++k)
                if (by.table.is_place(places[k])) values[k] = first[k * stride];
        }

        __device__ void add_terms(const Multiplier& by, Sum& sum) const {
            // This keeps the compiler from putting off each load until its value is wanted.
            __syncwarp();
#pragma unroll
            for (int k = 0; k < Count; ++k) {
                if (!by.table.is_place(places[k])) continue;
                const T resident = by.table.value(places[k]);
                sum.accumulate(Commutes || by.a_is_resident ? multiply(resident, values[k])
                                                            : multiply(values[k], resident));
            }
        }
    };

    /// Adds the terms that this lane finds in one step. The whole warp calls this.
    template <u32 Count> __device__ void add_step(Sum& sum, u64 position, int left, int stride) const {
        Step<Count> step;
        step.load_keys(*this, position, left, stride);
        step.match(*this, position, stride);
        step.add_terms(*this, sum);
    }

    /// Streams one vector with the whole warp, a cache line of keys to a load. Each lane gets the sum of its share.
    __device__ Sum alone(Span span) const {
        const int distance = lane() - span.start % WARP;
        u64 position = span.start + Offset(distance);
        int left = span.length - distance;
        Sum sum;
        Step<ALONE_KEYS> step;
        step.load_keys(*this, position, left, WARP);
        if (distance < 0) step.keys[0] = NONE;
        // The keys of the next step are loaded while the values of this step are still on their way.
#pragma unroll 1
        do {
            step.match(*this, position, WARP);
            position += ALONE_KEYS * WARP;
            left -= ALONE_KEYS * WARP;
            step.load_keys(*this, position, left, WARP);
            step.add_terms(*this, sum);
        } while (warp_ballot(left > 0));
        return sum;
    }

    /// Streams every lane's vector, and gives each lane the sum of its own. A vector takes as many lanes as finish it
    /// in one step, and a step takes the next vectors that have room in the warp.
    __device__ Sum together(Span span) const {
        Sum result;
        const u32 occupied = warp_ballot(span.length);
        if (!occupied) return result;
        // Lay the vectors' lanes end to end. An empty vector in the middle takes one, so that the n-th is lane n's.
        const u32 own_lanes = occupied >> lane() ? max_of(divide_up(span.length, TOGETHER_KEYS), 1u) : 0;
        const u32 end = warp_inclusive_sum(own_lanes);
        const u32 begin = end - own_lanes;
        const u32 widest = warp_max(own_lanes);
        u32 lanes_done = 0;
        u32 vectors_done = 0;
#pragma unroll 1
        do {
            // Find the vector that this lane helps with, and its rank among the lanes that do.
            const u32 first_lane = begin - lanes_done;
            const bool has_turn = own_lanes && first_lane < WARP && end - lanes_done <= WARP;
            const u32 first_lanes = warp_or(has_turn ? 1u << first_lane : 0);
            const u32 owner = vectors_done + __popc(first_lanes & low_bits(lane() + 1)) - 1;
            const u32 length_and_lane = warp_shuffle(span.length << 8 | first_lane % WARP, owner);
            const u32 length = length_and_lane >> 8;
            const u32 rank = lane() - length_and_lane % WARP;
            const u32 lanes = divide_up(length, TOGETHER_KEYS);
            vectors_done += __popc(first_lanes);
            lanes_done = warp_shuffle(end, vectors_done - 1);

            Sum sum;
            add_step<TOGETHER_KEYS>(sum, warp_shuffle(span.start, owner) + rank, rank < lanes ? length - rank : 0,
                                    lanes);
            const u32 lanes_with_terms = warp_ballot(sum.has_term);
            if (!lanes_with_terms) continue;
            // Reduce the partial sums of each vector into the first of the lanes that worked on it.
#pragma unroll
            for (u32 gap = 1; gap < WARP && (gap <= 2 || gap < widest); gap *= 2) {
                const u32 source = lane() + gap;
                const Sum other(warp_shuffle(sum.value, source), IsAnyMonoid && warp_shuffle(sum.has_term, source));
                if (rank + gap < lanes) sum.accumulate(other);
            }
            const T value = warp_shuffle(sum.value, first_lane);
            if (has_turn && lanes_with_terms >> first_lane & low_bits(own_lanes)) result = Sum(value, true);
        } while (warp_ballot(own_lanes && end > lanes_done));
        return result;
    }
};
