#include "spec/options.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "spec/capture_keys.h"
#include "spec/job.h"
#include "spec/numbers.h"
#include "spec/types.h"

#define JOB(member) .offset = offsetof(struct job, member)
#define SWEEP(member) .offset = offsetof(struct sweep_config, member)
#define CAPTURE(member) .offset = offsetof(struct capture_config, member)
#define INPUT(member) .offset = offsetof(struct input_config, member)
#define FILTER(member) .offset = offsetof(struct filter_config, member)
#define ALIGN(member) .offset = offsetof(struct align_config, member)
#define ANALYSIS(member) .offset = offsetof(struct analysis_config, member)
#define EXPORT(member) .offset = offsetof(struct export_config, member)
#define HIGHEST_RATE 1000000000000
#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)
#define OPTIONS(table) .options = (table), .option_count = COUNT_OF(table)

const char *const backend_names[] = {"auto", "opencl", "avx512", "avx2", "scalar", NULL};
static const char *const direction_choices[] = {"encrypt", "decrypt", NULL};
static const char *const delimiter_choices[] = {"comma", "semicolon", "tab", "space", NULL};
static const char *const decimal_choices[] = {"point", "comma", NULL};
static const char *const gap_choices[] = {"error", "skip", NULL};
static const char *const nonfinite_choices[] = {"drop-column", "drop-trace", "clamp", "error",
                                                NULL};

/* clang-format off */
static const struct option job_options[] = {
    {.name = "name", .type = &type_name, JOB(name), .unset = "the job file's name",
     .help = "Names the job in its results."},
    {.name = "output", .type = &type_path, JOB(output), .unset = "results/NAME",
     .help = "The folder for the results. Earlier ones move to runs/ inside it."},
    {.name = "backend", .type = &type_choice, JOB(backend), .choices = backend_names,
     .fallback = "auto",
     .help = "Where the analyses run: on OpenCL devices, or with one of the CPU's instruction "
             "sets. auto takes what should be fastest, and only a GPU among devices."},
    {.name = "device", .type = &type_text, JOB(device), .unset = "the strongest",
     .help = "The OpenCL devices to use: an index from `tracemill devices`, part of a name, or a "
             "list of these with commas. Several split the job."},
    {.name = "threads", .type = &type_count, JOB(threads), .min = 1, .max = 1024,
     .allows_auto = true, .fallback = "auto",
     .help = "How many threads to work with; auto takes every core that the process may use."},
    {.name = "memory", .type = &type_size, JOB(memory), .min = MIB, .max = (uint64_t)1 << 46,
     .allows_auto = true, .fallback = "auto",
     .help = "The most memory that the analyses may take, for the whole process. With less, long "
             "traces are analysed in more panels. It does not bound a capture."},
    {.name = "checkpoint_seconds", .type = &type_real, JOB(checkpoint_seconds), .max = 1000000,
     .unset = "60, or more where saving would take over 2% of the time",
     .help = "How often the analyses save their state, to go on from there after an interruption. "
             "With 0, after every batch."},
    {.name = "keep_state", .type = &type_flag_or_size, JOB(keep_bytes), .max = (uint64_t)1 << 46,
     .unset = "false",
     .help = "Keeps the sums after the run, up to this size, or 4G if it is true. A later run then "
             "reads only new traces."},
    {.name = "priority", .type = &type_integer, JOB(priority), .max = 1000, .unset = "0",
     .help = "On the queue, a higher one starts first. Each hour of waiting adds 1."},
    {.name = "after", .type = &type_text, JOB(after), .unset = "none",
     .help = "On the queue, the ids or names of jobs that must be done first, with commas between."},
    {.name = "retries", .type = &type_count, JOB(retries), .max = 1000, .unset = "0",
     .help = "On the queue, how often to try again after a failure."},
};

static const struct option sweep_options[] = {
    {.name = "key", .type = &type_text, SWEEP(key), .unset = "none: it is required",
     .help = "The key to vary, as cpa.model."},
    {.name = "values", .type = &type_text, SWEEP(values), .unset = "none: it is required",
     .help = "Its values, with commas between, or with | if they hold commas."},
};

