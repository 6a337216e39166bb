// The union of a compressed core with another, or into a dense one.
//
// In the merged list of two cores, an entry that both have stands twice. The entries of the first core, which has
// fewer, search the second and mark their places there; those of the second take the places between. So the result is
// then written in order, from two arrays that are read in order.
//
// Prelude: that of rule.cuh.
#include "rule.cuh"
#include "scan.cuh"

struct Merge {
    Pattern first, second;
    /// Two arrays of `words` with a bit for each place: whether it is the first core's, and whether its twin follows.
    u32* bits;
    u64 words;

    __device__ u32* paired() const { return bits + words; }

    /// The twins before a place. `ranks` is the scan of all the bits.
    __device__ Offset paired_before(Scan ranks, Offset place) const {
        return ranks.rank(bits, words * WARP + place) - Offset(first.entries);
    }
};

/// The bits must be clear.
KERNEL(mark_places, BLOCK)(Merge merge) {
    Entry entries[TILE_WORDS];
    Partner partners[TILE_WORDS];
    merge.first.own_partners(merge.second.offsets, merge.second.indices, entries, partners);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Offset place = entries[k].position + partners[k].position;
        for (u32 waiting = warp_vote(entries[k].exists); waiting;) {
            Offset word = warp_read(place, __ffs(waiting) - 1) / WARP;
            u32 bit = entries[k].exists && place / WARP == word ? 1u << place % WARP : 0;
            u32 firsts = warp_or(bit), paired = warp_or(partners[k].found ? bit : 0), own = lane() ? paired : firsts;
            if (lane() < 2 && own) atomicOr(merge.bits + lane() * merge.words + word, own);
            waiting &= ~warp_vote(bit);
        }
    }
}

/// `swapped` if the rule's own core is the second.
KERNEL(place_entries, BLOCK)(Merge merge, Scan ranks, u64 swapped, Rule rule, u32* indices, Out* results) {
    const u64 word = u64(own_tile()) * TILE_WORDS;
    const auto [firsts] = load_several<TILE_WORDS>(merge.bits + word);
    const auto [paired] = load_several<TILE_WORDS>(merge.paired() + word);
    Offset firsts_before = ranks.before(word), paired_before = merge.paired_before(ranks, word * WARP);
    u32 follows = word ? merge.paired()[word - 1] >> 31 : 0, index[TILE_WORDS] = {};
    Offset targets[TILE_WORDS], own_positions[TILE_WORDS];
    bool has_own[TILE_WORDS], has_other[TILE_WORDS];
    Own own[TILE_WORDS] = {};
    Other other[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Offset place = own_position(k), in_first = firsts_before + __popc(firsts[k] & low_bits(lane()));
        Offset in_second = place - in_first;
        bool has_first = firsts[k] >> lane() & 1;
        bool has_second =
            (paired[k] | ~(firsts[k] | paired[k] << 1 | follows)) >> lane() & 1 && in_second < merge.second.entries;
        has_own[k] = swapped ? has_second : has_first, has_other[k] = swapped ? has_first : has_second;
        own_positions[k] = swapped ? in_second : in_first;
        targets[k] = place - paired_before - __popc(paired[k] & low_bits(lane()));
        if (has_first || has_second)
            index[k] = __ldg(has_first ? merge.first.indices + in_first : merge.second.indices + in_second);
        if (HasRule && has_own[k]) own[k] = rule.own.at(own_positions[k]);
        if (HasRule && has_other[k]) other[k] = rule.other.at(place - own_positions[k]);
        firsts_before += __popc(firsts[k]), paired_before += __popc(paired[k]), follows = paired[k] >> 31;
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        if (!has_own[k] && !has_other[k]) continue;
        indices[targets[k]] = index[k];
        if (!HasRule) continue;
        Entry entry =
            Positional && has_own[k] ? (swapped ? merge.second : merge.first).entry(own_positions[k]) : Entry{};
        results[targets[k]] = !has_own[k]    ? cast<Out>(other[k])
                              : has_other[k] ? rule.both(own[k], other[k], entry)
                                             : cast<Out>(own[k]);
    }
}

KERNEL(place_vectors, BLOCK)(Merge merge, Scan ranks, Offset* offsets) {
    Offset places[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        u64 vector = least<u64>(own_position(k), merge.first.vectors);
        places[k] = merge.first.offsets[vector] + merge.second.offsets[vector];
    }
#pragma unroll
    for (Offset& place : places) place -= merge.paired_before(ranks, place);
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k)
        if (own_position(k) <= merge.first.vectors) offsets[own_position(k)] = places[k];
}

/// Adds the entries of `source` to a dense core, whose values are the rule's own. `present` is null if it is full.
KERNEL(scatter, BLOCK)(Pattern source, Rule rule, u64 width, bool* present, Out* values, u64* added) {
    Entry entries[TILE_WORDS];
    source.own_entries(entries);
    u32 total = 0;
#pragma unroll
    for (const Entry& entry : entries) {
        u64 place = entry.vector * width + entry.index;
        bool fresh = entry.exists && present && !present[place];
        if (fresh) present[place] = true;
        if (HasRule && entry.exists) {
            Other other = rule.other.at(entry.position);
            values[place] = fresh ? cast<Out>(other) : rule.both(rule.own.at(place), other, entry);
        }
        total += fresh;
    }
    add_over_block(added, total);
}
