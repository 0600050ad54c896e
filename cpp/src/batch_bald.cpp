// BatchBALD by the chain rule: a row adds its BALD score given the labels of the picks so far.
// Each label configuration keeps its posterior over the draws, which sums to 1 and so cannot
// underflow as a joint probability would.
#include <cmath>

#include "gbald/uncertainty.hpp"
#include "simd/table.hpp"
#include "support.hpp"

namespace gbald {
namespace {

// Products of two probabilities stay clear of subnormals, which are slow.
float flushed(double p) { return p < 1e-18 ? 0 : float(p); }

// Writes a row's (draws, classes) probabilities, each draw scaled to a sum of 1.
template <class Out>
void load_row(const Predictions& all, Index row, Out* out) {
  const auto copy = [&](auto* p) {
    p += row * all.draws * all.classes;
    for (Index k = 0; k < all.draws; ++k, p += all.classes) {
      const double scale = 1 / std::accumulate(p, p + all.classes, 0.0);
      for (Index c = 0; c < all.classes; ++c) {
        *out++ = sizeof(Out) == 4 ? flushed(p[c] * scale) : Out(std::max(p[c] * scale, 0.0));
      }
    }
  };
  all.dtype == Dtype::f32 ? copy(static_cast<const float*>(all.data))
                          : copy(static_cast<const double*>(all.data));
}

// Label configurations of the picks: each has a probability and a posterior over the draws.
class Configurations {
 public:
  Configurations(Index draws, Index classes, Index count)
      : draws_(draws),
        classes_(classes),
        weights_(count, 1 / double(count)),
        posteriors_(count * draws, 1 / double(draws)) {}

  Index size() const { return Index(weights_.size()); }

  // Branches every configuration on the label of one more pick.
  void branch(const double* probs) {
    std::vector<double> weights, posteriors, posterior(draws_);
    for (Index m = 0; m < size(); ++m) {
      for (Index c = 0; c < classes_; ++c) {
        std::copy_n(&posteriors_[m * draws_], draws_, posterior.begin());
        const double chance = condition(posterior.data(), probs, c);
        if (chance == 0) continue;
        weights.push_back(weights_[m] * chance);
        posteriors.insert(posteriors.end(), posterior.begin(), posterior.end());
      }
    }
    weights_ = std::move(weights);
    posteriors_ = std::move(posteriors);
  }

  // Draws the label of one more pick for each configuration. The draws take equal turns.
  void extend(const double* probs, Random& random, Context& context) {
    for (Index m = 0; m < size(); ++m) {
      if (m % 4096 == 0) context.check();
      const double* p = probs + m * draws_ / size() * classes_;
      double left = random.uniform();
      Index label = 0;
      for (Index c = 0; c < classes_ && left >= 0; left -= p[c++]) label = p[c] > 0 ? c : label;
      condition(&posteriors_[m * draws_], probs, label);
    }
  }

  struct Packed {
    Buffer<float> posteriors, weights;
    std::vector<double> mean_posterior;
  };
  Packed pack(Context& context) const {
    const Index padded = round_up(size(), 2 * simd::max_lanes), lanes = simd::active().lanes;
    Packed packed{Buffer<float>(padded * draws_, 0.0f), Buffer<float>(padded, 0.0f),
                  std::vector<double>(draws_)};
    for (Index m = 0; m < size(); ++m) {
      if (m % 4096 == 0) context.check();
      packed.weights[m] = flushed(weights_[m]);
      for (Index k = 0; k < draws_; ++k) {
        const double p = posteriors_[m * draws_ + k];
        packed.posteriors[(m / lanes * draws_ + k) * lanes + m % lanes] = flushed(p);
        packed.mean_posterior[k] += weights_[m] * p;
      }
    }
    return packed;
  }

 private:
  // Bayes' rule; returns the probability of the label.
  double condition(double* posterior, const double* probs, Index label) const {
    double chance = 0;
    for (Index k = 0; k < draws_; ++k) chance += posterior[k] *= probs[k * classes_ + label];
    for (Index k = 0; k < draws_ && chance > 0; ++k) {
      posterior[k] = posterior[k] < 1e-150 * chance ? 0 : posterior[k] / chance;
    }
    return chance;
  }

