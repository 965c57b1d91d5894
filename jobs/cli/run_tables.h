/* Tables with a row for each run or queued job. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

void print_comparison(const json_t *table);
void print_history(const json_t *records);
/* `in_full` adds each job's folder. */
void print_queue(const json_t *jobs, bool in_full);
