# The `axil` command, from every source in this folder.

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libexif libwebp libwebpdemux)
pkg_check_modules(libtiff REQUIRED IMPORTED_TARGET libtiff-4>=4.5)
find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(axil_cli ${sources})
axil_unity_build(axil_cli)
set_source_files_properties(options/command_line.cc PROPERTIES COMPILE_DEFINITIONS AXIL_VERSION="${PROJECT_VERSION}")
target_include_directories(axil_cli PRIVATE .)
target_compile_definitions(axil_cli PRIVATE BOOST_ASIO_NO_DEPRECATED)
# CLI11 is large, and runs once.
set_source_files_properties(options/command_line.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
target_include_directories(axil_cli SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
target_link_libraries(axil_cli PRIVATE axil_for_front_ends axil_page CLI11::CLI11 JPEG::JPEG PNG::PNG PkgConfig::codecs
                                       "${CSV_LIBRARY}" nlohmann_json::nlohmann_json Boost::headers simdjson::simdjson
                                       ZLIB::ZLIB)
if(AXIL_STATIC_TIFF)
  target_link_libraries(axil_cli PRIVATE -l:libtiff.a deflate webp JPEG::JPEG ZLIB::ZLIB)
  target_include_directories(axil_cli SYSTEM PRIVATE ${libtiff_INCLUDE_DIRS})
else()
  target_link_libraries(axil_cli PRIVATE PkgConfig::libtiff)
endif()
set_target_properties(axil_cli PROPERTIES OUTPUT_NAME axil RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(SKBUILD)
  install(TARGETS axil_cli RUNTIME DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT wheel)
else()
  install(TARGETS axil_cli)
endif()
