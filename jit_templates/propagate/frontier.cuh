// The frontier of a resident kernel: a queue of vertices, whose edges the warps share, and the queue for the next step.
//
// Preconditions: no vertex is queued twice in one step, and the tallies and `arrivals` begin as zeros.
// Cost: one grid barrier for each step, and a second if a vertex of the frontier has many edges.
// Prelude: Offset.
#pragma once
#include "common/pattern.cuh"
#include "common/warp_buffer.cuh"

/// A vertex with more edges than this is cut into chunks of so many, which all warps share after a barrier.
constexpr u32 CHUNK_EDGES = 256;
/// A lane follows this many edges at once, so that their loads overlap.
constexpr u32 EDGES_PER_LANE = 2;
/// A warp gathers this many vertices in shared memory before it reserves room for them in the queue.
constexpr u32 GATHERED = 256;

/// What one step leaves for the next.
struct Tally {
    u64 vertices;
    u64 chunks;
    u64 terms;
};

/// What outlasts a launch, and what the host reads.
struct Status {
    u64 steps;
    u64 terms;
    Flag is_finished;
    Flag has_improving_edge;
    /// Step `s` reads tally `s % 3`, adds to the next, and clears the third.
    Tally tallies[3];
};

struct Frontier {
    /// Two queues, each with room for every vertex, which take turns.
    u32* queues;
    /// A vertex in the high half, and in the low the number of a chunk of its edges.
    u64* chunks;
    Status* status;
    u32* arrivals;
    /// A launch ends after this many steps or terms, so that the host hears of it every few milliseconds.
    u64 steps_per_launch;
    u64 terms_per_launch;
};

/// One edge that a lane follows. A lane with none has a copy of another lane's, so it may load as others do.
struct Edge {
    u32 from;
    Offset position;
    bool exists;
};

/// One step of a resident kernel. All threads make the same calls, and `add` is a warp operation.
struct Step {
    const Frontier& frontier;
    const Pattern& edges;
    const u64 number;
    /// The vertices that this warp has gathered, and the terms that this thread has counted.
    WarpBuffer<u32, GATHERED> gathered;
    u64 terms = 0;

    __device__ Step(const Frontier& frontier, const Pattern& edges, u64 number)
        : frontier(frontier), edges(edges), number(number) {}

    __device__ Tally* tally(u32 steps_on) const { return frontier.status->tallies + (u32(number % 3) + steps_on) % 3; }
    __device__ u32* queue(u32 steps_on) const { return frontier.queues + (number + steps_on) % 2 * edges.vectors; }

    /// Queues a vertex for the next step, in each lane where `is_wanted`.
    __device__ void add(bool is_wanted, u32 vertex) {
        if (gathered.add(is_wanted, vertex)) gathered.append_to(queue(1), &tally(1)->vertices);
    }

    /// Completes the next queue and its tally, with one atomic of each kind for a block, and waits for the grid.
    __device__ void finish() {
        __shared__ u32 firsts[RESIDENT_WARPS];
        __shared__ u64 warp_terms[RESIDENT_WARPS];
        if (warp_ballot(terms > 0)) terms = warp_inclusive_sum(terms);
        if (lane() == WARP - 1) firsts[warp_in_block()] = gathered.count, warp_terms[warp_in_block()] = terms;
        terms = 0;
        __syncthreads();
        if (warp_in_block() == 0) {
            const u32 count = firsts[lane()];
            const u32 end = warp_inclusive_sum(count);
            u32 block_first = 0;
            if (lane() == WARP - 1 && end > 0) block_first = atomicAdd(&tally(1)->vertices, u64(end));
            const u64 block_terms = warp_inclusive_sum(warp_terms[lane()]);
            if (lane() == WARP - 1 && block_terms > 0) atomicAdd(&tally(1)->terms, block_terms);
            firsts[lane()] = warp_shuffle(block_first, WARP - 1) + end - count;
        }
        if (thread_in_grid() == WARP) *tally(2) = {};
        __syncthreads();
        if (gathered.count > 0) gathered.write_to(queue(1) + firsts[warp_in_block()]);
        grid_sync(frontier.arrivals);
    }