#define FOR_SIM .needs = {"driver", "sim"}
#define FOR_HARDWARE .needs = {"driver", "cw-nano, cw-lite or scpi"}
#define FOR_CHIPWHISPERER .needs = {"driver", "cw-nano or cw-lite"}
#define FOR_LITE .needs = {"driver", "cw-lite"}
#define WITH_TARGET .unless = {"target", "none"}

static const struct option capture_options[] = {
    {.name = "driver", .type = &type_choice, CAPTURE(driver), .choices = driver_names,
     .fallback = "sim",
     .help = "Where the traces come from: a simulated device that runs AES-128, a ChipWhisperer, "
             "or an oscilloscope on USB."},
    {.name = "path", .type = &type_path, CAPTURE(path), .fallback = "capture.h5",
     .may_differ = true,
     .help = "The store to write. One that matches the job is reused or continued; any other "
             "file is refused, and never overwritten."},
    {.name = "traces", .type = &type_count_or_endless, CAPTURE(traces), .min = 1, .max = MAX_TRACES,
     .fallback = "5000", .may_differ = true,
     .help = "The total wanted in the store. With unlimited, it goes on until it is stopped."},
    {.name = "samples", .type = &type_count, CAPTURE(samples), .min = AES_BLOCK,
     .max = SIM_MAX_SAMPLES, .fallback = "5000",
     .help = "Samples in each trace."},
    {.name = "target", .type = &type_choice, CAPTURE(hardware.target), .choices = target_names,
     .fallback = "simpleserial-1.1", FOR_HARDWARE,
     .help = "The protocol of the device under test. With none, each trigger gives a trace "
             "without texts."},
    {.name = "key", .type = &type_capture_key, CAPTURE(key),
     .fallback = "2b7e151628aed2a6abf7158809cf4f3c", WITH_TARGET,
     .help = "The key that the device encrypts with; random draws one for each trace."},
    {.name = "seed", .type = &type_count, CAPTURE(seed), .max = INT64_MAX,
     .unset = "1 for sim; else the store's, or a random one", WITH_TARGET,
     .help = "Decides the texts, random keys and the simulated noise."},
    {.name = "texts", .type = &type_choice, CAPTURE(texts), .choices = text_mode_names,
     .fallback = "random", WITH_TARGET,
     .help = "How plaintexts are chosen. tvla mixes a fixed text (group 0) with random ones "
             "(group 1)."},
    {.name = "check_answers", .type = &type_flag, CAPTURE(check_answers), .fallback = "true",
     WITH_TARGET, .may_differ = true,
     .help = "Discards a trace whose ciphertext is not AES-128 of its text and key."},
    {.name = "compression", .type = &type_choice, CAPTURE(compression),
     .choices = compression_names, .fallback = "none",
     .help = "A compressed store is smaller, and slower to write and to read."},
    {.name = "max_failures", .type = &type_count, CAPTURE(max_failures), .min = 1,
     .max = UINT32_MAX, .fallback = "20", .may_differ = true,
     .help = "The capture stops when this many attempts in a row give no trace."},
    {.name = "min_free", .type = &type_size, CAPTURE(min_free), .max = (uint64_t)1 << 46,
     .fallback = "256M", .may_differ = true,
     .help = "The capture stops when its disk has less than this free. Closing the store then "
             "takes up to 100M more."},
    {.name = "leakage", .type = &type_choice, CAPTURE(sim.leakage), .choices = sim_leakage_names,
     .fallback = "sbox_hw", FOR_SIM,
     .help = "What the simulated device leaks: the weight of the first S-box output, the distance "
             "across the last round, or the weights of two masked shares."},
    {.name = "noise", .type = &type_real, CAPTURE(sim.noise), .max = SIM_MAX_NOISE,
     .fallback = "2", FOR_SIM,
     .help = "The standard deviation of the simulated noise, where one bit of Hamming weight "
             "leaks 1."},
    {.name = "jitter", .type = &type_count, CAPTURE(sim.jitter), .max = SIM_MAX_SAMPLES,
     .fallback = "0", FOR_SIM,
     .help = "Each simulated trace is shifted by up to this many samples either way."},
    {.name = "bits", .type = &type_count, CAPTURE(sim.bits), .min = SIM_MIN_BITS,
     .max = SIM_MAX_BITS, .fallback = "10", FOR_SIM,
     .help = "The resolution of the simulated ADC."},
    {.name = "share_gap", .type = &type_count, CAPTURE(sim.share_gap), .max = SIM_MAX_SAMPLES,
     .fallback = "0", .needs = {"leakage", "masked"},
     .help = "Samples between the leaks of the two shares; with 0 both leak in one sample."},
    {.name = "faults", .type = &type_fault_chances, CAPTURE(sim.fault_chances), .unset = "none",
     FOR_SIM, .may_differ = true,
     .help = "The chance that an attempt meets trigger_timeout, target_silent, bad_checksum, "
             "wrong_ciphertext, short_read, overrun, unplug or clip."},
    {.name = "rate_hz", .type = &type_real, CAPTURE(sim.rate_hz), .min = 1, .max = 1000000000,
     .unset = "as fast as the traces are stored", FOR_SIM, .may_differ = true,
     .help = "Makes this many attempts a second. Those that cannot be taken in time are overruns."},
    {.name = "serial", .type = &type_text, CAPTURE(hardware.serial), .unset = "the only one attached",
     FOR_HARDWARE, .may_differ = true,
     .help = "The scope's serial number, from `tracemill devices`."},
    {.name = "port", .type = &type_path, CAPTURE(hardware.port), .unset = "the scope's UART",
     FOR_HARDWARE, WITH_TARGET, .may_differ = true,
     .help = "The serial port of the target, as /dev/ttyUSB0."},
    {.name = "baud", .type = &type_count, CAPTURE(hardware.baud), .min = 300, .max = 12000000,
     .unset = "38400 for version 1.1, 230400 for 2.1", FOR_HARDWARE, WITH_TARGET, .may_differ = true,
     .help = "The rate of the target's line, which is 8N1."},
    {.name = "timeout_seconds", .type = &type_real, CAPTURE(hardware.timeout_seconds), .max = 1000000,
     .fallback = "2", FOR_HARDWARE, .may_differ = true,
     .help = "How long to wait for a trigger or an answer."},
    {.name = "reconnect_seconds", .type = &type_real, CAPTURE(hardware.reconnect_seconds),
     .max = 1000000, .fallback = "60", FOR_HARDWARE, .may_differ = true,
     .help = "How long to wait for a scope or a port that was unplugged."},
    {.name = "clock_hz", .type = &type_count, CAPTURE(hardware.clock_hz), .min = 1, .max = 240000000,
     .fallback = "7370000", FOR_CHIPWHISPERER,
     .help = "The target's clock. The scope makes the nearest that it can, and the store says which."},
    {.name = "samples_per_clock", .type = &type_count, CAPTURE(hardware.samples_per_clock), .min = 1,
     .max = 64, .unset = "1 on the Nano, 4 on the Lite", FOR_CHIPWHISPERER,
     .help = "The ADC's clock as a multiple of the target's: a power of two on the Nano, 1 or 4 on "
             "the Lite."},
    {.name = "target_reset", .type = &type_choice, CAPTURE(hardware.target_reset),
     .choices = target_reset_names, .fallback = "never", FOR_CHIPWHISPERER, .may_differ = true,
     .help = "Pulses nRST: at the start, or with loss also after each attempt that gave no trace."},
    {.name = "gain_db", .type = &type_decibels, CAPTURE(hardware.gain_db), .fallback = "25", FOR_LITE,
     .help = "The amplifier's gain, from -6.5 to 56 in steps of about 0.64."},
    {.name = "offset", .type = &type_count, CAPTURE(hardware.offset), .max = UINT32_MAX,
     .fallback = "0", FOR_LITE,
     .help = "Samples to skip after the trigger."},
    {.name = "trigger", .type = &type_choice, CAPTURE(hardware.trigger), .choices = trigger_names,
     .fallback = "rising", FOR_LITE,
     .help = "The edge or level that starts a trace."},
    {.name = "trigger_pin", .type = &type_choice, CAPTURE(hardware.trigger_pin),
     .choices = trigger_pin_names, .fallback = "tio4", FOR_LITE,
     .help = "The pin that carries the trigger."},
    {.name = "bitstream", .type = &type_path, CAPTURE(hardware.bitstream),
     .unset = "the one loaded, or that of the chipwhisperer package", FOR_LITE, .may_differ = true,
     .help = "The FPGA's configuration: cwlite_interface.bit, or a ZIP archive with it."},
    {.name = "profile", .type = &type_path, CAPTURE(hardware.profile_path),
     .unset = "none: it is required", .needs = {"driver", "scpi"},
     .help = "The file with the oscilloscope's SCPI commands."},
};

