#include "directions.hpp"

#include "gbald/products.hpp"

namespace gbald {
namespace {

constexpr Index rows_per_direction = 8;

// Gram-Schmidt, twice over for accuracy. A direction that adds nothing new becomes zero.
void orthonormalise(std::vector<double>& directions, Index columns, Context& context) {
  for (Index p = 0; p < Index(directions.size()) / columns; ++p) {
    context.check();
    double* const v = &directions[p * columns];
    const double before = std::sqrt(dot(v, v, columns));
    for (Index earlier = 0; earlier < 2 * p; ++earlier) {
      const double* u = &directions[earlier % p * columns];
      const double overlap = dot(u, v, columns);
      for (Index c = 0; c < columns; ++c) v[c] -= overlap * u[c];
    }
    const double length = std::sqrt(dot(v, v, columns));
    const bool usable = length > 1e-9 * before && length > 1e-100;
    for (Index c = 0; c < columns; ++c) v[c] = usable ? v[c] / length : 0;
  }
}

}  // namespace

double dot(const double* a, const double* b, Index count) {
  double sums[8] = {};
  Index i = 0;
  for (; i + 8 <= count; i += 8) {
    for (Index j = 0; j < 8; ++j) sums[j] += a[i + j] * b[i + j];
  }
  for (; i < count; ++i) sums[0] += a[i] * b[i];
  return std::accumulate(sums, sums + 8, 0.0);
}

// Two steps of subspace iteration, from some of the sample's own rows.
std::vector<double> main_directions(const Rows& rows, const Frame& frame, Index count,
                                    Context& context) {
  const std::vector<Index> listed = Random(0).spread(rows.size(), rows_per_direction * count);
  const Index size = Index(listed.size()), columns = rows.columns();
  Buffer<float> placed(size * columns), transposed(size * columns);
  std::vector<double> zero(std::max(size, columns)), mean(columns);
  for (Index i = 0; i < size; ++i) {
    frame.place(rows, listed[i], &placed[i * columns]);
    for (Index c = 0; c < columns; ++c) mean[c] += placed[i * columns + c] / double(size);
  }
  for (Index i = 0; i < size; ++i) {
    for (Index c = 0; c < columns; ++c) {
      transposed[c * size + i] = placed[i * columns + c] -= float(mean[c]);
    }
  }
  const Rows sample(placed.data(), size, columns);
  std::vector<double> overlaps(count * size), directions(count * columns);
  for (Index p = 0; p < std::min(count, size); ++p) {
    sample.load(p * size / std::min(count, size), &directions[p * columns]);
  }
  for (int step = 0; step < 2; ++step) {
    project(Rows(directions.data(), count, columns), zero.data(), sample, overlaps.data(), context);
    project(Rows(overlaps.data(), count, size), zero.data(), Rows(transposed.data(), columns, size),
            directions.data(), context);
    orthonormalise(directions, columns, context);
  }
  return directions;
}

}  // namespace gbald
