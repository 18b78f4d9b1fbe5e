#include "page_data.h"

#include <inttypes.h>

#include <buildwarden/sys/text.h>

#include "html.h"
#include "phase.h"

/* Rows are arrays, because a night's build has tens of thousands. Sizes are in KiB. */

static void write_sample(FILE *out, const struct bw_timed_sample *timed)
{
    const struct bw_sample *sample = &timed->sample;
    fprintf(out, "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%u,%u,%u]", timed->at_ms,
            sample->build_bytes / BW_KIB, bw_ram_within_reach(sample) / BW_KIB,
            sample->swapped_bytes / BW_KIB, sample->running, sample->held, sample->paused);
}

static void write_job(FILE *out, const struct bw_job_trace *job)
{
    bw_autofree char *printable = bw_printable(job->name);
    bw_autojson cJSON *name = cJSON_CreateString(printable);
    fputc('[', out);
    bw_html_json(out, name);
    fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%u,%u", job->peak_bytes / BW_KIB, job->cpu_ms,
            job->evictions, job->oom_kills);
    for (size_t i = 0; i < job->span_count; i++)
        fprintf(out, ",[\"%s\",%" PRIu64 ",%" PRIu64 "]", bw_phase_name(bw_phase_of(job, i)),
                job->spans[i].start_ms, job->spans[i].end_ms);
    fputc(']', out);
}

void bw_write_page_data(FILE *out, const struct bw_attempt *attempt,
                        const struct bw_timeline *timeline)
{
    fprintf(out, "<script type=\"application/json\">{\"duration\":%" PRIu64 ",\n\"samples\":[",
            attempt->duration_ms);
    for (size_t i = 0; i < timeline->sample_count; i++) {
        fputs(i > 0 ? "," : "", out);
        write_sample(out, &timeline->samples[i]);
    }
    fputs("],\n\"jobs\":[", out);
    for (size_t i = 0; i < timeline->job_count; i++) {
        fputs(i > 0 ? ",\n" : "", out);
        write_job(out, &timeline->jobs[i]);
    }
    fputs("]}</script>\n", out);
}
