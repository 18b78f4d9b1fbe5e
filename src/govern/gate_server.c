#include "gate_server.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <buildwarden/govern.h>
#include <buildwarden/sys/paths.h>
#include <buildwarden/sys/text.h>

#include "post.h"

static int find_library(char **found, struct bw_error *error)
{
    /* Were the loader to refuse it, every program in the build would print an error. */
    bw_autofree char *path = bw_part_path(BW_PART_GATE);
    struct statvfs filesystem;
    if (access(path, R_OK) < 0 || statvfs(path, &filesystem) < 0)
        return bw_fail(error, -errno, "cannot read %s: %s", path, strerror(errno));
    if (filesystem.f_flag & ST_NOEXEC)
        return bw_fail(error, -EACCES, "%s is on a filesystem mounted noexec", path);
    if (!strpbrk(path, " :$")) {
        *found = BW_TAKE(path);
        return 0;
    }

    /* LD_PRELOAD has no way to escape those. The link stays, for daemons that outlive the run. */
    bw_autofree char *folder = NULL;
    int result = bw_meeting_folder(&folder, error);
    if (result < 0)
        return result;
    bw_autofree char *link =
        bw_format("%s/gate-%" PRIx64 ".so", folder, bw_hash(BW_HASH_SEED, path));
    if (symlink(path, link) < 0 && errno != EEXIST)
        return bw_fail(error, -errno, "cannot link %s to a path without spaces: %s", path,
                       strerror(errno));
    *found = BW_TAKE(link);
    return 0;
}

int bw_gate_check(struct bw_error *error)
{
    bw_autofree char *library = NULL;
    bw_autofree char *folder = NULL;
    return find_library(&library, error) ?: bw_meeting_folder(&folder, error);
}

static void extend(struct bw_strings *env, const char *name, const char *addition)
{
    const char *before = bw_env_get(env, name) ?: "";
    bw_autofree char *value = bw_format("%s%s%s", before, *before ? ":" : "", addition);
    bw_env_set(env, name, value);
}

void bw_gate_server_equip(const struct bw_gate_server *server, const char *program_names,
                          struct bw_command *command)
{
    if (!server->socket_path)
        return;
    extend(&command->env, "LD_PRELOAD", server->library_path);
    /* For programs whose own __asan_default_options hides the gate's. */
    extend(&command->env, "ASAN_OPTIONS", "verify_asan_link_order=0");
    bw_env_set(&command->env, BW_GATE_SOCKET_VARIABLE, server->socket_path);
    bw_env_set(&command->env, BW_GATE_PROGRAMS_VARIABLE, program_names);
    bw_env_set(&command->env, BW_GATE_JOB_VARIABLE, NULL);
}

void bw_keeper_order(struct bw_keeper *keeper, enum bw_gate_order_type type, bool rerunnable,
                     const struct bw_strings *outputs)
{
    struct bw_gate_order order = {.type = type, .rerunnable = rerunnable};
    size_t used = 0;
    for (size_t i = 0; outputs && i < outputs->count; i++) {
        size_t size = strlen(outputs->items[i]) + 1;
        if (used + size + 2 <= sizeof order.outputs) {
            memcpy(order.outputs + used, outputs->items[i], size);
            used += size;
        }
    }
    /* A keeper that has gone is noticed when its connection is next read. */
    send(keeper->fd, &order, offsetof(struct bw_gate_order, outputs) + used, MSG_NOSIGNAL);
}

static void free_keeper(uv_handle_t *handle)
{
    free(BW_OWNER(handle, struct bw_keeper, poll));
}

static void on_connection(uv_poll_t *poll, int status, int events);

void bw_keeper_dismiss(struct bw_keeper *keeper)
{
    if (keeper->fd < 0)
        return;
    struct bw_gate_server *server = keeper->server;
    size_t place = 0;
    while (server->keepers[place] != keeper)
        place++;
    if (server->keeper_count == server->most_keepers)
        uv_poll_start(&server->poll, UV_READABLE, on_connection);
    server->keepers[place] = server->keepers[--server->keeper_count];
    uv_close((uv_handle_t *)&keeper->poll, free_keeper);
    bw_close(&keeper->fd);
}

static void read_reports(struct bw_keeper *keeper)
{
    while (keeper->fd >= 0) {
        struct bw_gate_report report;
        ssize_t size = recv(keeper->fd, &report, sizeof report, MSG_TRUNC);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (size == sizeof report && report.protocol == BW_GATE_PROTOCOL) {
            keeper->server->on_report(keeper, &report);
        } else {
            keeper->server->on_lost(keeper);
            bw_keeper_dismiss(keeper);
        }
    }
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    read_reports(BW_OWNER(poll, struct bw_keeper, poll));
}

static void on_connection(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct bw_gate_server *server = BW_OWNER(poll, struct bw_gate_server, poll);
    int fd = accept4(server->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != geteuid()) {
        bw_close(&fd);
        return;
    }
    struct bw_keeper *keeper = BW_NEW(struct bw_keeper);
    *keeper = (struct bw_keeper){.pid = peer.pid, .fd = fd, .server = server};
    *BW_APPEND(server->keepers, server->keeper_count) = keeper;
    uv_poll_init(poll->loop, &keeper->poll, fd);
    uv_poll_start(&keeper->poll, UV_READABLE, on_readable);
    uv_unref((uv_handle_t *)&keeper->poll);

    /* Under a bare `make -j` the rest wait in the socket's backlog, at no cost in descriptors. */
    if (server->keeper_count == server->most_keepers)
        uv_poll_stop(poll);
    read_reports(keeper);
}

/* The supervisor needs descriptors of its own, among them a few for each cgroup around it. */
static size_t affordable_keepers(void)
{
    struct rlimit files = {.rlim_cur = 1024};
    getrlimit(RLIMIT_NOFILE, &files);
    return BW_MIN(BW_MAX(bw_less(files.rlim_cur, 80) / 2, 1), 512);
}

int bw_gate_server_open(struct bw_gate_server *server, uv_loop_t *loop, const char *socket_path,
                        struct bw_error *error)
{
    bw_autofree char *library = NULL;
    int result = find_library(&library, error);
    if (result < 0)
        return result;
    server->fd = bw_post_open(socket_path, SOCK_SEQPACKET);
    if (server->fd < 0)
        return bw_fail(error, server->fd, "cannot create %s: %s", socket_path,
                       strerror(-server->fd));
    listen(server->fd, SOMAXCONN);

    server->socket_path = bw_copy(socket_path);
    server->library_path = BW_TAKE(library);
    server->most_keepers = affordable_keepers();
    uv_poll_init(loop, &server->poll, server->fd);
    uv_poll_start(&server->poll, UV_READABLE, on_connection);
    uv_unref((uv_handle_t *)&server->poll);
    return 0;
}

void bw_gate_server_drain(struct bw_gate_server *server)
{
    /* From the end, because a dismissal moves the last keeper into the gap. */
    for (size_t i = server->keeper_count; i-- > 0;)
        if (i < server->keeper_count)
            read_reports(server->keepers[i]);
}

bool bw_gate_server_close(struct bw_gate_server *server, uv_close_cb on_closed)
{
    if (!server->socket_path)
        return false;
    while (server->keeper_count > 0)
        bw_keeper_dismiss(server->keepers[0]);
    uv_close((uv_handle_t *)&server->poll, on_closed);
    bw_close(&server->fd);
    unlink(server->socket_path);
    free(server->socket_path);
    free(server->library_path);
    free(server->keepers);
    return true;
}
