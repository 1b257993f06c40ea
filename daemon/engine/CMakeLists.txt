add_layer(gpuserve_engine)
target_link_libraries(gpuserve_engine PUBLIC gpuserve_base gpuserve_plan gpuserve_state
                      PRIVATE gpuserve_gpu gpuserve_shader m)
