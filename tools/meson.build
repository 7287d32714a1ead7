common_lib = static_library('snowgun_common', 'common/command_line.cpp', 'common/output.cpp',
  dependencies: [base, dependency('CLI11', include_type: 'system')])
common = declare_dependency(link_with: common_lib, dependencies: base)

daemon_sources = files('daemon/main.cpp')
icu = dependency('icu-uc', include_type: 'system')
lists_lib = static_library('snowgun_lists',
  'cli/lists/columns.cpp',
  'cli/lists/id_list.cpp',
  'cli/lists/json_reader.cpp',
  'cli/lists/rows.cpp',
  'cli/lists/table_reader.cpp',
  'cli/lists/table_top.cpp',
  'cli/lists/text_input.cpp',
  dependencies: [common, os, json, csv, icu])
lists = declare_dependency(link_with: lists_lib, dependencies: [common, os, csv, icu])

cli_sources = files(
  'cli/admin/keys.cpp',
  'cli/admin/table_commands.cpp',
  'cli/doctor/doctor.cpp',
  'cli/doctor/host_checks.cpp',
  'cli/doctor/nic_checks.cpp',
  'cli/doctor/service_checks.cpp',
  'cli/doctor/store_checks.cpp',
  'cli/ids/bounds.cpp',
  'cli/ids/byte_order.cpp',
  'cli/ids/convert.cpp',
  'cli/ids/get.cpp',
  'cli/ids/id_fields.cpp',
  'cli/ids/id_reader.cpp',
  'cli/ids/inspect.cpp',
  'cli/ids/layout_flags.cpp',
  'cli/ids/verify.cpp',
  'cli/main.cpp',
  'cli/setup/core_choice.cpp',
  'cli/setup/drop_ins.cpp',
  'cli/setup/plan.cpp',
  'cli/setup/setup.cpp',
  'cli/setup/xdp_plan.cpp',
  'cli/status/cluster_view.cpp',
  'cli/status/cover.cpp',
  'cli/status/host_status.cpp',
  'cli/status/host_view.cpp',
  'cli/status/overlaps.cpp',
  'cli/status/status.cpp',
  'cli/status/tables.cpp',
)
drop_in_texts = ''
foreach name : ['af_packet.conf', 'af_xdp.conf', 'mlx5.conf', 'no_iommu.conf', 'vfio.conf', 'xdp.conf']
  drop_in_texts += '{"@0@", R"(@1@)"},\n'.format(name, import('fs').read('deploy/examples' / name))
endforeach
configure_file(input: 'cli/setup/drop_in_texts.inc.in', output: 'drop_in_texts.inc',
  configuration: {'TEXTS': drop_in_texts})

resp_parser_sources = files('gateway/protocols/resp.cpp')
gateway_pool_sources = files('gateway/serving/client_pool.cpp', 'gateway/serving/readiness.cpp')
gateway_sources = resp_parser_sources + gateway_pool_sources + files(
  'gateway/main.cpp',
  'gateway/metrics.cpp',
  'gateway/protocols/http_caller.cpp',
  'gateway/protocols/http_routes.cpp',
  'gateway/protocols/http_server.cpp',
  'gateway/protocols/resp_client.cpp',
  'gateway/protocols/resp_commands.cpp',
  'gateway/serving/admission.cpp',
  'gateway/serving/listener.cpp',
  'gateway/serving/socket_server.cpp',
)
