#include <atomic>
#include <cstdlib>
#include <stdexcept>

#include "gbald/simd.hpp"
#include "table.hpp"

namespace gbald {
namespace simd {

extern const Table baseline, avx2, avx512, neon;

namespace {

std::atomic<const Table*> current{nullptr};

std::vector<const Table*> supported() {
#if defined(__aarch64__)
  return {&neon};
#else
  std::vector<const Table*> tables{&baseline};
#if defined(__x86_64__)
  // Every processor with AVX2 and FMA also has F16C.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) tables.push_back(&avx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    tables.push_back(&avx512);
  }
#endif
  return tables;
#endif
}

const Table* named(const std::string& name) {
  std::string names;
  for (const Table* table : supported()) {
    if (name == table->name) return table;
    names += (names.empty() ? "" : ", ") + std::string(table->name);
  }
  throw std::invalid_argument("GBALD_SIMD: this machine has no level '" + name + "'; it has " +
                              names);
}

}  // namespace

const Table& active() {
  const Table* table = current.load(std::memory_order_relaxed);
  if (!table) {
    const char* name = std::getenv("GBALD_SIMD");
    table = name && *name ? named(name) : supported().back();
    current.store(table, std::memory_order_relaxed);
  }
  return *table;
}

}  // namespace simd

std::vector<std::string> simd_levels() {
  std::vector<std::string> names;
  for (const simd::Table* table : simd::supported()) names.emplace_back(table->name);
  return names;
}

std::string simd_level() { return simd::active().name; }

void set_simd_level(const std::string& name) { simd::current = simd::named(name); }

}  // namespace gbald
