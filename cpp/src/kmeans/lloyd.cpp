// Lloyd's algorithm.
#include <cmath>

#include "../groups.hpp"
#include "gbald/kmeans.hpp"
#include "nearest.hpp"
#include "weights.hpp"

namespace gbald {
namespace {

// Upper bounds and shifts are widened by this factor, which covers their rounding in float32.
constexpr float margin = 1.0001f;

// Lloyd's iterations. A row has an upper bound on the distance to its own centre and, as in Yinyang
// k-means, a lower bound for each group of the others; these skip the rows that cannot change
// cluster. The sums behind the centres change only by the rows that did.
class Lloyd {
 public:
  Lloyd(const Rows& rows, const Weights& weights, Index iterations, Clustering& result,
        Context& context)
      : rows_(rows),
        weights_(weights),
        frame_(rows),
        columns_(rows.columns()),
        k_(Index(result.centres.size()) / columns_),
        groups_(std::min(k_, std::max<Index>(columns_ / 4, 4))),
        centres_(result.centres),
        clusters_(result.clusters),
        context_(context),
        nearest_(rows, frame_, k_, iterations + 1, context),
        seeds_(result.centres),
        summed_in_(rows.size(), k_),
        sizes_(k_),
        masses_(k_),
        sums_(k_ * columns_),
        peak_sums_(k_),
        peak_masses_(k_),
        shifts_(k_),
        upper_(rows.size(), infinity32),
        lower_(rows.size() * groups_, 0.0f) {
    clusters_.assign(rows.size(), 0);
  }

  void assign_rows() {
    const auto note = [&](Index i, Index nearest, float upper, float* lowers) {
      clusters_[i] = nearest;
      upper_[i] = std::sqrt(upper) * margin;
      lowers[nearest] = infinity32;
      fold_into_groups(lowers, [](float a, float b) { return a < b ? a : b; });
      float* const bounds = &lower_[i * groups_];
      for (Index g = 0; g < groups_; ++g) bounds[g] = std::sqrt(lowers[g] > 0 ? lowers[g] : 0);
    };
    NearestCentres::Known known{clusters_, upper_, {}};
    if (groups_ == k_) known.lowers = lower_;
    nearest_.find(unsure_rows(), Rows(centres_.data(), k_, columns_), known, note);
  }

  // Returns false if no row had changed cluster.
  bool move_centres() {
    std::vector<Index> moved;
    for (Index i = 0; i < rows_.size(); ++i) {
      if (summed_in_[i] != clusters_[i]) moved.push_back(i);
    }
    const Index count = Index(moved.size());
    const auto row = [&](Index m) { return moved[m]; };
    const Groups joined(count, k_, [&](Index m) { return clusters_[moved[m]]; }, row);
    const Groups left(count, k_ + 1, [&](Index m) { return summed_in_[moved[m]]; }, row);
    context_.blocks(k_, grain((2 * count / k_ + 1) * columns_), [&](Index begin, Index end) {
      for (Index c = begin; c < end; ++c) {
        add(c, joined[c], 1);
        peak_sums_[c] = std::max(peak_sums_[c], largest_sum(c));
        peak_masses_[c] = std::max(peak_masses_[c], masses_[c]);
        add(c, left[c], -1);
        // A huge or heavy row that leaves takes the digits of the others with it.
        if (peak_sums_[c] > 1e6 * largest_sum(c) || peak_masses_[c] > 1e6 * masses_[c])
          sum_again(c);
        place(c);
      }
    });
    summed_in_ = clusters_;
    return count > 0;
  }

 private:
  // Centre c is in group c % groups_. Leaves a value for each group at the front.
  template <class Join>
  void fold_into_groups(float* values, Join join) const {
    for (Index first = groups_; first < k_; first += groups_) {
      const Index count = std::min(groups_, k_ - first);
      for (Index g = 0; g < count; ++g) values[g] = join(values[g], values[first + g]);
    }
  }

  // Widens the bounds by the centres' last shifts, and lists the rows whose bounds then overlap.
  std::vector<Index> unsure_rows() {
    std::vector<float> reach = shifts_;
    fold_into_groups(reach.data(), [](float a, float b) { return a > b ? a : b; });
    std::vector<Index> unsure(rows_.size());
    context_.blocks(rows_.size(), grain(groups_ + 8), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const float upper = upper_[i] += shifts_[clusters_[i]];
        float* const lower = &lower_[i * groups_];
        int overlaps = 0;
        for (Index g = 0; g < groups_; ++g) overlaps += (lower[g] -= reach[g]) <= upper;
        unsure[i] = overlaps ? i : -1;
      }
    });
    std::erase(unsure, -1);
    return unsure;
  }

