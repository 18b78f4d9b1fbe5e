install_subdir('.', install_dir: get_option('datadir') / 'doc/buildwarden', strip_directory: true,
               exclude_directories: 'man', exclude_files: 'meson.build')

scdoc = find_program('scdoc', required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

foreach page : ['buildwarden.1', 'buildwardend.1', 'buildwarden-config.5', 'buildwarden-rules.5',
                'buildwarden-swap.8']
  custom_target(page, input: 'man' / page + '.scd', output: page, capture: true,
                command: ['sh', '-c', '"$0" <"$1"', scdoc, '@INPUT@'],
                install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[1])
endforeach
