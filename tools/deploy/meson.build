python = find_program('/usr/bin/python3', 'python3')
foreach name, program : programs
  custom_target(name + '.1', output: name + '.1', command: [python, files('man_page.py'), program],
    capture: true, install: true, install_dir: get_option('mandir') / 'man1')
  install_data('completion.bash', rename: name,
    install_dir: get_option('datadir') / 'bash-completion/completions')
endforeach

manual = get_option('datadir') / 'doc/snowgun'
install_subdir('../../docs', install_dir: manual, strip_directory: true)
install_data('../../CHANGELOG.md', install_dir: manual)
install_subdir('examples', install_dir: manual)
install_subdir('../client/examples', install_dir: manual)
install_data('snowgun.rules.yml', 'snowgun.grafana.json',
  install_dir: get_option('datadir') / 'snowgun')
install_data('snowgun.sysusers', rename: 'snowgun.conf', install_dir: 'lib/sysusers.d')
configure_file(input: 'snowgund.service.in', output: 'snowgund.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('systemd_unit_dir'))
