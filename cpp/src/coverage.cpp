// Lazy greedy coverage. Gains only shrink, so an old gain is an upper bound, and only the top of a
// heap is refreshed. There are three ways to refresh a candidate:
//
//   - from its list of the few targets that it can still improve, if it has one;
//   - from the matrix of all pairs (coverage_matrix.hpp), if that fits. It gives a tight bound, and
//     if the candidate is still on top, the targets that must be measured to make its list;
//   - by a pass of tiles over all targets.
//
// A gain is always the same float32 terms added in the same order, so neither the caches nor the
// threads change a pick. On the graph (coverage_graph.hpp), every candidate has a list from the
// start.
//
// Under a budget, the heap goes by gain per cost, and candidates that no longer fit are dropped.
// A candidate may be an item of several rows (coverage_items.hpp).
#include "gbald/coverage.hpp"

#include <cmath>
#include <queue>
#include <utility>

#include "coverage_graph.hpp"
#include "coverage_items.hpp"
#include "coverage_matrix.hpp"
#include "geodesic.hpp"
#include "tiles.hpp"

namespace gbald {
namespace {

class Coverage {
 public:
  Coverage(const CoverageProblem& problem, Context& context)
      : problem_(problem),
        context_(context),
        allowance_(problem.allowance),
        frame_(problem.targets, {&problem.candidates, &problem.centres}),
        size_(problem.targets.size()),
        weights_(size_),
        covered_(size_, needs_centre(problem.kernel) ? -1e30f : 0.0f),
        candidates_(count_candidates(problem)),
        tiles_(context.threads()),
        waiting_(count_candidates(problem), infinity) {
    heaviest_ = *std::max_element(problem.weights.begin(), problem.weights.end());
    for (Index i = 0; i < size_; ++i) {
      const double share = heaviest_ > 0 ? problem.weights[i] / heaviest_ : 0;
      weights_[i] = share < 1e-30 ? 0 : float(share);
    }
    const double radius = problem.radius * frame_.factor();
    inverse_squared_radius_ = float(std::clamp(1 / (radius * radius), 1e-37, 1e37));
    // A long list is slower to make and read than tiles are.
    longest_list_ = std::min(problem.cache_bytes / Index(sizeof(Pair) * candidates_.size()),
                             size_ / (problem.targets.columns() < 128 ? 8 : 3) + 16);
  }

  // Prepares for that many picks.
  void start(Index picks) {
    if (!problem_.on_graph) {
      cover_by(problem_.centres);
      if (picks < 3 || !CoverageMatrix::fits(problem_)) return;
      matrix_.emplace(problem_, frame_, inverse_squared_radius_, weights_, covered_, context_);
      return;
    }
    cover_roughly(problem_, covered_, context_);
    first_copies_ = first_copies(problem_.candidates, context_);
    if (allowance_ && !has_items(problem_)) prefer_cheapest_copies();
    auto pairs = neighbor_pairs(problem_, first_copies_, covered_, context_);
    if (has_items(problem_)) {
      pairs = pairs_of_items(problem_, first_copies_, pairs, context_);
      first_copies_ = range(0, Index(pairs.size()));
    }
    for (std::size_t row = 0; row < pairs.size(); ++row) {
      candidates_[row] = {.pairs = std::move(pairs[row]), .listed = true};
    }
  }

  // The best candidate and its gain; a gain of 0 if none is left.
  Scored best() {
    batch_ = matrix_ ? 1 : 16 * context_.threads();
    for (freshen_top(); floor_ > 0 && heap_.empty(); freshen_top()) lower_floor();
    if (heap_.empty()) return {0, -1};
    return {candidates_[heap_.top().row].gain * heaviest_, heap_.top().row};
  }

  // With `everywhere`, it also covers the targets that the graph does not link to it.
  void take(Index row, bool everywhere) {
    candidates_[row].taken = true;
    if (allowance_) allowance_->take(row);
    ++round_;
    const Candidate& candidate = candidates_[problem_.on_graph ? first_copies_[row] : row];
    if (candidate.listed && !everywhere) {
      for (const Pair pair : candidate.pairs) cover(pair);
    } else if (matrix_) {
      const auto lists = measure({&row, 1}, {matrix_->open_targets(row)});
      for (const Pair pair : lists[0]) cover(pair);
    } else {
      cover_by(problem_.candidates.take(rows_of(problem_, row)));
    }
  }

