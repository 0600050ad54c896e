#include "support.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace gbald::bindings;
  module.doc() = "The compiled core of gbald. Private: see gbald.kernels.";
  bind_runtime(module);
  bind_rows(module);
  bind_neighbors(module);
  bind_coresets(module);
  bind_uncertainty(module);
}
