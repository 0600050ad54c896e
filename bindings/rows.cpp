#include "gbald/products.hpp"
#include "support.hpp"

namespace gbald::bindings {

void bind_rows(py::module_& module) {
  module.attr("MAX_MAGNITUDE") = max_magnitude;

  py::class_<OwnedRows>(module, "Rows")
      .def(py::init([](const py::array& array, const std::string& name, const Runtime& run) {
        const Rows rows = view(array);
        const auto metric = choose<Metric>(name, {{"euclidean", Metric::euclidean},
                                                  {"cosine", Metric::euclidean},
                                                  {"manhattan", Metric::manhattan},
                                                  {"hamming", Metric::hamming},
                                                  {"tanimoto", Metric::tanimoto}});
        if (name == "euclidean") return OwnedRows{rows, array};
        return OwnedRows{run([&](Context& context) {
                           return name == "cosine" ? rows.unit(context)
                                                   : rows.under(metric, context);
                         }),
                         array};
      }))
      .def("indexed",
           [](const OwnedRows& rows, const Runtime& run) {
             return OwnedRows{run([&](Context& context) { return rows.indexed(context); }),
                              rows.owner};
           })
      .def("__len__", [](const OwnedRows& rows) { return rows.size(); })
      .def("take",
           [](const OwnedRows& rows, const Array<Index>& listed) {
             return OwnedRows{rows.take(view(listed)), rows.owner};
           })
      .def("values", [](const OwnedRows& rows) {
        Array<double> out({rows.size(), rows.columns()});
        double* const to = out.mutable_data();
        for (Index i = 0; i < rows.size(); ++i) rows.load(i, to + i * rows.columns());
        return out;
      });

  module.def("first_bad_row", [](const py::array& array, bool unit, const Runtime& run) {
    const Rows rows = view(array);
    return run([&](Context& context) { return first_bad_row(rows, unit, context); });
  });

  module.def("first_negative_row", [](const OwnedRows& rows, const Runtime& run) {
    return run([&](Context& context) { return first_negative_row(rows, context); });
  });

  module.def("first_copies", [](const OwnedRows& rows, const Runtime& run) {
    return to_array(run([&](Context& context) { return first_copies(rows, context); }));
  });

  module.def("distances", [](const OwnedRows& a, const OwnedRows& b, const Runtime& run) {
    Array<double> out({a.size(), b.size()});
    run([&, to = out.mutable_data()](Context& context) { distances(a, b, to, context); });
    return out;
  });

  module.def("exact_squared_distances",
             [](const OwnedRows& a, const OwnedRows* b, const Runtime& run) {
               Array<double> out({a.size(), (b ? *b : a).size()});
               run([&, to = out.mutable_data()](Context& context) {
                 exact_squared_distances(a, b, to, context);
               });
               return out;
             });

  module.def("project", [](const OwnedRows& rows, const Array<double>& origin,
                           const OwnedRows& along, const Runtime& run) {
    if (origin.size() != rows.columns()) throw py::value_error("origin must be one row");

    Array<double> out({rows.size(), along.size()});
    run([&, from = origin.data(), to = out.mutable_data()](Context& context) {
      project(rows, from, along, to, context);
    });
    return out;
  });
}

}  // namespace gbald::bindings
