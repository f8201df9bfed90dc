# libaxil, shared and static, and what installs them. Both are made of the modules' own objects.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(objects GLOBAL PROPERTY AXIL_OBJECTS)
set(exports "${CMAKE_CURRENT_LIST_DIR}/exports.map")

# What a program needs beside libaxil.a. A C compiler adds none of it by itself.
pkg_check_modules(dependencies REQUIRED QUIET fmt libhwy libzip re2 zlib)
set(static_flags ${dependencies_LDFLAGS} -lstdc++ -lm -pthread)

function(axil_shared_library target)
  add_library(${target} SHARED ${objects})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${exports}" LINKER_LANGUAGE CXX)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined
                                        LINKER:-Bsymbolic-functions ${AXIL_FOLD_IDENTICAL_CODE})
  target_link_libraries(${target} PRIVATE ${static_flags})
endfunction()

axil_shared_library(axil_shared)
# Until 1.0, each minor version may change the binary interface.
set_target_properties(axil_shared PROPERTIES EXPORT_NAME axil VERSION ${PROJECT_VERSION}
                                             SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_library(axil_static STATIC ${objects})
set_target_properties(axil_static PROPERTIES EXPORT_NAME static)
target_link_libraries(axil_static INTERFACE ${static_flags})

foreach(library axil_shared axil_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME axil LINKER_LANGUAGE CXX)
  target_compile_features(${library} INTERFACE cxx_std_20)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
endforeach()
add_library(axil::axil ALIAS axil_shared)
add_library(axil::static ALIAS axil_static)

# The whole library, with only the public headers and those of base in sight.
add_library(axil_for_front_ends INTERFACE)
if(SKBUILD)
  # In a wheel, the extension and the command share one copy. It exports base too, whose watches, budgets and threads
  # they must have in common with it, and so has a name that is not libaxil's.
  axil_shared_library(axil_engine)
  set_target_properties(axil_base PROPERTIES CXX_VISIBILITY_PRESET default)
  install(TARGETS axil_engine LIBRARY DESTINATION axil/lib COMPONENT wheel)
  target_include_directories(axil_for_front_ends INTERFACE $<TARGET_PROPERTY:axil_base,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(axil_for_front_ends INTERFACE axil_engine fmt::fmt Threads::Threads)
else()
  target_link_libraries(axil_for_front_ends INTERFACE axil_base $<LINK_ONLY:axil_api>)
endif()

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/axil")
install(TARGETS axil_shared axil_static EXPORT axil INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/axil TYPE INCLUDE)
install(EXPORT axil NAMESPACE axil:: FILE axil-config.cmake DESTINATION "${package}")
write_basic_package_version_file(axil-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/axil-config-version.cmake" DESTINATION "${package}")

# Paths start from the file's own place, so the installation can be moved.
file(RELATIVE_PATH headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN static_flags " " static_flags)
configure_file("${CMAKE_CURRENT_LIST_DIR}/axil.pc.in" axil.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/axil.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
