# Compiler settings for every target of the project.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Time is spent in a few folders, which ask for more (see HOT in Module.cmake). The rest is built
# for size and for a quick build.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -pthread)
add_link_options(LINKER:--gc-sections)
if(AXIL_WERROR)
  add_compile_options(-Werror)
endif()

if(AXIL_SANITIZE)
  add_compile_options(-fsanitize=${AXIL_SANITIZE} -fno-sanitize-recover=all -gline-tables-only
                      -fno-sanitize-coverage=trace-cmp,indirect-calls -Qunused-arguments -D_GLIBCXX_ASSERTIONS "SHELL:-Xclang -fno-pch-timestamp")
  add_link_options(-fsanitize=${AXIL_SANITIZE} -fuse-ld=lld)
endif()

# Templates leave many functions with the same code, a twentieth of the library. GNU's default linker cannot merge
# them. Merged ones share an address, so the library must not tell functions apart by that.
if(NOT AXIL_SANITIZE)
  include(CheckLinkerFlag)
  set(folding -fuse-ld=gold LINKER:--icf=all LINKER:--icf-iterations=8 LINKER:-O2)
  check_linker_flag(CXX "${folding}" AXIL_HAS_GOLD)
  set(AXIL_FOLD_IDENTICAL_CODE "$<$<AND:$<CONFIG:Release>,$<BOOL:${AXIL_HAS_GOLD}>>:${folding}>")
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()