  // For a few candidates, so it is the targets that threads share.
  std::vector<double> gains_beyond(std::span<const float> covered) {
    constexpr Index block = 1024;
    cover_by(problem_.centres);
    for (Index i = 0; i < size_; ++i) covered_[i] = std::max(covered_[i], covered[i]);
    CandidatePanels panels(frame_);
    panels.assign(problem_, range(0, count_candidates(problem_)));
    std::vector<Buffer<double>> parts(ceil_div(size_, block));
    context_.blocks(size_, block, [&](Index begin, Index end) {
      Pass pass(*this, panels);
      for (Index i = begin; i < end; i += strip_rows) pass.run(i, end);
      parts[begin / block] = std::move(pass.gains);
    });
    std::vector<double> gains(panels.size());
    for (const Buffer<double>& part : parts) {
      for (Index c = 0; c < panels.size(); ++c) gains[c] += part[c] * heaviest_;
    }
    return gains;
  }

 private:
  struct Candidate {
    std::vector<Pair> pairs;  // If `listed`, every target that it can still improve.
    Index round = -1;         // When its gain was last computed.
    double gain = infinity;   // That gain, or a later bound on it.
    bool listed = false, taken = false;
    Index bounded_round = -1;  // When the matrix last bounded its gain.
  };

  bool can_pick(Index row) const {
    return !candidates_[row].taken && (!allowance_ || allowance_->fits(row));
  }

  // Notes a candidate's gain, and returns the value that orders the heap.
  double set_gain(Index row, double gain) {
    candidates_[row].gain = gain;
    return allowance_ ? allowance_->per_cost(row, gain) : gain;
  }

  // On the graph one copy of a row stands for all, so it should be the cheapest that fits.
  void prefer_cheapest_copies() {
    const auto worth = [&](Index row) { return can_pick(row) ? allowance_->per_cost(row, 1) : 0; };
    std::vector<Index> cheapest = range(0, Index(first_copies_.size()));
    for (Index row = 0; row < Index(cheapest.size()); ++row) {
      Index& best = cheapest[first_copies_[row]];
      if (worth(row) > worth(best)) best = row;
    }
    for (Index& first : first_copies_) first = cheapest[first];
  }

  void cover(Pair pair) {
    if (pair.value <= covered_[pair.target]) return;
    covered_[pair.target] = pair.value;
    if (matrix_) matrix_->set_covered(pair.target, pair.value);
  }

  // Refreshes the top of the heap until its gain is current.
  void freshen_top() {
    std::vector<Index> to_measure;
    std::vector<Scored> to_bound;
    for (std::size_t bound_batch = 32;; bound_batch = std::min<std::size_t>(2 * bound_batch, 512)) {
      context_.check();
      to_measure.clear();
      to_bound.clear();
      while (!heap_.empty() && to_measure.size() < batch_ && to_bound.size() < bound_batch) {
        const Index row = heap_.top().row;
        Candidate& candidate = candidates_[row];
        const double gain = candidate.gain;
        if (can_pick(row) && (candidate.round == round_ || gain == 0)) break;
        const bool needs_bound = matrix_ && !candidate.listed && candidate.bounded_round != round_;
        // Measuring is slow, so it waits until no bound that is still to come could be larger.
        if (!needs_bound && !to_bound.empty()) break;
        heap_.pop();
        if (!can_pick(row)) continue;
        if (needs_bound) {
          candidate.bounded_round = round_;
          to_bound.push_back({gain, row});
          continue;
        }
        candidate.round = round_;
        if (candidate.listed) {
          file({gain_from_list(candidate.pairs), row});
        } else {
          to_measure.push_back(row);
          if (gain == infinity) ++batch_;  // All of those are needed, so they make one batch.
        }
      }
      if (to_measure.empty() && to_bound.empty()) break;
      bound(to_bound);
      if (!to_measure.empty() && !refresh_from_matrix(to_measure)) refresh(to_measure);
      batch_ += to_measure.size();
    }
  }

