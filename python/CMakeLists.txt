# The extension module, from every source in src/. Outside a wheel's build, the whole package is left in
# this folder of the build tree, so that PYTHONPATH=build/python imports it.

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# pip puts these in a new place for each build. Behind links their paths stay the same, which ccache needs.
set(links "${PROJECT_BINARY_DIR}/links")
file(MAKE_DIRECTORY "${links}")
file(CREATE_LINK "${NB_DIR}" "${links}/nanobind" SYMBOLIC)
file(CREATE_LINK "${Python_NumPy_INCLUDE_DIRS}" "${links}/numpy" SYMBOLIC)
set(NB_DIR "${links}/nanobind")

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
nanobind_add_module(axil_python NB_DOMAIN axil NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
axil_unity_build(axil_python)
target_compile_options(nanobind-static PRIVATE -w)
target_compile_definitions(axil_python PRIVATE AXIL_VERSION="${PROJECT_VERSION}")
target_include_directories(axil_python SYSTEM PRIVATE "${links}/numpy")
target_link_libraries(axil_python PRIVATE axil_for_front_ends axil_page)
target_link_options(axil_python PRIVATE LINKER:--exclude-libs,ALL)

set(package "${CMAKE_CURRENT_BINARY_DIR}/axil")
set_target_properties(axil_python PROPERTIES OUTPUT_NAME _axil LIBRARY_OUTPUT_DIRECTORY "${package}")

if(SKBUILD)
  install(TARGETS axil_python LIBRARY DESTINATION axil COMPONENT wheel)
  set_target_properties(axil_python PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/command_rpath.py"
                  OUTPUT_VARIABLE rpath OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set_target_properties(axil_cli PROPERTIES INSTALL_RPATH "${rpath}")
else()
  file(MAKE_DIRECTORY "${package}")
  file(GLOB entries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/axil" axil/*)
  list(REMOVE_ITEM entries __pycache__)
  foreach(entry IN LISTS entries)
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/axil/${entry}" "${package}/${entry}" SYMBOLIC)
  endforeach()
endif()
