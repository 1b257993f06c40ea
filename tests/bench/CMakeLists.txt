# The parts of queue_floors.py that Python is too slow for.
add_executable(bench_floors floors/main.c floors/requests.c floors/submit.c floors/transfer.c
                            floors/wire.c)
target_link_libraries(bench_floors PRIVATE PkgConfig::vulkan PkgConfig::shaderc Threads::Threads)
