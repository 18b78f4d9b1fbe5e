/* What a job is expected to need, from earlier runs, its own lost tries and its peers. */
#pragma once

#include <buildwarden/model/job.h>

enum bw_basis {
    BW_BASIS_NONE,
    BW_BASIS_GUESS,    /* a peer's curve, or its own from before the file or its flags changed */
    BW_BASIS_LOST_TRY, /* its own curve as far as it got, and a guess beyond */
    BW_BASIS_KNOWN,
};

struct bw_forecast {
    enum bw_basis basis;
    struct bw_curve curve;
};

#define BW_PEERS 8

struct bw_forecaster {
    struct bw_lessons lessons;       /* a copy, sorted by key */
    struct bw_curve peers[BW_PEERS]; /* the latest jobs of this run to teach a lesson */
    size_t peers_seen;
};

void bw_forecaster_init(struct bw_forecaster *forecaster, const struct bw_lessons *lessons);
void bw_forecaster_clear(struct bw_forecaster *forecaster);
void bw_forecaster_learn(struct bw_forecaster *forecaster, const struct bw_curve *finished);

/* A job that cannot be rerun is expected to be as heavy as its heaviest peer. */
struct bw_forecast bw_forecast_job(const struct bw_forecaster *forecaster, uint64_t key,
                                   uint64_t fingerprint, bool rerunnable);

/* Takes a newer forecast of the same job, unless its own lost try has shown more than that. */
void bw_forecast_update(struct bw_forecast *forecast, struct bw_forecast newer);

/*
 * A compiler takes the same memory at the same point of its work, however fast the machine is that
 * day. This stretches the curve in time until it passes through what the job holds now.
 */
void bw_forecast_align(struct bw_forecast *forecast, uint64_t cpu_ms, uint64_t bytes);

/* Takes in what a try showed before it was evicted or killed. */
void bw_forecast_revise(struct bw_forecast *forecast, const struct bw_curve *lost_try);
