# Reading the standard library is a third of a build, so it is done once.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/precompiled.cc" CONTENT "")
add_library(axil_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cc")
target_precompile_headers(axil_precompiled PRIVATE
  <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional> <span> <string>
  <unordered_map> <unordered_set> <variant> <vector>)

# Compiles a target's sources in batches from one folder each, since reading and instantiating the same headers is
# most of a build. So the private names within a folder must differ.
function(axil_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${AXIL_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder "${source}" DIRECTORY)
    file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    list(APPEND seen_in_${folder} "${source}")
    list(LENGTH seen_in_${folder} count)
    math(EXPR batch "(${count} - 1) / 16")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${folder}_${batch}")
  endforeach()
endfunction()

# axil_module(FOLDER [HOT | SMALL] [SEPARATE] [USES folder...] [HIDES folder...] [LINKS library...])
#
# Makes the target axil_FOLDER from the sources in src/FOLDER. A module sees its own headers, the public
# ones, and those of the modules that it USES, so an include against the architecture does not compile.
# It also sees those that it HIDES, but its own users do not.
# HOT ones are optimised for speed and SMALL ones for size. SEPARATE ones are kept out of the unity build.
function(axil_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOT;SMALL;SEPARATE" "" "USES;HIDES;LINKS")
  string(REPLACE "/" "_" name "${folder}")
  set(home "${PROJECT_SOURCE_DIR}/src/${folder}")

  set(headers "${PROJECT_BINARY_DIR}/modules/${name}")
  get_filename_component(parent "${headers}/${folder}" DIRECTORY)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${home}" "${headers}/${folder}" SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${home}/*.cc")
  add_library(axil_${name} STATIC ${sources})
  set_property(GLOBAL APPEND PROPERTY AXIL_OBJECTS $<TARGET_OBJECTS:axil_${name}>)
  target_include_directories(axil_${name} PUBLIC "${headers}" "${PROJECT_SOURCE_DIR}/include")

  list(TRANSFORM arg_USES REPLACE "/" "_")
  list(TRANSFORM arg_USES PREPEND axil_)
  target_link_libraries(axil_${name} PUBLIC ${arg_USES} ${arg_LINKS})
  list(TRANSFORM arg_HIDES PREPEND axil_)
  target_link_libraries(axil_${name} PRIVATE ${arg_HIDES})
  if(NOT arg_SEPARATE)
    axil_unity_build(axil_${name})
  endif()
  if(arg_HOT)
    target_compile_options(axil_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  elseif(arg_SMALL)
    target_compile_options(axil_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
  else()
    target_precompile_headers(axil_${name} REUSE_FROM axil_precompiled)
  endif()
endfunction()
