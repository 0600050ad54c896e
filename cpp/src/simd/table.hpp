// The inner loops, as one table of functions for each instruction set.
//
// kernels.cpp is compiled once a level, with that level's flags. Everything in it has internal
// linkage and it uses no inline function of the standard library: the linker could otherwise
// hand an AVX-512 copy to code that runs on any processor. So only plain structs cross this line.
#pragma once

#include <cstdint>

#include "gbald/coverage.hpp"
#include "gbald/uncertainty.hpp"

namespace gbald::simd {

inline constexpr Index strip_rows = 8;
inline constexpr Index max_lanes = 16;

struct Hit {
  std::uint32_t row, column;
  float value;
};

// The stored rows of the next strip. They are fetched from memory while this one multiplies.
struct Upcoming {
  const void* const* rows;
  Index bytes;
};

// value(i, j) = row_terms[i] + column_terms[j] + dot(strip row i, column j).
struct Tile {
  const float* strip;  // strip_rows rows, of which `rows` count.
  Index stride, rows;
  const float* panels;  // [column / lanes][depth][column % lanes]
  Index columns, depth;
  const float *row_terms, *column_terms;
  const float *row_limits, *column_limits;
  // Without `out`, a pair is a hit if its value is within either limit. With it, every value is
  // stored, and a pair is a hit if its value is within the sum of the limits.
  float* out;
  Index out_stride;
  Hit* hits;
  Upcoming upcoming;
};

// A row rounded to whole steps of 8 bits.
struct Rounding {
  float step;
  float length;  // Squared.
  float error;   // Its distance from the row.
};

struct RoundedSide {
  const float *steps, *lengths, *errors, *limits;
};

// A pair is a hit, without a value, if the distance between its rounded rows, less both errors, is
// within the root of either limit. A word holds four columns.
struct ByteTile {
  const std::int32_t* strip;
  Index stride, rows;
  const std::int32_t* panels;  // [column / lanes][with_starts(words)][column % lanes]
  Index columns, words;
  RoundedSide row_side, column_side;
  Hit* hits;  // With room for one more.
  Upcoming upcoming;
  // With `out` there are no limits or hits, and a lower bound of every squared distance is stored.
  float* out = nullptr;
  Index out_stride = 0;
};

// After a column's words come the values at which the sums of its chunks start.
inline constexpr Index least_chunk_words = 16;
static constexpr Index with_starts(Index words) { return words + words / least_chunk_words + 1; }

// All null at a level that has no fast 8-bit product. Rows are read and written up to the next
// multiple of max_lanes columns, and must be zero there.
struct ByteKernels {
  Rounding (*round)(const float* row, Index depth, bool for_strip, std::int32_t* out);
  // For one vector of columns.
  void (*set_starts)(std::int32_t* panel, Index words);
  Index (*tile)(const ByteTile&);
  // The product of a row rounded for a strip, with its offset, and one that was not. `words` is a
  // multiple of max_lanes.
  std::int32_t (*product)(const std::int32_t* strip_row, const std::int32_t* other, Index words);
  // Gives the first `count` of a tile's hits their values, from columns that are stored like its
  // strip, and keeps those within a limit.
  Index (*confirm)(const Tile&, const float* columns, Index count);
};

// What the metrics other than the Euclidean one add up for each column.
enum Gap { absolute, unequal };
static constexpr Gap gap_of(Metric metric) {
  return metric == Metric::hamming ? unequal : absolute;
}

// Rows of bits add this many planes at a time (bits.hpp), and fill up with a last plane of zeros.
inline constexpr Index planes_a_step = 16;
static constexpr Index planes_for(Index words) { return 64 * words + 1; }

// value(i, j) = scale * distance(strip row i, column j)^2, for the columns [begin, end).
// With `out` every value is stored. Without it, a pair is a hit if it is within either limit.
struct SumTile {
  Metric metric;
  double scale;
  Index rows, begin, end;
  const float *row_limits, *column_limits;
  float* out;
  Index out_stride;
  Hit* hits;  // Hits and `out` count columns from `begin`.

  // Words of 64 bits, or for bits the lists that list_ones() makes.
  const void* strip = nullptr;
  // Words as [column / lanes][depth][column % lanes], or for bits the groups of planes.
  const void* panels = nullptr;
  Index stride = 0, depth = 0;  // The depth is the words in a row.
  const double *row_sums = nullptr, *column_sums = nullptr;
  const Index* listed_ones = nullptr;
  const float* column_ones = nullptr;
};

// Arrays of four are indexed by Dtype, those of two by Gap, and that of three by Form.
struct SumKernels {
  // Returns false unless all values are whole numbers from 0 to 255.
  bool (*to_bytes[4])(const void* row, Index count, std::uint8_t* out);
  // Returns the number of ones, or -1 unless all values are 0 or 1.
  Index (*to_bits)(const std::uint8_t* row, Index count, std::uint64_t* out);

  // The sum of the gaps between two rows.
  Index (*bit_gaps)(const std::uint64_t* a, const std::uint64_t* b, Index words);
  Index (*byte_gaps[2])(const std::uint8_t* a, const std::uint8_t* b, Index count);
  double (*gaps[2][4])(const double* point, const void* row, Index count);

