/* The types of value that the option table's rows choose from, with what each fills in. */
#pragma once

#include "spec/options.h"

extern const struct option_type type_bytes;          /* struct byte_list */
extern const struct option_type type_choice;         /* an enum */
extern const struct option_type type_condition;      /* char * */
extern const struct option_type type_count;          /* uint64_t */
extern const struct option_type type_field;          /* adds a field to a struct input_config */
extern const struct option_type type_flag;           /* enum flag_setting */
extern const struct option_type type_flag_or_size;   /* uint64_t: 0 for false */
extern const struct option_type type_integer;        /* int64_t, within the maximum either way */
extern const struct option_type type_interval;       /* uint64_t: a count, or REPORT_LOG */
extern const struct option_type type_key;            /* uint8_t[AES_BLOCK] */
extern const struct option_type type_name;           /* char * */
extern const struct option_type type_number_type;    /* char * */
extern const struct option_type type_optional_count; /* struct optional_count */
extern const struct option_type type_path;           /* char *, resolved */
extern const struct option_type type_paths;          /* char *, each item resolved */
extern const struct option_type type_range;          /* struct range */
extern const struct option_type type_real;           /* double */
extern const struct option_type type_size;           /* uint64_t */
extern const struct option_type type_text;           /* char * */
extern const struct option_type type_window;         /* struct window */

/* "a:b" in the first `length` characters, for whoever takes a range outside a job. */
bool parse_window(const char *text, size_t length, struct window *window);
