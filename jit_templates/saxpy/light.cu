// Vectors of a row-wise product whose terms fit in shared memory. A team of threads takes each: once to count its
// distinct indices in a hash table, and once to sort its terms in registers (Batcher's bitonic network) and fold them.
//
// Prelude: those of saxpy/job.cuh and common/monoid.cuh; multiply(left, right); StoresValues, unless the result is iso;
// TeamThreads, a power of two; Key, which has room for an index and a term's number.
#include "common/monoid.cuh"
#include "saxpy/job.cuh"

extern __shared__ uint4 dynamic_shared[];

/// The terms that a thread has.
constexpr u32 OWN = 8, CAPACITY = OWN * TeamThreads;
constexpr u32 THREADS = TeamThreads > WARP ? TeamThreads : 128;
constexpr u32 WORDS = (CAPACITY + WARP - 1) / WARP;
constexpr Key ABSENT = ~Key(0);

__device__ inline u32 member() { return threadIdx.x % TeamThreads; }
/// The number of this thread's `k`-th term, before they are sorted.
__device__ inline u32 own_term(u32 k) { return k * TeamThreads + member(); }

__device__ inline void meet() {
    if constexpr (TeamThreads > WARP) __syncthreads();
    else __syncwarp();
}

/// The sum over the members before this one; `total` is the sum over all.
__device__ inline u32 team_sum_before(u32 mine, u32& total) {
    if constexpr (TeamThreads > WARP) return block_exclusive_sum<THREADS>(mine, total);
    else {
        u32 running = warp_inclusive_sum<TeamThreads>(mine);
        total = warp_shuffle(running, lane() | (TeamThreads - 1));
        return running - mine;
    }
}

/// A team's shared memory; `shared_bytes` in src/gpu/saxpy/light.rs.
template <class Rest> struct Room {
    /// A bit for each term that is the first of an entry of the left operand; and for each word, the last before it.
    u32 firsts[WORDS], earlier[WORDS];
    Rest rest;

    /// An odd stride spreads the teams of a warp over the banks.
    __device__ static Room& own() {
        return *reinterpret_cast<Room*>(dynamic_shared + threadIdx.x / TeamThreads * (sizeof(Room) / 16 | 1));
    }
};

/// The vector of this thread's team. A team past the end of the list has one with no terms.
struct Vector {
    u32 number = 0, terms = 0;
    u64 first_term = 0;
    Offset start = 0, end = 0;

    __device__ Vector(const Job& job, const u32* list, u64 count) {
        if (thread_in_grid() / TeamThreads >= count) return;
        number = list[thread_in_grid() / TeamThreads];
        start = job.left_offsets[number], end = job.left_offsets[number + 1];
        first_term = job.terms.before(start), terms = job.terms.before(end) - first_term;
    }

    /// For each of this thread's terms, the first that shares its entry of the left operand. `shifts` gets, at each
    /// such first term, what to add to a number for the position in the right operand; and `note(first, entry)` is
    /// called.
    template <class Rest, class Note>
    __device__ void spread(const Job& job, Room<Rest>& room, Offset* shifts, u32 (&heads)[OWN], Note note) const {
        if (member() < WORDS) room.firsts[member()] = 0;
        meet();
        for (Offset entry = start + member(); entry < end; entry += TeamThreads) {
            u32 first = job.terms.before(entry) - first_term, index = __ldg(job.left_indices + entry);
            Offset right = __ldg(job.right_offsets + index);
            u32 length = __ldg(job.right_offsets + index + 1) - right;
            if (length == 0) continue;
            shifts[first] = right - first;
            note(first, entry);
            atomicOr(room.firsts + first / WARP, 1u << first % WARP);
            for (u32 word = first / WARP + 1; word * WARP < first + length; ++word) room.earlier[word] = first;
        }
        meet();
#pragma unroll
        for (u32 k = 0; k < OWN; ++k) {
            u32 word = own_term(k) / WARP, bits = room.firsts[word] & low_bits(own_term(k) % WARP + 1);
            heads[k] = own_term(k) >= terms ? NONE : bits ? word * WARP + 31 - __clz(bits) : room.earlier[word];
        }
    }

    /// The index of each of this thread's terms, or `NONE` if it has no such term or the mask forbids it.
    __device__ void load_indices(const Job& job, const Offset* shifts, const u32 (&heads)[OWN],
                                 u32 (&indices)[OWN]) const {
#pragma unroll
        for (u32 k = 0; k < OWN; ++k)
            indices[k] = heads[k] == NONE ? NONE : __ldg(job.right_indices + Offset(shifts[heads[k]] + own_term(k)));
        if (!job.is_masked()) return;
#pragma unroll
        for (u32& index : indices)
            if (index != NONE && !job.allows(number, index)) index = NONE;
    }
};

KERNEL(count_indices, THREADS)(Job job, const u32* list, u64 count, u32* lengths) {
    union Rest {
        Offset shifts[CAPACITY];
        uint4 quads[CAPACITY / 2];
        u32 table[2 * CAPACITY];
    };
    auto& room = Room<Rest>::own();
    const Vector vector(job, list, count);
    u32 heads[OWN], indices[OWN], fresh = 0, total;
    vector.spread(job, room, room.rest.shifts, heads, [](u32, Offset) {});
    vector.load_indices(job, room.rest.shifts, heads, indices);
    meet();
#pragma unroll
    for (u32 k = 0; k < OWN / 2; ++k) room.rest.quads[own_term(k)] = {NONE, NONE, NONE, NONE};
    meet();
#pragma unroll
    for (u32 index : indices)
        for (u32 cell = index * 0x9e3779b1u / (0x80000000u / CAPACITY), step = 1; index != NONE; cell += step++) {
            u32 held = atomicCAS(room.rest.table + cell % (2 * CAPACITY), NONE, index);
            fresh += held == NONE;
            if (held == NONE || held == index) break;
        }
    team_sum_before(fresh, total);
    if (member() == 0 && vector.terms) lengths[vector.number] = total;
}

