// Loops over predicted probabilities.
#pragma once

#include "math.hpp"

namespace gbald::simd {
namespace {

// Probabilities rounded to half precision or to a few decimals still pass.
constexpr double sum_tolerance = 0.02;

template <class T>
struct RowScorer {
  using V = Vector<T>;
  static constexpr Index width = lanes<T>;
  const Index draws, classes;
  const T* const array_end;
  T* const mean;

  // The first `count` values from p, then zeros.
  GBALD_INLINE V head(const T* p, Index count) const {
    if (array_end - p >= width) return lane_numbers<T>() < T(count) ? load(p) : V{};
    V v{};
    for (Index i = 0; i < count; ++i) v[i] = p[i];
    return v;
  }

  // Calls visit(vector) over `count` values, the last vector padded with zeros.
  template <class Visit>
  GBALD_INLINE void each(const T* p, Index count, Visit visit) const {
    Index i = 0;
    for (; i + width <= count; i += width) visit(i, load(p + i));
    if (i < count) visit(i, head(p + i, count - i));
  }

  // Fills `mean` with the sum of the draws; false if one of them is not a distribution.
  GBALD_INLINE bool add_draws(const T* row) const {
    V least{};
    bool valid = true;
    const auto check = [&](V sum) {
      const T error = total(sum) - 1;
      valid &= error * error <= T(sum_tolerance * sum_tolerance);
    };
    if (classes <= width) {
      V sum{};
      for (Index k = 0; k < draws; ++k) {
        const V p = head(row + k * classes, classes);
        sum += p;
        least = min(least, p);
        check(p);
      }
      write(mean, sum);
    } else {
      for (Index c = 0; c < classes; c += width) write(mean + c, V{});
      for (Index k = 0; k < draws; ++k) {
        V sum{};
        each(row + k * classes, classes, [&](Index c, V p) {
          write(mean + c, load(mean + c) + p);
          sum += p;
          least = min(least, p);
        });
        check(sum);
      }
    }
    return valid && !below(least, splat(T(-1e-6)));
  }

  GBALD_INLINE double entropy_of_mean() const {
    V sum{};
    for (Index c = 0; c < classes; c += width) {
      const V p = load(mean + c) / T(draws);
      sum = fma(p, log<T>(p), sum);
    }
    const double entropy = -total(sum);
    return entropy > 0 ? entropy : 0;
  }

  GBALD_INLINE double bald(const T* row) const {
    const Index count = draws * classes;
    Index same = classes;
    while (same < count && row[same] == row[same - classes]) ++same;
    if (same == count) return 0;
    const Index ahead = array_end - row >= 3 * count ? 2 * count : 0;
    double sum = 0;
    constexpr Index block = 64 * width;  // Short sums in T keep the rounding small.
    for (Index i = 0; i < count; i += block) {
      V part{};
      each(row + i, count - i < block ? count - i : block, [&](Index at, V p) {
        // The logs leave the memory idle, so a later row is fetched meanwhile.
        __builtin_prefetch(row + i + at + ahead);
        part = fma(p, log<T>(p), part);
      });
      sum += total(part);
    }
    const double information = entropy_of_mean() + sum / double(draws);
    return information > 0 ? information : 0;
  }

  // 1 less the largest mean, and with `margin` plus the second largest.
  GBALD_INLINE double doubt(bool margin) const {
    T first = 0, second = 0;
    for (Index c = 0; c < classes; ++c) {
      const T smaller = mean[c] < first ? mean[c] : first;
      second = smaller > second ? smaller : second;
      first = mean[c] > first ? mean[c] : first;
    }
    const double score = 1 - (double(first) - (margin ? second : 0)) / double(draws);
    return score > 0 ? score : 0;
  }
};

template <class T>
Index score_rows(const Predictions& all, Index begin, Index end, Measure measure, double* scores,
                 void* scratch) {
  const Index size = all.draws * all.classes;
  const T* data = static_cast<const T*>(all.data);
  const RowScorer<T> scorer{all.draws, all.classes, data + all.rows * size,
                            static_cast<T*>(scratch)};
  for (Index i = begin; i < end; ++i) {
    const T* row = data + i * size;
    if (!scorer.add_draws(row)) return i;
    if (measure == Measure::none) continue;
    scores[i] = measure == Measure::bald      ? scorer.bald(row)
                : measure == Measure::entropy ? scorer.entropy_of_mean()
                                              : scorer.doubt(measure == Measure::margin);
  }
  return -1;
}

Index uncertainty(const Predictions& all, Index begin, Index end, Measure measure, double* scores,
                  void* scratch) {
  const auto score = all.dtype == Dtype::f32 ? score_rows<float> : score_rows<double>;
  return score(all, begin, end, measure, scores, scratch);
}

// Adds q log q over `Classes` classes to `sums`, for two vectors of configurations.
template <Index Classes>
GBALD_INLINE void add_classes(const JointBlock& block, const float* posteriors, Index first,
                              Floats (&sums)[2]) {
  constexpr Index width = lanes<float>;
  Floats q[Classes][2] = {};
  const float* probs = block.probs + first;
  for (Index k = 0; k < block.draws; ++k, probs += block.classes) {
    const Floats a = load(posteriors + k * width), b = load(posteriors + (block.draws + k) * width);
    GBALD_UNROLL
    for (Index c = 0; c < Classes; ++c) {
      q[c][0] = fma(splat(probs[c]), a, q[c][0]);
      q[c][1] = fma(splat(probs[c]), b, q[c][1]);
    }
  }
  GBALD_UNROLL
  for (Index c = 0; c < Classes; ++c) {
    sums[0] = fma(q[c][0], log<float>(q[c][0]), sums[0]);
    sums[1] = fma(q[c][1], log<float>(q[c][1]), sums[1]);
  }
}

double joint_entropy(const JointBlock& block) {
  constexpr Index width = lanes<float>;
  Doubles entropy{};
  for (Index m = 0; m < block.configurations; m += 2 * width) {
    const float* posteriors = block.posteriors + m * block.draws;
    Floats sums[2] = {};
    Index c = 0;
    for (; c + 5 <= block.classes; c += 5) add_classes<5>(block, posteriors, c, sums);
    for (; c + 2 <= block.classes; c += 2) add_classes<2>(block, posteriors, c, sums);
    if (c < block.classes) add_classes<1>(block, posteriors, c, sums);
    const Floats weighed =
        fma(sums[0], load(block.weights + m), sums[1] * load(block.weights + m + width));
    entropy -= widen(half<0>(weighed)) + widen(half<1>(weighed));
  }
  return total(entropy);
}

}  // namespace
}  // namespace gbald::simd
