// The primitives that operators are written in. Each means what its namesake in src/algebra/value.rs means.
#pragma once

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <bool First, class A, class B> struct Choice {
    using Type = B;
};
template <class A, class B> struct Choice<true, A, B> {
    using Type = A;
};
template <bool First, class A, class B> using Either = typename Choice<First, A, B>::Type;

template <class V> constexpr bool is_float = is_same<V, float> || is_same<V, double>;
template <class V> constexpr bool is_signed = V(-1) < V(1) && !is_same<V, bool>;
/// An unsigned type that holds the bits of `V`, and that C++ does not promote to `int`.
template <class V> using Bits = Either<sizeof(V) == 8, u64, u32>;
template <class V> constexpr V highest = V(~0ull >> (64 - 8 * sizeof(V) + is_signed<V>));
template <class V> constexpr V lowest = is_signed<V> ? V(~Bits<V>(highest<V>)) : V(0);

template <class V> __device__ inline V from_bits(u64 bits) {
    if constexpr (is_same<V, double>) return __longlong_as_double(bits);
    else if constexpr (is_same<V, float>) return __uint_as_float(u32(bits));
    else return V(bits);
}

template <class V> __device__ inline Bits<V> to_bits(V x) {
    if constexpr (is_same<V, double>) return __double_as_longlong(x);
    else if constexpr (is_same<V, float>) return __float_as_uint(x);
    else return Bits<V>(x);
}

/// Rust's `as`: floats saturate and NaN gives zero. To `bool`, everything but zero is true.
template <class To, class From> __device__ inline To cast(From x) {
    if constexpr (is_float<From> && !is_float<To> && !is_same<To, bool>)
        return x != x ? To(0) : x >= From(highest<To>) ? highest<To> : x <= From(lowest<To>) ? lowest<To> : To(x);
    else return To(x);
}

namespace value {

template <class V> __device__ inline V plus(V x, V y) {
    if constexpr (is_float<V>) return x + y;
    else return V(to_bits(x) + to_bits(y));
}

template <class V> __device__ inline V minus(V x, V y) {
    if constexpr (is_float<V>) return x - y;
    else return V(to_bits(x) - to_bits(y));
}

template <class V> __device__ inline V times(V x, V y) {
    if constexpr (is_float<V>) return x * y;
    else return V(to_bits(x) * to_bits(y));
}

template <class V> __device__ inline V over(V x, V y) {
    if constexpr (is_same<V, bool>) return x;
    else if constexpr (is_float<V>) return x / y;
    else if (y == V(0)) return x == V(0) ? V(0) : x > V(0) ? highest<V> : lowest<V>;
    else if (is_signed<V> && y == V(-1)) return minus(V(0), x);
    else return V(x / y);
}

template <class V> __device__ inline V smaller(V x, V y) { return x < y || y != y ? x : y; }
template <class V> __device__ inline V larger(V x, V y) { return x > y || y != y ? x : y; }
template <class V> __device__ inline V equals(V x, V y) { return V(x == y); }
template <class V> __device__ inline V below(V x, V y) { return V(x < y); }
template <class V> __device__ inline V select(V x, V then, V otherwise) { return x != V(0) ? then : otherwise; }
template <class V> __device__ inline V bit_and(V x, V y) { return V(x & y); }
template <class V> __device__ inline V bit_xor(V x, V y) { return V(x ^ y); }

}  // namespace value
