project('snowgun', 'cpp',
  version: '0.2.0',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2',
                    'debug=false', 'unity=on', 'unity_size=100'])

# As a subproject it is only the client library: dependency('snowgun').
client_only = meson.is_subproject()

cpp = meson.get_compiler('cpp')
add_project_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion', '-Wnon-virtual-dtor',
  '-Wno-missing-field-initializers',
  # GCC 12 reports overlaps that do not exist inside std::string (GCC bug 105329).
  # In a unity build it also takes sources for headers, and objects to their private types.
  cpp.get_id() == 'gcc' ? ['-Wno-restrict', '-Wno-subobject-linkage'] : [],
  '-DSNOWGUN_VERSION="@0@"'.format(meson.project_version()), language: 'cpp')
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all',
    '-D_GLIBCXX_ASSERTIONS=1', language: 'cpp')
endif

root = include_directories('.', 'core/include')
threads = dependency('threads')
fmt = dependency('fmt', include_type: 'system')
sodium = dependency('libsodium')
if not client_only
  json = dependency('nlohmann_json', include_type: 'system')
  dpdk = dependency('libdpdk', required: get_option('dpdk'), include_type: 'system')
  uring = dependency('liburing', version: '>= 2.3', required: get_option('io_uring'),
    include_type: 'system')
  xdp = [dependency('libxdp', required: get_option('xdp'), include_type: 'system'),
    dependency('libbpf', version: '>= 1.0', required: get_option('xdp'), include_type: 'system')]
  bpf_compiler = find_program('clang', required: get_option('xdp'), native: true)
  has_xdp = xdp[0].found() and xdp[1].found() and bpf_compiler.found()
  # Debian ships no pkg-config file for these.
  ev = cpp.find_library('ev', has_headers: 'ev++.h')
  csv = cpp.find_library('csv', has_headers: 'csv.h')
  zookeeper = cpp.find_library('zookeeper_mt', has_headers: 'zookeeper/zookeeper.h',
    required: get_option('zookeeper'))
  add_project_arguments('-DSNOWGUN_HAS_DPDK=@0@'.format(dpdk.found().to_int()),
    '-DSNOWGUN_HAS_XDP=@0@'.format(has_xdp.to_int()),
    '-DSNOWGUN_HAS_ZOOKEEPER=@0@'.format(zookeeper.found().to_int()),
    '-DSNOWGUN_HAS_URING=@0@'.format(uring.found().to_int()), language: 'cpp')
endif

subdir('core')
subdir('control/os')
subdir('tools/client')
if client_only
  subdir_done()
endif
subdir('dataplane')
subdir('control')
subdir('tools')
subdir('bench')

# Here, so that the programs land at the top of the build directory.
programs = {
  'snowgund': executable('snowgund', daemon_sources, dependencies: [common, control, dataplane],
    install: true),
  'snowgun': executable('snowgun', cli_sources, dependencies: [common, control, client, host, lists],
    install: true),
  'snowgun-gateway': executable('snowgun-gateway', gateway_sources,
    dependencies: [common, service, client, ev], install: true),
  'snowgun-bench': executable('snowgun-bench', load_sources,
    dependencies: [common, control, dataplane, client, audit], install: true),
}
executable('snowgun-echo', echo_sources, dependencies: [common, control, dataplane])
executable('snowgun-lockstep', 'bench/lockstep.cpp', dependencies: [common, control, dataplane])

subdir('tools/deploy')
subdir('tests')
