cmake_minimum_required(VERSION 3.16)
project(tracemill VERSION 0.1.0 LANGUAGES C)

option(BUILD_TESTING "Build the tests" ON)
option(TRACEMILL_WERROR "Treat warnings as errors" OFF)
option(TRACEMILL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TRACEMILL_FUZZ "Link the fuzz targets with libFuzzer; needs clang, and implies the sanitizers" OFF)
option(TRACEMILL_PORTABLE "Leave out the x86 kernels, as a build for another processor does" OFF)
option(TRACEMILL_ISAL "Deflate and inflate with ISA-L where it is installed, rather than zlib" ON)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)

# One library per room. A room sees its own headers and those of the rooms that it links, so an
# include that points upwards does not compile.
function(add_room name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*.c")
  if(ARGN)
    list(FILTER sources EXCLUDE REGEX "${ARGN}")
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()

add_subdirectory(kernels)
add_subdirectory(engine)
add_subdirectory(drivers)
add_subdirectory(jobs)
include(cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
