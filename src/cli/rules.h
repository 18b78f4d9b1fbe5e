#pragma once

#include <buildwarden/diagnose.h>

/* Names each rule that was switched off while a log was being read. */
void bw_warn_of_slow_rules(const struct bw_rules *rules);
