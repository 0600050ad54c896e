#include "coverage_matrix.hpp"

#include <cstring>

#include "coverage_items.hpp"

namespace gbald {
namespace {

constexpr float steps = 65'000;
constexpr std::uint16_t full = 65'535;
constexpr Index mirrored_together = 64;

Index stride_for(Index targets) { return round_up(targets, 2 * simd::max_lanes); }

bool are_same_rows(const Rows& a, const Rows& b) {
  if (a.size() != b.size() || a.dtype() != b.dtype()) return false;
  for (Index i = 0; i < a.size(); ++i) {
    if (a.address(i) != b.address(i) || a.scale(i) != b.scale(i)) return false;
  }
  return true;
}

// Transposes a block of 8 x 8 codes.
void transpose(const std::uint16_t* from, Index from_stride, std::uint16_t* to, Index to_stride) {
  using Eight = std::uint16_t __attribute__((vector_size(16)));
  Eight rows[8], mixed[8];
  for (Index r = 0; r < 8; ++r) std::memcpy(&rows[r], from + r * from_stride, sizeof(Eight));
  for (int round = 0; round < 3; ++round) {
    for (Index r = 0; r < 4; ++r) {
      mixed[2 * r] = __builtin_shufflevector(rows[r], rows[r + 4], 0, 8, 1, 9, 2, 10, 3, 11);
      mixed[2 * r + 1] = __builtin_shufflevector(rows[r], rows[r + 4], 4, 12, 5, 13, 6, 14, 7, 15);
    }
    std::copy_n(mixed, 8, rows);
  }
  for (Index r = 0; r < 8; ++r) std::memcpy(to + r * to_stride, &rows[r], sizeof(Eight));
}

}  // namespace

bool CoverageMatrix::fits(const CoverageProblem& problem) {
  return 2 * count_candidates(problem) <= problem.matrix_bytes / stride_for(problem.targets.size());
}

CoverageMatrix::CoverageMatrix(const CoverageProblem& problem, const Frame& frame,
                               float inverse_squared_radius, std::span<const float> weights,
                               std::span<const float> covered, Context& context)
    : stride_(stride_for(problem.targets.size())),
      top_(needs_centre(problem.kernel) ? 0.0f : 1.0f),
      bases_(stride_, top_),
      scales_(stride_, 0.0f),
      step_gains_(stride_, 0.0f),
      levels_(stride_, full),
      codes_(round_up(count_candidates(problem), 8) * stride_) {
  for (Index i = 0; i < problem.targets.size(); ++i) {
    const float span = std::max(top_ - covered[i], 1e-30f);
    bases_[i] = covered[i];
    scales_[i] = steps / span;
    // The least step keeps products clear of subnormals, and a possible gain above 0.
    step_gains_[i % 2 * stride_ / 2 + i / 2] = std::max(weights[i] / scales_[i], 1e-36f);
    set_covered(i, covered[i]);
  }
  if (has_items(problem)) {
    fill_for_items(problem, frame, inverse_squared_radius, context);
  } else {
    fill(problem, frame, inverse_squared_radius, context);
  }
  for (Index c = 0; c < count_candidates(problem); ++c) {
    std::fill(&codes_[c * stride_] + problem.targets.size(), &codes_[c * stride_] + stride_, 0);
  }
}

// A task has a block of targets in its panels, and takes candidates past them. If the candidates
// are the targets, it stops at the diagonal, and also writes each pair the other way round.
void CoverageMatrix::fill(const CoverageProblem& problem, const Frame& frame,
                          float inverse_squared_radius, Context& context) {
  const Index size = problem.targets.size();
  const bool symmetric = are_same_rows(problem.targets, problem.candidates);
  const Index block = frame.panel_rows(), blocks = ceil_div(size, block);
  context.parallel(blocks, [&](Index task, int) {
    const Index first = (blocks - 1 - task) * block, last = std::min(first + block, size);
    Panels panels(frame);
    panels.assign(problem.targets, first, last);
    Strip strip(frame, problem.candidates);
    Buffer<std::uint16_t> mirror(mirrored_together * block, 0);
    const Index end = symmetric ? last : problem.candidates.size();
    for (Index i = 0; i < end; i += strip_rows) {
      if (i % 256 == 0) context.check();
      strip.load(i, end);
      const bool mirrors = symmetric && i < first;
      const float* const values = strip.distances(panels);
      simd::active().encode(
          {.values = values,
           .stride = strip.stride(),
           .rows = strip.size(),
           .columns = panels.size(),
           .kernel = problem.kernel,
           .inverse_squared_radius = inverse_squared_radius,
           .by_column = {&bases_[first], &scales_[first], &codes_[i * stride_ + first], stride_},
           .by_row = !mirrors ? simd::Codes{}
                              : simd::Codes{&bases_[i], &scales_[i],
                                            &mirror[i % mirrored_together * block], block}});
      const Index done = i + strip_rows, start = i / mirrored_together * mirrored_together;
      if (!mirrors || (done % mirrored_together != 0 && done < first)) continue;
      for (Index c = 0; c < panels.size(); c += 8) {
        for (Index r = start; r < done; r += 8) {
          transpose(&mirror[(r - start) * block + c], block, &codes_[(first + c) * stride_ + r],
                    stride_);
        }
      }
    }
  });
}

// A task has a block of targets in its panels, and keeps their distances to the nearest row of the
// present item. It encodes those when the item ends.
void CoverageMatrix::fill_for_items(const CoverageProblem& problem, const Frame& frame,
                                    float inverse_squared_radius, Context& context) {
  const Index size = problem.targets.size(), n_rows = problem.candidates.size();
  context.blocks(size, frame.panel_rows(), [&](Index first, Index last) {
    Panels panels(frame);
    panels.assign(problem.targets, first, last);
    Strip strip(frame, problem.candidates);
    const Index columns = last - first;
    Buffer<float> nearest(round_up(columns, simd::max_lanes), 1e37f);
    for (Index i = 0, item = 0; i < n_rows; i += strip_rows) {
      if (i % 256 == 0) context.check();
      strip.load(i, n_rows);
      const float* squares = strip.distances(panels);
      for (Index r = 0; r < strip.size(); ++r, squares += strip.stride()) {
        for (Index c = 0; c < columns; ++c) nearest[c] = std::min(nearest[c], squares[c]);
        if (i + r + 1 < problem.item_starts[item + 1]) continue;
        simd::active().encode({.values = nearest.data(),
                               .stride = Index(nearest.size()),
                               .rows = 1,
                               .columns = columns,
                               .kernel = problem.kernel,
                               .inverse_squared_radius = inverse_squared_radius,
                               .by_column = {&bases_[first], &scales_[first],
                                             &codes_[item * stride_ + first], stride_},
                               .by_row = {}});
        std::fill(nearest.begin(), nearest.end(), 1e37f);
        ++item;
      }
    }
  });
}

void CoverageMatrix::set_covered(Index target, float value) {
  levels_[target] =
      value >= top_ ? full : std::uint16_t((value - bases_[target]) * scales_[target]);
}

double CoverageMatrix::gain_bound(Index candidate) const {
  const double sum = simd::active().gain_of_codes(&codes_[candidate * stride_], levels_.data(),
                                                  step_gains_.data(), stride_);
  return sum * (1 + 2e-5);  // More than the rounding of the float32 sums.
}

std::vector<Index> CoverageMatrix::open_targets(Index candidate) const {
  const std::uint16_t *codes = &codes_[candidate * stride_], *levels = levels_.data();
  std::vector<Index> open;
  for (Index first = 0; first < stride_; first += 32) {
    std::uint16_t any = 0;
    for (Index i = first; i < first + 32; ++i) any |= codes[i] > levels[i];
    for (Index i = first; any && i < first + 32; ++i) {
      if (codes[i] > levels[i]) open.push_back(i);
    }
  }
  return open;
}

}  // namespace gbald
