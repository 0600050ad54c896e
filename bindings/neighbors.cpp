#include "gbald/neighbors.hpp"

#include "gbald/radius.hpp"
#include "support.hpp"

namespace gbald::bindings {
namespace {

Method method_named(const std::string& name) {
  return choose<Method>(name, {{"tree", Method::tree},
                               {"brute", Method::brute},
                               {"exact", Method::exact},
                               {"approximate", Method::approximate},
                               {"auto", Method::automatic}});
}

}  // namespace

void bind_neighbors(py::module_& module) {
  module.def("knn",
             [](const OwnedRows& rows, const OwnedRows* queries, Index k, const std::string& method,
                std::uint64_t seed, bool squared, const Runtime& run) {
               if (k < 1 || k > rows.size()) throw py::value_error("k is out of range");
               const Index count = (queries ? *queries : rows).size();
               Array<Index> indices({count, k});
               Array<double> distances({count, k});
               run([&, i = indices.mutable_data(), d = distances.mutable_data()](Context& context) {
                 knn(rows, queries, k, method_named(method), seed, i, d, context, squared);
               });
               return py::make_tuple(indices, distances);
             });

  module.def("tour_scores", [](const OwnedRows& rows, Index k, const std::string& method,
                               std::uint64_t seed, const Runtime& run) {
    Array<double> scores(rows.size());
    run([&, to = scores.mutable_data()](Context& context) {
      tour_scores(rows, k, method_named(method), seed, to, context);
    });
    return scores;
  });

  module.def("pairs_within",
             [](const OwnedRows& rows, const OwnedRows& queries, double squared_radius,
                Index most_pairs, const Runtime& run) -> py::object {
               std::optional<NearPairs> pairs = run([&](Context& context) {
                 return pairs_within(rows, queries, squared_radius, most_pairs, context);
               });
               if (!pairs) return py::none();
               return py::make_tuple(into_array(std::move(pairs->starts)),
                                     into_array(std::move(pairs->rows)),
                                     into_array(std::move(pairs->squared_distances)));
             });

  module.def("first_within", [](const OwnedRows& rows, const OwnedRows& queries,
                                double squared_radius, const Runtime& run) {
    return into_array(run(
        [&](Context& context) { return first_within(rows, queries, squared_radius, context); }));
  });

  module.def(
      "find_originals", [](const OwnedRows& rows, double squared_radius, const Runtime& run) {
        return into_array(
            run([&](Context& context) { return find_originals(rows, squared_radius, context); }));
      });
}

}  // namespace gbald::bindings
