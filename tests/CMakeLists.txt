# One test program for each folder of src/, made of the sources in the folder of the same name here.
# The tests of concurrency stand apart, to be run under ThreadSanitizer.

find_package(GTest REQUIRED)

function(axil_tests folder)
  string(REPLACE "/" "_" name "${folder}")
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cc")
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE $<TARGET_NAME_IF_EXISTS:axil_${name}> ${ARGN} GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

axil_tests(base)
axil_tests(tensor)
axil_tests(arrays)
axil_tests(shape)
axil_tests(graph axil_ops)
axil_tests(simplify axil_cpu)
axil_tests(cpu)
set_tests_properties(cpu PROPERTIES COST 100)  # the longest, so it starts first
axil_tests(report)
axil_tests(api)
axil_tests(concurrency axil_api)

file(GLOB sources CONFIGURE_DEPENDS random_graphs/*.cc)
add_executable(random_graphs ${sources})
target_include_directories(random_graphs PRIVATE .)
target_link_libraries(random_graphs PRIVATE axil_api)
set_target_properties(random_graphs PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
set(graph_count 2000)
if(AXIL_SANITIZE)
  set(graph_count 150)
endif()
add_test(NAME random_graphs COMMAND random_graphs 0 ${graph_count} --threads 3)

# docs/limits.md tells how to run it.
file(GLOB sources CONFIGURE_DEPENDS fuzz/*.cc)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(fuzz_targets PRIVATE .)
target_link_libraries(fuzz_targets PUBLIC axil_api)
if(AXIL_SANITIZE MATCHES address)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endif()
