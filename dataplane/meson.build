# Apart from the drivers, so that tests, fuzzers and the doctor can use them without DPDK.
frames_lib = static_library('snowgun_frames', 'frames/checksum.cpp', 'dpdk/default_route.cpp', 'frames/frame.cpp',
  'frames/neighbour.cpp',
  dependencies: core)
frames = declare_dependency(link_with: frames_lib, dependencies: core)

driver_sources = files('dataplane.cpp', 'kernel/outbox.cpp', 'kernel/socket_queue.cpp', 'kernel/udp_sockets.cpp',
  'poll_thread.cpp')
driver_deps = [frames, threads]
if uring.found()
  driver_sources += files('kernel/uring_queue.cpp')
  driver_deps += uring
endif
if dpdk.found()
  driver_sources += files('dpdk/buffer_pool.cpp', 'dpdk/driver_sockets.cpp', 'dpdk/port.cpp', 'dpdk/queue.cpp')
  driver_deps += [dpdk, cpp.find_library('rte_net_bond')]
endif
dataplane_lib = static_library('snowgun_dataplane', driver_sources, dependencies: driver_deps,
  # Joining a header's fields in a vector takes more instructions than storing them one by one.
  cpp_args: '-fno-tree-slp-vectorize')
dataplane = declare_dependency(link_with: dataplane_lib, dependencies: driver_deps)
