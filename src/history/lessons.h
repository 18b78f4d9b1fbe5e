/* Memory curves that outlive their runs: one for each key, and the newest wins. */
#pragma once

#include "database.h"

/* Within a transaction. */
void bw_store_lessons(struct bw_history *history, const struct bw_lessons *lessons);
