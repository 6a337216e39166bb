// x = x (+) x*A to its fixed point, in one resident kernel. A vertex whose value improves is queued, and passes that
// value along its edges in a later step.
//
// A step passes on only the best of the waiting values, as many as keep the GPU busy, and finds the threshold from a
// sample (rho-stepping: Dong, Gu, Sun and Zhang, 2021). It only compares values, so their scale does not matter. The
// other vertices stay in the queue. If the queue is long and edges have already been relaxed many times over, those
// vertices are instead parked in a bitmap until the queue is empty.
//
// Preconditions: as in propagate/frontier.cuh. T has at most 8 bytes. Step 0 plants the seeds.
// Cost: a few microseconds for each step, and each edge a few times.
// Prelude: Offset; those of common/monoid.cuh; multiply(value, weight); identity(); IsOrdered.
#include "common/monoid.cuh"
#include "propagate/frontier.cuh"

constexpr u32 SAMPLES = 128;
/// A step has this many terms for each thread, or one in so many of those that wait if that is more.
constexpr float TERMS_PER_THREAD = 0.5;
constexpr u32 QUEUE_SHARE = 8;
/// Passing on a value costs as much as this many terms, beside its own.
constexpr u32 VERTEX_TERMS = 4;
/// A queue of this many vertices for each thread is long. A job is wasteful once it has this many terms for each edge.
constexpr u32 LONG_QUEUE = 4;
constexpr u32 WASTEFUL_TERMS = 2;

struct Network {
    T* values;
    /// The last step in which each vertex was queued.
    u32* queued_in;
    /// A bit for each vertex that is parked.
    u32* parked;
};

/// Of two equal values, such as zeros of either sign, `min` and `max` give the second.
__device__ inline bool improves(T term, T value) { return IsAnyMonoid || to_bits(add(term, value)) != to_bits(value); }

/// Sets a value if it is `expected`, and returns what it was. A narrow one is changed within its word.
template <class V> __device__ inline V compare_exchange(V* value, V expected, V wanted) {
    if constexpr (sizeof(V) >= 4) {
        return from_bits<V>(atomicCAS(reinterpret_cast<Bits<V>*>(value), to_bits(expected), to_bits(wanted)));
    } else {
        u32* word = reinterpret_cast<u32*>(reinterpret_cast<u64>(value) / 4 * 4);
        const u32 shift = reinterpret_cast<u64>(value) % 4 * 8;
        const u32 own_bits = low_bits(8 * sizeof(V)) << shift;
        for (u32 held = *word;;) {
            const u32 others = held & ~own_bits;
            const u32 assumed = others | (to_bits(expected) << shift & own_bits);
            held = atomicCAS(word, assumed, others | (to_bits(wanted) << shift & own_bits));
            if ((held & ~own_bits) == others) return from_bits<V>((held & own_bits) >> shift);
        }
    }
}

/// True if the vertex was not yet queued for the step after this one.
__device__ inline bool claim(const Step& step, Network network, u32 vertex) {
    return atomicExch(network.queued_in + vertex, u32(step.number)) != u32(step.number);
}

__device__ inline void plant(Step& step, Network network, const u32* seeds, Values<T> seed_values, u64 count) {
    const u64 size = step.edges.vectors;
    for (u64 vertex = thread_in_grid(); vertex < size; vertex += threads_in_grid()) {
        network.values[vertex] = identity();
        network.queued_in[vertex] = 0;
        if (lane() == 0) network.parked[vertex / WARP] = 0;
    }
    grid_sync(step.frontier.arrivals);
    for (u64 first = warp_in_grid() * WARP; first < count; first += threads_in_grid()) {
        const u64 place = min_of(first + lane(), count - 1);
        const bool is_seed = first + lane() < count && improves(seed_values.at(place), identity());
        if (is_seed) network.values[seeds[place]] = seed_values.at(place);
        step.add(is_seed, seeds[place]);
    }
    step.finish();
}

/// The worst value that this step passes on. Blocks may differ on it, but the one with the best passes on a value.
__device__ inline T sample_limit(const Step& step, Network network, u32 count) {
    constexpr u32 THREADS_PER_SAMPLE = RESIDENT_BLOCK / SAMPLES;
    constexpr u32 MAX_COST = 1 << 16;
    __shared__ T values[SAMPLES];
    __shared__ u32 costs[SAMPLES];
    __shared__ u32 chosen;
    if (threadIdx.x < SAMPLES) {
        const u32 vertex = step.queue(0)[u64(2 * threadIdx.x + 1) * count / (2 * SAMPLES)];
        values[threadIdx.x] = network.values[vertex];
        costs[threadIdx.x] = min_of(step.edges.span(vertex).length, MAX_COST) + VERTEX_TERMS;
        chosen = 0;
    }
    __syncthreads();

    // Each sample adds up the cost of the better ones, and the worst for which that is within the step's share is chosen.
    const u32 sample = threadIdx.x / THREADS_PER_SAMPLE;
    const T value = values[sample];
    u32 better = 0;
    u32 total = 0;
#pragma unroll
    for (u32 other = threadIdx.x % THREADS_PER_SAMPLE; other < SAMPLES; other += THREADS_PER_SAMPLE) {
        better += improves(values[other], value) ? costs[other] : 0;
        total += costs[other];
    }
    better = warp_inclusive_sum<THREADS_PER_SAMPLE>(better);
    total = warp_inclusive_sum<THREADS_PER_SAMPLE>(total);
    const float share = max_of(float(total) / QUEUE_SHARE, TERMS_PER_THREAD * threads_in_grid() * SAMPLES / count);
    const bool is_within = threadIdx.x % THREADS_PER_SAMPLE == THREADS_PER_SAMPLE - 1 && better < share;
    const u32 worst = warp_max(is_within ? better * SAMPLES + sample : 0);
    if (lane() == 0) atomicMax(&chosen, worst + 1);
    __syncthreads();
    return values[(chosen - 1) % SAMPLES];
}

