// What every binding shares: views of arrays, and running the core without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <initializer_list>
#include <string>

#include "gbald/picks.hpp"
#include "gbald/rows.hpp"

namespace gbald::bindings {

namespace py = pybind11;

// Arrays that came over a network may not be aligned.
inline constexpr int layout =
    int{py::array::c_style} | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_};

template <class T>
using Array = py::array_t<T, layout | py::array::forcecast>;

// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    outlasting_exit([&] { PyEval_RestoreThread(state_); });
  }

  // Takes it back for one call.
  void call_python(const std::function<void()>& call) {
    std::exception_ptr failure;
    outlasting_exit([&] {
      PyEval_RestoreThread(state_);
      try {
        call();
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      PyEval_SaveThread();
    });
    if (failure) std::rethrow_exception(failure);
  }

 private:
  // Before 3.14, Python ends a daemon thread that asks for the GIL at exit by unwinding its stack,
  // which aborts the process in C++ frames. The thread sleeps here instead, as it does from 3.14.
  template <class Call>
  static void outlasting_exit(Call call) {
    struct Sleeper {
      bool unwinding = true;
      ~Sleeper() {
        while (unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
      }
    } sleeper;
    call();
    sleeper.unwinding = false;
  }

  PyThreadState* state_;
};

struct Runtime {
  int threads;
  py::object progress;

  // Runs work(context) without the GIL, taking it back only to look for Ctrl-C and to report.
  template <class Work>
  auto operator()(Work work) const {
    WithoutGil released;
    Context context(threads, [&](double share) {
      released.call_python([&] {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
        if (progress.is_none()) return;
        // By the C API, so that unwinding at exit meets no reference to release.
        PyObject* const result = PyObject_CallFunction(progress.ptr(), "d", share);
        if (!result) throw py::error_already_set();
        Py_DECREF(result);
      });
    });
    return work(context);
  }
};

// Rows, and the array that they view.
struct OwnedRows : Rows {
  py::array owner;
};

// The type of a contiguous, aligned float array of that many dimensions.
inline Dtype float_type(const py::array& array, int dimensions) {
  if (array.ndim() == dimensions && (array.flags() & layout) == layout) {
    if (array.dtype().equal(py::dtype::of<float>())) return Dtype::f32;
    if (array.dtype().equal(py::dtype::of<double>())) return Dtype::f64;
    if (array.dtype().equal(py::dtype("float16"))) return Dtype::f16;
  }
  throw py::type_error("expected a contiguous float array of " + std::to_string(dimensions) +
                       " dimensions");
}

inline Rows view(const py::array& array) {
  const bool is_bytes = array.ndim() == 2 && (array.flags() & layout) == layout &&
                        array.dtype().equal(py::dtype::of<std::uint8_t>());
  const Dtype dtype = is_bytes ? Dtype::u8 : float_type(array, 2);
  return {array.data(), dtype, array.shape(0), array.shape(1)};
}

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), std::size_t(array.size())};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(py::ssize_t(values.size()), values.data());
}

// An array that takes the values over, without a copy.
template <class T>
Array<T> into_array(std::vector<T>&& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(),
                          [](void* kept) { delete static_cast<std::vector<T>*>(kept); });
  const std::vector<T>& kept = *owned.release();
  return Array<T>(py::ssize_t(kept.size()), kept.data(), owner);
}

inline py::tuple to_tuple(const Picks& picks) {
  return py::make_tuple(to_array(picks.rows), to_array(picks.scores), to_array(picks.best));
}

template <class T>
T choose(const std::string& name, std::initializer_list<std::pair<const char*, T>> choices) {
  for (const auto& [text, value] : choices) {
    if (name == text) return value;
  }
  throw py::value_error("unknown name: " + name);
}

void bind_runtime(py::module_& module);
void bind_rows(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_coresets(py::module_& module);
void bind_uncertainty(py::module_& module);

}  // namespace gbald::bindings
