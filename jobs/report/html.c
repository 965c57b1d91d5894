#include "report/html.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

static void put_text(FILE *page, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(page, "&#%d;", *text);
        else if ((unsigned char)*text < ' ' && *text != '\n' && *text != '\t')
            fputs("&#xFFFD;", page);
        else
            fputc(*text, page);
    }
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the callers' formats are checked */

static void put_formatted(FILE *page, const char *format, va_list values)
{
    for (const char *next; (next = strchr(format, '%'));) {
        fwrite(format, 1, (size_t)(next - format), page);
        const size_t length = 2 + strcspn(next + 1, "%sduxfg");
        char conversion[16];
        snprintf(conversion, sizeof conversion, "%.*s", (int)length, next);
        format = next + length;
        if (format[-1] == '%')
            fputc('%', page);
        else if (format[-1] == 's')
            put_text(page, va_arg(values, const char *));
        else if (format[-1] == 'f' || format[-1] == 'g') // NOLINTNEXTLINE(bugprone-branch-clone)
            fprintf(page, conversion, va_arg(values, double));
        else if (strpbrk(conversion, "lz"))
            fprintf(page, conversion, va_arg(values, uint64_t));
        else
            fprintf(page, conversion, va_arg(values, int));
    }
    fputs(format, page);
}

void html(FILE *page, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    put_formatted(page, format, values);
    va_end(values);
}

void html_fact(FILE *page, const char *name, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    html(page, "<dt>%s</dt><dd>", name);
    put_formatted(page, format, values);
    html(page, "</dd>\n");
    va_end(values);
}

void html_begin_table(FILE *page, const char *const *headings)
{
    html(page, "<div class=\"table\"><table><thead><tr>");
    for (; *headings; headings++)
        html(page, "<th>%s</th>", *headings);
    html(page, "</tr></thead><tbody>\n");
}

void html_end_table(FILE *page)
{
    html(page, "</tbody></table></div>\n");
}