/// Compares each of this thread's keys with the one whose number differs by `Bits`.
template <u32 Bits> __device__ inline void order_within(Key (&keys)[OWN]) {
#pragma unroll
    for (u32 k = 0; k < OWN; ++k)
        if (Key x = keys[k], y = keys[k ^ Bits]; k < (k ^ Bits)) keys[k] = min_of(x, y), keys[k ^ Bits] = max_of(x, y);
}

/// The same with the keys of the member whose number differs by `bits`, taken backwards if `Reversed`.
template <bool Reversed> __device__ inline void order_between(Key (&keys)[OWN], u32 bits, Key* exchange) {
    Key others[OWN];
    if (TeamThreads > WARP && bits >= WARP) {
        meet();
#pragma unroll
        for (u32 k = 0; k < OWN; ++k) exchange[own_term(k)] = keys[k];
        meet();
#pragma unroll
        for (u32 k = 0; k < OWN; ++k) others[k] = exchange[own_term(k) ^ bits];
    } else {
#pragma unroll
        for (u32 k = 0; k < OWN; ++k) others[k] = warp_shuffle_xor(keys[k], bits);
    }
    bool is_lower = member() < (member() ^ bits);
#pragma unroll
    for (u32 k = 0; k < OWN; ++k) {
        Key other = others[Reversed ? OWN - 1 - k : k];
        keys[k] = is_lower ? min_of(keys[k], other) : max_of(keys[k], other);
    }
}

/// Afterwards the members have consecutive runs of the team's keys.
__device__ inline void sort(Key (&keys)[OWN], Key* exchange) {
    order_within<1>(keys);
    order_within<3>(keys), order_within<1>(keys);
    order_within<7>(keys), order_within<2>(keys), order_within<1>(keys);
#pragma unroll(TeamThreads > WARP ? 1 : 5)
    for (u32 run = 2; run <= TeamThreads; run *= 2) {
        order_between<true>(keys, run - 1, exchange);
        for (u32 gap = run / 4; gap > 0; gap /= 2) order_between<false>(keys, gap, exchange);
        order_within<4>(keys), order_within<2>(keys), order_within<1>(keys);
    }
}

/// `places` is the scan of the vectors' lengths.
KERNEL(sum_terms, THREADS, 1024 / THREADS)(Job job, const u32* list, u64 count, Values<T> left, Values<T> right,
                                           Running places, u32* indices, T* sums) {
    struct Rest {
        union {
            Offset shifts[CAPACITY];
            Key keys[CAPACITY];
            Pack<Key, OWN> runs[TeamThreads];
        };
        /// The left operand's values at the first terms, and then every term.
        T values[CAPACITY];
        /// Where each index begins among the sorted keys.
        u16 starts[CAPACITY];
    };
    auto& room = Room<Rest>::own();
    Rest& rest = room.rest;
    const Vector vector(job, list, count);
    u32 heads[OWN], own_indices[OWN];
    vector.spread(job, room, rest.shifts, heads, [&](u32 first, Offset entry) {
        if (StoresValues) rest.values[first] = left.at(entry);
    });
    T terms[OWN] = {};
#pragma unroll
    for (u32 k = 0; k < OWN; ++k)
        if (StoresValues && heads[k] != NONE) terms[k] = right.at(Offset(rest.shifts[heads[k]] + own_term(k)));
    vector.load_indices(job, rest.shifts, heads, own_indices);
    Pack<Key, OWN> own;
#pragma unroll
    for (u32 k = 0; k < OWN; ++k) {
        own.values[k] = own_indices[k] == NONE ? ABSENT : Key(own_indices[k]) * CAPACITY + own_term(k);
        if (StoresValues && heads[k] != NONE) terms[k] = multiply(rest.values[heads[k]], terms[k]);
    }
    meet();
#pragma unroll
    for (u32 k = 0; StoresValues && k < OWN; ++k) rest.values[own_term(k)] = terms[k];
    const u64 place = places.before(vector.number);
    sort(own.values, rest.keys);
    meet();
    rest.runs[member()] = own;
    meet();

    u32 begins = 0, length;
    Key previous = member() ? rest.keys[member() * OWN - 1] : ABSENT;
#pragma unroll
    for (u32 k = 0; k < OWN; previous = own.values[k++])
        begins |= u32(own.values[k] != ABSENT && (own.values[k] ^ previous) >= CAPACITY) << k;
    u32 rank = team_sum_before(__popc(begins), length);
#pragma unroll
    for (u32 k = 0; k < OWN; ++k)
        if (begins >> k & 1) rest.starts[rank++] = member() * OWN + k;
    meet();
    for (rank = member(); rank < length; rank += TeamThreads) {
        u32 k = rest.starts[rank];
        const Key first = rest.keys[k];
        indices[place + rank] = first / CAPACITY;
        if (!StoresValues) continue;
        Sum sum(rest.values[first % CAPACITY], true);
        for (Key key; ++k < CAPACITY && ((key = rest.keys[k]) ^ first) < CAPACITY;)
            sum.accumulate(rest.values[key % CAPACITY]);
        sums[place + rank] = sum.value;
    }
}