static const struct option input_options[] = {
    {.name = "path", .type = &type_paths, INPUT(path), .unset = "the capture",
     .help = "The traces, in any format that tracemill reads. Several parts are joined into one "
             "set, and each may be FILE:DATASET."},
    {.name = "dataset", .type = &type_text, INPUT(dataset), .unset = "found in the file",
     .help = "The dataset, variable or column that holds the traces, in a file with several."},
    {.name = "transpose", .type = &type_flag, INPUT(transpose), .unset = "false",
     .help = "Takes each column as a trace, and turns the fields that have a column for each."},
    {.name = "allow_external", .type = &type_flag, INPUT(allow_external), .unset = "false",
     .help = "Lets a project's paths and links, and HDF5's links and external data, lead to any "
             "file. Only for files that you trust."},
    {.name = "gaps", .type = &type_choice, INPUT(gaps), .choices = gap_choices, .unset = "error",
     .help = "What to do where a number is missing among the files of a pattern or a folder."},
    {.name = "traces", .type = &type_range, INPUT(traces), .unset = "all",
     .help = "The traces to use."},
    {.name = "samples", .type = &type_range, INPUT(samples), .unset = "all",
     .help = "The samples to use. Results still count from the start of the stored trace."},
    {.name = "plaintext", .type = &type_field, .unset = "found in the file",
     .help = "Each trace's plaintext."},
    {.name = "ciphertext", .type = &type_field, .unset = "found in the file",
     .help = "Each trace's ciphertext. With the plaintext, it lets a recovered key be verified."},
    {.name = "key", .type = &type_field, .unset = "found in the file",
     .help = "The known key, which is then ranked among the guesses. It may also be given in hex."},
    {.name = "group", .type = &type_field, .unset = "found in the file",
     .help = "Each trace's group label. `part` numbers the parts of the path from 0."},
    {.name = "field.NAME", .suffix = SUFFIX_NAME, .type = &type_field, .unset = "none",
     .help = "Any other per-trace field, which a condition can then name."},
    {.name = "direction", .type = &type_choice, INPUT(direction), .choices = direction_choices,
     .min = DIRECTION_ENCRYPT, .unset = "encrypt, or decrypt with a model that says so",
     .help = "What the device did. Where a file knows only input and output, this says which is "
             "the plaintext."},
    {.name = "where", .type = &type_condition, INPUT(where), .unset = "every trace",
     .analysis_only = true, .also_convert = true,
     .help = "Selects traces by their fields, for every analysis and export."},
    {.name = "nonfinite", .type = &type_choice, INPUT(nonfinite), .choices = nonfinite_choices,
     .fallback = "drop-column", .analysis_only = true,
     .help = "What to do about a NaN or an infinity among the samples."},
    {.name = "type", .type = &type_number_type, INPUT(type), .unset = "in CSV, what fits",
     .help = "The type of the samples in raw binary or CSV."},
    {.name = "record_samples", .type = &type_count, INPUT(record.samples), .min = 1,
     .max = MAX_SAMPLES, .unset = "the file is not raw",
     .help = "Reads the file as raw binary, with this many samples in each trace."},
    {.name = "header", .type = &type_optional_count, INPUT(record.header), .max = INT64_MAX,
     .unset = "0",
     .help = "Bytes before the first trace of raw binary."},
    {.name = "prefix", .type = &type_optional_count, INPUT(record.prefix), .max = UINT32_MAX,
     .unset = "0",
     .help = "Bytes before each trace's samples in raw binary. A field may be prefix[0:16]."},
    {.name = "suffix", .type = &type_optional_count, INPUT(record.suffix), .max = UINT32_MAX,
     .unset = "0",
     .help = "Bytes after each trace's samples in raw binary. A field may be suffix[0:16]."},
    {.name = "delimiter", .type = &type_choice, INPUT(text.delimiter), .choices = delimiter_choices,
     .min = DELIMITER_COMMA, .unset = "found in the file",
     .help = "What stands between the cells of CSV."},
    {.name = "decimal", .type = &type_choice, INPUT(text.decimal), .choices = decimal_choices,
     .min = DECIMAL_POINT, .unset = "found in the file",
     .help = "The decimal mark of CSV. The other one may stand between thousands."},
    {.name = "header_lines", .type = &type_optional_count, INPUT(text.header_lines),
     .max = UINT32_MAX, .unset = "found in the file",
     .help = "Lines before the data in CSV. The last may name the columns."},
};

