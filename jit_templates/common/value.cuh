// Element types: their traits, their bits, casts between them, and how values reach a kernel.
#pragma once

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
/// A parameter that is true if it is not zero. Every parameter is made of 8-byte words, so that none has padding.
using Flag = u64;

// NVRTC has no standard library, so the few traits that are needed are written here.
template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <bool Condition, class Then, class Else> struct Choice {
    using Type = Else;
};
template <class Then, class Else> struct Choice<true, Then, Else> {
    using Type = Then;
};
template <bool Condition, class Then, class Else> using Conditional = typename Choice<Condition, Then, Else>::Type;

template <class V> constexpr bool is_float = is_same<V, float> || is_same<V, double>;
template <class V> constexpr bool is_signed = V(-1) < V(1) && !is_same<V, bool>;
/// An unsigned type that holds the bits of `V`, and that C++ does not promote to `int`.
template <class V> using Bits = Conditional<sizeof(V) == 8, u64, u32>;
/// The limits of an integer type.
template <class V> constexpr V max_value = V(~0ull >> (64 - 8 * sizeof(V) + is_signed<V>));
template <class V> constexpr V min_value = is_signed<V> ? V(~Bits<V>(max_value<V>)) : V(0);

template <class Part> struct alignas(2 * sizeof(Part)) Complex {
    Part re, im;
};
template <class V> constexpr bool is_complex = is_same<V, Complex<float>> || is_same<V, Complex<double>>;

/// Stands in for any type of 16 or 32 bytes, in kernels that only move values.
template <u32 Count> struct alignas(16) Wide {
    u64 words[Count];
};

/// Neighbouring values, aligned so that they move in as few loads or stores as can be.
template <class V, u32 Count> struct alignas(Count * sizeof(V) < 16 ? Count * sizeof(V) : 16) Pack {
    V values[Count];
};

/// `first` must be aligned as the pack is.
template <u32 Count, class V> __device__ inline Pack<V, Count> load_pack(const V* first) {
    return *reinterpret_cast<const Pack<V, Count>*>(first);
}

/// Loads a pack that will not be read again, so that the caches give it up first. `first` must be aligned.
template <u32 Count, class V> __device__ inline Pack<V, Count> load_pack_once(const V* first) {
    if constexpr (Count * sizeof(V) < 16) {
        return load_pack<Count>(first);
    } else {
        constexpr u32 QUADS = Count * sizeof(V) / 16;
        union {
            uint4 quads[QUADS];
            Pack<V, Count> pack;
        } loaded;
#pragma unroll
        for (u32 k = 0; k < QUADS; ++k) loaded.quads[k] = __ldcs(reinterpret_cast<const uint4*>(first) + k);
        return loaded.pack;
    }
}

/// The bytes of a value, and then zeros. No value has more than 32 bytes.
template <class V> union Words {
    u64 wide[4];
    u32 narrow[8];
    V value;
};

/// The 8-byte words that a value takes.
template <class V> constexpr u32 word_count = (sizeof(V) + 7) / 8;

template <class V> __device__ inline V from_words(u64 a, u64 b, u64 c, u64 d) { return Words<V>{{a, b, c, d}}.value; }

template <class V> __device__ inline Words<V> to_words(V x) {
    Words<V> words = {};
    words.value = x;
    return words;
}

/// The value with these bits. A struct gets them as its first bytes.
template <class V> __device__ inline V from_bits(u64 bits) {
    if constexpr (__is_class(V)) return from_words<V>(bits, 0, 0, 0);
    else if constexpr (is_same<V, double>) return __longlong_as_double(bits);
    else if constexpr (is_same<V, float>) return __uint_as_float(u32(bits));
    else return V(bits);
}

/// The bits of a value. A struct gives only its first bytes.
template <class V> __device__ inline Bits<V> to_bits(V x) {
    if constexpr (__is_class(V)) return to_words(x).wide[0];
    else if constexpr (is_same<V, double>) return __double_as_longlong(x);
    else if constexpr (is_same<V, float>) return __float_as_uint(x);
    else return Bits<V>(x);
}

/// A value as the host writes and reads it: in whole words. As a parameter it has room for a value of any type.
template <class V, u32 Room = 4> struct Literal {
    static constexpr u32 USED = word_count<V>;
    u64 words[Room];

    __device__ V get() const {
        if constexpr (USED == 1) return from_bits<V>(words[0]);
        else return from_words<V>(words[0], words[1], words[2 % USED], words[3 % USED]);
    }

    __device__ void set(V x) {
        if constexpr (USED == 1) {
            words[0] = to_bits(x);
        } else {
            for (u32 k = 0; k < USED; ++k) words[k] = to_words(x).wide[k];
        }
    }
};

/// The values of a matrix: one for each position, or the iso value if `each` is null.
template <class V> struct Values {
    const V* each;
    Literal<V> iso;

    __device__ V at(u64 position) const { return each ? each[position] : iso.get(); }

    /// `Count` copies of the value at one position.
    template <u32 Count> __device__ Pack<V, Count> repeated(u64 position) const {
        Pack<V, Count> copies;
#pragma unroll
        for (V& copy : copies.values) copy = at(position);
        return copies;
    }

    /// The values at `Count` positions from `first`, which must be aligned.
    template <u32 Count> __device__ Pack<V, Count> pack(u64 first) const {
        return each ? load_pack<Count>(each + first) : repeated<Count>(first);
    }
};

/// `x == y`. Structs are compared by their bits.
template <class V> __device__ inline bool are_equal(V x, V y) {
    if constexpr (!__is_class(V)) {
        return x == y;
    } else {
        bool equal = true;
        for (u32 k = 0; k < word_count<V>; ++k) equal &= to_words(x).wide[k] == to_words(y).wide[k];
        return equal;
    }
}

/// Rust's `as`: floats saturate and NaN gives zero. To `bool`, everything but zero is true. To any other real type, a
/// complex value gives its real part. A record is cast to another type only in code that never runs.
template <class To, class From> __device__ inline To cast(From x) {
    if constexpr (is_same<To, From>) {
        return x;
    } else if constexpr (is_complex<From> && is_complex<To>) {
        using Part = decltype(To::re);
        return {Part(x.re), Part(x.im)};
    } else if constexpr (is_complex<From>) {
        return is_same<To, bool> ? cast<To>(x.re != 0 || x.im != 0) : cast<To>(x.re);
    } else if constexpr (is_complex<To>) {
        return {cast<decltype(To::re)>(x), 0};
    } else if constexpr (__is_class(From) || __is_class(To)) {
        return {};
    } else if constexpr (is_float<From> && !is_float<To> && !is_same<To, bool>) {
        if (x != x) return To(0);
        if (x >= From(max_value<To>)) return max_value<To>;
        if (x <= From(min_value<To>)) return min_value<To>;
        return To(x);
    } else {
        return To(x);
    }
}
