// C(i, j) = op(A(i, j), B(i, j)) at some of A's entries or places. It is emult; apply, where B is iso and full; select
// and masking, where the result only decides what is kept; and the union of two dense matrices.
//
// A warp takes a tile of A's entries or places, and looks each up in B. Results stay at A's positions, with a mark for
// those that are kept, and common/compact.cu follows if A is compressed.
//
// Preconditions: A has entries, and is dense if `KEEP` is `Union`.
// Cost: one pass over A, with a binary search for each entry if B is compressed with a pattern of its own.
// Prelude: that of common/operator.cuh, and:
//   ADense         true if A is bitmap or full
//   AlwaysFound    true if B has an entry at every position that is looked up
//   LookupNumber   a `Lookup`
//   KeepNumber     a `Keep`
#include "common/operator.cuh"

/// How the position of an entry in B follows from that in A.
enum class Lookup { SamePosition, Search, Strided };
/// Which positions C has. `Passing` are those of A at which B has an entry and the result is true.
enum class Keep { Intersection, Union, Passing };

constexpr Lookup LOOKUP = Lookup(LookupNumber);
constexpr Keep KEEP = Keep(KeepNumber);
constexpr bool NEEDS_COORDINATES = Positional || LOOKUP != Lookup::SamePosition;

struct Job {
    /// Only `nnz` is set if A is dense, when it counts the places, or if no coordinates are needed.
    Pattern a;
    /// Null unless A is a bitmap.
    const bool* a_present;
    u64 width;
    /// Null unless B is searched.
    const Offset* b_offsets;
    const u32* b_indices;
    /// Null unless B is a bitmap.
    const bool* b_present;
    /// For `Strided`, how far B's position moves with A's vector, and with its index.
    u64 b_vector_stride;
    u64 b_index_stride;
    /// For `Passing`: keep the others instead.
    Flag complemented;
};

/// This lane's entries of A, and their matches if B is searched.
__device__ inline void load_entries(const Job& job, Entry (&entries)[TILE_WORDS], Match (&matches)[TILE_WORDS]) {
    if constexpr (LOOKUP == Lookup::Search) {
        job.a.lane_matches(job.b_offsets, job.b_indices, entries, matches);
    } else if constexpr (NEEDS_COORDINATES && !ADense) {
        job.a.lane_entries(entries);
    } else {
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k) {
            const Offset inside = min_of(lane_position(k), Offset(job.a.nnz - 1));
            const Offset width = job.width;
            const u32 vector = NEEDS_COORDINATES ? inside / width : 0;
            const u32 index = NEEDS_COORDINATES ? inside % width : 0;
            entries[k] = {inside, vector, index, inside == lane_position(k)};
        }
    }
}

constexpr u32 BLOCKS = resident_blocks(sizeof(AValue) + sizeof(BValue) + sizeof(T) <= 24 ? 8 : 4);

/// If A is compressed, `marks` gets a bit for each entry. If it is dense, `marks` gets a `bool` for each place, and
/// `count` their sum. `marks` is null if everything is kept.
KERNEL(emult, BLOCK, BLOCKS)(Job job, Operator op, Out* results, void* marks, u64* count) {
    Entry entries[TILE_WORDS];
    Match matches[TILE_WORDS] = {};
    load_entries(job, entries, matches);

    bool in_a[TILE_WORDS], in_b[TILE_WORDS];
    u64 b_positions[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        const Entry& entry = entries[k];
        in_a[k] = entry.exists && (!ADense || !job.a_present || job.a_present[entry.position]);
        if constexpr (LOOKUP == Lookup::Search) {
            b_positions[k] = matches[k].position;
            in_b[k] = matches[k].found;
        } else {
            b_positions[k] = LOOKUP == Lookup::SamePosition
                                 ? entry.position
                                 : entry.vector * job.b_vector_stride + entry.index * job.b_index_stride;
            in_b[k] = AlwaysFound || !job.b_present || job.b_present[b_positions[k]];
        }
    }

    AValue a[TILE_WORDS] = {};
    BValue b[TILE_WORDS] = {};
#pragma unroll
    for (u32 k = 0; HasOperator && k < TILE_WORDS; ++k) {
        if (AlwaysFound || (in_a[k] && (in_b[k] || KEEP == Keep::Union))) a[k] = op.a.at(entries[k].position);
        if (AlwaysFound || (in_b[k] && (in_a[k] || KEEP == Keep::Union))) b[k] = op.b.at(b_positions[k]);
    }

    bool kept[TILE_WORDS];
#pragma unroll
    for (u32 k = 0; k < TILE_WORDS; ++k) {
        Out result = {};
        const bool in_both = in_a[k] && in_b[k];
        if (HasOperator && ((AlwaysFound && KEEP != Keep::Union) || in_both)) result = op(a[k], b[k], entries[k]);
        else if (KEEP == Keep::Union) result = in_a[k] ? cast<Out>(a[k]) : cast<Out>(b[k]);

        if constexpr (KEEP == Keep::Intersection) kept[k] = in_both;
        else if constexpr (KEEP == Keep::Union) kept[k] = in_a[k] || (in_b[k] && entries[k].exists);
        else kept[k] = in_a[k] && (in_both && (!HasOperator || cast<bool>(result))) != bool(job.complemented);

        if constexpr (HasOperator && KEEP != Keep::Passing) {
            // A 32-byte sector that is written in part has to be read first, so each is written whole or not at all.
            constexpr u32 SECTOR = 32 / sizeof(Out);
            const bool writes =
                ADense || AlwaysFound || warp_ballot(kept[k]) >> lane() / SECTOR * SECTOR & low_bits(SECTOR);
            if (writes && entries[k].exists) results[entries[k].position] = result;
        }
    }

    if (!marks) return;
    if constexpr (ADense) {
#pragma unroll
        for (u32 k = 0; k < TILE_WORDS; ++k)
            if (entries[k].exists) static_cast<bool*>(marks)[entries[k].position] = kept[k];
        block_add_to(count, kept[0] + kept[1] + kept[2] + kept[3]);
    } else {
        store_ballots(static_cast<u32*>(marks), kept);
    }
}