static const struct option filter_options[] = {
    {.name = "lowpass", .type = &type_real, FILTER(lowpass), .max = HIGHEST_RATE, .unset = "none",
     .help = "Removes what is above this frequency, in cycles per sample, or with sample_rate in Hz."},
    {.name = "highpass", .type = &type_real, FILTER(highpass), .max = HIGHEST_RATE, .unset = "none",
     .help = "Removes what is below this frequency. Both together pass a band."},
    {.name = "sample_rate", .type = &type_real, FILTER(sample_rate), .max = HIGHEST_RATE,
     .unset = "1", .help = "Samples per second."},
    {.name = "taps", .type = &type_count, FILTER(taps), .min = 3, .max = MAX_TAPS,
     .unset = "what the band needs",
     .help = "The length of the band's filter, an odd number. More make its edges steeper."},
    {.name = "abs", .type = &type_flag, FILTER(absolute), .unset = "false",
     .help = "Takes each sample's absolute value, after the band."},
    {.name = "moving_average", .type = &type_count, FILTER(moving_average), .min = 1,
     .max = MAX_TAPS, .unset = "none", .help = "Then averages so many samples around each."},
    {.name = "decimate", .type = &type_count, FILTER(decimate), .min = 1, .max = MAX_TAPS,
     .unset = "none", .help = "Then keeps only the samples at multiples of this."},
    {.name = "reject", .type = &type_real, FILTER(reject), .min = 1, .max = 1000, .unset = "none",
     .help = "Rejects a trace whose mean or deviation is more than so many sigma from the median."},
};

