// Strong components, by spreading maxima both ways (ECL-SCC: Alabandi, Sands, Biros and Burtscher, 2023).
//
// Each vertex has a pseudo-random *priority*, and is in a *part*, which is a union of strong components. For each
// vertex, a round finds two priorities within its part: the highest among the vertices that can reach it, and the
// highest among those that it can reach. If the two are equal, the vertex is in the same component as the vertex with
// that priority, and is finished. Otherwise the pair names its part in the next round.
//
// Preconditions: as in propagate/frontier.cuh, with frontiers that are new in each round.
// Cost: as in quicksort, the rounds are expected to grow with the logarithm of the vertices, however those are numbered.
// So does the number of times that a vertex passes a priority on within a round.
// Prelude: Offset.
#include "propagate/frontier.cuh"

/// A step takes about as long as a pass over this many vertices.
constexpr u64 STEP_VERTICES = 1 << 18;
/// The most vertices that one shortcut goes through.
constexpr u32 MAX_CLIMB = 16;

/// A permutation that scatters its input. Its factors are those of MurmurHash3.
__device__ inline u32 priority_of(u32 vertex) {
    const u32 first = (vertex ^ vertex >> 16) * 0x85ebca6bu;
    const u32 second = (first ^ first >> 16) * 0xc2b2ae35u;
    return second ^ second >> 16;
}

/// The inverse of `priority_of`.
__device__ inline u32 vertex_of(u32 priority) {
    const u32 second = (priority ^ priority >> 16) * 0x7ed1b41du;
    const u32 first = (second ^ second >> 16) * 0xa5cb9243u;
    return first ^ first >> 16;
}

/// The two ways in which priorities spread: along the edges, and against them.
constexpr u32 FORWARD = 0;
constexpr u32 BACKWARD = 1;

struct alignas(32) Vertex {
    /// The highest priority that has come each way.
    u32 highest[2];
    /// The two values of `highest` after the last round.
    u64 part;
    /// For each way, the low bits of the number of the last step that queued this vertex.
    u32 queued_by[2];

    __device__ bool is_finished() const { return u32(part) == part >> 32; }
};

/// Before the first round, every vertex is in this part.
constexpr u64 WHOLE = 1;

/// Begins a round, and counts the vertices that are not finished.
KERNEL(split_parts, BLOCK)(Vertex* vertices, u64 size, Flag is_first, u64* unfinished) {
    bool takes_part = false;
    if (thread_in_grid() < size) {
        Vertex& vertex = vertices[thread_in_grid()];
        const u64 part = is_first ? WHOLE : u64(vertex.highest[FORWARD]) << 32 | vertex.highest[BACKWARD];
        takes_part = u32(part) != part >> 32;
        const u32 priority = takes_part ? priority_of(thread_in_grid()) : u32(part);
        if (takes_part || vertex.part != part) vertex = {{priority, priority}, part, {0, 0}};
    }
    block_add_to(unfinished, takes_part);
}

