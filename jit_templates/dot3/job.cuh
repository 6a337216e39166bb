// The masked product by dot products: for each entry (i, j) of the mask,
//
//     C(i, j) = the sum over k of multiply(A(i, k), B(j, k)), where both exist.
//
// A vector is a row of a matrix stored by row, or a column of one stored by column. Entry (i, j) of the mask pairs
// vector i of `a` with vector j of `b`, so neighbouring entries of the mask share their vector of A. An entry whose two
// vectors have no index in common is a zombie, which common/compact.cu drops. This file has what all the kernels share.
// dot3/route.cuh defines tasks and groups, and docs/internals/dot3.md describes the three phases.
//
// Prelude: that of dot3/operand.cuh, and:
//   ADense, BDense   true if that operand is bitmap or full
//   Counting         true if every term is 1, so that no value is read
//   ValueBytes       the size of a value that is read, or 0 if `Counting`
//   Fused            true if only the sum of all of C is wanted
//   Mirror           true if C is taken to be symmetric, so that one dot product gives both C(i, j) and C(j, i)
#pragma once
#include "dot3/operand.cuh"

constexpr u32 BUCKETS = 8;
/// The work of a bucket is run in up to this many stages, each of which reads one part of the streamed operand, so that
/// this part stays in L2.
constexpr u32 STAGES = 8;
/// A sum over the whole grid is spread over this many counters, so that the atomics of different warps seldom collide.
constexpr u32 COUNTERS = 64;

/// What the host reads between the phases. It begins as zero.
struct Status {
    /// Not zero if phase1 found entries that are too long for one thread, and left them for phase2 and phase3.
    u64 any_waiting;
    /// The most indices that a task of the split bucket streams.
    u64 longest_split;
    /// Not zero if the mask was taken to be triangular and is not.
    u64 not_triangular;
    /// The tasks of each bucket, and the items of each of its stages.
    u64 tasks[BUCKETS];
    u64 items[BUCKETS * STAGES];
    /// The cursors of `place_items`.
    u64 tasks_placed;
    u64 items_placed[BUCKETS * STAGES];
    /// The parts of the sum of all of C if `Fused`, or of the `MirrorBalance` if `Mirror`. Each counter is the first
    /// word of a 32-byte sector.
    u64 counters[COUNTERS][4];
};

struct Job {
    Pattern mask;
    Operand a;
    Operand b;
    /// True if the mask and both operands have one pattern, and that pattern may still be triangular.
    Flag may_be_triangular;
    /// A dot product that streams more indices than this is split over blocks.
    u64 split_length;
    /// The number of the group of tasks whose resident vector is B's vector 0. B's groups follow A's, unless A and B
    /// are one matrix, in which case they share their groups.
    u64 first_b_group;
    Status* status;
    /// For each mask entry, its value. It is null if C is iso or `Fused`.
    void* sums;
    /// A bit for each mask entry, set unless it is a zombie. It is not used if `Fused`.
    u32* alive;
    /// A bit for each mask entry, set if the entry is waiting: phase1 did not compute it, and phase3 must.
    u32* waiting;
    /// A bit for each waiting entry whose vector of A is the resident one. It is null unless phase2 is `Swept`.
    u32* waiting_for_a;
    /// The tally of each group of tasks: its work in the high 32 bits, and its number of tasks in the low 32. It is
    /// null for a kernel that does not need it.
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
