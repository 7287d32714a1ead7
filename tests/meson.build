gtest = dependency('gtest_main', required: get_option('tests'), include_type: 'system')

# What the system tests need beside the programs.
test_programs = [
  executable('without_io_uring', 'system/without_io_uring.cpp', build_by_default: false),
  executable('snowgun-sim', 'simulation/checker.cpp', 'simulation/cluster.cpp',
    'simulation/host.cpp', 'simulation/main.cpp', 'simulation/simulated_store.cpp',
    dependencies: common, build_by_default: false),
]
if gtest.found()
  test_programs += executable('store_tests', 'unit/store_test.cpp', dependencies: [gtest, control],
    build_by_default: false)
endif
alias_target('test-programs', test_programs)

# The rest is for the builds with sanitizers.
if not get_option('tests').enabled()
  subdir_done()
endif

test_deps = [gtest, dependency('gmock', include_type: 'system'), cpp.find_library('rapidcheck'), core]
sanitized = [
  executable('core_tests',
    'unit/clock_test.cpp',
    'unit/frame_test.cpp',
    'unit/issuer_test.cpp',
    'unit/layout_test.cpp',
    'unit/overlap_checker_test.cpp',
    'unit/responder_test.cpp',
    'unit/text_test.cpp',
    dependencies: [test_deps, frames, audit]),
  executable('threaded_tests', 'unit/sharing_test.cpp', dependencies: [test_deps, threads, audit]),
]

if get_option('fuzzers')
  foreach name, parser : {'datagram': core, 'frame': frames}
    sanitized += executable('fuzz_' + name, 'fuzz' / name + '.cpp', dependencies: parser,
      link_args: '-fsanitize=fuzzer')
  endforeach
endif
alias_target('sanitized-tests', sanitized)
