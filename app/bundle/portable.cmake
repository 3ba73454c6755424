# Makes llama.cpp for other machines than this one. CMake reads it after llama-cpp-python's project().

include("${CMAKE_CURRENT_LIST_DIR}/../../models/llama.cmake")

set(GGML_NATIVE OFF)
set(CMAKE_PLATFORM_NO_VERSIONED_SONAME ON)  # a wheel would hold each library under three names
install(FILES vendor/llama.cpp/LICENSE DESTINATION "${SKBUILD_METADATA_DIR}/licenses/llama.cpp")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT APPLE)
  # Each kind of processor gets its kernels as a plug-in. ggml would make all fourteen kinds, by
  # depending on them, so it is given no dependencies and two kinds are picked.
  set(GGML_BACKEND_DL ON)
  set(GGML_CPU_ALL_VARIANTS ON)

  function(add_dependencies)
  endfunction()

  function(pick_kernels)
    set_property(DIRECTORY vendor/llama.cpp PROPERTY EXCLUDE_FROM_ALL ON)
    set_target_properties(llama ${ARGN} PROPERTIES EXCLUDE_FROM_ALL OFF)
    foreach(kernels ${ARGN})
      llama_cpp_python_install_target(${kernels})
    endforeach()
  endfunction()

  cmake_language(DEFER CALL pick_kernels ggml-cpu-sse42 ggml-cpu-haswell)
endif()
