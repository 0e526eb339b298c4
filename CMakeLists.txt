cmake_minimum_required(VERSION 3.22)
project(safehouse VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(SAFEHOUSE_TESTS "Build the tests" ON)
option(SAFEHOUSE_WERROR "Treat warnings as errors" OFF)
option(SAFEHOUSE_STATIC "On Linux, link the client and the warden statically, for a fast launch" ON)

include(tools/cmake/Dependencies.cmake)
include(tools/cmake/Targets.cmake)

foreach(folder proto lib sandbox client cli daemon packaging)
  add_subdirectory(${folder})
endforeach()

if(SAFEHOUSE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
