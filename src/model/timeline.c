#include <buildwarden/model/timeline.h>

#include <stdlib.h>

void bw_timeline_clear(struct bw_timeline *timeline)
{
    for (size_t i = 0; i < timeline->job_count; i++) {
        free(timeline->jobs[i].name);
        free(timeline->jobs[i].spans);
    }
    free(timeline->jobs);
    free(timeline->samples);
    *timeline = (struct bw_timeline){0};
}
