/* Sums of the third to sixth powers, kept in a table of the shape of a class table so that they are
 * saved, merged and moved as those are. This is both C and OpenCL C.
 *
 * The table's rows form POWER_PARTS groups, which the reader adds up. The CPU uses only the first.
 *
 * Floats: rows 0 to 3 are the sums of (sample - centre)^3 to ^6.
 * 16-bit lanes: with x^2 = h * 2^15 + l, each power is made of the terms below, none above 2^45.
 * A tile's total of term t goes into the rows 4t to 4t + 3 in pieces of 15 bits, so it adds no more
 * to a cell than one sample would. The sums are exact, whatever the tiles and their order. */
#ifndef POWER_TABLE_H /* not a pragma, since the OpenCL kernels get this as part of their one file \
                       */
#define POWER_TABLE_H

#define POWER_PARTS 4
#define POWER_PART_ROWS 64
#define LOWEST_POWER 3
#define FLOAT_POWERS 4
#define PIECE_BITS 15
#define TERM_PIECES 4

#define POWER_TERMS 11
/* clang-format off */
#define POWER_TERM_LIST(x, q, h, l) \
    {(x) * (q), \
     (h) * (h), (h) * (l), (l) * (l), \
     (h) * (h) * (x), (h) * (l) * (x), (l) * (l) * (x), \
     (h) * (h) * (h), (h) * (h) * (l), (l) * (l) * (h), (l) * (l) * (l)}
/* clang-format on */

#endif