    /// Follows the edges of the `count` vertices in the queue, and finishes the step. Both callbacks are warp operations.
    ///
    /// `take(exists, vertex, degree)` says whether a vertex's edges are followed. `follow(batch)` gets an array of edges.
    template <class Take, class Follow> __device__ void push(u32 count, Take take, Follow follow) {
        // A small frontier is spread over many warps, but each should have an edge for most of its lanes.
        const u32 for_full_warp = WARP * float(edges.vectors) / float(edges.nnz + 1);
        const u32 per_warp = min_of(WARP, max_of(for_full_warp, divide_up(count, warps_in_grid())));
        for (u64 first = warp_in_grid() * per_warp; first < count; first += warps_in_grid() * per_warp) {
            const bool exists = lane() < per_warp && first + lane() < count;
            const u32 vertex = queue(0)[first + (exists ? lane() : 0)];
            Span span = edges.span(vertex);
            if (!take(exists, vertex, span.length)) span.length = 0;
            if (warp_ballot(span.length > CHUNK_EDGES)) defer_chunks(vertex, span);
            follow_spans(vertex, span, follow);
        }
        finish();

        const u64 chunks = tally(1)->chunks;
        if (chunks == 0) return;
        for (u64 chunk = warp_in_grid(); chunk < chunks; chunk += warps_in_grid()) {
            const u32 vertex = frontier.chunks[chunk] >> 32;
            const u32 skipped = u32(frontier.chunks[chunk]) * CHUNK_EDGES;
            const Span span = edges.span(vertex);
            follow_terms(min_of(CHUNK_EDGES, span.length - skipped), follow,
                         [&](u32 term) { return Edge{vertex, span.start + skipped + term}; });
        }
        finish();
    }

    /// Lists the chunks of each long span, and empties it.
    __device__ void defer_chunks(u32 vertex, Span& span) const {
        const u32 count = span.length > CHUNK_EDGES ? (span.length - 1) / CHUNK_EDGES + 1 : 0;
        const u32 end = warp_inclusive_sum(count);
        u64 first = 0;
        if (lane() == WARP - 1) first = atomicAdd(&tally(1)->chunks, u64(end));
        first = warp_shuffle(first, WARP - 1) + end - count;
        for (u32 chunk = 0; chunk < count; ++chunk) frontier.chunks[first + chunk] = u64(vertex) << 32 | chunk;
        if (count > 0) span.length = 0;
    }

    /// Spreads the edges of the lanes' spans evenly over the lanes.
    template <class Follow> __device__ static void follow_spans(u32 vertex, Span span, Follow follow) {
        const u32 end = warp_inclusive_sum(span.length);
        const Offset term_zero = span.start - (end - span.length);
        follow_terms(warp_shuffle(end, WARP - 1), follow, [&](u32 term) {
            u32 owner = 0;
#pragma unroll
            for (u32 gap = WARP / 2; gap > 0; gap /= 2)
                if (warp_shuffle(end, owner + gap - 1) <= term) owner += gap;
            return Edge{warp_shuffle(vertex, owner), warp_shuffle(term_zero, owner) + term};
        });
    }

    /// Follows `edge_of(term)` for each term below `count`. A lane takes several at once while there are enough.
    template <class Follow, class EdgeOf> __device__ static void follow_terms(u32 count, Follow follow, EdgeOf edge_of) {
        u32 first = 0;
        for (; first + WARP < count; first += EDGES_PER_LANE * WARP)
            follow_batch<EDGES_PER_LANE>(first, count, follow, edge_of);
        if (first < count) follow_batch<1>(first, count, follow, edge_of);
    }

    template <u32 Count, class Follow, class EdgeOf>
    __device__ static void follow_batch(u32 first, u32 count, Follow follow, EdgeOf edge_of) {
        Edge batch[Count];
#pragma unroll
        for (u32 k = 0; k < Count; ++k) {
            const u32 term = first + k * WARP + lane();
            batch[k] = edge_of(min_of(term, count - 1));
            batch[k].exists = term < count;
        }
        follow(batch);
    }
};

/// The steps and the terms of a job so far, which every thread counts alike.
struct Progress {
    const Frontier& frontier;
    u64 steps;
    u64 terms;
    const u64 last_step;
    const u64 last_term;

    __device__ explicit Progress(const Frontier& frontier)
        : frontier(frontier), steps(frontier.status->steps), terms(frontier.status->terms),
          last_step(steps + frontier.steps_per_launch), last_term(terms + frontier.terms_per_launch) {}

    __device__ bool launch_is_over() const { return steps >= last_step || terms >= last_term; }

    /// A barrier must have come since the constructor.
    __device__ void save(bool is_finished) const {
        if (thread_in_grid() > 0) return;
        frontier.status->steps = steps;
        frontier.status->terms = terms;
        frontier.status->is_finished = is_finished;
    }
};
