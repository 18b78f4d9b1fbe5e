# Relative to the prefix, so that no root is needed. systemd looks under /usr and /usr/local.
system_units = 'lib/systemd/system'

foreach unit : ['buildwarden-swap@.service', 'buildwarden-swap-sweep.service']
  configure_file(input: [unit + '.in', 'sandbox.conf'], output: unit, capture: true,
                 command: ['sed', '-e', 's|%helper%|' + private_dir / 'buildwarden-swap|',
                           '-e', '/^%sandbox%$/{r @INPUT1@', '-e', 'd}', '@INPUT0@'],
                 install_dir: system_units)
endforeach
install_data('buildwarden-swap.socket', install_dir: system_units)
install_data('buildwarden.sysusers', rename: 'buildwarden.conf', install_dir: 'lib/sysusers.d')
