// A batch of dense products over any semiring; `Gemm` in src/matrix/strided.rs.
//
// A block takes a square tile of the result, and each thread keeps OWN x OWN of its sums in registers. The operands
// pass through two buffers in shared memory, DEPTH terms at a time. A semiring need have no value that adds nothing to
// a product, so nothing is padded: rows and columns past an edge repeat the last, and the final round is cut short.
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
struct Panel {
    Run runs[DEPTH][SIDE / RUN + 1];
};

/// Carries one thread's share of a panel from global memory to shared.
template <bool ByTerm> struct Courier {
    const T* values;
    Offset places[LOADS], term_stride;
    T held[LOADS];

    __device__ static u32 term(u32 k) { return ByTerm ? threadIdx.x % DEPTH : (threadIdx.x + k * TEAM) / SIDE; }
    __device__ static u32 line(u32 k) { return ByTerm ? (threadIdx.x + k * TEAM) / DEPTH : threadIdx.x % SIDE; }

    __device__ Courier(const Operand& operand, u64 matrix, u64 first)
        : values(operand.values + matrix * operand.batch_stride), term_stride(operand.term_stride), held{} {
#pragma unroll
        for (u32 k = 0; k < LOADS; ++k)
            places[k] = least(first + line(k), operand.lines - 1) * operand.line_stride + term(k) * operand.term_stride;
    }

    __device__ void fetch(u32 terms) {
#pragma unroll
        for (u32 k = 0; k < LOADS; ++k)
            if (term(k) < terms) held[k] = values[places[k]];
        values += u64(DEPTH) * term_stride;
    }

    __device__ void deliver(Panel& panel) const {
#pragma unroll
        for (u32 k = 0; k < LOADS; ++k) panel.runs[term(k)][line(k) / RUN].values[line(k) % RUN] = held[k];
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

    u32 buffer = 0, ready = least<u64>(terms, DEPTH);
    rows.fetch(ready), columns.fetch(ready);
    for (;; buffer ^= 1) {
        rows.deliver(left[buffer]), columns.deliver(right[buffer]);
        __syncthreads();
        if (ready < DEPTH) break;
        terms -= DEPTH, ready = least<u64>(terms, DEPTH);
        rows.fetch(ready), columns.fetch(ready);
#pragma unroll
        for (u32 term = 0; term < DEPTH; ++term) add_term(left[buffer], right[buffer], term, sums);
    }
#pragma unroll 1
    for (u32 term = 0; term < ready; ++term) add_term(left[buffer], right[buffer], term, sums);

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