static const struct option align_options[] = {
    {.name = "reference", .type = &type_optional_count, ALIGN(reference), .max = MAX_TRACES,
     .unset = "the input's first", .help = "The trace that the others are moved to match."},
    {.name = "window", .type = &type_range, ALIGN(window), .unset = "none: it is required",
     .help = "The samples of the reference to look for."},
    {.name = "max_shift", .type = &type_count, ALIGN(max_shift), .min = 1, .max = MAX_SAMPLES / 4,
     .fallback = "100", .help = "How many samples a trace may be moved either way."},
    {.name = "method", .type = &type_choice, ALIGN(method), .choices = align_method_names,
     .fallback = "sad",
     .help = "The least sum of absolute differences, or the greatest normalised "
             "cross-correlation, which does not mind gain or offset."},
    {.name = "reject", .type = &type_real, ALIGN(reject), .max = 1, .unset = "none",
     .help = "Rejects a trace whose window, once moved, has a lower correlation with the "
             "reference's."},
};

#define WHERE_OPTION                                                                               \
    {.name = "where", .type = &type_condition, ANALYSIS(where), .unset = "every trace",            \
     .help = "Selects among the input's traces, for this analysis alone."}

static const struct option stats_options[] = {
    {.name = "spectrum", .type = &type_flag, ANALYSIS(spectrum), .unset = "false",
     .help = "Adds the mean power spectrum of the first 1,000 traces, for choosing a filter."},
    WHERE_OPTION,
};

