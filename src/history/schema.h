/* The tables and views, as a list of numbered migrations. */
#pragma once

#include "database.h"

/* The file's version: 0 where it is blank. Refuses another program's file, and a newer one. */
size_t bw_schema_version(struct bw_history *history);

bool bw_schema_is_current(size_t version);

/* Applies what is missing, in one transaction. */
int bw_schema_migrate(struct bw_history *history, struct bw_error *error);
