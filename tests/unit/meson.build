check = dependency('check', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

private_headers = include_directories('../../src')
harness = declare_dependency(
  link_with: static_library('harness', 'harness.c', 'simulation.c', include_directories: private_headers,
                            dependencies: [check, core]),
  compile_args: '-DBW_SOURCE_DIR="@0@"'.format(meson.source_root()),
  include_directories: private_headers,
  dependencies: [check, core])

foreach name : [
  'budget', 'census',
  'changes', 'doctor', 'estimate', 'evidence', 'interleave', 'log_file', 'memory', 'moment',
  'policy', 'prefilter', 'pulse', 'queue', 'reader', 'recipe', 'recorder', 'remedy_command',
  'remedy_files', 'remedy_plan', 'report', 'secrets', 'swap_client', 'swap_rules', 'text', 'units',
  'releases',
]
  test(name, executable(name + '_test', name + '_test.c', dependencies: harness), timeout: 120)
endforeach
