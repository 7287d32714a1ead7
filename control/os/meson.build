# What the client library needs too.
os_lib = static_library('snowgun_os', 'entropy.cpp', 'files.cpp', 'key_file.cpp',
  gnu_symbol_visibility: 'hidden', dependencies: base)
os = declare_dependency(link_with: os_lib, dependencies: base)

if client_only
  subdir_done()
endif

# What any of our servers needs. The gateway links only this, and so starts without libcurl.
service_deps = [os, json, dependency('libmicrohttpd'), dependency('prometheus-cpp-core'),
  threads]
# Only its headers, and without thread-local storage. Its shared library has some, and merely
# loading that costs a poll core up to 5% of its frames on a Zen 5.
spdlog = declare_dependency(compile_args: ['-DSPDLOG_NO_TLS', '-DSPDLOG_FMT_EXTERNAL=1'],
  dependencies: dependency('spdlog', include_type: 'system').partial_dependency(includes: true))
service_lib = static_library('snowgun_service', 'http_page.cpp', 'log.cpp', 'metric_set.cpp',
  'tcp_listener.cpp', dependencies: [service_deps, spdlog])
service = declare_dependency(link_with: service_lib, dependencies: service_deps)
