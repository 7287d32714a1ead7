audit_lib = static_library('snowgun_audit', 'load/audit.cpp', 'load/overlap_checker.cpp',
  dependencies: core)
audit = declare_dependency(link_with: audit_lib, dependencies: core)

load_sources = files('load/main.cpp', 'load/report.cpp', 'load/rig.cpp', 'load/socket_channel.cpp')
if dpdk.found()
  load_sources += files('load/dpdk_channel.cpp')
endif
echo_sources = files('echo.cpp')
