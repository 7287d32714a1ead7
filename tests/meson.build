gtest = dependency('gtest_main', required: get_option('tests'), include_type: 'system')

# What the system tests need beside the programs.
test_programs = [
  executable('without_io_uring', 'support/without_io_uring.cpp', build_by_default: false),
  shared_module('slow_disk', 'support/slow_disk.cpp', build_by_default: false),
  executable('snowgun-sim',
    'simulation/cluster.cpp',
    'simulation/fleet.cpp',
    'simulation/fleet_cost.cpp',
    'simulation/main.cpp',
    'simulation/mishaps.cpp',
    'simulation/outage.cpp',
    'simulation/parts/checker.cpp',
    'simulation/parts/host.cpp',
    'simulation/parts/host_commands.cpp',
    'simulation/parts/host_cores.cpp',
    'simulation/parts/simulated_store.cpp',
    'simulation/store_operator.cpp',
    'simulation/store_operator_settle.cpp',
    'simulation/stream_operator.cpp',
    dependencies: [common, control, client], build_by_default: false),
]
if add_languages('c', native: false, required: false)
  test_programs += executable('example-c', '../tools/client/examples/take.c',
    dependencies: snowgun_dep, override_options: 'c_std=c99', build_by_default: false)
endif
test_programs += executable('example-epoll', '../tools/client/examples/epoll_loop.cpp',
  dependencies: snowgun_dep, build_by_default: false)
test_programs += executable('client-driver', 'clients/drivers/driver.cpp',
  dependencies: [snowgun_dep, threads], build_by_default: false)
test_programs += [client_load, client_measure]
if dpdk.found()
  test_programs += executable('example-dpdk', '../tools/client/examples/dpdk_queue.cpp',
    dependencies: [snowgun_dep, dpdk], build_by_default: false)
  test_programs += shared_module('failing_nic', 'support/failing_nic.cpp', dependencies: dpdk,
    build_by_default: false)
endif
if gtest.found()
  test_programs += executable('store_tests', 'unit/store_test.cpp', dependencies: [gtest, control],
    build_by_default: false)
  if zookeeper.found()
    test_programs += executable('zookeeper_tests', 'unit/zookeeper_test.cpp',
      dependencies: [gtest, control], build_by_default: false)
  endif
endif
alias_target('test-programs', test_programs)

# The rest is for the development build, and those with sanitizers.
if not get_option('tests').enabled()
  subdir_done()
endif

subdir('unit/client')
test_deps = [gtest, dependency('gmock', include_type: 'system'), cpp.find_library('rapidcheck'), core]
threaded_sources = [threaded_client_test_sources, 'unit/core/sharing_test.cpp']
sanitized = [
  executable('unit_tests',
    'unit/core/clients_test.cpp',
    'unit/core/clock_test.cpp',
    'unit/core/id_test.cpp',
    'unit/core/issuer_test.cpp',
    'unit/core/layout_test.cpp',
    'unit/core/responder_test.cpp',
    'unit/core/text_test.cpp',
    'unit/core/vectors_test.cpp',
    'unit/keeper/blocks_test.cpp',
    'unit/keeper/changes_test.cpp',
    'unit/keeper/claims_test.cpp',
    'unit/keeper/counter_test.cpp',
    'unit/keeper/earlier_runs_test.cpp',
    'unit/keeper/fleet_test.cpp',
    'unit/keeper/history_test.cpp',
    'unit/keeper/lease_keeper_test.cpp',
    'unit/keeper/ledger_test.cpp',
    'unit/keeper/outage_test.cpp',
    'unit/keeper/standing_test.cpp',
    'unit/keeper/dropped_streams_test.cpp',
    'unit/client/protocol_page_test.cpp',
    'unit/frame_test.cpp',
    'unit/gateway_pool_test.cpp',
    'unit/overlap_checker_test.cpp',
    'unit/reload_test.cpp',
    'unit/trends_test.cpp',
    gateway_pool_sources,
    session_test_sources,
    threaded_sources,
    cpp_args: '-DSNOWGUN_PROTOCOL_PAGE="@0@"'.format(meson.project_source_root() / 'docs/protocol.md'),
    # Some tests count allocations, through a sanitizer. This one needs no instrumented code.
    link_args: get_option('b_sanitize') == 'none' ? '-fsanitize=leak' : [],
    dependencies: [test_deps, frames, audit, client, control, ev]),
]
# ThreadSanitizer needs only these.
executable('threaded_tests', threaded_sources, dependencies: [test_deps, client], build_by_default: false)

if get_option('fuzzers')
  foreach name, parser : {'datagram': core, 'frame': frames, 'id': base,
                          'resp': declare_dependency(sources: resp_parser_sources, dependencies: base)}
    sanitized += executable('fuzz_' + name, 'fuzz' / name + '.cpp', dependencies: parser,
      link_args: '-fsanitize=fuzzer')
  endforeach
endif
alias_target('sanitized-tests', sanitized)
