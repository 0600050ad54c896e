// Scores and batches from predicted probabilities.
#pragma once

#include "gbald/picks.hpp"
#include "gbald/rows.hpp"

namespace gbald {

// A (rows, draws, classes) array of float32 or float64.
struct Predictions {
  const void* data;
  Dtype dtype;
  Index rows, draws, classes;
};

// Each is higher for a more uncertain row; margin is 1 less the gap between the top two.
enum class Measure { none, bald, entropy, margin, variation_ratio };

// Writes one score a row, unless the measure is `none`. Returns the first row that is not a set
// of probabilities, or -1.
Index uncertainty(const Predictions& predictions, Measure measure, double* scores,
                  Context& context);

struct JointPicks {
  Picks picks;  // Positions in `rows`, scored by the mutual information of the batch so far.
  Index exact_steps = 0;
};

// BatchBALD among the listed rows: exact while the picks have at most `samples` label
// configurations, then on that many sampled ones.
JointPicks batch_bald(const Predictions& predictions, std::span<const Index> rows, Index n,
                      Index samples, std::uint64_t seed, Context& context);

}  // namespace gbald
