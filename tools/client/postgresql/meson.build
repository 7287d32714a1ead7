# The extension, for the PostgreSQL that pg_config names, if its server's headers are there.
wanted = get_option('postgresql')
pg_config = find_program('pg_config', required: wanted)
if not pg_config.found() or not add_languages('c', native: false, required: wanted)
  subdir_done()
endif
paths = {}
foreach name : ['includedir-server', 'pkglibdir', 'sharedir', 'version']
  paths += {name: run_command(pg_config, '--' + name, check: false).stdout().strip()}
endforeach
usable = (import('fs').exists(paths['includedir-server'] / 'postgres.h') and
  paths['version'].split().get(1, '0').version_compare('>= 15'))
if not wanted.require(usable, error_message: 'it needs the headers of PostgreSQL 15 or later').allowed()
  subdir_done()
endif

shared_module('snowgun', 'functions.c', 'grants.c', 'session.c', name_prefix: '',
  c_args: ['-isystem', paths['includedir-server'], '-D_GNU_SOURCE', '-fno-strict-aliasing', '-fwrapv',
           '-Wno-unused-parameter', '-Wno-missing-field-initializers'],
  include_directories: root, dependencies: snowgun_dep,
  install: true, install_dir: paths['pkglibdir'])
install_data('snowgun.control', 'snowgun--1.sql', 'snowgun--1--2.sql', 'snowgun--2--3.sql',
  install_dir: paths['sharedir'] / 'extension')
