find_package(Threads REQUIRED)

add_library(gbald STATIC
  src/allowance.cpp
  src/batch_bald.cpp
  src/context.cpp
  src/coverage.cpp
  src/coverage_graph.cpp
  src/coverage_matrix.cpp
  src/directions.cpp
  src/geodesic.cpp
  src/kdtree.cpp
  src/kmeans/lloyd.cpp
  src/kmeans/nearest.cpp
  src/kmeans/start.cpp
  src/maxmin.cpp
  src/metric.cpp
  src/neighbors/approximate.cpp
  src/neighbors/brute.cpp
  src/neighbors/cells.cpp
  src/neighbors/neighbors.cpp
  src/neighbors/projected.cpp
  src/neighbors/projection.cpp
  src/neighbors/search_index.cpp
  src/neighbors/shortlists.cpp
  src/neighbors/tree.cpp
  src/part_tree.cpp
  src/products.cpp
  src/radius/candidates.cpp
  src/radius/partition.cpp
  src/radius/radius.cpp
  src/radius/sides.cpp
  src/radius/visits.cpp
  src/rounded.cpp
  src/rows.cpp
  src/simd/dispatch.cpp
  src/summed.cpp
  src/support.cpp
  src/tiles.cpp
  src/uncertainty.cpp)
add_library(gbald::gbald ALIAS gbald)
target_include_directories(gbald SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/nanoflann")
target_link_libraries(gbald PUBLIC Threads::Threads)

# Adds options in GCC's spelling, which clang-cl takes behind a prefix.
function(gbald_options target)
  set(options ${ARGN})
  if(MSVC)
    list(TRANSFORM options PREPEND /clang:)
  endif()
  target_compile_options(${target} PRIVATE ${options})
endfunction()

function(gbald_configure target)
  target_include_directories(${target} PUBLIC "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include")
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Without contraction, the deciding float64 distance is the same on every machine.
  gbald_options(${target} -ffp-contract=off -fno-math-errno -Wall -Wextra)
  if(GBALD_WERROR)
    gbald_options(${target} -Werror)
  endif()
endfunction()
gbald_configure(gbald)

# Compiles the inner loops once more, for one instruction set.
function(gbald_simd_level name)
  add_library(gbald_${name} OBJECT src/simd/kernels.cpp)
  gbald_configure(gbald_${name})
  target_compile_definitions(gbald_${name} PRIVATE GBALD_LEVEL=${name})
  gbald_options(gbald_${name} ${ARGN})
  # GCC 12 warns of the undefined lanes that its own AVX-512 intrinsics pass.
  target_compile_options(gbald_${name} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  target_sources(gbald PRIVATE $<TARGET_OBJECTS:gbald_${name}>)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__aarch64__ "" GBALD_ARM)
check_cxx_symbol_exists(__x86_64__ "" GBALD_X86)
if(GBALD_ARM)
  gbald_simd_level(neon)
  gbald_simd_level(neondot -march=armv8.2-a+dotprod)
else()
  gbald_simd_level(baseline)
endif()
if(GBALD_X86)
  gbald_simd_level(avx2 -mavx2 -mfma -mf16c -mpopcnt -mbmi)
  set(avx512_options -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mf16c -mpopcnt -mbmi)
  gbald_simd_level(avx512 ${avx512_options})
  gbald_simd_level(avx512vnni ${avx512_options} -mavx512vnni)
endif()