  void add(Index c, std::span<const Index> listed, int sign) {
    const auto add_offsets = simd::active().add_offsets[int(rows_.dtype())];
    for (std::size_t i = 0; i < listed.size(); ++i) {
      if (i % 1024 == 1023) context_.check();
      if (i + 2 < listed.size()) prefetch_row(rows_, listed[i + 2]);
      const Index row = listed[i];
      if (weights_[row] == 0) continue;
      add_offsets(rows_.address(row), rows_.scale(row), &seeds_[c * columns_], sign * weights_[row],
                  columns_, &sums_[c * columns_]);
      sizes_[c] += sign;
      masses_[c] += sign * weights_[row];
    }
  }

  double largest_sum(Index c) const {
    double largest = 0;
    for (Index j = 0; j < columns_; ++j)
      largest = std::max(largest, std::abs(sums_[c * columns_ + j]));
    return largest;
  }

  void sum_again(Index c) {
    std::vector<Index> members = range(0, rows_.size());
    std::erase_if(members, [&](Index i) { return clusters_[i] != c; });
    std::fill_n(&sums_[c * columns_], columns_, 0.0);
    sizes_[c] = 0;
    masses_[c] = peak_sums_[c] = peak_masses_[c] = 0;
    add(c, members, 1);
  }

  // An empty cluster keeps its centre.
  void place(Index c) {
    double shift = 0;
    for (Index j = 0; j < columns_ && sizes_[c] > 0 && masses_[c] > 0; ++j) {
      double offset = sums_[c * columns_ + j] / masses_[c];
      // With its last bits dropped, the offset from the seed survives a shift of the data.
      const double split = offset * (0x1p26 + 1);
      offset = split - (split - offset);
      double& value = centres_[c * columns_ + j];
      const double step = (seeds_[c * columns_ + j] + offset - value) * frame_.factor();
      shift += step * step;
      value = seeds_[c * columns_ + j] + offset;
    }
    shifts_[c] = float(std::min(std::sqrt(shift), 1e30)) * margin;
  }

  const Rows& rows_;
  const Weights& weights_;
  const Frame frame_;
  const Index columns_, k_, groups_;
  std::vector<double>& centres_;
  std::vector<Index>& clusters_;
  Context& context_;
  const NearestCentres nearest_;
  const std::vector<double> seeds_;       // The sums are of offsets from these rows.
  std::vector<Index> summed_in_, sizes_;  // Sizes count the rows that have a weight.
  std::vector<double> masses_, sums_;
  std::vector<double> peak_sums_, peak_masses_;  // Since a cluster was last summed afresh.
  std::vector<float> shifts_;
  Buffer<float> upper_, lower_;
};

}  // namespace

Clustering lloyd(const Rows& rows, std::span<const double> weights, std::vector<double> centres,
                 Index iterations, Context& context) {
  require(rows.is_euclidean(), "k-means needs Euclidean distances");
  require(!centres.empty() && Index(centres.size()) % rows.columns() == 0,
          "k-means needs centres with the rows' columns");
  const Weights checked(weights, rows);
  Clustering result{std::move(centres), {}};
  Lloyd search(rows, checked, iterations, result, context);
  search.assign_rows();
  for (Index done = 0; done < iterations && search.move_centres(); ++done) {
    context.report(double(done) / double(iterations));
    search.assign_rows();
  }
  return result;
}

double inertia(const Rows& rows, std::span<const double> weights, const Clustering& clustering,
               Context& context) {
  const Weights checked(weights, rows);
  const Index block = grain(rows.columns());
  std::vector<double> sums(ceil_div(rows.size(), block));
  context.blocks(rows.size(), block, [&](Index begin, Index end) {
    double sum = 0;
    for (Index i = begin; i < end; ++i) {
      const double* centre = &clustering.centres[clustering.clusters[i] * rows.columns()];
      sum += checked[i] * rows.squared_distance(centre, i);
    }
    sums[begin / block] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace gbald
