/* The daemon's socket. Whatever a client sends, or fails to send, affects that client alone. */
#pragma once

#include <sys/queue.h>

#include <uv.h>

#include <buildwarden/daemon.h>

struct bw_door {
    enum bw_manager manager;               /* to tell the clients */
    void (*on_wake)(struct bw_door *door); /* called once the client has its reply */

    uv_pipe_t pipe;
    TAILQ_HEAD(, bw_client) clients; /* the oldest first */
    size_t client_count;
};

/* Listens on the bound socket `fd`. The caller has filled in the first two fields. */
int bw_door_open(struct bw_door *door, uv_loop_t *loop, int fd);

/* Turns away the clients that have been silent for too long. */
void bw_door_tick(struct bw_door *door);

/* Also after a failure to open. The loop must run once more. */
void bw_door_close(struct bw_door *door);
