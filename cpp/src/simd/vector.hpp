// Native vectors, and the few operations that compilers' vector extensions lack or compile badly.
#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "table.hpp"

#if defined(__AVX512F__)
#define GBALD_BYTES 64
#define GBALD_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define GBALD_BYTES 32
#define GBALD_X86(name) _mm256_##name
#elif defined(__SSE2__)
#define GBALD_BYTES 16
#define GBALD_X86(name) _mm_##name
#else
#define GBALD_BYTES 16
#endif

#define GBALD_INLINE inline __attribute__((always_inline))
#define GBALD_UNROLL _Pragma("GCC unroll 16")

namespace gbald::simd {
namespace {

using Floats = float __attribute__((vector_size(GBALD_BYTES)));
using HalfOfFloats = float __attribute__((vector_size(GBALD_BYTES / 2)));
using Doubles = double __attribute__((vector_size(GBALD_BYTES)));

template <class T>
struct Native;
template <>
struct Native<float> {
  using Vector = Floats;
  using Integer = std::int32_t;
  using Integers = std::int32_t __attribute__((vector_size(GBALD_BYTES)));
};
template <>
struct Native<double> {
  using Vector = Doubles;
  using Integer = std::int64_t;
  using Integers = std::int64_t __attribute__((vector_size(GBALD_BYTES)));
};

template <class T>
using Vector = typename Native<T>::Vector;
template <class T>
using Integers = typename Native<T>::Integers;
template <class T>
constexpr Index lanes = GBALD_BYTES / sizeof(T);

template <class V>
GBALD_INLINE V read(const void* from) {
  V v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
GBALD_INLINE void write(void* to, V v) {
  __builtin_memcpy(to, &v, sizeof v);
}

template <class T>
GBALD_INLINE Vector<T> load(const T* from) {
  return read<Vector<T>>(from);
}

template <class T>
GBALD_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <class T>
GBALD_INLINE Vector<T> lane_numbers() {
  Vector<T> v{};
  GBALD_UNROLL
  for (Index i = 0; i < lanes<T>; ++i) v[i] = static_cast<T>(i);
  return v;
}

#ifdef GBALD_X86
GBALD_INLINE Floats min(Floats a, Floats b) { return GBALD_X86(min_ps)(a, b); }
GBALD_INLINE Floats max(Floats a, Floats b) { return GBALD_X86(max_ps)(a, b); }
GBALD_INLINE Floats sqrt(Floats a) { return GBALD_X86(sqrt_ps)(a); }
GBALD_INLINE Doubles min(Doubles a, Doubles b) { return GBALD_X86(min_pd)(a, b); }
GBALD_INLINE Doubles max(Doubles a, Doubles b) { return GBALD_X86(max_pd)(a, b); }
GBALD_INLINE Doubles sqrt(Doubles a) { return GBALD_X86(sqrt_pd)(a); }
#else
template <class V>
GBALD_INLINE V min(V a, V b) {
  return a < b ? a : b;
}
template <class V>
GBALD_INLINE V max(V a, V b) {
  return a > b ? a : b;
}
GBALD_INLINE Floats sqrt(Floats a) {
  for (Index i = 0; i < lanes<float>; ++i) a[i] = __builtin_sqrtf(a[i]);
  return a;
}
GBALD_INLINE Doubles sqrt(Doubles a) {
  for (Index i = 0; i < lanes<double>; ++i) a[i] = __builtin_sqrt(a[i]);
  return a;
}
#endif

// a * b + c. The core is built without contraction, so this is the only place that fuses.
#if defined(GBALD_X86) && defined(__FMA__)
GBALD_INLINE Floats fma(Floats a, Floats b, Floats c) { return GBALD_X86(fmadd_ps)(a, b, c); }
GBALD_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return GBALD_X86(fmadd_pd)(a, b, c); }
#elif defined(__aarch64__)
GBALD_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
GBALD_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
#else
template <class V>
GBALD_INLINE V fma(V a, V b, V c) {
  return a * b + c;
}
#endif

// One bit for each lane in which a <= b.
#if defined(__AVX512F__)
GBALD_INLINE unsigned at_most(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ); }
GBALD_INLINE unsigned at_most(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
#elif defined(GBALD_X86)
GBALD_INLINE unsigned at_most(Floats a, Floats b) {
  return GBALD_X86(movemask_ps)(reinterpret_cast<Floats>(a <= b));
}
GBALD_INLINE unsigned at_most(Doubles a, Doubles b) {
  return GBALD_X86(movemask_pd)(reinterpret_cast<Doubles>(a <= b));
}
#else
template <class V>
GBALD_INLINE unsigned at_most(V a, V b) {
  const auto mask = a <= b;
  unsigned bits = 0;
  for (unsigned i = 0; i < sizeof(V) / sizeof(a[0]); ++i) bits |= mask[i] & (1u << i);
  return bits;
}
#endif

template <class V>
constexpr unsigned all_lanes = (1u << (sizeof(V) / sizeof(V{}[0]))) - 1;

// One bit for each lane in which a < b, given that neither is NaN.
template <class V>
GBALD_INLINE unsigned below(V a, V b) {
  return at_most(b, a) ^ all_lanes<V>;
}

// The lower (0) or upper (1) half of the lanes. Going through memory would pin v to the stack.
template <int Half, class V>
GBALD_INLINE auto half(V v) {
  constexpr int count = sizeof(V) / sizeof(v[0]) / 2, i = Half * count;
  if constexpr (count == 8) {
    return __builtin_shufflevector(v, v, i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7);
  } else if constexpr (count == 4) {
    return __builtin_shufflevector(v, v, i, i + 1, i + 2, i + 3);
  } else {
    return __builtin_shufflevector(v, v, i, i + 1);
  }
}

// The sum of the lanes, by halves.
template <class V>
GBALD_INLINE auto total(V v) {
  if constexpr (sizeof(V) == 2 * sizeof(v[0])) {
    return v[0] + v[1];
  } else {
    return total(half<0>(v) + half<1>(v));
  }
}

GBALD_INLINE Doubles widen(HalfOfFloats v) {
#if GBALD_BYTES > 16
  return GBALD_X86(cvtps_pd)(v);
#else
  return __builtin_convertvector(v, Doubles);
#endif
}

}  // namespace
}  // namespace gbald::simd
