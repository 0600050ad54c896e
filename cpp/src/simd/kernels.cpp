// Compiled once for each SIMD level, which GBALD_LEVEL names. See table.hpp.
#include "bits.hpp"
#include "bytes.hpp"
#include "coverage.hpp"
#include "entropy.hpp"
#include "packets.hpp"
#include "rows.hpp"
#include "tiles.hpp"

#define GBALD_QUOTE(x) #x
#define GBALD_NAME(x) GBALD_QUOTE(x)

namespace gbald::simd {

extern const Table GBALD_LEVEL;
constinit const Table GBALD_LEVEL{
    .name = GBALD_NAME(GBALD_LEVEL),
    .lanes = lanes<float>,
    .in_range = {in_range<std::uint16_t, 0x7bff>, in_range<std::uint32_t, 0x7f7fffff>,
                 in_range<std::uint64_t, __builtin_bit_cast(std::uint64_t, max_magnitude)>,
                 bytes_in_range},
    .load = {load_row<Half>, load_row<float>, load_row<double>, load_row<std::uint8_t>},
    .squared_distance = {squared_distance<Half>, squared_distance<float>, squared_distance<double>,
                         squared_distance<std::uint8_t>},
    .squared_distances = {squared_distances<Half, 4>, squared_distances<float, 4>,
                          squared_distances<double, 4>, squared_distances<std::uint8_t, 4>},
    .add_offsets = {add_offsets<Half>, add_offsets<float>, add_offsets<double>,
                    add_offsets<std::uint8_t>},
    .centre = {centre_row<Half>, centre_row<float>, centre_row<double>, centre_row<std::uint8_t>},
    .centre32 = {nullptr, centre_floats<float>, nullptr, centre_floats<std::uint8_t>},
    .tile = tile,
    .bytes = byte_kernels,
    .sums = sum_kernels,
    .gains = gains,
    .encode = encode,
    .gain_of_codes = gain_of_codes,
    .kernel_values = kernel_values,
    .two_smallest = two_smallest,
    .next_equal = next_equal,
    .value_of_rank = value_of_rank,
    .tree32 = tree_kernels<float>,
    .tree64 = tree_kernels<double>,
    .uncertainty = uncertainty,
    .joint_entropy = joint_entropy,
};

}  // namespace gbald::simd
