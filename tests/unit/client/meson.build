session_test_sources = files('session_test.cpp')
threaded_client_test_sources = files('client_test.cpp')
