#include <atomic>
#include <cstdlib>
#include <stdexcept>

#include "gbald/simd.hpp"
#include "table.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace gbald {
namespace simd {

extern const Table baseline, avx2, avx512, avx512vnni, neon, neondot;

namespace {

std::atomic<const Table*> current{nullptr};

#if defined(__x86_64__)
// __builtin_cpu_supports() needs a run-time library that clang-cl does not link.
std::vector<const Table*> supported() {
  const auto has = [](unsigned word, unsigned bits) { return (word & bits) == bits; };
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_FMA | bit_F16C | bit_POPCNT) ||
      !__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
    return {&baseline};
  }
  unsigned saved;  // The registers that the operating system keeps across a switch of threads.
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!has(b, bit_AVX2 | bit_BMI) || !has(saved, 0x06)) return {&baseline};
  if (!has(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL) || !has(saved, 0xe0)) {
    return {&baseline, &avx2};
  }
  if (!has(c, bit_AVX512VNNI)) return {&baseline, &avx2, &avx512};
  return {&baseline, &avx2, &avx512, &avx512vnni};
}
#elif defined(__aarch64__)
std::vector<const Table*> supported() {
#if defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) return {&neon, &neondot};
#elif defined(__ARM_FEATURE_DOTPROD)  // As on every Mac.
  return {&neon, &neondot};
#endif
  return {&neon};
}
#else
std::vector<const Table*> supported() { return {&baseline}; }
#endif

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
