common_lib = static_library('snowgun_common', 'common/command_line.cpp', 'common/output.cpp',
  dependencies: [core, dependency('CLI11', include_type: 'system')])
common = declare_dependency(link_with: common_lib, dependencies: core)

client_include = include_directories('client/include')
client_lib = static_library('snowgun_client', 'client/client.cpp', 'client/resolve.cpp',
  include_directories: client_include, dependencies: core)
client = declare_dependency(link_with: client_lib, include_directories: client_include,
  dependencies: [core, threads])

daemon_sources = files('daemon/main.cpp')
cli_sources = files(
  'cli/bounds.cpp',
  'cli/get.cpp',
  'cli/id_list.cpp',
  'cli/inspect.cpp',
  'cli/layout_flags.cpp',
  'cli/main.cpp',
  'cli/status.cpp',
  'cli/steering.cpp',
  'cli/store_admin.cpp',
  'cli/verify.cpp',
)
