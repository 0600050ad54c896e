// What the core's tests share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

#include "gbald/simd.hpp"

inline int passed = 0, failed = 0;
// The case under test, for the message of a failure.
inline std::string current;

inline void expect(bool holds, const char* what) {
  if (holds) {
    ++passed;
  } else {
    ++failed;
    std::printf("FAILED: %s (%s, %s)\n", what, current.c_str(), gbald::simd_level().c_str());
  }
}

inline bool close(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::max(std::abs(a), std::abs(b));
}

// In metric_tests.cpp. The first runs at every SIMD level, and the second once.
void test_metrics();
void test_large_radius_searches();
