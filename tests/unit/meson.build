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

foreach source : run_command(list, '*_test.c', check: true).stdout().split()
  name = source.split('.')[0]
  test(name, executable(name, source, dependencies: harness), timeout: 120)
endforeach
