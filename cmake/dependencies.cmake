find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
pkg_check_modules(zmq REQUIRED IMPORTED_TARGET libzmq)
# libzmq also lists its own dependencies' headers. CMake orders those differently on a second run,
# which would recompile every user of the target.
set_target_properties(PkgConfig::zmq PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES ${zmq_INCLUDEDIR} INTERFACE_COMPILE_OPTIONS "")
pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile)
pkg_check_modules(tcmalloc REQUIRED IMPORTED_TARGET libtcmalloc_minimal)
if(DAQPIPE_MPI)
  find_package(MPI COMPONENTS C)
endif()
