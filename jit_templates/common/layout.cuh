// Helpers for the assertions that follow every template, which compare its parameters with their Rust structs.
// src/device/parameters.rs writes those assertions.
#pragma once
#include "common/value.cuh"

#if defined(__CUDACC_RTC__)
#define OFFSET_OF(Struct, field) __INTADDR__(&((Struct*)0)->field)
#else
#define OFFSET_OF(Struct, field) __builtin_offsetof(Struct, field)
#endif

namespace layout {

/// What a pointer points to, or what an array holds.
template <class P> struct Inner {
    using Type = void;
};
template <class V> struct Inner<V*> {
    using Type = V;
};
template <class V> struct Inner<const V*> {
    using Type = V;
};
template <class V, decltype(sizeof(0)) Count> struct Inner<V[Count]> {
    using Type = V;
};

}  // namespace layout
