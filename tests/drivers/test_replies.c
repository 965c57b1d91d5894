/* The parsers of what devices send, on known answers and on damaged ones. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "chipwhisperer/lite_fifo.h"
#include "clipping.h"
#include "scpi/replies.h"
#include "support/unit.h"
#include "target/frames.h"

#define CIPHERTEXT "3925841d02dc09fbdc118597196a0b32"

struct bytes {
    uint8_t at[64];
    size_t size;
};

static struct bytes from_hex(const char *hex)
{
    struct bytes bytes = {0};
    bytes.size = hex_decode(hex, bytes.at, sizeof bytes.at);
    return bytes;
}

static void assert_encodes(enum request_kind kind, const char *block, const char *wire)
{
    uint8_t frame[MAX_REQUEST_BYTES];
    const struct bytes wanted = from_hex(wire);
    assert_int_equal(frame_encode(TARGET_SIMPLESERIAL_2, kind, from_hex(block).at, frame),
                     wanted.size);
    assert_memory_equal(frame, wanted.at, wanted.size);
}

static void requests_are_stuffed_wherever_their_zeros_fall(void **state)
{
    (void)state;
    assert_encodes(REQUEST_SET_KEY, "2b7e151628aed2a6abf7158809cf4f3c",
                   "150102102b7e151628aed2a6abf7158809cf4f3c2400");
    assert_encodes(REQUEST_ENCRYPT, "00112233445566778899aabbccddee00",
                   "040101100f112233445566778899aabbccddee025900");
    assert_encodes(REQUEST_ENCRYPT, "00000000000000000000000000000000",
                   "0401011001010101010101010101010101010102e900");
}

static void no_damaged_byte_of_a_binary_answer_passes(void **state)
{
    (void)state;
    const struct bytes frame = from_hex("147210" CIPHERTEXT "40");
    struct target_reply reply;
    assert_true(frame_decode(TARGET_SIMPLESERIAL_2, frame.at, frame.size, &reply));
    assert_false(reply.is_status);
    assert_memory_equal(reply.bytes, from_hex(CIPHERTEXT).at, AES_BLOCK);
    for (size_t i = 0; i < frame.size; i++) {
        assert_false(frame_decode(TARGET_SIMPLESERIAL_2, frame.at, i, &reply));
        for (unsigned flip = 1; flip < 256; flip++) {
            struct bytes damaged = frame;
            damaged.at[i] ^= (uint8_t)flip;
            assert_false(frame_decode(TARGET_SIMPLESERIAL_2, damaged.at, frame.size, &reply));
        }
    }
    assert_true(frame_decode(TARGET_SIMPLESERIAL_2, from_hex("03650102eb").at, 5, &reply));
    assert_true(reply.is_status && reply.bytes[0] == 0);
}

static void a_text_answer_is_nothing_but_hex(void **state)
{
    (void)state;
    static const char *const bad[] = {"",
                                      "z0",
                                      "z 0",
                                      "z000",
                                      "r00",
                                      "x" CIPHERTEXT,
                                      "r" CIPHERTEXT "0",
                                      "r0x25841d02dc09fbdc118597196a0b32"};
    struct target_reply reply;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(
            frame_decode(TARGET_SIMPLESERIAL_1, (const uint8_t *)bad[i], strlen(bad[i]), &reply));
    assert_true(frame_decode(TARGET_SIMPLESERIAL_1, (const uint8_t *)"z1F", 3, &reply));
    assert_true(reply.is_status && reply.bytes[0] == 31);
}

static void the_lites_trace_starts_at_the_trigger(void **state)
{
    (void)state;
    const struct bytes fifo = from_hex("ac f52cb708 fc1e7377 43002fe6 49f1e855");
    int16_t samples[6];
    assert_true(lite_fifo_unpack(fifo.at, fifo.size, samples, 5));
    assert_memory_equal(samples, ((int16_t[]){11, 48, 85, 122, 159}), 5 * sizeof *samples);
    assert_false(lite_fifo_unpack(fifo.at, fifo.size, samples, 6));
    assert_false(lite_fifo_unpack(fifo.at + 4, fifo.size - 4, samples, 1));
    for (size_t size = 0; size < fifo.size; size++)
        assert_false(lite_fifo_unpack(fifo.at, size, samples, 5));
}

static void a_usbtmc_answer_must_be_to_this_request(void **state)
{
    (void)state;
    const struct bytes head = from_hex("0202fd00 08000000 01000000");
    struct usbtmc_header header;
    assert_true(usbtmc_parse_header(head.at, head.size, 2, 8, &header));
    assert_true(header.length == 8 && header.ends_message);
    assert_false(usbtmc_parse_header(head.at, head.size, 3, 8, &header));
    assert_false(usbtmc_parse_header(head.at, head.size, 2, 7, &header));
    assert_false(usbtmc_parse_header(head.at, head.size - 1, 2, 8, &header));
}

static void blocks_and_numbers_come_in_each_form(void **state)
{
    (void)state;
    static const char *const good[] = {"#14a#\nb", "#9000000004a#\nb\r\n",
                                       "C1:WF DAT2,#14a#\nb\n\n", "#0a#\nb\n", "#(4)a#\nb\n"};
    static const char *const bad[] = {"",         "#",   "#0",  "#15abcd", "#13abcd",
                                      "#2 4abcd", "#()", "#(4", "#A"};
    struct range data;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(scpi_find_block((const uint8_t *)good[i], strlen(good[i]), &data));
        assert_int_equal(range_length(data), 4);
        assert_memory_equal(good[i] + data.begin, "a#\nb", 4);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(scpi_find_block((const uint8_t *)bad[i], strlen(bad[i]), &data));

    static const char *const no_numbers[] = {"", "1,5", "4mV", "nan", "0x10", "9.91E+37", "1 2"};
    double number;
    assert_true(scpi_parse_number(":WFMO:YMULT +2.5E-1", &number) && number == 0.25);
    for (size_t i = 0; i < COUNT_OF(no_numbers); i++)
        assert_false(scpi_parse_number(no_numbers[i], &number));
}

static void clipping_is_found_in_each_type(void **state)
{
    (void)state;
    static const struct capture_format formats[] = {
        {.type = VALUE_U8, .lowest = 1, .highest = 200},
        {.type = VALUE_I8, .lowest = -100, .highest = 100},
        {.type = VALUE_U16, .lowest = 1, .highest = 50000},
        {.type = VALUE_I16, .lowest = -3000, .highest = 3000},
    };
    for (const struct capture_format *format = formats; format < formats + COUNT_OF(formats);
         format++) {
        const int32_t codes[] = {format->lowest - 1,  format->lowest,     format->highest,
                                 format->highest + 1, format->lowest + 1, format->highest - 1};
        for (size_t code = 0; code < COUNT_OF(codes); code++) {
            uint16_t samples[99];
            for (size_t i = 0; i < COUNT_OF(samples); i++)
                value_put(samples, format->type, i, i == 98 - 16 * code ? codes[code] : 50);
            assert_int_equal(is_clipped(format, samples, COUNT_OF(samples)), code < 4);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_are_stuffed_wherever_their_zeros_fall),
        cmocka_unit_test(no_damaged_byte_of_a_binary_answer_passes),
        cmocka_unit_test(a_text_answer_is_nothing_but_hex),
        cmocka_unit_test(the_lites_trace_starts_at_the_trigger),
        cmocka_unit_test(a_usbtmc_answer_must_be_to_this_request),
        cmocka_unit_test(blocks_and_numbers_come_in_each_form),
        cmocka_unit_test(clipping_is_found_in_each_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