/// The half of a step that spreads priorities in one direction: along the edges, or against them.
template <u32 Way> struct Spread {
    Step& step;
    Vertex* vertices;

    /// Offers a priority to a vertex in each lane where `is_offered`, and queues the vertex if it takes that.
    __device__ void offer(bool is_offered, u32 vertex, u32 priority) const {
        const u32 number = step.number;
        const bool rises = is_offered && atomicMax(&vertices[vertex].highest[Way], priority) < priority;
        step.add(rises && atomicExch(&vertices[vertex].queued_by[Way], number) != number, vertex);
    }

    template <u32 Count> __device__ void operator()(const Edge (&batch)[Count]) const {
        u32 ends[Count], priorities[Count];
        bool is_higher[Count];
#pragma unroll
        for (u32 k = 0; k < Count; ++k) ends[k] = __ldg(step.edges.indices + batch[k].position);
#pragma unroll
        for (u32 k = 0; k < Count; ++k) {
            const Vertex& from = vertices[batch[k].from];
            const Vertex& end = vertices[ends[k]];
            priorities[k] = from.highest[Way];
            is_higher[k] = batch[k].exists & (end.highest[Way] < priorities[k]) & (end.part == from.part);
        }
#pragma unroll
        for (u32 k = 0; k < Count; ++k) offer(is_higher[k], ends[k], priorities[k]);
    }

    /// Calls `visit(is_unfinished, vertex)` for every vertex, as a warp operation.
    template <class Visit> __device__ void for_each_vertex(Visit visit) const {
        const u64 size = step.edges.vectors;
        for (u64 first = warp_in_grid() * WARP; first < size; first += threads_in_grid()) {
            const u32 vertex = min_of(first + lane(), size - 1);
            visit(first + lane() < size && !vertices[vertex].is_finished(), vertex);
        }
    }

    __device__ void plant() const {
        for_each_vertex([&](bool is_unfinished, u32 vertex) { step.add(is_unfinished, vertex); });
        step.finish();
    }

    /// Passes priorities on without following edges, so that they cross a long path or a cycle in few steps.
    __device__ void take_shortcuts() const {
        for_each_vertex([&](bool is_unfinished, u32 vertex) {
            // What has reached the vertex that a priority came from can reach this one.
            const u32 own = vertices[vertex].highest[Way];
            u32 best = own;
            for (u32 climbed = 0; is_unfinished && climbed < MAX_CLIMB; ++climbed) {
                const u32 further = vertices[vertex_of(best)].highest[Way];
                if (further <= best) break;
                best = further;
            }
            offer(best > own, vertex, best);
            // It can also reach the vertex whose priority came the other way.
            const u32 onward = vertex_of(vertices[vertex].highest[1 - Way]);
            offer(is_unfinished && vertices[onward].highest[Way] < best, onward, best);
        });
    }

    __device__ void run(u32 queued, bool takes_shortcuts) const {
        if (step.number == 0) return plant();
        if (takes_shortcuts && queued > 0) take_shortcuts();
        step.push(queued, [](bool exists, u32, u32) { return exists; }, *this);
    }
};

/// Takes the steps of a round. Its progress is kept in the forward frontier.
KERNEL(spread_priorities, RESIDENT_BLOCK, 1)
(Pattern edges, Pattern transposed, Vertex* vertices, Frontier forward, Frontier backward) {
    Progress progress(forward);
    // Shortcuts cost a pass over the vertices, so they wait until the steps have cost as much.
    for (u64 work = 0;; ++progress.steps) {
        Step along(forward, edges, progress.steps);
        Step against(backward, transposed, progress.steps);
        const u32 queued_along = along.tally(0)->vertices;
        const u32 queued_against = against.tally(0)->vertices;
        if (progress.steps > 0 && queued_along == 0 && queued_against == 0) return progress.save(true);
        if (progress.launch_is_over()) return progress.save(false);

        const u64 queued = u64(queued_along) + queued_against;
        progress.terms += queued * divide_up(edges.nnz, edges.vectors);
        work += queued + STEP_VERTICES;
        const bool takes_shortcuts = progress.steps > 1 && work >= edges.vectors;
        if (takes_shortcuts) work = 0;
        Spread<FORWARD>{along, vertices}.run(queued_along, takes_shortcuts);
        Spread<BACKWARD>{against, vertices}.run(queued_against, takes_shortcuts);
    }
}

/// Finds the lowest-numbered vertex of each component. All vertices are finished, so `queued_by` is zero and free for
/// other use. At the vertex that gave a component its priority, `queued_by[0]` becomes the complement of that number.
KERNEL(find_firsts, BLOCK)(Vertex* vertices, u64 size) {
    if (thread_in_grid() >= size) return;
    const u32 complement = ~u32(thread_in_grid());
    u32* first = &vertices[vertex_of(vertices[thread_in_grid()].highest[FORWARD])].queued_by[0];
    if (*first < complement) atomicMax(first, complement);
}

KERNEL(write_firsts, BLOCK)(const Vertex* vertices, u64 size, u32* firsts, u64* count) {
    const u64 vertex = thread_in_grid();
    if (vertex < size) firsts[vertex] = ~vertices[vertex_of(vertices[vertex].highest[FORWARD])].queued_by[0];
    block_add_to(count, vertex < size && firsts[vertex] == vertex);
}
