/* The results of preprocessing, [snr] and [tvla], for people. */
#pragma once

#include <jansson.h>

/* Takes all the results, and prints nothing without those sections. */
void print_preprocessing(const json_t *results);
void print_snr(const json_t *snr);
void print_tvla(const json_t *tvla);
