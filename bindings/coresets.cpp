#include "gbald/coverage.hpp"
#include "gbald/kmeans.hpp"
#include "gbald/maxmin.hpp"
#include "support.hpp"

namespace gbald::bindings {
namespace {

using namespace py::literals;

py::tuple cover(const OwnedRows& targets, const Array<double>& weights, const OwnedRows& candidates,
                const OwnedRows& centres, const std::string& name, double radius, Index n,
                double eta, const Runtime& run, bool on_graph, std::optional<Allowance> allowance,
                const std::optional<Array<Index>>& item_starts) {
  const auto kernel = choose<Kernel>(name, {{"gaussian", Kernel::gaussian},
                                            {"likelihood", Kernel::likelihood},
                                            {"ball", Kernel::ball},
                                            {"quadratic", Kernel::quadratic}});
  CoverageProblem problem{targets, view(weights), candidates, centres, kernel, radius};
  problem.on_graph = on_graph;
  problem.allowance = std::move(allowance);
  if (item_starts) problem.item_starts = view(*item_starts);
  return to_tuple(run([&](Context& context) { return greedy_coverage(problem, n, eta, context); }));
}

// Runs find(context), and returns the centres, each row's cluster and the inertia.
template <class Find>
py::tuple cluster(const Rows& rows, std::span<const double> weights, const Runtime& run,
                  Find find) {
  Clustering found;
  const double sum = run([&](Context& context) {
    found = find(context);
    return inertia(rows, weights, found, context);
  });
  return py::make_tuple(into_array(std::move(found.centres)).reshape({Index{-1}, rows.columns()}),
                        into_array(std::move(found.clusters)), sum);
}

// The rows as a span, once it is sure that the budget has them.
std::span<const Index> rows_of(const Allowance& allowance, const Array<Index>& rows) {
  for (const Index row : view(rows)) {
    if (row < 0 || row >= allowance.size()) throw py::value_error("a row number is out of range");
  }
  return view(rows);
}

// No method changes its object, so that strategies and threads can share one.
void bind_allowance(py::module_& module) {
  py::class_<Allowance>(module, "Allowance")
      .def(py::init([](Index size, Index n, const Array<double>& costs, double total,
                       const Array<Index>& groups, const Array<Index>& at_least,
                       const Array<Index>& at_most, const Array<Index>& free) {
        return Allowance({size, n, view(costs), total, view(groups), view(at_least), view(at_most)},
                         view(free));
      }))
      .def("is_affordable", &Allowance::is_affordable)
      .def("cost_set_aside", &Allowance::cost_set_aside)
      .def("among",
           [](const Allowance& self, const Array<Index>& rows) { return self.among(view(rows)); })
      .def("fits",
           [](const Allowance& self, const Array<Index>& rows) {
             Array<bool> fits(rows.size());
             bool* to = fits.mutable_data();
             for (const Index row : rows_of(self, rows)) *to++ = self.fits(row);
             return fits;
           })
      .def("per_cost",
           [](const Allowance& self, const Array<Index>& rows, const Array<double>& gains) {
             if (gains.size() != rows.size()) throw py::value_error("each row needs a gain");
             Array<double> values(gains.size(), gains.data());
             double* value = values.mutable_data();
             for (const Index row : rows_of(self, rows)) {
               *value = self.per_cost(row, *value);
               ++value;
             }
             return values;
           })
      .def("take_in_turn", [](Allowance left, const Array<Index>& rows) {
        std::vector<Index> taken;
        Index position = 0;
        for (const Index row : rows_of(left, rows)) {
          if (left.fits(row)) {
            left.take(row);
            taken.push_back(position);
          }
          ++position;
        }
        return py::make_tuple(to_array(taken), std::move(left));
      });
}

}  // namespace

void bind_coresets(py::module_& module) {
  bind_allowance(module);

  module.def("kmeans", [](const OwnedRows& rows, Index k, Index iterations, std::uint64_t seed,
                          const Runtime& run) {
    return cluster(rows, {}, run,
                   [&](Context& context) { return kmeans(rows, k, iterations, seed, context); });
  });

  module.def("kmeans_start", [](const OwnedRows& rows, const Array<double>& weights, Index k,
                                std::uint64_t seed, const Runtime& run) {
    return into_array(run([&, given = view(weights)](Context& context) {
             return kmeans_start(rows, given, k, seed, context);
           }))
        .reshape({Index{-1}, rows.columns()});
  });

  module.def("lloyd", [](const OwnedRows& rows, const Array<double>& weights,
                         const Array<double>& centres, Index iterations, const Runtime& run) {
    const std::span<const double> given = view(weights), start = view(centres);
    return cluster(rows, given, run, [&](Context& context) {
      return lloyd(rows, given, {start.begin(), start.end()}, iterations, context);
    });
  });

  module.def("farthest_first", [](const OwnedRows& rows, const OwnedRows& centres, Index n,
                                  double eta, double floor, const Runtime& run) {
    return to_tuple(run(
        [&](Context& context) { return farthest_first(rows, centres, n, eta, context, floor); }));
  });

  module.def("farthest_within", [](const OwnedRows& rows, const OwnedRows& centres, Index n,
                                   const Allowance& allowance, double floor, const Runtime& run) {
    return to_tuple(run([&](Context& context) {
      return farthest_first(rows, centres, n, allowance, context, floor);
    }));
  });

  module.def("lowered_distances", [](const OwnedRows& rows, const OwnedRows& centres,
                                     const Array<double>& nearest, const Runtime& run) {
    if (nearest.size() != rows.size()) throw py::value_error("each row needs a distance");
    Array<double> lowered(rows.size(), nearest.data());
    run([&, to = lowered.mutable_data()](Context& context) {
      lower_distances(rows, centres, to, context);
    });
    return lowered;
  });

  module.def("greedy_coverage", cover, "targets"_a, "weights"_a, "candidates"_a, "centres"_a,
             "kernel"_a, "radius"_a, "n"_a, "eta"_a, "run"_a, "on_graph"_a = false,
             "allowance"_a = py::none(), "item_starts"_a = py::none());

  module.def("gaussian_gains", [](const OwnedRows& targets, const Array<double>& weights,
                                  const Array<float>& covered, const OwnedRows& candidates,
                                  double radius, const Runtime& run) {
    const CoverageProblem problem{targets,          view(weights), candidates, candidates.take({}),
                                  Kernel::gaussian, radius};
    return to_array(run([&, known = view(covered)](Context& context) {
      return coverage_gains(problem, known, context);
    }));
  });
}

}  // namespace gbald::bindings
