# One target for each folder. docs/architecture.md explains the layers.

axil_module(base HOT LINKS fmt::fmt Threads::Threads)
axil_module(tensor HOT USES base)
axil_module(arrays SMALL USES tensor LINKS PkgConfig::libzip ZLIB::ZLIB)
axil_module(shape USES tensor)
axil_module(graph SMALL USES shape)
axil_module(ops USES graph LINKS PkgConfig::re2)
axil_module(simplify SMALL USES ops)
# Highway reads each of these sources once for each instruction set.
axil_module(kernels HOT SEPARATE USES base LINKS PkgConfig::libhwy)
axil_module(cpu HOT USES simplify HIDES kernels)
axil_module(runtime HOT USES simplify HIDES cpu)
axil_module(formats/onnx SMALL USES ops)
axil_module(formats/mxnet SMALL USES ops arrays)
axil_module(formats/nd4j SMALL USES ops arrays LINKS nlohmann_json::nlohmann_json)
axil_module(report SMALL USES runtime kernels LINKS nlohmann_json::nlohmann_json)
axil_module(quantize SMALL USES formats/onnx runtime)
axil_module(api SMALL USES arrays formats/mxnet formats/nd4j formats/onnx quantize report)

# Its loops pass over every pixel, so they are worth vectorising.
set_source_files_properties(api/pixels/resample.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>
                                                              SKIP_PRECOMPILE_HEADERS ON)
# Otherwise the generator branches on a random bit for each number.
set_source_files_properties(ops/elementwise/random.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>
                                                                 SKIP_PRECOMPILE_HEADERS ON)
# These pass over every weight and every activation.
set_source_files_properties(quantize/rounding.cc quantize/statistics.cc PROPERTIES
                            COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2>;-ftree-vectorize;-fno-trapping-math")
set_source_files_properties(api/c_api/version.cc PROPERTIES COMPILE_DEFINITIONS AXIL_VERSION="${PROJECT_VERSION}")

find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(axil_formats_onnx SYSTEM PUBLIC "${PROTOZERO_INCLUDE_DIR}")

find_path(KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)
target_include_directories(axil_cpu SYSTEM PRIVATE "${KISSFFT_INCLUDE_DIR}")
# At -O2, GCC vectorises no loop whose length it does not know.
foreach(module IN ITEMS axil_tensor axil_cpu)
  target_compile_options(${module} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
endforeach()
# GCC would otherwise check each complex product for NaN.
target_compile_options(axil_cpu PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

find_program(FLATC flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
set(schemas array graph ui_log)
list(TRANSFORM schemas REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/schemas/\\0_generated.h" OUTPUT_VARIABLE readers)
list(TRANSFORM schemas REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/formats/nd4j/schemas/\\0.fbs")
add_custom_command(OUTPUT ${readers} DEPENDS ${schemas} COMMAND "${FLATC}" --cpp --scoped-enums -o schemas ${schemas})
add_custom_target(axil_schemas DEPENDS ${readers})
add_dependencies(axil_formats_nd4j axil_schemas)
target_include_directories(axil_formats_nd4j SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/schemas" "${FLATBUFFERS_INCLUDE_DIR}")

# Kernels hold arrays of vectors, which rules out the scalable targets. The others here gain nothing over their
# neighbours. Only explicit multiply-adds are fused, so that every path through a kernel rounds alike.
set(unused_targets "HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128")
target_compile_definitions(axil_kernels PUBLIC "HWY_DISABLED_TARGETS=(${unused_targets})")
target_compile_options(axil_kernels PRIVATE -ffp-contract=off -fno-math-errno)
# These are plain loops for the compiler to vectorise, which it may not do to a choice that could trap.
set(plain_loops kernels/elementwise/loops.cc kernels/elementwise/casts.cc kernels/selection.cc)
set_property(SOURCE ${plain_loops} PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> -fno-trapping-math)
# It vectorises their scalar copy too, with SSE2, so that one serves for SSE4. Sources may differ in their targets only
# where Highway's dispatch is inlined, which takes an optimised build.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT AXIL_SANITIZE)
  set_property(SOURCE ${plain_loops} APPEND PROPERTY COMPILE_OPTIONS
               -UHWY_DISABLED_TARGETS "-DHWY_DISABLED_TARGETS=(${unused_targets}|HWY_SSE4)")
endif()
# On x86, GCC otherwise leaves separate chains of arithmetic one after the other, each waiting for itself.
set_source_files_properties(kernels/elementwise/float32.cc kernels/attention.cc kernels/recurrent.cc PROPERTIES
                            COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
