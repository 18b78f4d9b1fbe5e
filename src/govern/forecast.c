#include "forecast.h"

#include <stdlib.h>
#include <string.h>

#include "curve.h"

/* Further from its curve than this, a job is doing other work and not merely running late. */
#define MOST_SLICES_ASTRAY 4

static int compare_keys(const void *a, const void *b)
{
    uint64_t first = ((const struct bw_lesson *)a)->key,
             second = ((const struct bw_lesson *)b)->key;
    return (first > second) - (first < second);
}

static int compare_peaks(const void *a, const void *b)
{
    uint64_t first = bw_curve_peak(a), second = bw_curve_peak(b);
    return (first > second) - (first < second);
}

void bw_forecaster_init(struct bw_forecaster *forecaster, const struct bw_lessons *lessons)
{
    size_t count = lessons ? lessons->count : 0;
    *forecaster =
        (struct bw_forecaster){.lessons = {bw_alloc(count, sizeof *lessons->items), count}};
    for (size_t i = 0; i < count; i++)
        forecaster->lessons.items[i] = lessons->items[i];
    qsort(forecaster->lessons.items, count, sizeof *lessons->items, compare_keys);
}

void bw_forecaster_clear(struct bw_forecaster *forecaster)
{
    free(forecaster->lessons.items);
}

void bw_forecaster_learn(struct bw_forecaster *forecaster, const struct bw_curve *finished)
{
    forecaster->peers[forecaster->peers_seen++ % BW_PEERS] = *finished;
}

static struct bw_forecast guess_from_peers(const struct bw_forecaster *forecaster, bool heaviest)
{
    size_t count = BW_MIN(forecaster->peers_seen, BW_PEERS);
    if (count == 0)
        return (struct bw_forecast){.basis = BW_BASIS_NONE};
    struct bw_curve peers[BW_PEERS];
    memcpy(peers, forecaster->peers, sizeof peers);
    qsort(peers, count, sizeof *peers, compare_peaks);
    return (struct bw_forecast){BW_BASIS_GUESS, peers[heaviest ? count - 1 : count / 2]};
}

struct bw_forecast bw_forecast_job(const struct bw_forecaster *forecaster, uint64_t key,
                                   uint64_t fingerprint, bool rerunnable)
{
    const struct bw_lesson *lesson =
        bsearch(&(struct bw_lesson){.key = key}, forecaster->lessons.items,
                forecaster->lessons.count, sizeof *lesson, compare_keys);
    if (!lesson)
        return guess_from_peers(forecaster, !rerunnable);
    enum bw_basis basis = lesson->fingerprint == fingerprint ? BW_BASIS_KNOWN : BW_BASIS_GUESS;
    return (struct bw_forecast){basis, lesson->curve};
}

void bw_forecast_update(struct bw_forecast *forecast, struct bw_forecast newer)
{
    if (forecast->basis <= BW_BASIS_GUESS)
        *forecast = newer;
    else if (forecast->basis == BW_BASIS_LOST_TRY &&
             bw_curve_peak(&newer.curve) > bw_curve_peak(&forecast->curve))
        forecast->curve = newer.curve;
}

/* Whether the curve comes near `bytes` on its way through the slice. */
static bool passes_through(const struct bw_curve *curve, size_t slice, uint64_t bytes)
{
    if (slice < 1 || slice >= BW_CURVE_POINTS)
        return false;
    uint64_t before = curve->mib[slice - 1] * BW_MIB, after = curve->mib[slice] * BW_MIB;
    /* A steep fall is one program's end. The next, such as the assembler, starts from nothing. */
    uint64_t least = after < before * 2 / 3 ? 0 : BW_MIN(before, after);
    uint64_t slop = bytes / 25 + 8 * BW_MIB;
    return bytes + slop >= least && bytes <= BW_MAX(before, after) + slop;
}

/* So that `cpu_ms` is the end of that many slices. */
static void stretch(struct bw_curve *curve, uint64_t cpu_ms, size_t slices)
{
    curve->cpu_ms = (uint32_t)BW_MIN(cpu_ms * BW_CURVE_POINTS / slices, UINT32_MAX);
}

void bw_forecast_align(struct bw_forecast *forecast, uint64_t cpu_ms, uint64_t bytes)
{
    struct bw_curve *curve = &forecast->curve;
    if (curve->cpu_ms == 0)
        return;
    size_t now = BW_MIN(cpu_ms * BW_CURVE_POINTS / curve->cpu_ms, BW_CURVE_POINTS - 1);
    if (now < MOST_SLICES_ASTRAY || passes_through(curve, now, bytes))
        return;
    for (size_t astray = 1; astray <= MOST_SLICES_ASTRAY; astray++) {
        if (passes_through(curve, now - astray, bytes)) {
            stretch(curve, cpu_ms + 1, now - astray + 1);
            return;
        }
        if (passes_through(curve, now + astray, bytes)) {
            stretch(curve, cpu_ms, now + astray);
            return;
        }
    }
}

void bw_forecast_revise(struct bw_forecast *forecast, const struct bw_curve *lost_try)
{
    uint64_t reached = bw_curve_peak(lost_try);
    if (reached <= bw_curve_peak(&forecast->curve) || lost_try->cpu_ms == 0)
        return;

    struct bw_track track = {0};
    for (uint64_t i = 0; i < BW_CURVE_POINTS; i++)
        bw_track_add(&track, lost_try->cpu_ms * (i + 1) / BW_CURVE_POINTS,
                     lost_try->mib[i] * BW_MIB);
    /* Half-way through, the compilers in tests/bench/traces have about 3/4 of their peak. */
    bw_track_add(&track, 2 * (uint64_t)lost_try->cpu_ms, reached + reached / 3);
    *forecast = (struct bw_forecast){BW_BASIS_LOST_TRY, bw_track_curve(&track)};
}
