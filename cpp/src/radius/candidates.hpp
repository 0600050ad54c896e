// The pairs that may be within a radius, found by a tree or by tiles.
#pragma once

#include <functional>

#include "partition.hpp"

namespace gbald {

struct Candidate {
  std::uint32_t query, row;
};

// Takes the candidates of one thread. The threads' collectors may share state.
class Collector {
 public:
  virtual ~Collector() = default;
  // Rows from this one on are of no more interest to the query. take() may lower it.
  virtual Index row_limit(Index /*query*/) const { return std::numeric_limits<Index>::max(); }
  // Returning false ends the search.
  virtual bool take(std::span<const Candidate> candidates) = 0;
};

using CollectorOf = std::function<Collector&(int worker)>;

// Reports every pair that is within the radius and of interest, once, along with some others.
void find_candidates(const Side& rows, const Side& queries, const Partition& partition,
                     const CollectorOf& collector_of, Context& context);

}  // namespace gbald
