// The instruction set in use: the best the processor has, unless GBALD_SIMD names another.
#pragma once

#include <string>
#include <vector>

namespace gbald {

// The levels this machine can run, slowest first.
std::vector<std::string> simd_levels();
std::string simd_level();
// For tests and benchmarks: no other call may be running.
void set_simd_level(const std::string& name);

}  // namespace gbald
