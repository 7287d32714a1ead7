# What clients need too.
base_lib = static_library('snowgun_base',
  'protocol/address.cpp',
  'base/check.cpp',
  'base/crc32c.cpp',
  'ids/code.cpp',
  'ids/mint.cpp',
  'ids/radix.cpp',
  'ids/recognise.cpp',
  'ids/spelling.cpp',
  'base/key.cpp',
  'ids/layout.cpp',
  'base/text.cpp',
  'base/times.cpp',
  'protocol/description.cpp',
  'protocol/trailer.cpp',
  include_directories: root,
  gnu_symbol_visibility: 'hidden',
  dependencies: [fmt, sodium])
base = declare_dependency(link_with: base_lib, include_directories: root, dependencies: [fmt, sodium])

if client_only
  subdir_done()
endif

core_lib = static_library('snowgun_core',
  'protocol/access.cpp',
  'clock/discipline.cpp',
  'serve/core_link.cpp',
  'keeper/counter_holder.cpp',
  'serve/counter_lane.cpp',
  'ids/permutation.cpp',
  'serve/dataplane_settings.cpp',
  'serve/issuer.cpp',
  'ledger/claims.cpp',
  'keeper/lease_keeper.cpp',
  'ledger/ledger.cpp',
  'ledger/memory_store.cpp',
  'ledger/operations.cpp',
  'keeper/clock_vote.cpp',
  'keeper/host_history.cpp',
  'keeper/lease_keeper_plan.cpp',
  'keeper/reservations.cpp',
  'keeper/rollback.cpp',
  'ledger/tenures.cpp',
  'keeper/range_holder.cpp',
  'ledger/records.cpp',
  'serve/lane.cpp',
  'serve/responder.cpp',
  'serve/tick_gate.cpp',
  'ids/stream.cpp',
  'ids/workers.cpp',
  dependencies: [base, json, dependency('libcrypto')])
core = declare_dependency(link_with: core_lib, dependencies: base)
