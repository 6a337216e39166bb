// The primitives that operators are written in. Each means what its namesake in src/algebra/value/ means, so integers
// wrap and dividing one by zero saturates. The prelude's functions are sequences of calls to these.
#pragma once
#include "common/value.cuh"

namespace value {

/// The compiler never fuses these intrinsics with a multiplication. So an operator rounds after each of its steps, as
/// it does on the CPU, and one that commutes there commutes here. Only the real operator PLUS is a plain `+`.
template <class V> __device__ inline V plus(V x, V y) {
    if constexpr (is_same<V, float>) return __fadd_rn(x, y);
    else if constexpr (is_same<V, double>) return __dadd_rn(x, y);
    else return V(to_bits(x) + to_bits(y));
}

template <class V> __device__ inline V minus(V x, V y) {
    if constexpr (is_same<V, float>) return __fsub_rn(x, y);
    else if constexpr (is_same<V, double>) return __dsub_rn(x, y);
    else return V(to_bits(x) - to_bits(y));
}

template <class V> __device__ inline V times(V x, V y) {
    if constexpr (is_float<V>) return x * y;
    else return V(to_bits(x) * to_bits(y));
}

template <class V> __device__ inline V over(V x, V y) {
    if constexpr (is_same<V, bool>) return x;
    else if constexpr (is_float<V>) return x / y;
    else if (y == V(0)) return x == V(0) ? V(0) : x > V(0) ? max_value<V> : min_value<V>;
    else if (is_signed<V> && y == V(-1)) return minus(V(0), x);
    else return V(x / y);
}

template <class V> __device__ inline V magnitude(V x) {
    if constexpr (is_float<V>) return fabs(x);
    else return x < V(0) ? minus(V(0), x) : x;
}

template <class V> __device__ inline V power(V x, V y) {
    if constexpr (is_same<V, bool>) return x || !y;
    else if constexpr (is_float<V>) return x != x || y != y ? x + y : pow(x, y);
    else {
        // The magnitude is computed exactly, and saturates at the limit for the result's sign.
        const bool negative = x < V(0) && y & 1;
        const u64 base = x < V(0) ? 0 - u64(x) : u64(x);
        const u64 limit = u64(max_value<V>) + negative;
        if (y < V(0) && base != 1) return base ? V(0) : max_value<V>;
        u64 result = y == V(0) || base;
        for (u64 k = 0; k < u64(y) && base > 1 && result < limit; ++k)
            result = result > limit / base ? limit : result * base;
        return V(negative ? 0 - result : result);
    }
}

/// Shifts left by `y` places, or right if that is negative.
template <class V> __device__ inline V shift(V x, V y) {
    constexpr int WIDTH = 8 * sizeof(V);
    const int places = static_cast<signed char>(y);
    if (places >= 0) return places < WIDTH ? V(to_bits(x) << places) : V(0);
    if (-places < WIDTH) return V(x >> -places);
    return x < V(0) ? V(-1) : V(0);
}

/// MIN and MAX ignore one NaN.
template <class V> __device__ inline V smaller(V x, V y) { return x < y || y != y ? x : y; }
template <class V> __device__ inline V larger(V x, V y) { return x > y || y != y ? x : y; }
template <class V> __device__ inline V equals(V x, V y) { return V(x == y); }
template <class V> __device__ inline V below(V x, V y) { return V(x < y); }
template <class V> __device__ inline V select(V x, V then, V otherwise) { return x != V(0) ? then : otherwise; }
template <class V> __device__ inline V bit_and(V x, V y) { return V(x & y); }
template <class V> __device__ inline V bit_xor(V x, V y) { return V(x ^ y); }

// The functions of src/algebra/value/math.rs that CUDA has no name for.
template <class V> __device__ inline V signum(V x) { return x != x ? x : V((x > 0) - (x < 0)); }
template <class V> __device__ inline V is_nan(V x) { return V(x != x); }
template <class V> __device__ inline V is_finite(V x) { return V(x - x == 0); }
template <class V> __device__ inline V is_infinite(V x) { return V(x == x && x - x != 0); }
template <class V> __device__ inline V zero(V) { return 0; }
template <class V> __device__ inline V first(V x, V) { return x; }
template <class V> __device__ inline V angle(V x) { return atan2(V(0), x); }
template <class V> __device__ inline V scaled(V x, V y) { return ldexp(x, cast<int>(y)); }

template <class V> __device__ inline V fraction(V x) {
    int exponent;
    return frexp(x, &exponent);
}

template <class V> __device__ inline V exponent(V x) {
    int exponent = 0;
    if (is_finite(x)) frexp(x, &exponent);
    return exponent;
}

}  // namespace value
