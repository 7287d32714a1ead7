# What any of our servers needs. The gateway links only this, and so starts without libcurl.
service_deps = [base, json, dependency('libmicrohttpd'), dependency('prometheus-cpp-core'),
  dependency('spdlog', include_type: 'system')]
service_lib = static_library('snowgun_service', 'admin/metric_set.cpp', 'admin/tcp_listener.cpp', 'log.cpp',
  dependencies: service_deps)
service = declare_dependency(link_with: service_lib, dependencies: service_deps)

control_deps = [core, service, threads, dependency('libsystemd'), dependency('libcurl', version: '>= 7.87'),
  dependency('tomlplusplus', include_type: 'system')]
control_lib = static_library('snowgun_control',
  'admin/admin_http.cpp',
  'admin/command_socket.cpp',
  'admin/metrics_page.cpp',
  'admin/status_page.cpp',
  'alerts/alerter.cpp',
  'alerts/alertmanager.cpp',
  'alerts/rules.cpp',
  'clock_service.cpp',
  'config/config.cpp',
  'config/counter_config.cpp',
  'config/reload.cpp',
  'config/store_config.cpp',
  'config/stream_config.cpp',
  'config/table.cpp',
  'control_plane.cpp',
  'files.cpp',
  'gatekeeper.cpp',
  'http_client.cpp',
  'lease_service.cpp',
  'observer.cpp',
  'snapshot.cpp',
  'store/advance.cpp',
  'store/changes.cpp',
  'store/etcd_store.cpp',
  'store/file_store.cpp',
  'store/lease_listing.cpp',
  'store/state_dir.cpp',
  'store/store_commands.cpp',
  'system_clock.cpp',
  'ticker.cpp',
  dependencies: control_deps)
control = declare_dependency(link_with: control_lib, dependencies: control_deps)
