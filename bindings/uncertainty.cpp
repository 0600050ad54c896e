#include "gbald/uncertainty.hpp"

#include "support.hpp"

namespace gbald::bindings {
namespace {

Predictions predictions(const py::array& probs) {
  const Dtype dtype = float_type(probs, 3);
  return {probs.data(), dtype, probs.shape(0), probs.shape(1), probs.shape(2)};
}

}  // namespace

void bind_uncertainty(py::module_& module) {
  module.def("first_bad_prediction", [](const py::array& probs, const Runtime& run) {
    const Predictions all = predictions(probs);
    return run([&](Context& context) { return uncertainty(all, Measure::none, nullptr, context); });
  });

  module.def(
      "uncertainty", [](const py::array& probs, const std::string& name, const Runtime& run) {
        const Predictions all = predictions(probs);
        const auto measure = choose<Measure>(name, {{"bald", Measure::bald},
                                                    {"entropy", Measure::entropy},
                                                    {"margin", Measure::margin},
                                                    {"variation_ratio", Measure::variation_ratio}});
        Array<double> scores(all.rows);
        const Index bad = run([&, to = scores.mutable_data()](Context& context) {
          return uncertainty(all, measure, to, context);
        });
        return py::make_tuple(scores, bad);
      });

  module.def("batch_bald", [](const py::array& probs, const Array<Index>& rows, Index n,
                              Index samples, std::uint64_t seed, const Runtime& run) {
    const Predictions all = predictions(probs);
    const JointPicks found = run([&, listed = view(rows)](Context& context) {
      return batch_bald(all, listed, n, samples, seed, context);
    });
    return py::make_tuple(to_array(found.picks.rows), to_array(found.picks.scores),
                          found.exact_steps);
  });
}

}  // namespace gbald::bindings