  // Lists where in a group the planes of a row's ones start, and returns the length of the list.
  Index (*list_ones)(const std::uint64_t* row, Index words, std::uint32_t* out);
  // Turns a group that is stored as [half word][column] into planes.
  void (*to_planes)(std::uint32_t* group, Index words);
  Index (*tile[3])(const SumTile&);
};

// Turns a strip of squared distances into kernel values in place, and adds each column's gain.
// Pairs that gain, in the columns whose bit is set in `listed` (a word a vector), are hits.
struct GainTile {
  float* values;
  Index stride, rows, columns;
  Kernel kernel;
  float inverse_squared_radius;
  const float *weights, *covered;
  double* gains;
  const std::uint32_t* listed;
  Hit* hits;
};

// Where codes of 16 bits go, and the scale that they are on (coverage_matrix.hpp).
struct Codes {
  const float *bases, *scales;
  std::uint16_t* out;
  Index stride;
};

// Turns a strip of squared distances into codes of the kernel's values: on the scale of each
// column, and unless `by_row.out` is null, also on that of each row.
struct CodeTile {
  const float* values;
  Index stride, rows, columns;
  Kernel kernel;
  float inverse_squared_radius;
  Codes by_column, by_row;
};

struct TwoSmallest {
  float first, second;
  Index where;
};

struct TreeNode {
  std::uint32_t begin, end;
  std::uint32_t left;  // 0 in a leaf; the right child is left + 1.
  std::uint32_t axis;  // Along it, the left child lies below the right one.
};

// Neighbouring queries, one to a lane, on their way through a kd-tree.
template <class T>
struct Packet {
  const TreeNode* nodes;
  const T* boxes;   // [node][low, high][column]
  const T* points;  // [position][column]
  Index columns;
  std::uint32_t* stack;  // Room for the tree's depth.
  const T* queries;      // [column][lane]
  Index k;
  T* best;          // [k][lane], ascending squared distances.
  void* positions;  // [k][lane], integers as wide as T; or null.
};

struct PacketWork {
  Index boxes, points, insertions;
};

template <class T>
struct TreeKernels {
  Index lanes;
  // Lowers bound[lane] to the largest squared distance to the k points from `begin` on.
  void (*window)(const Packet<T>&, Index begin, T* bound);
  // Finds the k nearest points below bound[lane].
  PacketWork (*nearest)(const Packet<T>&, const T* bound);
  // Reports each point within bound[lane] of some lane, with the bits of those lanes.
  void (*within)(const Packet<T>&, const T* bound,
                 void (*report)(void* state, Index position, unsigned lanes), void* state);
  // Writes sum(d^2) / sum(d) over `best`, for each lane.
  void (*tour)(const Packet<T>&, T* scores);
  // Lowers `count` distances to the deciding ones from a centre, for points of fewer than eight
  // columns that are stored column by column. Returns the largest, or -1.
  double (*lower)(const double* centre, const T* points, Index columns, Index count,
                  double* distances);
};

// Sum over label configurations m of weights[m] * entropy(posteriors[m] @ probs).
struct JointBlock {
  const float* posteriors;  // [m / lanes][draws][m % lanes]
  const float* weights;
  Index configurations;  // A multiple of 2 * max_lanes, padded with weight 0.
  const float* probs;    // [draws][classes]
  Index draws, classes;
};

// Arrays of four are indexed by Dtype.
struct Table {
  const char* name;
  Index lanes;  // Floats in a vector.

  bool (*in_range[4])(const void* values, Index count);
  void (*load[4])(const void* row, double scale, Index count, double* out);
  double (*squared_distance[4])(const double* point, const void* row, double scale, Index count);
  // The same for four rows at once, which hides the latency of each sum.
  void (*squared_distances[4])(const double* point, const void* const* rows, const double* scales,
                               Index count, double* out);
  // Adds weight * (row * scale - origin) to the sums.
  void (*add_offsets[4])(const void* row, double scale, const double* origin, double weight,
                         Index count, double* sums);
  // Writes (row * scale - origin) * factor and returns its squared length.
  float (*centre[4])(const void* row, double scale, const double* origin, double factor,
                     Index count, float* out);

  // The same in float32, for an origin and a factor that fit it. Null for float16 and float64.
  float (*centre32[4])(const void* row, const float* origin, float factor, Index count, float* out);

  Index (*tile)(const Tile&);
  ByteKernels bytes;
  SumKernels sums;
  Index (*gains)(const GainTile&);
  void (*encode)(const CodeTile&);
  // The sum of max(code - level, 0) * step gain. `count` is a multiple of 2 * max_lanes, and the
  // step gains of the even entries come before those of the odd ones.
  double (*gain_of_codes)(const std::uint16_t* codes, const std::uint16_t* levels,
                          const float* step_gains, Index count);
  // Turns (distance / radius)^2 into the kernel's value. It needs the room of two_smallest().
  void (*kernel_values)(Kernel, float* values, Index count);
  // `values` has room up to the next multiple of max_lanes.
  TwoSmallest (*two_smallest)(const float* values, Index count);

  // The first position in [begin, end) that holds the value, or else `end`.
  Index (*next_equal)(const double* values, Index begin, Index end, double value);

  // The value of rank k, from 0, in quadratic time. It needs the same room.
  float (*value_of_rank)(const float* values, Index count, Index k);

  TreeKernels<float> tree32;
  TreeKernels<double> tree64;

  // Scores rows [begin, end) and returns the first bad one, or -1. `scratch` has room for
  // classes + max_lanes doubles.
  Index (*uncertainty)(const Predictions&, Index begin, Index end, Measure, double* scores,
                       void* scratch);
  double (*joint_entropy)(const JointBlock&);
};

const Table& active();

}  // namespace gbald::simd
