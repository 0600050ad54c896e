#include "visits.hpp"

namespace gbald {
namespace {

constexpr Index probed_queries = 64;
// Taking a query to a cell costs about as much as comparing it with this many rows.
constexpr Index rows_for_a_visit = 96;

}  // namespace

Visits::Visits(const Side& rows, const Side& queries, const Partition& partition,
               Context& context) {
  if (partition.is_useful() && use_cells(rows, queries, partition, context)) return;
  members_ = Groups(rows.size(), 1, [](Index) { return 0; }, std::identity{});
}

bool Visits::use_cells(const Side& rows, const Side& queries, const Partition& partition,
                       Context& context) {
  const auto cell_of = [&](Index i) { return partition.cell_of(rows.number(i)); };
  members_ = Groups(rows.size(), partition.count(), cell_of, std::identity{});

  const std::vector<Index> probe = Random(0).spread(queries.size(), probed_queries);
  Index work = 0;
  for (const Index q : probe) {
    partition.each_cell(queries.number(q), [&](Index cell) {
      work += rows_for_a_visit + Index(members_[cell].size());
    });
  }
  if (work >= Index(probe.size()) * rows.size()) return false;

  cell_count_ = partition.count();
  words_ = ceil_div(queries.size(), 64);
  marks_.assign(cell_count_ * words_, 0);
  context.blocks(queries.size(), 1024, [&](Index begin, Index end) {
    for (Index q = begin; q < end; ++q) {
      partition.each_cell(queries.number(q), [&](Index cell) {
        marks_[cell * words_ + q / 64] |= std::uint64_t{1} << q % 64;
      });
    }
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
