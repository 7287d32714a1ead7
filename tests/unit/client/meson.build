session_test_sources = files('belonging_test.cpp', 'freshness_test.cpp', 'session_test.cpp',
  'set_aside_test.cpp', 'thrift_test.cpp')
threaded_client_test_sources = files('client_test.cpp', 'window_test.cpp')
