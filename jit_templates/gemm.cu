// A batch of dense products over any semiring; `Gemm` in src/matrix/strided.rs.
//
// A block takes a square tile of the result, and each thread keeps OWN x OWN of its sums in registers. The operands
// pass through two buffers in shared memory, DEPTH terms at a time. A semiring need have no value that adds nothing to
// a product, so nothing is padded: sums past an edge are never stored, and one round is cut short.
//
// Prelude: that of sum.cuh; multiply(x, y); accumulate(x, y), which is add; Offset, for a position within one matrix;
// THREADS, along a tile's side; OWN; LeftByTerm and RightByTerm, if an operand's terms are neighbours; Scaled.
#include "sum.cuh"

constexpr u32 TEAM = THREADS * THREADS, SIDE = THREADS * OWN, DEPTH = 8, LOADS = SIDE * DEPTH / TEAM;
/// A thread's rows, and its columns, come in runs of this many, each of which is one read of shared memory.
constexpr u32 RUN = sizeof(T) <= 4 ? 4 : sizeof(T) == 8 ? 2 : 1;
using Run = Several<T, RUN>;

/// Its lines are the left operand's rows, or the right one's columns.
struct Operand {
    const T* values;
    u64 lines, batch_stride, line_stride, term_stride;
};

struct Target {
    T* values;
    u64 batch_stride, leading;
    Values<T> alpha, beta;
};

/// One round's values, by term. The spare run puts neighbouring terms in different banks.
union Panel {
    Run runs[DEPTH][SIDE / RUN + 1];
    T values[DEPTH][SIDE + RUN];
};

/// Carries one thread's share of a panel from global memory to shared. Its values lie `gap` apart.
template <bool ByTerm> struct Courier {
    const T* next;
    Offset gap, term_stride;
    u32 lines;
    T held[LOADS];

    __device__ static u32 term(u32 k) { return ByTerm ? threadIdx.x % DEPTH : threadIdx.x / SIDE + k * (TEAM / SIDE); }
    __device__ static u32 line(u32 k) { return ByTerm ? threadIdx.x / DEPTH + k * (TEAM / DEPTH) : threadIdx.x % SIDE; }

    __device__ Courier(const Operand& operand, u64 matrix, u64 first)
        : next(operand.values + matrix * operand.batch_stride + (first + line(0)) * operand.line_stride +
               term(0) * operand.term_stride),
          gap(ByTerm ? TEAM / DEPTH * operand.line_stride : TEAM / SIDE * operand.term_stride),
          term_stride(operand.term_stride),
          lines(least<u64>(operand.lines - first, SIDE)),
          held{} {}

    __device__ void fetch(u32 terms) {
#pragma unroll
        for (u32 k = 0; k < LOADS; ++k)
            if (line(k) < lines && (terms == DEPTH || term(k) < terms)) held[k] = next[u64(k) * gap];
        next += ByTerm ? terms : u64(terms) * term_stride;
    }

    __device__ void deliver(Panel& panel) const {
#pragma unroll
        for (u32 k = 0; k < LOADS; ++k) panel.values[term(k)][line(k)] = held[k];
    }
};

/// A warp is 4 threads down and 8 across, so that it reads few different runs.
__device__ inline u32 down() { return warp_in_block() / (THREADS / 8) * 4 + lane() / 8; }
__device__ inline u32 across() { return warp_in_block() % (THREADS / 8) * 8 + lane() % 8; }
__device__ inline u32 own_line(u32 thread, u32 k) { return (k / RUN * THREADS + thread) * RUN + k % RUN; }

__device__ inline void add_term(const Panel& left, const Panel& right, u32 term, T (&sums)[OWN][OWN]) {
    Run xs[OWN / RUN], ys[OWN / RUN];
#pragma unroll
    for (u32 k = 0; k < OWN / RUN; ++k)
        xs[k] = left.runs[term][k * THREADS + down()], ys[k] = right.runs[term][k * THREADS + across()];
#pragma unroll
    for (u32 i = 0; i < OWN; ++i)
#pragma unroll
        for (u32 j = 0; j < OWN; ++j)
            sums[i][j] = accumulate(sums[i][j], multiply(xs[i / RUN].values[i % RUN], ys[j / RUN].values[j % RUN]));
}

KERNEL(gemm, TEAM, 512 / TEAM)(Operand a, Operand b, u64 terms, Target c) {
    __shared__ Panel left[2], right[2];
    u32 wide = divide_up<u64>(b.lines, SIDE), tall = divide_up<u64>(a.lines, SIDE);
    u64 matrix = blockIdx.x / wide / tall, top = u64(blockIdx.x / wide % tall) * SIDE,
        first = u64(blockIdx.x % wide) * SIDE;
    Courier<LeftByTerm> rows(a, matrix, top);
    Courier<RightByTerm> columns(b, matrix, first);
    T sums[OWN][OWN];
#pragma unroll
    for (u32 k = 0; k < OWN * OWN; ++k) sums[k / OWN][k % OWN] = neutral();

    // The odd terms come first, so that every later round is whole.
    u32 buffer = 0, odd = (terms - 1) % DEPTH + 1;
    rows.fetch(odd), columns.fetch(odd);
    rows.deliver(left[0]), columns.deliver(right[0]);
    __syncthreads();
#pragma unroll 1
    for (u32 term = 0; term < odd; ++term) add_term(left[0], right[0], term, sums);
    if (terms > DEPTH) rows.fetch(DEPTH), columns.fetch(DEPTH);
    for (Offset rounds = (terms - 1) / DEPTH; rounds-- > 0;) {
        buffer ^= 1;
        rows.deliver(left[buffer]), columns.deliver(right[buffer]);
        __syncthreads();
        if (rounds) rows.fetch(DEPTH), columns.fetch(DEPTH);
#pragma unroll
        for (u32 term = 0; term < DEPTH; ++term) add_term(left[buffer], right[buffer], term, sums);
    }

#pragma unroll
    for (u32 k = 0; k < OWN * OWN; ++k) {
        u64 row = top + own_line(down(), k / OWN), column = first + own_line(across(), k % OWN);
        if (row >= a.lines || column >= b.lines) continue;
        T sum = sums[k / OWN][k % OWN], *place = c.values + matrix * c.batch_stride + row * c.leading + column;
        if constexpr (Scaled) {
            sum = multiply(c.alpha.at(0), sum);
            if (cast<bool>(c.beta.at(0))) sum = add(sum, multiply(c.beta.at(0), *place));
        }
        *place = sum;
    }
}