  void bound(std::span<Scored> old) {
    context_.blocks(Index(old.size()), grain(4 * size_), [&](Index begin, Index end) {
      for (Scored& gain : old.subspan(begin, end - begin)) {
        gain.value = std::min(gain.value, matrix_->gain_bound(gain.row));
      }
    });
    for (const Scored gain : old) file(gain);
  }

  // Returns false if a pass of tiles over all targets would be faster.
  bool refresh_from_matrix(std::span<const Index> rows) {
    if (!matrix_) return false;
    std::vector<std::vector<Index>> targets;
    const Index each = rows_per_candidate(problem_);
    Index room = size_ * ceil_div(Index(rows.size()) * each, simd::max_lanes);
    for (const Index row : rows) {
      const Index open = Index(targets.emplace_back(matrix_->open_targets(row)).size());
      room -= open * ceil_div(each, simd::max_lanes);
      if (room < 0) return false;
    }
    std::vector<std::vector<Pair>> lists = measure(rows, targets);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      file({gain_from_list(lists[i]), rows[i]});
      Candidate& candidate = candidates_[rows[i]];
      candidate.listed = Index(lists[i].size()) <= longest_list_;
      if (candidate.listed) candidate.pairs.assign(lists[i].begin(), lists[i].end());
    }
    return true;
  }

  // The kernel's values between each candidate and its own targets.
  std::vector<std::vector<Pair>> measure(std::span<const Index> rows,
                                         const std::vector<std::vector<Index>>& targets) {
    const Index block = round_up(frame_.tile_grain(1) / 4, strip_rows);
    std::vector<std::vector<Pair>> lists(rows.size());
    std::vector<std::pair<Index, Index>> tasks;  // A candidate, and where its targets start.
    for (std::size_t i = 0; i < rows.size(); ++i) {
      lists[i].resize(targets[i].size());
      for (Index at = 0; at < Index(targets[i].size()); at += block) tasks.emplace_back(i, at);
    }
    context_.parallel(Index(tasks.size()), [&](Index task, int worker) {
      const auto [i, begin] = tasks[task];
      const Index count = std::min(block, Index(targets[i].size()) - begin);
      const auto listed = std::span(targets[i]).subspan(begin, count);
      auto& tile = tiles_[worker];
      if (!tile) tile.emplace(CandidatePanels(frame_), Strip(frame_, problem_.targets));
      auto& [panels, strip] = *tile;
      panels.assign(problem_, rows.subspan(i, 1));
      Buffer<float> values(round_up(count, simd::max_lanes), 0.0f);
      for (Index at = 0; at < count; at += strip_rows) {
        strip.load(listed.subspan(at));
        const float* const squares = panels.distances(strip);
        for (Index r = 0; r < strip.size(); ++r) {
          values[at + r] = std::max(squares[r * strip.stride()], 0.0f) * inverse_squared_radius_;
        }
      }
      simd::active().kernel_values(problem_.kernel, values.data(), count);
      for (Index at = 0; at < count; ++at) {
        lists[i][begin + at] = {std::uint32_t(listed[at]), values[at]};
      }
    });
    return lists;
  }

  void file(Scored gain) {
    const double value = set_gain(gain.row, gain.value);
    if (value >= floor_) return heap_.push({value, gain.row});
    waiting_[gain.row] = value;
  }

  // Refreshes about the largest 1/16 of the waiting gains, on all threads, if they have lists.
  void lower_floor() {
    const Index size = Index(waiting_.size());
    std::vector<double> sample{0};
    for (const Index row : random_.spread(size, 1024)) sample.push_back(waiting_[row]);
    const auto at = sample.begin() + sample.size() / 16;
    std::nth_element(sample.begin(), at, sample.end(), std::greater{});
    floor_ = std::max(*at, 0.0);
    context_.blocks(size, std::clamp<Index>(size / 64, 256, 2048), [&](Index begin, Index end) {
      std::vector<Index> due;
      for (Index row = begin; row < end; ++row) {
        if (waiting_[row] < floor_ || !candidates_[row].listed) continue;
        __builtin_prefetch(candidates_[row].pairs.data());
        due.push_back(row);
      }
      for (const Index row : due) {
        waiting_[row] = set_gain(row, gain_from_list(candidates_[row].pairs));
        candidates_[row].round = round_;
      }
    });
    for (Index row = 0; row < size; ++row) {
      if (waiting_[row] >= floor_) heap_.push({std::exchange(waiting_[row], -1), row});
    }
  }

