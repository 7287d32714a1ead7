control_deps = [core, service, threads, dependency('libcrypto'), dependency('libsystemd'),
  dependency('libcurl', version: '>= 7.87'),
  dependency('tomlplusplus', include_type: 'system')]
zookeeper_sources = []
if zookeeper.found()
  control_deps += zookeeper
  zookeeper_sources = files(
    'store/zookeeper/connection.cpp',
    'store/zookeeper/history.cpp',
    'store/zookeeper/lister.cpp',
    'store/zookeeper/paths.cpp',
    'store/zookeeper/servers.cpp',
    'store/zookeeper/sessions.cpp',
    'store/zookeeper/snapshot.cpp',
    'store/zookeeper/write_plan.cpp',
    'store/zookeeper_store.cpp',
  )
endif
home_texts = {}
foreach kind : ['html', 'css', 'js']
  home_texts += {kind: import('fs').read('pages/home/page.' + kind)}
endforeach
configure_file(input: 'pages/home_texts.inc.in', output: 'home_texts.inc', configuration: home_texts)
# A new command needs no line here. The table is an argument so that an edit of it lists them again.
command_sources = files(run_command('sh', '-c', 'find commands -name "*.cpp" | LC_ALL=C sort',
  files('commands/table.cpp'), check: true).stdout().split())
control_lib = static_library('snowgun_control',
  command_sources,
  'config/access_config.cpp',
  'config/config.cpp',
  'config/counter_config.cpp',
  'config/memory_need.cpp',
  'config/reload.cpp',
  'config/snowflake_config.cpp',
  'config/store_config.cpp',
  'config/store_settings.cpp',
  'config/stream_config.cpp',
  'config/table.cpp',
  'control_plane.cpp',
  'monitor/alert_rules.cpp',
  'monitor/alerter.cpp',
  'monitor/alertmanager.cpp',
  'monitor/busiest_sources.cpp',
  'monitor/observer.cpp',
  'monitor/room_watch.cpp',
  'monitor/snapshot.cpp',
  'monitor/trends.cpp',
  'os/http_client.cpp',
  'os/memory_limits.cpp',
  'os/system_clock.cpp',
  'os/ticker.cpp',
  'pages/admin_http.cpp',
  'pages/home_page.cpp',
  'pages/metrics_page.cpp',
  'pages/status_page.cpp',
  'services/access_service.cpp',
  'services/clock_service.cpp',
  'services/heartbeat.cpp',
  'services/lease_service.cpp',
  'store/etcd_store.cpp',
  'store/file_stamp.cpp',
  'store/file_store.cpp',
  'store/open_store.cpp',
  'store/right_file.cpp',
  'store/state_dir.cpp',
  'store/store_room.cpp',
  zookeeper_sources,
  dependencies: control_deps)
control = declare_dependency(link_with: control_lib, dependencies: control_deps)
