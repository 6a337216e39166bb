// The order in which a top-k ranks the values of a real type.
#pragma once
#include "common/value.cuh"

/// A number that is lower for a better value. NaN is the worst, and the two zeros are equal.
template <class V> __device__ inline Bits<V> rank_key(V value, bool largest) {
    using Key = Bits<V>;
    constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1);
    if (value != value) return ~Key(0);
    const Key bits = to_bits(value);
    const Key ascending = is_float<V> ? (bits > SIGN ? ~bits : bits | SIGN) : is_signed<V> ? bits ^ SIGN : bits;
    return largest ? ~ascending : ascending;
}

/// The highest bit that is set in a key, which is not zero.
template <class Key> __device__ inline Key highest_bit(Key key) {
    const u32 high = u64(key) >> 32;
    return high ? u64(1) << (63 - __clz(high)) : u64(1) << (31 - __clz(u32(key)));
}