  // Drops the pairs that no longer gain.
  double gain_from_list(std::vector<Pair>& pairs) const {
    std::size_t kept = 0;
    double gain = 0;
    for (const Pair pair : pairs) {
      pairs[kept] = pair;
      kept += pair.value > covered_[pair.target];
    }
    pairs.resize(kept);
    for (const auto [target, value] : pairs) gain += (value - covered_[target]) * weights_[target];
    return gain;
  }

  // One thread's buffers for passes of targets past some panels.
  struct Pass {
    Pass(const Coverage& coverage, const CandidatePanels& panels)
        : coverage(coverage),
          panels(panels),
          strip(coverage.frame_, coverage.problem_.targets),
          gains(round_up(panels.size(), simd::max_lanes), 0.0),
          listed(gains.size() / simd::active().lanes),
          hits(strip_rows * gains.size()) {}

    // Leaves the kernel's values for a strip of targets in `values`, and adds to the gains.
    std::span<const Hit> run(Index begin, Index end) {
      strip.load(begin, end);
      values = panels.distances(strip);
      const Index count = simd::active().gains(
          {values, strip.stride(), strip.size(), panels.size(), coverage.problem_.kernel,
           coverage.inverse_squared_radius_, &coverage.weights_[begin], &coverage.covered_[begin],
           gains.data(), listed.data(), hits.data()});
      return {hits.data(), std::size_t(count)};
    }

    const Coverage& coverage;
    const CandidatePanels& panels;
    Strip strip;
    float* values = nullptr;
    Buffer<double> gains;
    std::vector<std::uint32_t> listed;
    Buffer<Hit> hits;
  };

  void cover_by(const Rows& centres) {
    const Index step = frame_.panel_rows();
    CandidatePanels panels(frame_);
    for (Index first = 0; first < centres.size(); first += step) {
      panels.assign(centres, first, std::min(first + step, centres.size()));
      context_.blocks(size_, frame_.tile_grain(panels.size()), [&](Index begin, Index end) {
        Pass pass(*this, panels);
        for (Index i = begin; i < end; i += strip_rows) {
          pass.run(i, end);
          for (Index r = 0; r < pass.strip.size(); ++r) {
            for (const float value :
                 std::span(pass.values + r * pass.strip.stride(), panels.size())) {
              covered_[i + r] = std::max(covered_[i + r], value);
            }
          }
        }
      });
    }
  }

  void refresh(std::span<const Index> rows) {
    const Index count = Index(rows.size());
    const Index each = rows_per_candidate(problem_), columns = count * each;
    const Index tasks = round_up(ceil_div(columns, frame_.panel_rows()), context_.threads());
    const Index width = round_up(std::max(ceil_div(columns, tasks), frame_.tile_grain(size_)), 16);
    const Index block = ceil_div(width, each);
    std::vector<double> gains(count);
    context_.blocks(count, block, [&](Index begin, Index end) {
      gains_from_tiles(rows.subspan(begin, end - begin), &gains[begin]);
    });
    for (Index i = 0; i < count; ++i) file({gains[i], rows[i]});
  }

