# What any of our servers needs. The gateway links only this, and so starts without libcurl.
service_deps = [base, json, dependency('libmicrohttpd'), dependency('prometheus-cpp-core'),
  dependency('spdlog', include_type: 'system')]
service_lib = static_library('snowgun_service', 'os/metric_set.cpp', 'os/tcp_listener.cpp', 'os/log.cpp',
  dependencies: service_deps)
service = declare_dependency(link_with: service_lib, dependencies: service_deps)

control_deps = [core, service, threads, dependency('libsystemd'), dependency('libcurl', version: '>= 7.87'),
  dependency('tomlplusplus', include_type: 'system')]
control_lib = static_library('snowgun_control',
  'monitor/admin_http.cpp',
  'commands/command_socket.cpp',
  'monitor/metrics_page.cpp',
  'monitor/status_page.cpp',
  'monitor/alerter.cpp',
  'monitor/alertmanager.cpp',
  'monitor/alert_rules.cpp',
  'services/clock_service.cpp',
  'config/config.cpp',
  'config/counter_config.cpp',
  'config/reload.cpp',
  'config/store_config.cpp',
  'config/stream_config.cpp',
  'config/table.cpp',
  'control_plane.cpp',
  'os/files.cpp',
  'services/gatekeeper.cpp',
  'os/http_client.cpp',
  'services/lease_service.cpp',
  'monitor/observer.cpp',
  'monitor/snapshot.cpp',
  'commands/advance.cpp',
  'commands/changes.cpp',
  'store/etcd_store.cpp',
  'store/file_store.cpp',
  'store/open_store.cpp',
  'commands/lease_listing.cpp',
  'store/state_dir.cpp',
  'commands/store_commands.cpp',
  'os/system_clock.cpp',
  'os/ticker.cpp',
  dependencies: control_deps)
control = declare_dependency(link_with: control_lib, dependencies: control_deps)
