# What clients need too.
base_lib = static_library('snowgun_base',
  'base/check.cpp',
  'base/crc32c.cpp',
  'base/key.cpp',
  'base/text.cpp',
  'base/times.cpp',
  'ids/code.cpp',
  'ids/layout.cpp',
  'ids/mint.cpp',
  'ids/radix.cpp',
  'ids/recognise.cpp',
  'ids/respelling.cpp',
  'ids/spelling.cpp',
  'ids/tenant.cpp',
  'protocol/access.cpp',
  'protocol/address.cpp',
  'protocol/description.cpp',
  'protocol/trailer.cpp',
  include_directories: root,
  gnu_symbol_visibility: 'hidden',
  dependencies: [fmt, sodium])
base = declare_dependency(link_with: base_lib, include_directories: root, dependencies: [fmt, sodium])

if client_only
  subdir_done()
endif

# Every file in the folder. Naming the table makes meson list them again whenever that changes.
duties = run_command('sh', '-c', 'ls keeper/duties/*.cpp', files('keeper/duty_table.cpp'),
  check: true).stdout().split()

# Unoptimised, the JSON library would take a third of the unit tests' time.
record_codec = files('records/records.cpp')
optimised = []
if get_option('optimization') == '0'
  optimised = static_library('snowgun_record_codec', record_codec, dependencies: [base, json],
    override_options: 'optimization=1')
  record_codec = []
endif

core_lib = static_library('snowgun_core',
  'admin/advance.cpp',
  'admin/ceilings.cpp',
  'admin/counters.cpp',
  'admin/editor.cpp',
  'admin/followers.cpp',
  'admin/move/destination.cpp',
  'admin/move/move.cpp',
  'admin/move/overlap.cpp',
  'admin/move/source.cpp',
  'admin/move/streams.cpp',
  'admin/receipts.cpp',
  'admin/store_life.cpp',
  'admin/stream_life.cpp',
  'clients/rate_limit.cpp',
  'clock/discipline.cpp',
  'host/block_size.cpp',
  'host/claimant.cpp',
  'host/counter_holder.cpp',
  'host/counter_holder_plan.cpp',
  'host/dropped_streams.cpp',
  'host/range_holder.cpp',
  'host/reserves.cpp',
  'host/state_tracker.cpp',
  'host/stream_table.cpp',
  'ids/permutation.cpp',
  'ids/stream.cpp',
  'ids/wide_feistel.cpp',
  'ids/workers.cpp',
  'keeper/clock_acceptance.cpp',
  'keeper/clock_vote.cpp',
  'keeper/context.cpp',
  'keeper/cover.cpp',
  'keeper/duty_table.cpp',
  'keeper/lease_keeper.cpp',
  'keeper/right_keeper.cpp',
  'keeper/tenure.cpp',
  'kv/memory_store.cpp',
  'kv/store_protocol.cpp',
  'protocol/burst_access.cpp',
  'protocol/server_identity.cpp',
  'records/cluster_id.cpp',
  'records/host_state.cpp',
  'records/plain_holdings.cpp',
  'records/resume_right.cpp',
  record_codec,
  'serve/core_link.cpp',
  'serve/counter_lane.cpp',
  'serve/dataplane_settings.cpp',
  'serve/issuer.cpp',
  'serve/lane.cpp',
  'serve/responder.cpp',
  'serve/tenant_table.cpp',
  'serve/tick_gate.cpp',
  'store/claims.cpp',
  'store/earlier_runs.cpp',
  'store/history.cpp',
  'store/ledger.cpp',
  'store/ledger_view.cpp',
  'store/lost_positions.cpp',
  'store/recovery.cpp',
  'store/reservations.cpp',
  'store/standing.cpp',
  'store/stream_names.cpp',
  'store/tenures.cpp',
  'store/turn.cpp',
  duties,
  link_whole: optimised,
  gnu_symbol_visibility: 'hidden',  # or no call between its functions could be inlined
  dependencies: [base, json, dependency('libcrypto')])
core = declare_dependency(link_with: core_lib, dependencies: base)
