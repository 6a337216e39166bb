// C = A + B over the union of the patterns (eWiseAdd): op(A(i, j), B(i, j)) where both exist, and else the lone value.
// Either both operands are compressed, or B is compressed and is scattered into a dense A.
//
// Think of the entries of two compressed operands merged into one list, where an entry that both have stands twice.
// The entries of the first operand, which has fewer, search the second and mark their places in that list. Those of the
// second take the places between. The result is then written in order, from two arrays that are read in order.
//
// Preconditions: both operands have entries, and have the same shape and layout.
// Cost: a binary search for each entry of the smaller operand, and one pass over both. A scatter is one pass over B.
// Prelude: that of common/operator.cuh.
#include "common/operator.cuh"
#include "common/scan.cuh"

struct Merge {
    Pattern first;
    Pattern second;
    /// Two arrays of `words` words, with a bit for each place of the merged list. The first marks the first operand's
    /// entries, and the second marks those of them that are paired: the same entry of the second operand comes next.
    u32* bits;
    u64 words;

    __device__ u32* paired() const { return bits + words; }

    /// The number of pairs that begin before a place. `ranks` is the scan of both arrays of bits.
    __device__ Offset pairs_before(Scan ranks, Offset place) const {
        return ranks.rank(bits, words * WARP + place) - Offset(first.nnz);
    }
};

/// Sets the bits, which must begin clear.
KERNEL(mark_places, BLOCK)(Merge merge) {
    Entry entries[TILE_WORDS];
    Match matches[TILE_WORDS];
    merge.first.lane_matches(merge.second.offsets, merge.second.indices, entries, matches);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const Offset place = entries[k].position + matches[k].position;
        // The lanes whose places share a word set their bits together: lane 0 in one array, and lane 1 in the other.
        for (u32 waiting = warp_ballot(entries[k].exists); waiting;) {
            const Offset word = warp_shuffle(place, __ffs(waiting) - 1) / WARP;
            const u32 bit = entries[k].exists && place / WARP == word ? 1u << place % WARP : 0;
            const u32 firsts = warp_or(bit);
            const u32 paired = warp_or(matches[k].found ? bit : 0);
            const u32 lane_bits = lane() ? paired : firsts;
            if (lane() < 2 && lane_bits) atomicOr(merge.bits + lane() * merge.words + word, lane_bits);
            waiting &= ~warp_ballot(bit);
        }
    }
}

/// Writes the indices and the values of C, with a thread for each place of the merged list.
KERNEL(place_entries, BLOCK)(Merge merge, Scan ranks, Flag a_is_second, Operator op, u32* indices, Out* results) {
    const u64 word = u64(warp_tile()) * TILE_WORDS;
    const auto [firsts] = load_pack<TILE_WORDS>(merge.bits + word);
    const auto [paired] = load_pack<TILE_WORDS>(merge.paired() + word);
    Offset firsts_before = ranks.before(word);
    Offset pairs_before = merge.pairs_before(ranks, word * WARP);
    // 1 if the first place of a word is the second half of a pair.
    u32 carry = word ? merge.paired()[word - 1] >> 31 : 0;

    u32 index[TILE_WORDS] = {};
    Offset targets[TILE_WORDS], a_positions[TILE_WORDS];
    bool in_a[TILE_WORDS], in_b[TILE_WORDS];
    AValue a[TILE_WORDS] = {};
    BValue b[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const Offset place = lane_position(k);
        const Offset first_position = firsts_before + __popc(firsts[k] & low_bits(lane()));
        const Offset second_position = place - first_position;
        // The first half of a pair does the work of both, and the second half does nothing.
        const bool in_first = firsts[k] >> lane() & 1;
        const u32 lone_seconds = ~(firsts[k] | paired[k] << 1 | carry);
        const bool in_second = (paired[k] | lone_seconds) >> lane() & 1 && second_position < merge.second.nnz;
        in_a[k] = a_is_second ? in_second : in_first;
        in_b[k] = a_is_second ? in_first : in_second;
        a_positions[k] = a_is_second ? second_position : first_position;
        targets[k] = place - pairs_before - __popc(paired[k] & low_bits(lane()));
        if (in_first || in_second)
            index[k] = __ldg(in_first ? merge.first.indices + first_position : merge.second.indices + second_position);
        if (HasOperator && in_a[k]) a[k] = op.a.at(a_positions[k]);
        if (HasOperator && in_b[k]) b[k] = op.b.at(place - a_positions[k]);
        firsts_before += __popc(firsts[k]);
        pairs_before += __popc(paired[k]);
        carry = paired[k] >> 31;
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        if (!in_a[k] && !in_b[k]) continue;
        indices[targets[k]] = index[k];
        if (!HasOperator) continue;
        Entry entry = {};
        if (Positional && in_a[k]) entry = (a_is_second ? merge.second : merge.first).entry(a_positions[k]);
        results[targets[k]] = !in_a[k] ? cast<Out>(b[k]) : in_b[k] ? op(a[k], b[k], entry) : cast<Out>(a[k]);
    }
}

/// Writes the offsets of C.
KERNEL(place_vectors, BLOCK)(Merge merge, Scan ranks, Offset* offsets) {
    Offset places[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const u64 vector = min_of<u64>(lane_position(k), merge.first.vectors);
        places[k] = merge.first.offsets[vector] + merge.second.offsets[vector];
    }
#pragma unroll
    for (Offset& place : places) place -= merge.pairs_before(ranks, place);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        if (lane_position(k) <= merge.first.vectors) offsets[lane_position(k)] = places[k];
}

/// A += B in place, where A is dense and `values` are its values. `present` is null if A is full. `added` gets the
/// number of new entries.
KERNEL(scatter, BLOCK)(Pattern b, Operator op, u64 width, bool* present, Out* values, u64* added) {
    Entry entries[TILE_WORDS];
    b.lane_entries(entries);
    u32 new_entries = 0;
#pragma unroll
    for (const Entry& entry : entries) {
        const u64 place = entry.vector * width + entry.index;
        const bool is_new = entry.exists && present && !present[place];
        if (is_new) present[place] = true;
        if (HasOperator && entry.exists) {
            const BValue b_value = op.b.at(entry.position);
            values[place] = is_new ? cast<Out>(b_value) : op(op.a.at(place), b_value, entry);
        }
        new_entries += is_new;
    }
    block_add_to(added, new_entries);
}
