# What clients need too.
base_lib = static_library('snowgun_base',
  'address.cpp',
  'check.cpp',
  'crc32c.cpp',
  'ids/code.cpp',
  'ids/mint.cpp',
  'ids/radix.cpp',
  'ids/recognise.cpp',
  'ids/spelling.cpp',
  'key.cpp',
  'layout.cpp',
  'text.cpp',
  'times.cpp',
  'trailer.cpp',
  include_directories: root,
  gnu_symbol_visibility: 'hidden',
  dependencies: [fmt, sodium])
base = declare_dependency(link_with: base_lib, include_directories: root, dependencies: [fmt, sodium])

if client_only
  subdir_done()
endif

core_lib = static_library('snowgun_core',
  'access.cpp',
  'clock_discipline.cpp',
  'core_link.cpp',
  'counter/counter_holder.cpp',
  'counter/counter_lane.cpp',
  'counter/permutation.cpp',
  'dataplane_settings.cpp',
  'issuer.cpp',
  'lease/claims.cpp',
  'lease/lease_keeper.cpp',
  'lease/ledger.cpp',
  'lease/memory_store.cpp',
  'lease/operations.cpp',
  'lease/peers.cpp',
  'lease/range_holder.cpp',
  'lease/records.cpp',
  'responder.cpp',
  'stream.cpp',
  'workers.cpp',
  dependencies: [base, json, dependency('libcrypto')])
core = declare_dependency(link_with: core_lib, dependencies: base)
