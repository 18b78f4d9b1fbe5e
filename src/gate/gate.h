/*
 * The gate is preloaded into every process of a build, and wakes only in compilers and linkers.
 * There it forks before main(): the child is the compiler, and the parent is the job's keeper.
 * Whatever goes wrong here, the compiler runs.
 */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include <buildwarden/model/gate_protocol.h>
#include <buildwarden/sys/base.h>

#define BW_EXPORT __attribute__((visibility("default")))

/* How a job's processes tell its keeper of a kill. Anything else would ignore it. */
#define BW_KILL_NOTICE SIGURG

/* waits.c */

void bw_waits_resolve(void);
void bw_waits_report_to(pid_t keeper);

/* link.c: the connection to the governor. A broken one answers false. */

int bw_link_open(const char *socket_path);
bool bw_link_tell(int link, struct bw_gate_report report);
bool bw_link_ask(int link, struct bw_gate_report report, struct bw_gate_order *order);

/* keeper.c */

/* Returns only in a process that should go on into main(). `link` may be -1. */
void bw_keep_job(int link);

/* capture.c: a try's stdout and stderr, withheld until the try is known to be the last. */

struct bw_captured_stream {
    int store;
    int pty_master, pty_slave; /* where the real stream is a terminal, so that colour stays on */
};

struct bw_capture {
    struct bw_captured_stream streams[2]; /* stderr, then stdout unless it is the same file */
    size_t count;
};

bool bw_capture_open(struct bw_capture *capture);
void bw_capture_redirect(struct bw_capture *capture); /* in the child */
void bw_capture_collect(struct bw_capture *capture);  /* when a pty_master is readable */
void bw_capture_release(struct bw_capture *capture);  /* to the real streams */
void bw_capture_close(struct bw_capture *capture);

/* leavings.c: the files that a try makes. */

struct bw_leavings {
    char *temporary_folder; /* private to the try, or null */
    const char *outputs;    /* as in struct bw_gate_order */
    uint64_t *stamps;       /* of each output, before the try */
};

void bw_leavings_note(struct bw_leavings *leavings, const struct bw_gate_order *order);
void bw_leavings_keep(struct bw_leavings *leavings);
void bw_leavings_discard(struct bw_leavings *leavings);
