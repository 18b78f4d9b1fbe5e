/*
 * After a power cut a file can have its name and a new time but not its bytes, and build tools
 * trust the time. The history knows what was being compiled, but its own last seconds are lost as
 * well, so after a reboot the files' times decide too.
 */
#include <buildwarden/daemon.h>

#include <fts.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <buildwarden/remedy.h>
#include <buildwarden/sys/file.h>
#include <buildwarden/sys/file_time.h>
#include <buildwarden/sys/text.h>
#include <buildwarden/tools/file_form.h>

#include "files.h"
#include "ninja_log.h"

/* Linux starts to write data out within 35 s (the vm.dirty_* settings), and cards are slow. */
#define WRITEBACK_S 60
#define NINJA_LOG_LIMIT (256 * BW_MIB) /* PyTorch's is about 1 MiB */

#define BOOT_NOTE "boot-id"

struct boot_id {
    char text[64];
};

static struct boot_id read_boot_id(const char *path)
{
    struct boot_id id;
    bw_read_head(id.text, sizeof id.text, "%s", path);
    return id;
}

static struct boot_id this_boot(void)
{
    return read_boot_id("/proc/sys/kernel/random/boot_id");
}

bool bw_rebooted_since_last_start(void)
{
    bw_autofree char *path = bw_daemon_path(BOOT_NOTE);
    return !bw_same(read_boot_id(path).text, this_boot().text);
}

void bw_note_start(void)
{
    const struct boot_id id = this_boot();
    bw_autofree char *path = bw_daemon_path(BOOT_NOTE);
    if (bw_rebooted_since_last_start())
        bw_write_durably(path, id.text, strlen(id.text), 0600);
}

/* The times between which a file's bytes may not have reached the disk. */
struct window {
    time_t from, to;
};

/* It has an end, because others may have built in the same folder since. */
static struct window window_of(const struct bw_run *run)
{
    const struct bw_attempt *last = bw_run_last_attempt(run);
    time_t last_seen = (last->started_at_ms + (int64_t)last->duration_ms) / 1000;
    time_t began = run->attempts[0].started_at_ms / 1000 - 1; /* file times lag by a tick */
    return (struct window){BW_MAX(last_seen - WRITEBACK_S, began), last_seen + WRITEBACK_S};
}

static bool was_written_in(struct window window, const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime >= window.from &&
           status.st_mtime <= window.to;
}

struct resume {
    const struct bw_command *command;
    struct bw_strings set_aside;
};

/* One at a time, so that a path which the remedy refuses does not stand in the way of the rest. */
static bool set_aside(char *path, const struct bw_command *command)
{
    struct bw_action action = {.type = BW_ACTION_SET_ASIDE, .subject = path};
    const struct bw_changes changes = {.actions = &action, .action_count = 1};
    return bw_remedy_perform(&changes, command, NULL) == 0;
}

struct recent_filter {
    struct bw_output_filter filter;
    struct window window;
    const char *folder;
};

static bool is_recent(const struct bw_output_filter *filter, const char *output)
{
    const struct recent_filter *ninja = BW_OWNER(filter, struct recent_filter, filter);
    bw_autofree char *path = bw_absolute_path(ninja->folder, output);
    return was_written_in(ninja->window, path);
}

/* This covers what is not an object: generated sources, archives, programs. */
static void filter_ninja_log(const char *path, struct window window)
{
    struct stat status;
    bw_autofree char *log = NULL;
    size_t size;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        bw_read_file(path, NINJA_LOG_LIMIT, &log, &size) < 0)
        return;

    bw_autofree char *copy = bw_copy(path);
    const struct recent_filter ninja = {{is_recent}, window, dirname(copy)};
    size_t kept = bw_ninja_log_filter(log, size, &ninja.filter);
    if (kept < size)
        bw_write_durably(path, log, kept, status.st_mode & ACCESSPERMS);
}

/*
 * The build may have fetched the file, or ticked off the step that made it. So unless it is known
 * to be damaged it stays where it is, and is only made to seem older than any source.
 */
static void distrust(struct resume *resume, char *path, bool is_damaged)
{
    if (is_damaged && set_aside(path, resume->command))
        bw_strings_add(&resume->set_aside, path);
    else
        bw_date_back(path);
}

static bool is_to_be_judged(const char *path, const struct bw_strings *folders)
{
    bw_autofree char *real = realpath(path, NULL);
    return real && bw_path_is_within_any(real, folders) &&
           !bw_is_dated_back(path); /* by an earlier resume */
}

static bool is_object(const char *name)
{
    return bw_ends_with(name, ".o") || bw_ends_with(name, ".lo");
}

static void sweep(struct resume *resume, struct window window, const struct bw_strings *folders)
{
    const int options = FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV;
    FTS *tree = folders->count > 0 ? fts_open(folders->items, options, NULL) : NULL;
    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (bw_same(entry->fts_name, ".ninja_log"))
            filter_ninja_log(entry->fts_path, window);
        else if (is_object(entry->fts_name) && was_written_in(window, entry->fts_path))
            distrust(resume, entry->fts_path, bw_file_shows_loss(entry->fts_path));
    }
    fts_close(tree);
}

struct bw_strings bw_discard_half_written(struct bw_history *history, const struct bw_run *run,
                                          const struct bw_command *command, bool rebooted)
{
    struct resume resume = {.command = command};
    bw_autostrings struct bw_strings folders = bw_remedy_folders(command);
    BW_CLEANUP(bw_recent_outputs_clear) struct bw_recent_outputs outputs = {0};
    bw_history_recent_outputs(history, run->id, &outputs, NULL);
    for (size_t i = 0; i < outputs.count; i++) {
        const struct bw_recent_output *output = &outputs.items[i];
        if (is_to_be_judged(output->path, &folders))
            distrust(&resume, output->path, bw_file_is_damaged(output->path, output->finished));
    }

    if (rebooted && run->attempt_count > 0)
        sweep(&resume, window_of(run), &folders);
    return resume.set_aside;
}