#define ATTACK_OPTIONS \
    {.name = "model", .type = &type_choice, ANALYSIS(cpa.model), .choices = cpa_model_names, \
     .fallback = "sbox_hw", \
     .help = "What the device is thought to leak. The invsbox and lastround models start from " \
             "ciphertexts, and the others from plaintexts. lastround_hd suits hardware AES."}, \
    {.name = "bit", .type = &type_count, ANALYSIS(cpa.bit), .max = 7, .unset = "none", \
     .help = "Which bit of the S-box's output leaks, for the models that end in _bit."}, \
    {.name = "table", .type = &type_path, ANALYSIS(cpa.table), .unset = "none", \
     .needs = {"model", "table"}, \
     .help = "Your own model, as .npy or text: 256 predictions by text ^ guess, or 256 rows, one " \
             "for each text byte, of 256 predictions by guess."}, \
    {.name = "field", .type = &type_text, ANALYSIS(cpa.field), .unset = "the model's text", \
     .help = "The field of bytes that the predictions start from."}, \
    {.name = "cipher", .type = &type_choice, ANALYSIS(cpa.cipher), .choices = cipher_choice_names, \
     .min = CHOICE_AES128, .unset = "aes128, or none for a field that is not its text", \
     .help = "The cipher under attack. With none, the guesses are not made into a key."}, \
    {.name = "bytes", .type = &type_bytes, ANALYSIS(cpa.bytes), .unset = "all", \
     .help = "The round key's bytes to attack; for des, the S-boxes. Only all of them give a key."}

#define VERDICT_OPTIONS \
    {.name = "polarity", .type = &type_choice, ANALYSIS(cpa.polarity), .choices = polarity_names, \
     .fallback = "both", \
     .help = "The sign of correlation that counts. It settles ties between r and -r, which " \
             "ptkey_hw always has."}, \
    {.name = "report_every", .type = &type_interval, ANALYSIS(cpa.report_every), .min = 1, \
     .max = MAX_TRACES, .unset = "no reports", \
     .help = "Records each byte's best guess, lead and known rank at every multiple of this many " \
             "traces, or with log at ten points in each decade."}, \
    {.name = "stop_when_verified", .type = &type_flag, ANALYSIS(cpa.stop_when_verified), \
     .fallback = "false", \
     .help = "Ends the pass at the first report whose best guesses fit the stored texts. Without " \
             "report_every, reports are as with log."}, \
    {.name = "enumerate", .type = &type_count, ANALYSIS(cpa.enumerate), .max = (uint64_t)1 << 48, \
     .fallback = TEXT_OF(DEFAULT_ENUMERATION), \
     .help = "The most keys to try on the stored texts, the likeliest first, when the best guesses " \
             "do not fit them. 0 turns it off."}, \
    {.name = "expect", .type = &type_choice, ANALYSIS(cpa.expect), \
     .choices = key_expectation_names, .min = EXPECT_KEY, .unset = "nothing", \
     .help = "Exit with status 3 unless the verdict is this. Data that cannot decide meets " \
             "neither."}, \
    {.name = "min_rank_bits", .type = &type_real, ANALYSIS(cpa.min_rank_bits), .max = 2048, \
     .unset = "half of the attacked bits", .needs = {"expect", "no-key"}, \
     .help = "The known key's rank must be above 2 to this power for no-key to be met."}

static const struct option cpa_options[] = {
    ATTACK_OPTIONS,
    {.name = "samples", .type = &type_window, ANALYSIS(cpa.samples), .unset = "the input's",
     .help = "The samples to search."},
    {.name = "samples.N", .suffix = SUFFIX_BYTE, .type = &type_window, ANALYSIS(cpa.byte_samples),
     .unset = "samples",
     .help = "The samples to search for key byte N."},
    {.name = "second_round_samples", .type = &type_window, ANALYSIS(cpa.second_round_samples),
     .unset = "the input's",
     .help = "The samples to search in the second round that aes192 and aes256 need."},
    VERDICT_OPTIONS,
    WHERE_OPTION,
};

