cmake_minimum_required(VERSION 3.20...4.0)
project(gbald LANGUAGES CXX)

option(GBALD_PYTHON "Build the Python extension, as pip always does" OFF)
option(GBALD_TESTS "Build the core's tests and its example" OFF)
option(GBALD_WERROR "Treat warnings as errors" OFF)
set(GBALD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "gbald needs the vector extensions of GCC or Clang. Add Clang to Visual "
                      "Studio, and set CMAKE_ARGS=-TClangCL (or pass -TClangCL to cmake).")
endif()
if(SKBUILD)
  set(GBALD_PYTHON ON)
endif()
if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(GBALD_SANITIZE)
  add_compile_options(-fsanitize=${GBALD_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${GBALD_SANITIZE})
endif()

if(GBALD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()
include(cmake/nanoflann.cmake)
add_subdirectory(cpp)

if(GBALD_PYTHON)
  find_package(pybind11 CONFIG REQUIRED)
  # NO_EXTRAS: link-time optimisation could move per-ISA code into common functions.
  pybind11_add_module(_core NO_EXTRAS
    bindings/coresets.cpp
    bindings/module.cpp
    bindings/neighbors.cpp
    bindings/rows.cpp
    bindings/runtime.cpp
    bindings/uncertainty.cpp)
  target_link_libraries(_core PRIVATE gbald::gbald)
  target_precompile_headers(_core PRIVATE <pybind11/numpy.h> <pybind11/stl.h>)
  install(TARGETS _core DESTINATION gbald)
endif()

if(GBALD_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
