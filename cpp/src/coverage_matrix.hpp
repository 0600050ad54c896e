// Upper bounds on the gains of coverage, from the kernel's values for all pairs in 16 bits.
//
// Each target has a scale of its own, from how well it was covered at the start to the kernel's
// largest value. A pair's code is its value on that scale rounded up, and a target's level is its
// present coverage rounded down. So the codes above the levels bound a candidate's gain, and show
// the only targets that it may improve. The bounds rule candidates out, and never choose a pick.
#pragma once

#include "gbald/coverage.hpp"
#include "tiles.hpp"

namespace gbald {

class CoverageMatrix {
 public:
  // Whether the matrix fits the problem's limit.
  static bool fits(const CoverageProblem& problem);

  // Computes every pair once, or half of them if the candidates are the targets.
  CoverageMatrix(const CoverageProblem& problem, const Frame& frame, float inverse_squared_radius,
                 std::span<const float> weights, std::span<const float> covered, Context& context);

  void set_covered(Index target, float value);

  double gain_bound(Index candidate) const;
  // The ascending targets that the candidate may cover better than they are.
  std::vector<Index> open_targets(Index candidate) const;

 private:
  void fill(const CoverageProblem& problem, const Frame& frame, float inverse_squared_radius,
            Context& context);
  void fill_for_items(const CoverageProblem& problem, const Frame& frame,
                      float inverse_squared_radius, Context& context);

  Index stride_;
  float top_;
  Buffer<float> bases_, scales_;  // A value v is at (v - base) * scale.
  Buffer<float> step_gains_;      // What one step is worth: for even targets, then for odd ones.
  Buffer<std::uint16_t> levels_, codes_;
};

}  // namespace gbald
