/*
 * The queue's files, beneath the state folder. The socket is among them because the runtime folder
 * differs from one login to the next, and goes when the last one ends.
 */
#pragma once

#include <buildwarden/sys/base.h>

#define BW_STATE_VARIABLE "BUILDWARDEN_STATE_DIR"
#define BW_SPOOL_FOLDER "spool"
#define BW_DAEMON_FOLDER "daemon"

/* The caller frees the path of `name` in the daemon's folder. */
char *bw_daemon_path(const char *name);

/* Opens one of the two folders, creating it if need be. Returns the descriptor. */
int bw_open_queue_folder(const char *name, struct bw_error *error);

enum bw_lock {
    BW_LOCK_SUBMIT, /* held from a run's entry in the history until its ticket is written */
    BW_LOCK_START,  /* held by the one client that is starting the daemon */
    BW_LOCK_TURN,   /* held by the supervisor of a detached run; never waited for */
};

/* Returns a descriptor that holds the lock, or -EWOULDBLOCK where another has the turn. */
int bw_take_lock(enum bw_lock lock, struct bw_error *error);

/* Both return a descriptor. Binding replaces whatever socket was there. */
int bw_daemon_connect(struct bw_error *error);
int bw_daemon_bind(struct bw_error *error);
