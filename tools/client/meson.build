client_include = include_directories('include')
client_lib = static_library('snowgun_client',
  'c_api.cpp',
  'client.cpp',
  'entropy.cpp',
  'exchange.cpp',
  'polling_client.cpp',
  'reserve.cpp',
  'resolve.cpp',
  'session.cpp',
  include_directories: client_include,
  gnu_symbol_visibility: 'hidden',
  dependencies: base)
client = declare_dependency(link_with: client_lib, include_directories: client_include,
  dependencies: [base, threads])

libsnowgun = shared_library('snowgun', link_whole: [client_lib, base_lib],
  dependencies: [fmt, sodium, threads], version: meson.project_version(), soversion: 0, install: true)
snowgun_dep = declare_dependency(link_with: libsnowgun,
  include_directories: [client_include, include_directories('../../core/include')])
meson.override_dependency('snowgun', snowgun_dep)

install_headers('../../core/include/snowgun/id.h', 'include/snowgun/client.h',
  'include/snowgun/polling_client.h', 'include/snowgun/session.h', 'include/snowgun/snowgun.h',
  subdir: 'snowgun')
import('pkgconfig').generate(name: 'snowgun', description: 'The client of the Snowgun ID service',
  libraries: ['-L${libdir}', '-lsnowgun'])
