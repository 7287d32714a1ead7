# These two are apart from the drivers, so that tests and the command line can do without DPDK.
frames_lib = static_library('snowgun_frames', 'frames/checksum.cpp', 'frames/frame_burst.cpp',
  'frames/neighbour.cpp', dependencies: core, gnu_symbol_visibility: 'hidden')
frames = declare_dependency(link_with: frames_lib, dependencies: core)

dpdk_plugins = dpdk.found() ? cpp.get_define('RTE_EAL_PMD_PATH', dependencies: dpdk,
  prefix: '#include <rte_config.h>') : '""'
host_lib = static_library('snowgun_host', 'host/default_route.cpp', 'host/driver_packages.cpp',
  'host/host_files.cpp', 'host/ethtool.cpp', 'host/needs.cpp', 'host/obstacles.cpp',
  'host/pci_nic.cpp', 'host/eal_flaws.cpp', 'host/bond_arguments.cpp', 'host/interfaces.cpp',
  'host/xdp_needs.cpp', dependencies: [core, dependency('libmnl', include_type: 'system')],
  cpp_args: '-DSNOWGUN_DPDK_PLUGINS=' + dpdk_plugins)
host = declare_dependency(link_with: host_lib, dependencies: core)

driver_sources = files('dataplane.cpp', 'kernel/outbox.cpp', 'kernel/socket_queue.cpp', 'kernel/udp_sockets.cpp',
  'poll_thread.cpp')
driver_deps = [frames, host, threads]
if uring.found()
  driver_sources += files('kernel/uring_queue.cpp')
  driver_deps += uring
endif
if has_xdp
  # Debian keeps the kernel's <asm/types.h> in a folder named for the processor.
  multiarch = run_command(cpp.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  filter = custom_target(output: 'filter.o', input: 'xdp/filter.bpf.c', depend_files: 'xdp/filter_key.h',
    command: [bpf_compiler, '--target=bpf', '-O2', '-g', '-Wall', '-Wextra',
      get_option('werror') ? '-Werror' : [], '-fdebug-compilation-dir=.', '-I', '@SOURCE_ROOT@',
      '-idirafter', '/usr/include' / multiarch, '-c', '@INPUT@', '-o', '@OUTPUT@'])
  driver_sources += custom_target(output: 'filter.inc', input: filter, capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
  driver_sources += files('xdp/filter.cpp', 'xdp/port.cpp', 'xdp/queue.cpp', 'xdp/socket.cpp')
  driver_deps += xdp
endif
if dpdk.found()
  driver_sources += files('dpdk/bond.cpp', 'dpdk/buffer_pool.cpp', 'dpdk/driver_sockets.cpp',
    'dpdk/eal.cpp', 'dpdk/port.cpp', 'dpdk/port_events.cpp', 'dpdk/port_features.cpp',
    'dpdk/port_watch.cpp', 'dpdk/queue.cpp')
  driver_deps += [dpdk, cpp.find_library('rte_net_bond')]
endif
dataplane_lib = static_library('snowgun_dataplane', driver_sources, dependencies: driver_deps,
  gnu_symbol_visibility: 'hidden',
  # Joining a header's fields in a vector takes more instructions than storing them one by one.
  cpp_args: ['-fno-tree-slp-vectorize',
    # DPDK 22.11 counts the kernel's request for a device among these.
    '-DALLOW_EXPERIMENTAL_API'])
dataplane = declare_dependency(link_with: dataplane_lib, dependencies: driver_deps)
