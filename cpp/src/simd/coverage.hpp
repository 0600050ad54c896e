// The loops of the coverage engine: kernel values, gains, and their codes of 16 bits.
#pragma once

#include "math.hpp"
#include "tiles.hpp"

namespace gbald::simd {
namespace {

// Calls body.operator()<kernel>(), so that loops are compiled for each kernel.
template <class Body>
auto with_kernel(Kernel kernel, Body body) {
  if (kernel == Kernel::gaussian) return body.template operator()<Kernel::gaussian>();
  if (kernel == Kernel::ball) return body.template operator()<Kernel::ball>();
  if (kernel == Kernel::quadratic) return body.template operator()<Kernel::quadratic>();
  return body.template operator()<Kernel::likelihood>();
}

// The kernel at x = (distance / radius)^2.
template <Kernel Kind>
GBALD_INLINE Floats kernel_value(Floats x) {
  const Floats one = splat(1.0f);
  if constexpr (Kind == Kernel::gaussian) return exp_of_minus(x);
  if constexpr (Kind == Kernel::ball) return x <= one ? one : Floats{};
  if constexpr (Kind == Kernel::quadratic) return -min(x, splat(1e30f));
  x = min(max(x, one), splat(1e30f));
  return (one / sqrt(x) - one) * 0.5f * log<float>(x);
}

template <Kernel Kind>
Index kernel_gains(const GainTile& tile) {
  Hit* hits = tile.hits;
  for (Index column = 0; column < tile.columns; column += width) {
    double* const gains = tile.gains + column;
    Doubles low = load(gains), high = load(gains + width / 2);
    const unsigned listed = tile.listed[column / width];
    for (Index r = 0; r < tile.rows; ++r) {
      float* const values = tile.values + r * tile.stride + column;
      const Floats k =
          kernel_value<Kind>(max(load(values), Floats{}) * tile.inverse_squared_radius);
      write(values, k);
      const Floats covered = splat(tile.covered[r]);
      const Floats gain = max(k - covered, Floats{}) * tile.weights[r];
      low += widen(half<0>(gain));
      high += widen(half<1>(gain));
      hits = emit(hits, r, column, below(covered, k) & listed, values);
    }
    write(gains, low);
    write(gains + width / 2, high);
  }
  return hits - tile.hits;
}

Index gains(const GainTile& tile) {
  return with_kernel(tile.kernel, [&]<Kernel Kind>() { return kernel_gains<Kind>(tile); });
}

void kernel_values(Kernel kernel, float* values, Index count) {
  with_kernel(kernel, [&]<Kernel Kind>() {
    for (Index i = 0; i < count; i += width)
      write(values + i, kernel_value<Kind>(load(values + i)));
  });
}

// A value above its base gets a code above its place on the scale, by more than rounding can lose.
GBALD_INLINE void write_codes(std::uint16_t* to, Floats values, Floats bases, Floats scales) {
  using Shorts = std::uint16_t __attribute__((vector_size(GBALD_BYTES / 2)));
  const Floats places = values > bases ? (values - bases) * scales + 1.03f : Floats{};
  write(to, __builtin_convertvector(__builtin_convertvector(places, Integers<float>), Shorts));
}

template <Kernel Kind>
void encode_kernel(const CodeTile tile) {
  const Codes columns = tile.by_column, rows = tile.by_row;
  for (Index r = 0; r < tile.rows; ++r) {
    for (Index c = 0; c < tile.columns; c += width) {
      const Floats squares = max(load(tile.values + r * tile.stride + c), Floats{});
      const Floats k = kernel_value<Kind>(squares * tile.inverse_squared_radius);
      write_codes(columns.out + r * columns.stride + c, k, load(columns.bases + c),
                  load(columns.scales + c));
      if (!rows.out) continue;
      write_codes(rows.out + r * rows.stride + c, k, splat(rows.bases[r]), splat(rows.scales[r]));
    }
  }
}

void encode(const CodeTile& tile) {
  with_kernel(tile.kernel, [&]<Kernel Kind>() { encode_kernel<Kind>(tile); });
}

double gain_of_codes(const std::uint16_t* codes, const std::uint16_t* levels,
                     const float* step_gains, Index count) {
  using Shorts = std::uint16_t __attribute__((vector_size(GBALD_BYTES)));
  using Pairs = std::uint32_t __attribute__((vector_size(GBALD_BYTES)));
  const auto to_floats = [](Pairs v) {
    return __builtin_convertvector(Integers<float>(v), Floats);
  };
  double sum = 0;
  for (Index i = 0; i < count;) {
    Floats even = {}, odd = {};
    for (const Index stop = smaller(i + 128 * width, count); i < stop; i += 2 * width) {
      const Shorts code = read<Shorts>(codes + i), level = read<Shorts>(levels + i);
      const auto above = Pairs((code > level ? code : level) - level);
      even = fma(to_floats(above & 0xffff), load(step_gains + i / 2), even);
      odd = fma(to_floats(above >> 16), load(step_gains + (count + i) / 2), odd);
    }
    sum += total(even + odd);
  }
  return sum;
}

}  // namespace
}  // namespace gbald::simd
