# Apart from the drivers, so that tests, fuzzers and the doctor can use them without DPDK.
frames_lib = static_library('snowgun_frames', 'checksum.cpp', 'default_route.cpp', 'frame.cpp',
  'neighbour.cpp',
  dependencies: core)
frames = declare_dependency(link_with: frames_lib, dependencies: core)

driver_sources = files('dataplane.cpp', 'outbox.cpp', 'socket_queue.cpp', 'udp_sockets.cpp')
driver_deps = [frames, threads]
if uring.found()
  driver_sources += files('uring_queue.cpp')
  driver_deps += uring
endif
if dpdk.found()
  driver_sources += files('dpdk_port.cpp', 'dpdk_queue.cpp')
  driver_deps += [dpdk, cpp.find_library('rte_net_bond')]
endif
dataplane_lib = static_library('snowgun_dataplane', driver_sources, dependencies: driver_deps)
dataplane = declare_dependency(link_with: dataplane_lib, dependencies: driver_deps)
