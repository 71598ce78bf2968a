cmake_minimum_required(VERSION 3.20)
project(scale LANGUAGES CXX CUDA)
find_package(CUDAToolkit REQUIRED)

add_library(scale STATIC scale.cu)
set_target_properties(scale PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(scale PRIVATE CUDA::cudart)
install(TARGETS scale DESTINATION lib)
