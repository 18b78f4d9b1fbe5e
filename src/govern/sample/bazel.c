#include "bazel.h"

#include <stdlib.h>
#include <string.h>

#include <buildwarden/sys/file.h>
#include <buildwarden/sys/text.h>
#include <buildwarden/sys/units.h>

#define SHORTEST_WAIT_MS 250

static const char *option_value(const struct bw_strings *argv, const char *option)
{
    for (size_t i = 0; i < argv->count; i++)
        if (bw_starts_with(argv->items[i], option))
            return argv->items[i] + strlen(option);
    return NULL;
}

static bool names_pid(const char *output_base, const char *file, const char *key, pid_t pid)
{
    char text[32];
    return bw_read_head(text, sizeof text, "%s/%s", output_base, file) == 0 &&
           bw_starts_with(text, key) && strtol(text + strlen(key), NULL, 10) == pid;
}

/* A workspace can have several servers. Each has an output base, where its latest client signs. */
static bool serves(pid_t pid, pid_t client)
{
    bw_autostrings struct bw_strings argv = bw_process_arguments("", pid);
    const char *output_base = option_value(&argv, "--output_base=");
    return output_base && names_pid(output_base, "server/server.pid.txt", "", pid) &&
           names_pid(output_base, "lock", "pid=", client);
}

static pid_t server_of(pid_t client)
{
    struct bw_processes all = bw_processes_scan("");
    pid_t server = 0;
    for (size_t i = 0; server == 0 && i < all.count; i++)
        if (bw_same(all.items[i].name, "java") && serves(all.items[i].id.pid, client))
            server = all.items[i].id.pid;
    bw_processes_clear(&all);
    return server;
}

/* What has a child is a launcher, such as bazelisk, or under --batch is itself the server. */
static bool is_client(const struct bw_member *member)
{
    return bw_starts_with(member->process.name, "bazel") && member->children == 0;
}

/* A search reads every process, so it is made again only when the client is twice as old. */
static bool is_due(const struct bw_member *client, uint64_t now_ms)
{
    uint64_t age_then_ms = bw_less(client->server_sought_ms, client->seen_since_ms);
    return now_ms - client->server_sought_ms >= BW_MAX(age_then_ms, SHORTEST_WAIT_MS);
}

void bw_follow_bazel(struct bw_tree *tree)
{
    uint64_t now_ms = bw_monotonic_ms();
    BW_FOR_MEMBERS (member, tree) {
        if (!is_client(member) || !is_due(member, now_ms))
            continue;
        member->server_sought_ms = now_ms;
        pid_t server = server_of(member->process.id.pid);
        if (server > 0 && !bw_tree_find(tree, server)) {
            bw_tree_adopt(tree, server);
            return;
        }
    }
}
