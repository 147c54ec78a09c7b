find_package(GTest REQUIRED)

daqpipe_test(wire pipeline/wire daqpipe_wire)
daqpipe_test(kernels kernels daqpipe_devices)
if(TARGET daqpipe_cuda)
  add_subdirectory(kernels/cuda)
endif()
daqpipe_test(ring pipeline/io/ring daqpipe_io_ring daqpipe_client_core)
daqpipe_test(zmq pipeline/io/zmq daqpipe_io_zmq)

daqpipe_test(lowering stages/lowering daqpipe_stages)
add_executable(stage_runner stages/stage_runner.cpp)
target_compile_options(stage_runner PRIVATE -O0)
target_link_libraries(stage_runner PRIVATE daqpipe_engine daqpipe_config daqpipe_stages
  daqpipe_devices daqpipe_formats nlohmann_json::nlohmann_json)
add_subdirectory(stages/external)
daqpipe_test(backends kernels/backends daqpipe_devices daqpipe_cpu)
# The CPU's narrower instruction sets, which a wide processor would otherwise never run.
foreach(set baseline avx2)
  add_test(NAME backends_${set} COMMAND test_backends --gtest_filter=*cpu_fused)
  set_tests_properties(backends_${set} PROPERTIES ENVIRONMENT DAQPIPE_CPU_ISA=${set})
endforeach()

daqpipe_test(engine pipeline/engine daqpipe_engine daqpipe_config daqpipe_stages daqpipe_devices)
if(TARGET daqpipe_cuda_backend)
  daqpipe_test(cuda_fft kernels/cuda_fft daqpipe_cuda_backend daqpipe_stage_core)
endif()
daqpipe_test(config pipeline/config daqpipe_config)
daqpipe_test(formats pipeline/formats daqpipe_formats)