static const struct option cpa2_options[] = {
    ATTACK_OPTIONS,
    {.name = "window_a", .type = &type_window, ANALYSIS(cpa.pair_windows[0]), .unset = "the input's",
     .help = "The samples for one side of the pairs."},
    {.name = "window_b", .type = &type_window, ANALYSIS(cpa.pair_windows[1]), .unset = "window_a",
     .help = "The samples for the other side."},
    {.name = "window_a.N", .suffix = SUFFIX_BYTE, .type = &type_window,
     ANALYSIS(cpa.byte_pair_windows[0]), .unset = "window_a", .help = "The same for key byte N."},
    {.name = "window_b.N", .suffix = SUFFIX_BYTE, .type = &type_window,
     ANALYSIS(cpa.byte_pair_windows[1]), .unset = "window_b", .help = "The same for key byte N."},
    VERDICT_OPTIONS,
    WHERE_OPTION,
};

static const struct option snr_options[] = {
    {.name = "target", .type = &type_text, ANALYSIS(snr.target), .fallback = "plaintext",
     .help = "What sorts the traces into classes: a field of bytes, or a model such as sbox_value "
             "or sbox_hw under the stored key."},
    {.name = "bit", .type = &type_optional_count, ANALYSIS(snr.bit), .max = 7, .unset = "none",
     .help = "Which bit, for the models that end in _bit."},
    {.name = "bytes", .type = &type_bytes, ANALYSIS(snr.bytes), .unset = "all",
     .help = "The target's bytes."},
    {.name = "samples", .type = &type_window, ANALYSIS(snr.samples), .unset = "the input's",
     .help = "The samples to look at."},
    {.name = "points", .type = &type_count, ANALYSIS(snr.points), .min = 1, .max = 100,
     .fallback = "5", .help = "How many points of interest to list for each byte."},
    WHERE_OPTION,
};

static const struct option tvla_options[] = {
    {.name = "groups", .type = &type_text, ANALYSIS(tvla.groups),
     .unset = "the field group, or else a fixed text or key",
     .help = "What makes the two groups: a field of labels 0 and 1, a wider field in which one "
             "value is fixed, or a model such as sbox_bit under the stored key."},
    {.name = "byte", .type = &type_optional_count, ANALYSIS(tvla.byte), .max = 15, .unset = "none",
     .help = "Which byte, where `groups` is a model."},
    {.name = "bit", .type = &type_optional_count, ANALYSIS(tvla.bit), .max = 7, .unset = "none",
     .help = "Which bit, where it is one that ends in _bit."},
    {.name = "order", .type = &type_count, ANALYSIS(tvla.order), .min = 1, .max = MAX_TVLA_ORDER,
     .fallback = "1", .help = "The highest order to test: means, variances, skewnesses."},
    {.name = "threshold", .type = &type_real, ANALYSIS(tvla.threshold), .min = 1, .max = 30,
     .fallback = "4.5", .help = "The |t| that both halves of the traces must pass for a leak."},
    {.name = "samples", .type = &type_window, ANALYSIS(tvla.samples), .unset = "the input's",
     .help = "The samples to test."},
    {.name = "report_every", .type = &type_interval, ANALYSIS(tvla.report_every), .min = 1,
     .max = MAX_TRACES, .unset = "at 128, 256, 512 and so on",
     .help = "Records the largest |t| at every multiple of this many traces, or with log at ten "
             "points in each decade."},
    {.name = "min_traces", .type = &type_count, ANALYSIS(tvla.min_traces), .max = MAX_TRACES,
     .fallback = "1000", .help = "With fewer traces, finding no leak is inconclusive."},
    {.name = "expect", .type = &type_choice, ANALYSIS(tvla.expect),
     .choices = leak_expectation_names, .min = EXPECT_LEAK, .unset = "nothing",
     .help = "Exit with status 3 unless the verdict is this. Inconclusive meets neither."},
    WHERE_OPTION,
};

