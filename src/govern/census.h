/*
 * The build's processes. Reading every /proc/PID/stat costs 12 ms on a busy machine, so a process
 * is read once to learn whose it is, and again only if it is ours.
 */
#pragma once

#include <buildwarden/sys/process.h>

#include "policy.h"

struct bw_entry;

struct bw_member {
    struct bw_process process;
    uint64_t bytes; /* anonymous, in RAM */
    uint64_t swapped_bytes;
    bool is_staff; /* the guardian or a keeper: measured only once, and never paused */
    bool is_dying; /* it has let go of its memory, which the kernel has yet to free */
    bool is_tool;  /* an ancestor of some job */
    bool examined; /* whether it is a compiler has been settled, for this program */
    struct bw_entry *job;
};

/* Zeroed, it is empty. Pointers to members last until the census next changes. */
struct bw_census {
    struct bw_member *members; /* by rising pid */
    size_t count;
    pid_t *listed; /* every pid on the machine when they were last listed, rising */
    size_t listed_count;
    pid_t newest_pid;       /* just before that */
    uint64_t lull_until_ms; /* unless a process is born, /proc need not be listed before then */
    bool lost_notable;      /* in the last update a notable member that is not part of a job went */
};

/* Makes it a member, and so its future children too. Null if it has gone. */
struct bw_member *bw_census_adopt(struct bw_census *census, pid_t pid);
struct bw_member *bw_census_adopt_tree(struct bw_census *census, pid_t pid); /* and its children */
void bw_census_dismiss(struct bw_census *census, pid_t pid); /* staff stay until this */
void bw_census_update(struct bw_census *census, bool read_swap);
struct bw_member *bw_census_find(const struct bw_census *census, pid_t pid);
void bw_census_clear(struct bw_census *census);

#define BW_FOR_MEMBERS(member, census)                                                             \
    for (struct bw_member * (member) = (census)->members;                                          \
         (member) && (member) < (census)->members + (census)->count; (member)++)