  // Also lists each candidate's pairs, and gives a list up once it looks set to grow too long.
  void gains_from_tiles(std::span<const Index> rows, double* gains) {
    const Index count = Index(rows.size()), lanes = simd::active().lanes;
    CandidatePanels panels(frame_);
    panels.assign(problem_, rows);
    Pass pass(*this, panels);
    std::vector<std::vector<Pair>> lists(count);
    const bool anything_covered = round_ > 0 || problem_.centres.size() > 0;
    for (Index c = 0; c < count && anything_covered; ++c) pass.listed[c / lanes] |= 1u << c % lanes;
    for (Index i = 0; i < size_; i += strip_rows) {
      if (i % 256 == 0) context_.check();
      const std::size_t allowed =
          std::min(longest_list_, longest_list_ * (2 * i + size_ / 8) / size_ + 16);
      for (const Hit& hit : pass.run(i, size_)) {
        std::vector<Pair>& list = lists[hit.column];
        list.push_back({std::uint32_t(i + hit.row), hit.value});
        if (list.size() > allowed) pass.listed[hit.column / lanes] &= ~(1u << hit.column % lanes);
      }
    }
    for (Index c = 0; c < count; ++c) {
      gains[c] = pass.gains[c];
      Candidate& candidate = candidates_[rows[c]];
      candidate.listed = pass.listed[c / lanes] >> c % lanes & 1;
      if (candidate.listed) candidate.pairs.assign(lists[c].begin(), lists[c].end());
    }
  }

  const CoverageProblem& problem_;
  Context& context_;
  std::optional<Allowance> allowance_;
  const Frame frame_;
  const Index size_;
  double heaviest_;
  float inverse_squared_radius_;
  Index longest_list_, round_ = 0;
  std::vector<float> weights_, covered_;
  std::vector<Candidate> candidates_;
  std::vector<Index> first_copies_;  // On the graph, only those have pairs.
  std::optional<CoverageMatrix> matrix_;
  // Each thread's, for measure().
  std::vector<std::optional<std::pair<CandidatePanels, Strip>>> tiles_;
  std::priority_queue<Scored> heap_;
  // Only the gains of at least floor_ are in the heap. The others wait here, where a candidate that
  // does not wait has -1.
  std::vector<double> waiting_;
  double floor_ = infinity;
  std::size_t batch_ = 0;  // Candidates to a pass of tiles. It grows while a step needs more.
  Random random_{0};
};

void check(const CoverageProblem& problem) {
  require_comparable(problem.targets, problem.candidates);
  require_comparable(problem.targets, problem.centres);
  require(Index(problem.weights.size()) == problem.targets.size(), "each target needs a weight");
  require_weights(problem.weights);
  require(problem.radius > 0, "the radius must be above 0");
  require(!needs_centre(problem.kernel) || problem.centres.size() > 0,
          "this kernel needs a centre");
  const std::span<const Index> starts = problem.item_starts;
  require(starts.empty() || (starts.front() == 0 && starts.back() == problem.candidates.size() &&
                             std::adjacent_find(starts.begin(), starts.end(),
                                                std::greater_equal{}) == starts.end()),
          "the items must divide the candidates' rows, and each needs at least one");
  require(!problem.allowance || problem.allowance->size() == count_candidates(problem),
          "the budget must be for the candidates");
}

}  // namespace

std::vector<double> coverage_gains(const CoverageProblem& problem, std::span<const float> covered,
                                   Context& context) {
  check(problem);
  require(Index(covered.size()) == problem.targets.size(), "each target needs a value");
  if (covered.empty() || problem.candidates.size() == 0) {
    return std::vector<double>(count_candidates(problem));
  }
  return Coverage(problem, context).gains_beyond(covered);
}

Picks greedy_coverage(const CoverageProblem& problem, Index n, double eta, Context& context) {
  check(problem);
  require(eta == 1 || !problem.allowance, "the geodesic step cannot keep to a budget");
  require(eta == 1 || !has_items(problem), "the geodesic step cannot pick items");
  Picks picks;
  if (problem.targets.size() == 0 || problem.candidates.size() == 0) return picks;
  Coverage coverage(problem, context);
  coverage.start(n);
  Geodesic geodesic(problem.candidates, problem.centres, eta, !problem.on_graph, context);
  // The graph may spend a second pick on a tight cluster. That matters among a few picks after many
  // centres, so those cover everywhere, up to as many as cost about what the graph does.
  const Index thorough =
      problem.on_graph && n < problem.centres.size() ? 256 / rows_per_candidate(problem) : 0;
  for (Index i = 0; i < n; ++i) {
    context.report(double(i) / double(n));
    const Scored best = coverage.best();
    if (best.value == 0) break;
    coverage.take(geodesic.step(best.row, best.value, picks), i < thorough);
  }
  return picks;
}

}  // namespace gbald
