find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG QUIET)
if(NOT rapidcheck_FOUND)
  # Homebrew has none.
  include(FetchContent)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  FetchContent_Declare(rapidcheck GIT_REPOSITORY https://github.com/emil-e/rapidcheck.git
    GIT_TAG ff6af6fc683159deb51c543b065eba14dfcf329b GIT_SUBMODULES "")
  FetchContent_MakeAvailable(rapidcheck)
  set_target_properties(rapidcheck PROPERTIES UNITY_BUILD OFF)
  target_include_directories(rapidcheck INTERFACE
    "$<BUILD_INTERFACE:${rapidcheck_SOURCE_DIR}/extras/gtest/include>")
endif()
include(GoogleTest)
set(SAFEHOUSE_TEST_SECONDS 180 CACHE STRING "The time limit of each test")

# Tests are not optimised, which halves their build time.
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")

safehouse_library(safehouse_test_support FOLDERS support
  LINK safehouse_base GTest::gmock rapidcheck)
target_compile_definitions(safehouse_test_support PRIVATE
  SAFEHOUSE_TEST_SECONDS=${SAFEHOUSE_TEST_SECONDS}
  "SAFEHOUSE_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"" "SAFEHOUSE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")

# safehouse_tests([LINK <target>...]): one test program from the calling folder's sources, and the
# tests in the folders below it.
function(safehouse_tests)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  get_filename_component(area "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  safehouse_sources(sources . *)
  list(FILTER sources INCLUDE REGEX "^[^/]*$|_test\\.cc$")
  add_executable(${area}_tests ${sources} "${PROJECT_SOURCE_DIR}/tests/support/main.cc")
  target_compile_options(${area}_tests PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers -Werror=unused-result)
  target_link_libraries(${area}_tests PRIVATE
    safehouse_test_support ${ARG_LINK} protobuf::libprotobuf)
  if(NOT APPLE)
    # Protobuf comes before the archives that need it.
    target_link_options(${area}_tests PRIVATE LINKER:--no-as-needed)
  endif()
  gtest_discover_tests(${area}_tests TEST_PREFIX "${area}." NO_PRETTY_VALUES
    DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${SAFEHOUSE_TEST_SECONDS})
endfunction()

file(GLOB areas CONFIGURE_DEPENDS unit/*/CMakeLists.txt e2e/*/CMakeLists.txt fuzz/CMakeLists.txt
  everyday/*/CMakeLists.txt bench/*/CMakeLists.txt)
foreach(area ${areas})
  get_filename_component(area "${area}" DIRECTORY)
  add_subdirectory("${area}")
endforeach()
