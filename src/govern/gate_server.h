/* The governor's end of the gate protocol. */
#pragma once

#include <sys/types.h>
#include <uv.h>

#include <buildwarden/model/command.h>
#include <buildwarden/model/gate_protocol.h>

struct bw_gate_server;

/* A connection from a job's keeper. */
struct bw_keeper {
    pid_t pid;
    int fd;
    uv_poll_t poll;
    struct bw_gate_server *server;
};

struct bw_gate_server {
    /* Either may dismiss the keeper. After `on_lost` it is dismissed in any case. */
    void (*on_report)(struct bw_keeper *keeper, const struct bw_gate_report *report);
    void (*on_lost)(struct bw_keeper *keeper);

    char *socket_path; /* null while there is no gate */
    char *library_path;
    int fd;
    uv_poll_t poll;
    struct bw_keeper **keepers;
    size_t keeper_count, most_keepers;
};

int bw_gate_server_open(struct bw_gate_server *server, uv_loop_t *loop, const char *socket_path,
                        struct bw_error *error);

/* The variables that put the gate into a build. */
void bw_gate_server_equip(const struct bw_gate_server *server, const char *program_names,
                          struct bw_command *command);

/* Delivers what keepers have already sent. */
void bw_gate_server_drain(struct bw_gate_server *server);

/* True if `on_closed` will be called. */
bool bw_gate_server_close(struct bw_gate_server *server, uv_close_cb on_closed);

/* `outputs` may be null. */
void bw_keeper_order(struct bw_keeper *keeper, enum bw_gate_order_type type, bool rerunnable,
                     const struct bw_strings *outputs);

/* Hanging up tells a keeper to let its compiler run once, and end as it will. */
void bw_keeper_dismiss(struct bw_keeper *keeper);
