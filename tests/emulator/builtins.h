// The CUDA keywords and intrinsics that the templates use, for the host compiler.
// One thread runs at a time, so atomics are plain code and shared memory is static.
#pragma once
#include "runtime.h"

#define __CUDA_ARCH__ 900
#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(...)
#define asm(...)
#define threadIdx runtime->thread
#define blockIdx runtime->block
#define blockDim runtime->block_size
#define gridDim runtime->grid_size

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

extern "C" {
Runtime* runtime;
uint4 dynamic_shared[MOST_SHARED_BYTES / 16 + 1];
}

inline void __syncthreads() { runtime->meet_block(false); }
inline bool __syncthreads_or(bool mine) { return runtime->meet_block(mine); }
inline void __syncwarp() { runtime->meet_warp(0, __LINE__); }
inline unsigned __ballot_sync(unsigned, bool mine) { return runtime->meet_warp(mine, __LINE__).not_zero; }
inline unsigned __reduce_or_sync(unsigned, unsigned mine) { return runtime->meet_warp(mine, __LINE__).all_bits; }

inline unsigned __reduce_add_sync(unsigned, unsigned mine) {
    unsigned sum = 0;
    for (unsigned value : runtime->meet_warp(mine, __LINE__).values) sum += value;
    return sum;
}

inline unsigned __reduce_max_sync(unsigned, unsigned mine) {
    unsigned max = 0;
    for (unsigned value : runtime->meet_warp(mine, __LINE__).values) max = value > max ? value : max;
    return max;
}

template <class V> V __shfl_sync(unsigned, V mine, unsigned source) {
    return runtime->meet_warp(mine, __LINE__).values[source % 32];
}
template <class V> V __shfl_xor_sync(unsigned lanes, V mine, unsigned gap) {
    return __shfl_sync(lanes, mine, threadIdx.x ^ gap);
}
template <class V> V __shfl_up_sync(unsigned lanes, V mine, unsigned gap) {
    return __shfl_sync(lanes, mine, threadIdx.x % 32 < gap ? threadIdx.x : threadIdx.x - gap);
}

inline unsigned __match_any_sync(unsigned, unsigned mine) {
    const Exchange& all = runtime->meet_warp(mine, __LINE__);
    unsigned same = 0;
    for (unsigned lane = 0; lane < 32; ++lane) same |= unsigned(all.values[lane] == mine) << lane;
    return same;
}

template <class V> V atomicExch(V* place, V value) {
    V old = *place;
    *place = value;
    return old;
}
template <class V> V atomicAdd(V* place, V value) { return atomicExch<V>(place, *place + value); }
template <class V> V atomicOr(V* place, V value) { return atomicExch<V>(place, *place | value); }
template <class V> V atomicMax(V* place, V value) { return atomicExch<V>(place, *place < value ? value : *place); }
template <class V> V atomicMin(V* place, V value) { return atomicExch<V>(place, value < *place ? value : *place); }
template <class V> V atomicCAS(V* place, V expected, V value) {
    return atomicExch<V>(place, *place == expected ? value : *place);
}

template <class V> V __ldg(const V* place) {
    if (reinterpret_cast<unsigned long>(place) % alignof(V)) __builtin_trap();
    return *place;
}

template <class V> void __stcs(V* place, V value) { *place = value; }
template <class V> V __ldcs(const V* place) { return __ldg(place); }

inline unsigned __popc(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned long long>(x) * y >> 32; }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return (static_cast<unsigned long long>(high) << 32 | low) << (shift < 32 ? shift : 32) >> 32;
}
/// The host compiler may fuse a multiplication with an addition, as NVRTC does, but not through this.
template <class V> V rounded(V x) {
    __asm__("" : "+x"(x));
    return x;
}
inline float __fadd_rn(float x, float y) { return rounded(x) + rounded(y); }
inline float __fsub_rn(float x, float y) { return rounded(x) - rounded(y); }
inline double __dadd_rn(double x, double y) { return rounded(x) + rounded(y); }
inline double __dsub_rn(double x, double y) { return rounded(x) - rounded(y); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }

#define OF_ONE(name)                                              \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
#define OF_TWO(name, Single, Double)                                           \
    inline float name(float x, Single y) { return __builtin_##name##f(x, y); } \
    inline double name(double x, Double y) { return __builtin_##name(x, y); }
// clang-format off
OF_ONE(sqrt) OF_ONE(cbrt) OF_ONE(exp) OF_ONE(exp2) OF_ONE(expm1) OF_ONE(log) OF_ONE(log2) OF_ONE(log10) OF_ONE(log1p)
OF_ONE(sin) OF_ONE(cos) OF_ONE(tan) OF_ONE(asin) OF_ONE(acos) OF_ONE(atan) OF_ONE(sinh) OF_ONE(cosh) OF_ONE(tanh)
OF_ONE(asinh) OF_ONE(acosh) OF_ONE(atanh) OF_ONE(ceil) OF_ONE(floor) OF_ONE(round) OF_ONE(trunc) OF_ONE(fabs)
OF_ONE(lgamma) OF_ONE(tgamma) OF_ONE(erf) OF_ONE(erfc)
OF_TWO(pow, float, double) OF_TWO(atan2, float, double) OF_TWO(hypot, float, double) OF_TWO(fmod, float, double)
OF_TWO(fmin, float, double) OF_TWO(fmax, float, double)
OF_TWO(remainder, float, double) OF_TWO(copysign, float, double) OF_TWO(ldexp, int, int) OF_TWO(frexp, int*, int*)
// clang-format on

/// Takes a kernel's parameters, each at its natural alignment, from the block that the launch passed.
struct Unpack {
    const char* block;
    unsigned long end = 0;

    template <class P> unsigned long skip() {
        unsigned long start = (end + alignof(P) - 1) / alignof(P) * alignof(P);
        end = start + sizeof(P);
        return start;
    }

    template <class P> P take() {
        P parameter;
        __builtin_memcpy(&parameter, block + skip<P>(), sizeof(P));
        return parameter;
    }
};

template <class... P> struct Call {
    Call(void (*kernel)(P...), P... parameters) { kernel(parameters...); }
};

/// Returns the size that the parameters take. With no block, it does nothing else.
template <class... P> unsigned long call_kernel(void (*kernel)(P...), const char* block) {
    Unpack unpack{block};
    if (block) Call<P...>{kernel, unpack.take<P>()...};
    else (unpack.skip<P>(), ...);
    return unpack.end;
}

#define EMULATE(name) \
    extern "C" unsigned long emulate_##name(const char* block) { return call_kernel(name, block); }
