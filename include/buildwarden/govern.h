/* The governor keeps a build inside its memory: it holds, pauses and evicts compilers. */
#pragma once

#include <sys/types.h>
#include <uv.h>

#include <buildwarden/model/command.h>
#include <buildwarden/model/event.h>
#include <buildwarden/model/options.h>
#include <buildwarden/sys/process.h>

struct bw_governor;

enum bw_verdict {
    BW_VERDICT_NONE,
    BW_VERDICT_KILLED,       /* a job was killed for memory, and could not be run again in place */
    BW_VERDICT_CROWDED,      /* jobs that cannot be evicted will not fit together */
    BW_VERDICT_DOES_NOT_FIT, /* one job will not fit, even alone */
    BW_VERDICT_STALLED,
};

/* The rungs that are not the governor's own. Embed one, and find the owner with BW_OWNER. */
struct bw_governor_host {
    /* Answer with bw_governor_swap_answered(), now or later. Not called under --swap off. */
    void (*lease_swap)(struct bw_governor_host *host, uint64_t bytes);
    /* End the build's processes; the findings will say why. Called at most once in an attempt. */
    void (*end_attempt)(struct bw_governor_host *host);
    /* Jobs beneath `root` may be paused too, though it is not beneath the guardian. */
    void (*follow)(struct bw_governor_host *host, struct bw_process_id root);
};

/* All of it must outlive the governor. */
struct bw_governor_setup {
    uv_loop_t *loop;
    const struct bw_options *options;
    const struct bw_lessons *lessons;
    struct bw_listener *listener; /* gets jobs, samples and notices */
    struct bw_governor_host *host;
};

struct bw_findings {
    struct bw_counters counters;
    enum bw_verdict verdict;
    struct bw_cause *cause; /* with every verdict but NONE; the caller frees it */
};

/* One for a run. What it cannot set up costs a warning and a rung. */
struct bw_governor *bw_governor_new(const struct bw_governor_setup *setup);

/* Adds the gate's variables to a command that is about to start. */
void bw_governor_prepare(struct bw_governor *governor, struct bw_command *command);

/* Starts an attempt: the build is everything beneath `guardian`. */
void bw_governor_begin(struct bw_governor *governor, pid_t guardian);

/* Output is a sign of life. Cheap enough for every read, and for every wait on a blocked reader. */
void bw_governor_saw_output(struct bw_governor *governor);

/* `bytes` is 0 for a refusal, and `reason` then says why. Also for leases that it did not ask for.
 */
void bw_governor_swap_answered(struct bw_governor *governor, uint64_t bytes, const char *reason);

/* The build is being ended: continue what is paused, and rerun nothing. */
void bw_governor_stand_down(struct bw_governor *governor);

struct bw_findings bw_governor_end(struct bw_governor *governor);

/* After an attempt that failed: removes what compilers outside the gate may have half-written. */
void bw_governor_discard_suspects(struct bw_governor *governor);

/* The memory goes once the loop has run its close callbacks. */
void bw_governor_free(struct bw_governor *governor);

/* Whether the gate can be loaded here, and if not, why. */
int bw_gate_check(struct bw_error *error);
