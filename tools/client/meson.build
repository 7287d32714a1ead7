client_include = include_directories('cpp/include')
client_lib = static_library('snowgun_client',
  'cpp/c_api.cpp',
  'cpp/cache/cache.cpp',
  'cpp/cache/origins.cpp',
  'cpp/cache/window.cpp',
  'cpp/checks/belonging.cpp',
  'cpp/checks/inquiry.cpp',
  'cpp/checks/used_clusters.cpp',
  'cpp/client.cpp',
  'cpp/engine.cpp',
  'cpp/link/link.cpp',
  'cpp/net/names.cpp',
  'cpp/net/transport.cpp',
  'cpp/net/polling_client.cpp',
  'cpp/net/resolve.cpp',
  'cpp/process/entropy.cpp',
  'cpp/supply/answers.cpp',
  'cpp/supply/record.cpp',
  'cpp/supply/session.cpp',
  'cpp/supply/shape.cpp',
  'cpp/supply/supplies.cpp',
  'cpp/supply/supply.cpp',
  'cpp/supply/supply_replies.cpp',
  include_directories: client_include,
  gnu_symbol_visibility: 'hidden',
  dependencies: os)
client = declare_dependency(link_with: client_lib, include_directories: client_include,
  dependencies: [os, threads])

libsnowgun = shared_library('snowgun', link_whole: [client_lib, os_lib, base_lib],
  dependencies: [fmt, sodium, threads], version: meson.project_version(), soversion: 0, install: true)
snowgun_dep = declare_dependency(link_with: libsnowgun,
  include_directories: [client_include, include_directories('../../core/include')])
meson.override_dependency('snowgun', snowgun_dep)

install_headers('../../core/include/snowgun/id.h', 'cpp/include/snowgun/client.h',
  'cpp/include/snowgun/polling_client.h', 'cpp/include/snowgun/report.h',
  'cpp/include/snowgun/session.h', 'cpp/include/snowgun/snowgun.h',
  subdir: 'snowgun')
import('pkgconfig').generate(name: 'snowgun', description: 'The client of the Snowgun ID service',
  libraries: ['-L${libdir}', '-lsnowgun'])

lib_to_include = ''
foreach part : get_option('libdir').split('/')
  lib_to_include += '../'
endforeach
foreach name : ['snowgunConfig.cmake', 'snowgunConfigVersion.cmake']
  configure_file(input: 'cpp' / name + '.in', output: name, 
    configuration: {'LIB_TO_INCLUDE': lib_to_include + get_option('includedir'),
                    'VERSION': meson.project_version()},
    install_dir: get_option('libdir') / 'cmake/snowgun')
endforeach

if not client_only
  subdir('postgresql')
endif
