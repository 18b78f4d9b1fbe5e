list = ['sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR" && for f in $0; do [ ! -f "$f" ] || echo "$f"; done']
core_sources = files(run_command(list, 'sys/*.c model/*.c govern/*.c diagnose/*.c remedy/*.c swap/*.c history/*.c report/*.c doctor/*.c supervise/*.c daemon/*.c', check: true).stdout().split())
cli_sources = files(run_command(list, 'cli/*.c', check: true).stdout().split())
daemon_sources = files(run_command(list, 'daemon/server/*.c', check: true).stdout().split())
swap_helper_sources = files(run_command(list, 'swap/helper/*.c', check: true).stdout().split())
gate_sources = files(run_command(list, 'gate/*.c', check: true).stdout().split())
if gate_sources.length() > 0
  gate_sources += files('sys/base.c', 'sys/file.c', 'sys/strings.c', 'sys/text.c', 'model/program.c')
endif
