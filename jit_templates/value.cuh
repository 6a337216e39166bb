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

template <class Part> struct alignas(2 * sizeof(Part)) Complex {
    Part re, im;
};
template <class V> constexpr bool is_complex = is_same<V, Complex<float>> || is_same<V, Complex<double>>;

/// Carries values of more than 8 bytes.
template <u32 Count> struct alignas(16) Wide {
    u64 words[Count];
};

/// Neighbouring values, aligned so that they move in as few loads or stores as can be.
template <class V, u32 Count> struct alignas(Count * sizeof(V) < 16 ? Count * sizeof(V) : 16) Several {
    V values[Count];
};

/// `first` must be aligned.
template <u32 Count, class V> __device__ inline Several<V, Count> load_several(const V* first) {
    return *reinterpret_cast<const Several<V, Count>*>(first);
}

/// The same, for values that the caches should give up first.
template <u32 Count, class V> __device__ inline Several<V, Count> read_once(const V* first) {
    if constexpr (Count * sizeof(V) < 16) return load_several<Count>(first);
    else {
        union {
            uint4 quads[Count * sizeof(V) / 16];
            Several<V, Count> several;
        } loaded;
#pragma unroll
        for (u32 k = 0; k < Count * sizeof(V) / 16; ++k)
            loaded.quads[k] = __ldcs(reinterpret_cast<const uint4*>(first) + k);
        return loaded.several;
    }
}

/// The bytes of a value, and then zeros.
template <class V> union Words {
    u64 wide[4];
    u32 narrow[8];
    V value;
};

template <class V> __device__ inline V from_words(u64 a, u64 b, u64 c, u64 d) { return Words<V>{{a, b, c, d}}.value; }

template <class V> __device__ inline Words<V> to_words(V x) {
    Words<V> words = {};
    words.value = x;
    return words;
}

/// This and `to_bits` see only the first bytes of a struct.
template <class V> __device__ inline V from_bits(u64 bits) {
    if constexpr (__is_class(V)) return from_words<V>(bits, 0, 0, 0);
    else if constexpr (is_same<V, double>) return __longlong_as_double(bits);
    else if constexpr (is_same<V, float>) return __uint_as_float(u32(bits));
    else return V(bits);
}

template <class V> __device__ inline Bits<V> to_bits(V x) {
    if constexpr (__is_class(V)) return to_words(x).wide[0];
    else if constexpr (is_same<V, double>) return __double_as_longlong(x);
    else if constexpr (is_same<V, float>) return __float_as_uint(x);
    else return Bits<V>(x);
}

/// A value as the host writes and reads it: in whole words.
template <class V> struct Literal {
    static constexpr u32 COUNT = (sizeof(V) + 7) / 8;
    u64 words[COUNT];

    __device__ V get() const {
        if constexpr (COUNT == 1) return from_bits<V>(words[0]);
        else return from_words<V>(words[0], words[1], words[2 % COUNT], words[3 % COUNT]);
    }

    __device__ void set(V x) {
        if constexpr (COUNT == 1) words[0] = to_bits(x);
        else
            for (u32 k = 0; k < COUNT; ++k) words[k] = to_words(x).wide[k];
    }
};

/// A value for each position; or, if `each` is null, one for all.
template <class V> struct Values {
    const V* each;
    Literal<V> iso;

    __device__ V at(u64 position) const { return each ? each[position] : iso.get(); }

    template <u32 Count> __device__ Several<V, Count> repeated(u64 position) const {
        Several<V, Count> copies;
#pragma unroll
        for (V& copy : copies.values) copy = at(position);
        return copies;
    }

    template <u32 Count> __device__ Several<V, Count> several(u64 first) const {
        return each ? load_several<Count>(each + first) : repeated<Count>(first);
    }
};

template <class V> __device__ inline bool are_equal(V x, V y) {
    if constexpr (!__is_class(V)) return x == y;
    else {
        bool equal = true;
        for (u32 k = 0; k < Literal<V>::COUNT; ++k) equal &= to_words(x).wide[k] == to_words(y).wide[k];
        return equal;
    }
}

/// Rust's `as`: floats saturate and NaN gives zero. To `bool`, everything but zero is true; to any other real type, a
/// complex value gives its real part. A record is cast to another type only in code that never runs.
template <class To, class From> __device__ inline To cast(From x) {
    if constexpr (is_same<To, From>) return x;
    else if constexpr (is_complex<From> && is_complex<To>) return {decltype(To::re)(x.re), decltype(To::re)(x.im)};
    else if constexpr (is_complex<From>) return is_same<To, bool> ? cast<To>(x.re != 0 || x.im != 0) : cast<To>(x.re);
    else if constexpr (is_complex<To>) return {cast<decltype(To::re)>(x), 0};
    else if constexpr (__is_class(From) || __is_class(To)) return {};
    else if constexpr (is_float<From> && !is_float<To> && !is_same<To, bool>)
        return x != x ? To(0) : x >= From(highest<To>) ? highest<To> : x <= From(lowest<To>) ? lowest<To> : To(x);
    else return To(x);
}

namespace value {

/// The compiler never fuses these intrinsics with a multiplication. So an operator rounds after each of its steps, as it
/// does on the CPU, and one that commutes there commutes here. Only the PLUS monoid of a real semiring is a plain `+`.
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
    else if (y == V(0)) return x == V(0) ? V(0) : x > V(0) ? highest<V> : lowest<V>;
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
        bool negative = x < V(0) && y & 1;
        u64 base = x < V(0) ? 0 - u64(x) : u64(x), limit = u64(highest<V>) + negative, result = y == V(0) || base;
        if (y < V(0) && base != 1) return base ? V(0) : highest<V>;
        for (u64 k = 0; k < u64(y) && base > 1 && result < limit; ++k)
            result = result > limit / base ? limit : result * base;
        return V(negative ? 0 - result : result);
    }
}

template <class V> __device__ inline V shift(V x, V y) {
    int places = static_cast<signed char>(y), bits = 8 * sizeof(V);
    if (places >= 0) return places < bits ? V(to_bits(x) << places) : V(0);
    return -places < bits ? V(x >> -places) : x < V(0) ? V(-1) : V(0);
}

template <class V> __device__ inline V smaller(V x, V y) { return x < y || y != y ? x : y; }
template <class V> __device__ inline V larger(V x, V y) { return x > y || y != y ? x : y; }
template <class V> __device__ inline V equals(V x, V y) { return V(x == y); }
template <class V> __device__ inline V below(V x, V y) { return V(x < y); }
template <class V> __device__ inline V select(V x, V then, V otherwise) { return x != V(0) ? then : otherwise; }
template <class V> __device__ inline V bit_and(V x, V y) { return V(x & y); }
template <class V> __device__ inline V bit_xor(V x, V y) { return V(x ^ y); }

// The functions of src/algebra/math.rs that CUDA has no name for.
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
