#include "partition.hpp"

#include <cmath>

#include "../neighbors/search_index.hpp"
#include "gbald/kmeans.hpp"
#include "gbald/products.hpp"

namespace gbald {
namespace {

constexpr Index least_rows = 8192, least_cell_rows = 256, most_cells = 1024;
constexpr Index training_rows_per_cell = 24, training_iterations = 4;
constexpr Index probed_queries = 256;
// Cells are used if a query visits at most this share of the rows.
constexpr double worthwhile_share = 0.8;
// Cutting cells in all the columns may cost this share of a search without cells.
constexpr double affordable_share = 0.4;

// The centres, and the bounds that the cells give.
class Borders {
 public:
  Borders(const Rows& rows, const Rows& sample, Index wanted, Context& context)
      : frame_(rows), panels_(frame_) {
    values_ = kmeans(sample, wanted, training_iterations, 0, context).centres;
    // There are fewer centres if the sample has fewer distinct rows.
    centres_.emplace(values_.data(), Index(values_.size()) / rows.columns(), rows.columns());
    panels_.assign(*centres_, 0, count());

    std::vector<double> gaps(count() * count());
    distances(*centres_, *centres_, gaps.data(), context);
    widths_.resize(gaps.size());
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      widths_[i] = float(std::min(2.01 * gaps[i] * frame_.factor(), 1e30));  // Rounded well up.
    }
  }

  Index count() const { return centres_->size(); }

  // Returns the cell of each row, which is that of its nearest centre, and notes how near each cell
  // comes to the others.
  std::vector<Index> place(const Rows& rows, Context& context) {
    std::vector<Index> cell_of(rows.size());
    std::vector<Buffer<float>> each_workers(context.threads());
    const Index block = 4 * frame_.tile_grain(count());
    context.parallel(ceil_div(rows.size(), block), [&](Index task, int worker) {
      Buffer<float>& least = each_workers[worker];
      least.resize(count() * count(), infinity32);
      const Index end = std::min(rows.size(), (task + 1) * block);
      each_row(rows, task * block, end, [&](Index i, Index home, float upper, const float* lowers) {
        cell_of[i] = home;
        float* const margins = &least[home * count()];
        for (Index c = 0; c < count(); ++c) margins[c] = std::min(margins[c], lowers[c] - upper);
      });
    });
    margins_.assign(count() * count(), infinity32);
    for (const Buffer<float>& least : each_workers) {
      for (Index at = 0; at < Index(least.size()); ++at) {
        float& margin = margins_[at % count() * count() + at / count()];
        margin = std::min(margin, least[at]);
      }
    }
    return cell_of;
  }

  // Whether these queries are spared enough of the rows that were last placed.
  bool rule_out_enough(std::span<const Index> cell_of, const Side& queries) const {
    std::vector<double> shares(count());
    for (const Index cell : cell_of) shares[cell] += 1 / double(cell_of.size());
    double visited = 0;
    each_visit(queries, 0, queries.size(), [&](Index, Index cell) { visited += shares[cell]; });
    return visited <= worthwhile_share * double(queries.size());
  }

  // Calls visit(query, cell) for the queries [begin, end) and the cells that are not ruled out.
  template <class Visit>
  void each_visit(const Side& queries, Index begin, Index end, Visit visit) const {
    std::vector<std::uint8_t> open(round_up(count(), 8));
    each_row(queries.coarse, begin, end,
             [&](Index q, Index home, float upper, const float* lowers) {
               const float reach = std::sqrt(frame_.limit(queries.reaches[q]));
               const float *margins = &margins_[home * count()], *widths = &widths_[home * count()];
               std::uint8_t* __restrict const is_open = open.data();
               // Infinite bounds may give NaN, which leaves a cell open.
               for (Index c = 0, cells = count(); c < cells; ++c) {
                 is_open[c] = !(margins[c] + (lowers[c] - upper) > widths[c] * reach);
               }
               for (Index first = 0; first < count(); first += 8) {
                 std::uint64_t eight;
                 __builtin_memcpy(&eight, is_open + first, 8);
                 for (; eight; eight &= eight - 1) visit(q, first + std::countr_zero(eight) / 8);
               }
             });
  }

 private:
  // Calls report(row, its nearest centre, an upper bound for that centre, lower bounds for all).
  template <class Report>
  void each_row(const Rows& rows, Index begin, Index end, Report report) const {
    Strip strip(frame_, rows);
    for (Index i = begin; i < end; i += strip_rows) {
      strip.load(i, end);
      const float* lowers = strip.lower_bounds(panels_);
      for (Index r = 0; r < strip.size(); ++r, lowers += strip.stride()) {
        const auto [least, second, home] = simd::active().two_smallest(lowers, count());
        report(i + r, home, frame_.upper(least, strip.slack(r) + panels_.slack(home)), lowers);
      }
    }
  }

  const Frame frame_;
  Panels panels_;
  std::vector<double> values_;
  std::optional<Rows> centres_;
  // By [a][b]: 2 |a - b|, and the least |y - a|^2 - |y - b|^2 of the rows y in cell b.
  Buffer<float> widths_, margins_;
};

}  // namespace

Index Partition::count_for(Index rows, Index queries) {
  const Index fewer = std::min(rows, queries);
  if (fewer < least_rows) return 0;
  return std::min({fewer / least_cell_rows, Index(std::sqrt(double(fewer))), most_cells});
}

Partition::Partition(const Side& rows, const Side& queries, Index meetings, Context& context)
    : count_(count_for(meetings, queries.size())) {
  if (count_ == 0 || !rows.coarse.is_euclidean() || tree_bounds_hold(rows.coarse)) return;
  // Cells are much further apart in all the columns than in a projection. So they are cut there
  // once the search is large enough to pay for that.
  const double cutting = double(rows.size() + queries.size()) * double(count_) *
                         ruled_out_pair_cost(rows.exact.columns(), 1);
  const double searching = double(queries.size()) * double(meetings) *
                           ruled_out_pair_cost(rows.coarse.columns(), meetings);
  if (cutting <= affordable_share * searching) {
    cut(rows.unprojected(), queries.unprojected(), context);
  } else {
    cut(rows, queries, context);
  }
}

void Partition::cut(const Side& rows, const Side& queries, Context& context) {
  const Rows sample =
      rows.coarse.take(Random(0).spread(rows.size(), training_rows_per_cell * count_));
  Borders borders(rows.coarse, sample, count_, context);
  const Side probe = queries.take(Random(0).spread(queries.size(), probed_queries));
  // More rows can only bring the cells closer, so the sample shows cheaply when they are no use.
  if (!borders.rule_out_enough(borders.place(sample, context), probe)) return;
  const std::vector<Index> cells = borders.place(rows.coarse, context);
  if (!borders.rule_out_enough(cells, probe)) return;

  cell_of_.resize(rows.number(rows.size() - 1) + 1);
  for (Index i = 0; i < rows.size(); ++i) cell_of_[rows.number(i)] = std::uint16_t(cells[i]);
  words_ = ceil_div(count_, 64);
  marks_.assign((queries.number(queries.size() - 1) + 1) * words_, 0);
  context.blocks(queries.size(), 1024, [&](Index begin, Index end) {
    borders.each_visit(queries, begin, end, [&](Index q, Index cell) {
      marks_[queries.number(q) * words_ + cell / 64] |= std::uint64_t{1} << cell % 64;
    });
  });
}

}  // namespace gbald