/// Adds the terms of some edges to the values at their ends, and queues the vertices that improve.
struct Improve {
    Step& step;
    Network network;
    Values<T> weights;

    template <u32 Count> __device__ void operator()(const Edge (&batch)[Count]) const {
        u32 ends[Count];
        T terms[Count], old[Count], seen[Count];
        bool is_better[Count];
#pragma unroll
        for (u32 k = 0; k < Count; ++k) {
            ends[k] = __ldg(step.edges.indices + batch[k].position);
            const T value = network.values[batch[k].from];
            terms[k] = multiply(value, weights.at(batch[k].position));
            if (IsOrdered && improves(terms[k], value)) step.frontier.status->has_improving_edge = true;
        }
#pragma unroll
        for (u32 k = 0; k < Count; ++k) old[k] = network.values[ends[k]];

        // The vertex is queued without waiting to hear that this term won, since a term that beat it would queue it too.
        bool is_claimed[Count];
#pragma unroll
        for (u32 k = 0; k < Count; ++k) {
            is_better[k] = batch[k].exists && improves(terms[k], old[k]);
            if (is_better[k]) seen[k] = compare_exchange(network.values + ends[k], old[k], terms[k]);
            if (is_better[k]) prefetch(step.edges.offsets + ends[k]);
            is_claimed[k] = is_better[k] && claim(step, network, ends[k]);
        }
#pragma unroll
        for (u32 k = 0; k < Count; ++k) {
            while (is_better[k] && to_bits(seen[k]) != to_bits(old[k]) && improves(terms[k], seen[k])) {
                old[k] = seen[k];
                seen[k] = compare_exchange(network.values + ends[k], old[k], terms[k]);
            }
            step.add(is_claimed[k], ends[k]);
        }
    }
};

/// Values that are worse than `limit` wait, and those worse than `horizon` are parked.
__device__ inline void pass_on(Step& step, Network network, Values<T> weights, u32 count, T limit, T horizon, T needed) {
    const auto take = [&](bool exists, u32 vertex, u32 degree) {
        const T value = network.values[vertex];
        const bool is_needed = exists && !(IsOrdered && improves(needed, value));
        const bool waits = is_needed && IsOrdered && improves(limit, value);
        const bool is_parked = waits && improves(horizon, value);
        if (is_parked) atomicOr(network.parked + vertex / WARP, 1u << vertex % WARP);
        if (IsOrdered) step.add(waits && !is_parked && claim(step, network, vertex), vertex);
        if (is_needed && !waits) step.terms += degree;
        return is_needed && !waits;
    };
    step.push(count, take, Improve{step, network, weights});
}

/// Queues the parked vertices.
__device__ inline void unpark(Step& step, Network network) {
    const u64 words = divide_up<u64>(step.edges.vectors, WARP);
    for (u64 first = warp_in_grid() * WARP; first < words; first += threads_in_grid()) {
        const u64 word = first + lane();
        u32 bits = word < words ? network.parked[word] : 0;
        if (bits) network.parked[word] = 0;
        for (; warp_ballot(bits); bits &= bits - 1) step.add(bits, word * WARP + __ffs(bits) - 1);
    }
    step.finish();
}

/// `target` is NONE if there is none.
KERNEL(relax_edges, RESIDENT_BLOCK, 1)
(Pattern edges, Values<T> weights, const u32* seeds, Values<T> seed_values, u64 seed_count, u64 target,
 Network network, Frontier frontier) {
    Progress progress(frontier);
    if (progress.steps == 0) {
        Step step(frontier, edges, progress.steps++);
        plant(step, network, seeds, seed_values, seed_count);
    }
    // A shorter queue than this has too little work to leave any of it waiting, unless its vertices are hubs.
    const u32 short_queue = TERMS_PER_THREAD * threads_in_grid() / (float(edges.nnz) / edges.vectors + VERTEX_TERMS);
    T horizon = identity();
    for (bool was_empty = false;; ++progress.steps) {
        Step step(frontier, edges, progress.steps);
        const Tally left = *step.tally(0);
        if (left.vertices == 0 && was_empty) return progress.save(true);
        if (left.vertices > 0 && progress.launch_is_over()) return progress.save(false);
        progress.terms += left.terms;
        was_empty = left.vertices == 0;
        if (was_empty) {
            unpark(step, network);
            horizon = identity();
            continue;
        }
        const T limit = IsOrdered && left.vertices > short_queue ? sample_limit(step, network, left.vertices) : identity();
        const bool is_wasteful = progress.terms > WASTEFUL_TERMS * edges.nnz;
        if (is_wasteful && left.vertices > LONG_QUEUE * threads_in_grid()) horizon = limit;
        const T needed = target == NONE ? identity() : network.values[target];
        pass_on(step, network, weights, left.vertices, limit, horizon, needed);
    }
}

/// Flags and counts the vertices that have a value which is no worse than the target's.
KERNEL(flag_values, BLOCK)(const T* values, u64 size, u64 target, bool* present, u64* count) {
    u32 mine = 0;
    for (u64 vertex = thread_in_grid(); vertex < size; vertex += u64(gridDim.x) * BLOCK) {
        const bool is_worse = target != NONE && improves(values[target], values[vertex]);
        present[vertex] = to_bits(values[vertex]) != to_bits(identity()) && !is_worse;
        mine += present[vertex];
    }
    block_add_to(count, mine);
}
