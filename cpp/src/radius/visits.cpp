#include "visits.hpp"

#include <bit>
#include <cmath>

#include "gbald/kmeans.hpp"
#include "gbald/products.hpp"

namespace gbald {
namespace {

constexpr Index least_rows = 8192, least_cell_rows = 256, most_cells = 1024;
constexpr Index training_rows_per_cell = 24, training_iterations = 4;
constexpr Index probed_queries = 256;
// Cells are used if a query visits at most this share of the rows.
constexpr double worthwhile_share = 0.8;

// The centres, and the bounds that the cells give.
class Borders {
 public:
  Borders(const Rows& rows, Index wanted, Context& context) : frame_(rows), panels_(frame_) {
    const Rows sample = rows.take(Random(0).spread(rows.size(), training_rows_per_cell * wanted));
    const std::vector<double> start = [&] {
      std::vector<double> values(wanted * rows.columns());
      for (Index c = 0; c < wanted; ++c) {
        sample.load(c * sample.size() / wanted, &values[c * rows.columns()]);
      }
      return values;
    }();
    values_ = lloyd(sample, {}, start, training_iterations, context).centres;
    centres_.emplace(values_.data(), wanted, rows.columns());
    panels_.assign(*centres_, 0, wanted);

    std::vector<double> gaps(wanted * wanted);
    distances(*centres_, *centres_, gaps.data(), context);
    widths_.resize(gaps.size());
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      widths_[i] = float(std::min(2.01 * gaps[i] * frame_.factor(), 1e30));  // Rounded well up.
    }
  }

  Index count() const { return centres_->size(); }

  // Puts each row in the cell of its nearest centre, and notes how near each cell comes to the
  // others.
  Groups place(const Rows& rows, Context& context) {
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
    return Groups(rows.size(), count(), [&](Index i) { return cell_of[i]; }, std::identity{});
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

Visits::Visits(const Side& rows, const Side& queries, Context& context) {
  const bool is_large = std::min(rows.size(), queries.size()) >= least_rows;
  if (is_large && rows.coarse.is_euclidean() && make_cells(rows, queries, context)) return;
  members_ = Groups(rows.size(), 1, [](Index) { return 0; }, std::identity{});
}

bool Visits::make_cells(const Side& rows, const Side& queries, Context& context) {
  const Index fewer = std::min(rows.size(), queries.size());
  const Index count =
      std::min({fewer / least_cell_rows, Index(std::sqrt(2.0 * fewer)), most_cells});
  Borders borders(rows.coarse, count, context);
  members_ = borders.place(rows.coarse, context);

  const Side probe = queries.take(Random(0).spread(queries.size(), probed_queries));
  double visited = 0;
  borders.each_visit(probe, 0, probe.size(),
                     [&](Index, Index cell) { visited += double(members_[cell].size()); });
  if (visited > worthwhile_share * double(probe.size()) * double(rows.size())) return false;

  cell_count_ = count;
  words_ = ceil_div(queries.size(), 64);
  marks_.assign(count * words_, 0);
  context.blocks(queries.size(), 1024, [&](Index begin, Index end) {
    borders.each_visit(queries, begin, end, [&](Index q, Index cell) {
      marks_[cell * words_ + q / 64] |= std::uint64_t{1} << q % 64;
    });
  });
  return true;
}

std::vector<Index> Visits::visitors(Index cell, Index begin, Index end) const {
  if (marks_.empty()) return range(begin, end);
  std::vector<Index> listed;
  for (Index w = begin / 64; 64 * w < end; ++w) {
    for (std::uint64_t word = marks_[cell * words_ + w]; word; word &= word - 1) {
      const Index query = 64 * w + std::countr_zero(word);
      if (query >= begin && query < end) listed.push_back(query);
    }
  }
  return listed;
}

}  // namespace gbald