static const struct option export_options[] = {
    {.name = "path", .type = &type_path, EXPORT(path), .unset = "none: it is required",
     .help = "The file to write. Its extension chooses the format: .h5, .hdf5 or .ets for a store, "
             ".npz, .npy for a set of files, .trs or .csv."},
    {.name = "traces", .type = &type_range, EXPORT(traces), .unset = "the input's",
     .help = "The traces to write, counted as they are stored."},
    {.name = "samples", .type = &type_range, EXPORT(samples), .unset = "the input's",
     .help = "The samples to write, counted from the start of the stored trace."},
    {.name = "where", .type = &type_condition, EXPORT(where), .unset = "every trace",
     .help = "Selects among the input's traces, for this export alone."},
    {.name = "compression", .type = &type_choice, EXPORT(compression), .choices = compression_names,
     .min = EXPORT_UNCOMPRESSED, .unset = "deflate for .npz, else none",
     .help = "An .npz can have deflate, and a store either kind."},
    {.name = "raw", .type = &type_flag, EXPORT(raw), .unset = "false",
     .help = "Writes the stored integers rather than the values that they stand for."},
    {.name = "overwrite", .type = &type_flag, EXPORT(overwrite), .unset = "false",
     .help = "Replaces a file that has the name already. Otherwise that is kept, as "
             "NAME.earlier-1.npz and so on."},
};

const struct section job_sections[] = {
    {.name = "job", OPTIONS(job_options),
     .help = "The job's name, where its results go, and what it may use of the machine."},
    {.name = "capture", OPTIONS(capture_options), JOB(capture),
     .help = "Captures traces into a store, which is the input unless input.path names another."},
    {.name = "input", OPTIONS(input_options), JOB(input),
     .help = "The traces to analyse, and the fields that go with them."},
    {.name = "filter", OPTIONS(filter_options), JOB(filter),
     .help = "Filters the traces as they are read, for every analysis and export."},
    {.name = "align", OPTIONS(align_options), JOB(align),
     .help = "Then moves each trace in time to match a reference."},
    {.name = "stats", OPTIONS(stats_options), .is_analysis = true, .kind = ANALYSIS_STATS,
     .help = "The mean, standard deviation, minimum and maximum of each sample."},
    {.name = "cpa", OPTIONS(cpa_options), .is_analysis = true, .kind = ANALYSIS_CPA,
     .help = "Correlation power analysis: recovers a key byte by byte."},
    {.name = "cpa2", OPTIONS(cpa2_options), .is_analysis = true, .kind = ANALYSIS_CPA2,
     .help = "Second-order CPA, on the products of pairs of samples: for masked implementations."},
    {.name = "snr", OPTIONS(snr_options), .is_analysis = true, .kind = ANALYSIS_SNR,
     .help = "The signal-to-noise ratio and NICV of each sample: where a value leaks."},
    {.name = "tvla", OPTIONS(tvla_options), .is_analysis = true, .kind = ANALYSIS_TVLA,
     .help = "Welch's t-test between two groups of traces: whether anything leaks."},
    {.name = "export", OPTIONS(export_options), .is_export = true,
     .help = "Writes the input's traces and fields to another file."},
    {.name = "sweep", OPTIONS(sweep_options), JOB(sweep),
     .help = "Makes one job for each value of a key, and a table that compares their results."},
};
/* clang-format on */

const size_t job_section_count = COUNT_OF(job_sections);

static bool same_up_to_dot(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");
    return length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

const struct section *section_find(const char *name)
{
    for (size_t i = 0; i < job_section_count; i++)
        if (same_up_to_dot(job_sections[i].name, name))
            return &job_sections[i];
    return NULL;
}

const struct option *option_find(const struct section *section, const char *key)
{
    bool has_suffix = strchr(key, '.') != NULL;
    for (size_t i = 0; i < section->option_count; i++) {
        const struct option *option = &section->options[i];
        if (same_up_to_dot(option->name, key) && has_suffix == (option->suffix != SUFFIX_NONE))
            return option;
    }
    return NULL;
}

void option_describe_values(const struct option *option, char *text, size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        text_append(text, size, "%s%s", i ? ", " : "", option->choices[i]);
    if (option->type == &type_integer)
        text_append(text, size, "-%" PRIu64 " to %" PRIu64, option->max, option->max);
    else if (option->type == &type_size || option->type == &type_flag_or_size)
        text_append(text, size, "%s to %s", write_size(option->min).text,
                    write_size(option->max).text);
    else if (option->max)
        text_append(text, size, "%" PRIu64 " to %" PRIu64, option->min, option->max);
    if (option->allows_auto)
        text_append(text, size, ", or auto");
}
