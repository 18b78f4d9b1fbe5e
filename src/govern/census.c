#include "census.h"

#include <stdlib.h>
#include <string.h>

#include <buildwarden/sys/units.h>

#define LONGEST_LULL_MS 1000

/* Where `pid` is, or would go. */
static size_t place_of(const struct bw_census *census, pid_t pid)
{
    size_t low = 0, high = census->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (census->members[middle].process.id.pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct bw_member *bw_census_find(const struct bw_census *census, pid_t pid)
{
    size_t place = place_of(census, pid);
    bool found = place < census->count && census->members[place].process.id.pid == pid;
    return found ? &census->members[place] : NULL;
}

static struct bw_member *insert(struct bw_census *census, const struct bw_process *process)
{
    struct bw_member *member = bw_census_find(census, process->id.pid);
    if (!member) {
        size_t place = place_of(census, process->id.pid), later = census->count - place;
        (void)BW_APPEND(census->members, census->count);
        member = &census->members[place];
        memmove(member + 1, member, later * sizeof *member);
    }
    *member = (struct bw_member){.process = *process};
    return member;
}

struct bw_member *bw_census_adopt(struct bw_census *census, pid_t pid)
{
    struct bw_process process;
    return bw_process_read("", pid, &process) == 0 ? insert(census, &process) : NULL;
}

struct bw_member *bw_census_adopt_tree(struct bw_census *census, pid_t pid)
{
    struct bw_processes beneath = bw_living_descendants(pid, NULL);
    for (size_t i = 0; i < beneath.count; i++)
        insert(census, &beneath.items[i]);
    bw_processes_clear(&beneath);
    return bw_census_adopt(census, pid);
}

void bw_census_dismiss(struct bw_census *census, pid_t pid)
{
    struct bw_member *member = bw_census_find(census, pid);
    if (member) {
        size_t later = --census->count - (size_t)(member - census->members);
        memmove(member, member + 1, later * sizeof *member);
    }
}

static struct bw_processes read_newcomers(struct bw_census *census)
{
    struct bw_processes newcomers = {0};
    size_t count, old = 0;
    pid_t *pids = bw_pids_list("", &count);
    for (size_t i = 0; i < count; i++) {
        while (old < census->listed_count && census->listed[old] < pids[i])
            old++;
        bool seen = old < census->listed_count && census->listed[old] == pids[i];
        struct bw_process process;
        if (!seen && !bw_census_find(census, pids[i]) &&
            bw_process_read("", pids[i], &process) == 0)
            *BW_APPEND(newcomers.items, newcomers.count) = process;
    }
    free(census->listed);
    census->listed = pids;
    census->listed_count = count;
    return newcomers;
}

static void admit_newcomers(struct bw_census *census)
{
    struct bw_processes newcomers = read_newcomers(census);
    /* Once pids have wrapped around, a child can come before its parent. */
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < newcomers.count; i++) {
            const struct bw_process *process = &newcomers.items[i];
            if (bw_census_find(census, process->parent) && !bw_census_find(census, process->id.pid))
                grew = insert(census, process) != NULL;
        }
    }
    bw_processes_clear(&newcomers);
}

/* False if it has gone. */
static bool refresh(struct bw_member *member, bool read_swap)
{
    pid_t pid = member->process.id.pid;
    uint64_t bytes = bw_process_anonymous_bytes("", pid);
    struct bw_process now;
    if (bw_process_read("", pid, &now) < 0 || now.id.start_ticks != member->process.id.start_ticks)
        return false;

    member->examined &= strcmp(now.name, member->process.name) == 0;
    member->is_dying =
        (member->is_dying || member->bytes + member->swapped_bytes >= BW_NOTABLE_BYTES) &&
        now.virtual_bytes == 0 && now.state != 'Z';
    member->process = now;
    member->bytes = bytes;
    member->swapped_bytes = read_swap ? bw_process_swapped_bytes("", pid) : 0;
    return true;
}

/*
 * Whether nothing can have been born since /proc was last listed. A process gets its pid a moment
 * before it appears there, so it takes two listings with the same newest pid to be sure.
 */
static bool is_in_a_lull(struct bw_census *census)
{
    pid_t newest = bw_newest_pid();
    uint64_t now_ms = bw_monotonic_ms();
    if (newest == 0 || newest != census->newest_pid)
        census->lull_until_ms = 0;
    else if (now_ms < census->lull_until_ms)
        return true;
    else
        census->lull_until_ms = now_ms + LONGEST_LULL_MS;
    census->newest_pid = newest;
    return false;
}

/* Such as the shell that ninja puts above each job, held or not. */
static bool only_waits_for_a_job(const struct bw_member *member)
{
    return member->is_tool && !member->job && member->process.state == 'S' &&
           member->bytes < BW_NOTABLE_BYTES;
}

void bw_census_update(struct bw_census *census, bool read_swap)
{
    bool lull = is_in_a_lull(census);
    if (!lull)
        admit_newcomers(census);
    census->lost_notable = false;
    size_t kept = 0;
    BW_FOR_MEMBERS (member, census) {
        bool was_notable = member->is_dying || member->bytes >= BW_NOTABLE_BYTES;
        bool present = member->is_staff || (lull && only_waits_for_a_job(member)) ||
                       refresh(member, read_swap);
        census->lost_notable |=
            was_notable && !member->job && (!present || member->process.virtual_bytes == 0);
        if (present)
            census->members[kept++] = *member;
    }
    census->count = kept;
}

void bw_census_clear(struct bw_census *census)
{
    free(census->members);
    free(census->listed);
    *census = (struct bw_census){0};
}