  Index draws_, classes_;
  std::vector<double> weights_, posteriors_;
};

// The (rows, draws) entropies of the single draws.
std::vector<float> draw_entropies(const Predictions& all, std::span<const Index> rows,
                                  std::vector<char>& inert, Context& context) {
  std::vector<float> entropies(rows.size() * all.draws);
  context.blocks(
      Index(rows.size()), grain(8 * all.draws * all.classes), [&](Index begin, Index end) {
        std::vector<double> p(all.draws * all.classes), scores(all.draws);
        Buffer<double> scratch(all.classes + simd::max_lanes);
        for (Index i = begin; i < end; ++i) {
          load_row(all, rows[i], p.data());
          inert[i] = std::equal(p.begin() + all.classes, p.end(), p.begin());
          simd::active().uncertainty({p.data(), Dtype::f64, all.draws, 1, all.classes}, 0,
                                     all.draws, Measure::entropy, scores.data(), scratch.data());
          std::transform(scores.begin(), scores.end(), &entropies[i * all.draws],
                         [](double h) { return float(h); });
        }
      });
  return entropies;
}

}  // namespace

JointPicks batch_bald(const Predictions& all, std::span<const Index> rows, Index n, Index samples,
                      std::uint64_t seed, Context& context) {
  const Index count = Index(rows.size()), draws = all.draws, cells = draws * all.classes;
  require(n >= 0 && n <= count && samples > 0, "n must be from 0 to the number of rows");
  require(cells > 0 && all.dtype != Dtype::f16, "predictions must be float32 or float64");
  for (const Index row : rows) require(row >= 0 && row < all.rows, "a row number is out of range");

  std::vector<char> inert(count);  // Rows whose draws all agree gain exactly 0.
  const std::vector<float> entropies = draw_entropies(all, rows, inert, context);
  std::vector<double> gains(count), probs(cells);
  Configurations configurations(draws, all.classes, 1);
  Random random(seed);
  JointPicks result;
  double information = 0, labellings = 1;
  for (Index step = 0; step < n; ++step) {
    context.report(double(step) / double(n));
    result.exact_steps += labellings <= double(samples);
    const Configurations::Packed packed = configurations.pack(context);
    const Index padded = Index(packed.weights.size());
    // A few rows at a time go through a block of configurations that fits the L1 cache.
    const Index block = round_up(ceil_div(6000, draws), 2 * simd::max_lanes);
    context.blocks(count, std::max<Index>(grain(padded * cells / 16 + 4 * cells), 8),
                   [&](Index begin, Index end) {
                     Buffer<float> p((end - begin) * cells);
                     std::vector<double> joint(end - begin);
                     for (Index i = begin; i < end; ++i)
                       load_row(all, rows[i], &p[(i - begin) * cells]);
                     for (Index m = 0; m < padded; m += block) {
                       context.check();
                       for (Index i = 0; i < end - begin; ++i) {
                         joint[i] += simd::active().joint_entropy(
                             {&packed.posteriors[m * draws], &packed.weights[m],
                              std::min(block, padded - m), &p[i * cells], draws, all.classes});
                       }
                     }
                     // The draws are weighed as in the configurations, so a sampled gain is never
                     // negative.
                     for (Index i = begin; i < end; ++i) {
                       if (gains[i] < 0) continue;
                       const double noise = std::inner_product(packed.mean_posterior.begin(),
                                                               packed.mean_posterior.end(),
                                                               &entropies[i * draws], 0.0);
                       gains[i] = inert[i] ? 0 : std::max(joint[i - begin] - noise, 0.0);
                     }
                   });

    const Index best = std::max_element(gains.begin(), gains.end()) - gains.begin();
    information = std::min(information + gains[best], std::log(double(draws)));
    gains[best] = -1;
    result.picks.rows.push_back(best);
    result.picks.best.push_back(best);
    result.picks.scores.push_back(information);
    if (step + 1 == n) break;

    const bool was_exact = labellings <= double(samples);
    labellings *= double(all.classes);
    if (was_exact && labellings > double(samples)) {
      configurations = Configurations(draws, all.classes, samples);
      for (const Index pick : std::span(result.picks.rows).first(step)) {
        load_row(all, rows[pick], probs.data());
        configurations.extend(probs.data(), random, context);
      }
    }
    load_row(all, rows[best], probs.data());
    labellings <= double(samples) ? configurations.branch(probs.data())
                                  : configurations.extend(probs.data(), random, context);
  }
  return result;
}

}  // namespace gbald
