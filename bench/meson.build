audit_lib = static_library('snowgun_audit', 'load/audit.cpp', 'load/overlap_checker.cpp',
  dependencies: core)
audit = declare_dependency(link_with: audit_lib, dependencies: core)

load_sources = files('load/main.cpp', 'load/report.cpp', 'load/rig.cpp', 'load/server_check.cpp',
  'load/socket_channel.cpp', 'load/text_channel.cpp')
if dpdk.found()
  load_sources += files('load/dpdk_channel.cpp', 'load/reply_router.cpp')
endif
echo_sources = files('echo.cpp')

client_load = executable('snowgun-client-load', 'client_load.cpp', dependencies: [common, client],
  build_by_default: false)
# clients.py compiles these itself, as it does for the last release. These targets are for the checks.
client_measure = executable('snowgun-client-measure', 'languages/measure.cpp',
  dependencies: snowgun_dep, build_by_default: false)
executable('snowgun-client-held', 'languages/held.cpp', dependencies: [snowgun_dep, threads],
  build_by_default: false)

benchmark = dependency('benchmark', required: false, include_type: 'system')
uuid = dependency('uuid', required: false)
if benchmark.found() and uuid.found()
  executable('snowgun-micro', 'micro/client.cpp', 'micro/formats.cpp', 'micro/peers.cpp', 'micro/serving.cpp',
    dependencies: [benchmark, cpp.find_library('benchmark_main'), uuid, core, client],
    build_by_default: false)
endif
