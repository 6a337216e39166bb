// The union of a compressed core with another, or into a dense one.
//
// An entry's place in a merge is its own position, plus the other's entries before it, less the entries before it that
// both have. So each side searches the other once, and nothing is sorted.
//
// Prelude: that of rule.cuh.
#include "rule.cuh"
#include "scan.cuh"

/// For each entry of `own`, where it is or would be in `other`, and a bit for whether it is.
KERNEL(locate, BLOCK)(Pattern own, Pattern other, Offset* partners, u32* shared) {
    Entry entries[TILE_WORDS];
    own.own_entries(entries);
#pragma unroll
    for (Entry& entry : entries) {
        Offset partner;
        bool found = other.find_image(entry.index, entry.vector, partner);
        if (entry.exists) partners[entry.position] = partner;
        entry.exists &= found;
    }
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) store_votes(shared, k, entries[k].exists);
}

/// One side of a merge, after `locate` and a scan of its bits.
struct Side {
    Pattern pattern;
    const Offset* partners;
    const u32* shared;
    Scan ranks;

    __device__ Offset shared_before(Offset position) const {
        return ranks.before(position / WARP) + __popc(shared[position / WARP] & low_bits(position % WARP));
    }
};

/// The own side places all of its entries, and the other side those that it alone has.
KERNEL(place_entries, BLOCK)(Side side, u64 is_own, Rule rule, u32* indices, Out* results) {
    Entry entries[TILE_WORDS];
    side.pattern.own_entries(entries);
#pragma unroll
    for (const Entry& entry : entries) {
        bool paired = side.shared[entry.position / WARP] >> entry.position % WARP & 1;
        if (!entry.exists || (paired && !is_own)) continue;
        Offset partner = side.partners[entry.position],
               place = entry.position + partner - side.shared_before(entry.position);
        indices[place] = entry.index;
        if (!HasRule) continue;
        results[place] = !is_own  ? cast<Out>(rule.other.at(entry.position))
                         : paired ? rule.both(rule.own.at(entry.position), rule.other.at(partner), entry)
                                  : cast<Out>(rule.own.at(entry.position));
    }
}

KERNEL(place_vectors, BLOCK)(Side own, Pattern other, Offset* offsets) {
    u64 vector = thread_in_grid();
    if (vector > other.vectors) return;
    Offset before = own.pattern.offsets[vector];
    offsets[vector] = before + other.offsets[vector] - own.shared_before(before);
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
        total += __popc(warp_vote(fresh));
    }
    if (total && lane() == 0) atomicAdd(added, u64(total));
}
