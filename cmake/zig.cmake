# A toolchain that builds for another system with zig's Clang: `make wine` and `make macos`.
# The environment gives ZIG, the path of the program, and ZIG_TARGET.
if("$ENV{ZIG_TARGET}" MATCHES "windows")
  set(CMAKE_SYSTEM_NAME Windows)
else()
  set(CMAKE_SYSTEM_NAME Generic) # For "Darwin", CMake would look for Apple's own tools.
  # zig does not know the -march of the dot-product kernels. The last such option counts.
  set(CMAKE_CXX_COMPILE_OBJECT
    "<CMAKE_CXX_COMPILER> <DEFINES> <INCLUDES> <FLAGS> -mcpu=apple_m1 -o <OBJECT> -c <SOURCE>")
endif()
set(CMAKE_CXX_COMPILER "$ENV{ZIG}" c++ -target "$ENV{ZIG_TARGET}")
set(CMAKE_CXX_ARCHIVE_CREATE "$ENV{ZIG} ar qcs <TARGET> <OBJECTS>")
set(CMAKE_CXX_ARCHIVE_FINISH "")
# The checks of the compiler do not link, which would build zig's C and C++ libraries first.
set(CMAKE_CXX_COMPILER_ID_FLAGS_ALWAYS -c)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
