#include "tuning.h"

#include "quantity.h"
#include "reduction.h"
#include "settings.h"
#include "util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAGIC "symmcoll-tuning"
#define ROW_FORMAT "%-14s %-6s %-5s %-20s %-9s %-9s %-9s %-9s"

enum { VERSION = 1, FILE_BYTES = 1 << 18, KEYS = 4, COLUMNS = KEYS + 4, WORD_BYTES = 32 };

static const char *const class_words[SC_FABRIC_CLASSES] = {"one-gpu", "full-nvlink",
                                                           "partial-nvlink", "pcie"};
static const char *const column_names[COLUMNS] = {"topology", "gpu",      "ranks",   "collective",
                                                  "oneshot",  "channels", "twoshot", "multimem"};

struct line {
    size_t count;
    char words[COLUMNS + 1][WORD_BYTES];
};

static bool is_unit(const char *word)
{
    char size[2 * WORD_BYTES];
    snprintf(size, sizeof size, "1 %.*s", WORD_BYTES, word);
    return sc_parse_bytes(size, &(int64_t){0});
}

/* A size may have a blank before its unit. Words past the last column are only counted. */
static enum sc_status split(char *text, struct line *line)
{
    static const char blanks[] = " \t\f\v";
    text[strcspn(text, "#")] = '\0';
    line->count = 0;
    for (char *rest = NULL, *word = strtok_r(text, blanks, &rest); word;
         word = strtok_r(NULL, blanks, &rest)) {
        const bool joins = line->count > KEYS && is_unit(word);
        line->count += !joins;
        char *const stored = line->words[sc_min(line->count - 1, COLUMNS)];
        const size_t used = joins ? strlen(stored) : 0;
        if ((size_t)snprintf(stored + used, WORD_BYTES - used, "%s", word) >= WORD_BYTES - used)
            return SC_FAIL(SC_ERR_ARG, "\"%s...\" is too long for a word", stored);
    }
    return SC_OK;
}

static int find_word(const char *word, const char *const *words, int count)
{
    int found = 0;
    while (found < count && strcasecmp(word, words[found]) != 0)
        found++;
    return found;
}

static bool parse_within(const char *word, int most, int *value)
{
    int64_t number = 0;
    if (!sc_parse_number(word, &number) || number < 1 || number > most)
        return false;
    *value = (int)number;
    return true;
}

static bool parse_ranks(const char *word, struct sc_crossover_row *row)
{
    char first[WORD_BYTES];
    const char *const dash = strchr(word, '-');
    snprintf(first, sizeof first, "%.*s", (int)strcspn(word, "-"), word);
    return parse_within(first, SC_MAX_RANKS, &row->fewest) &&
           parse_within(dash ? dash + 1 : word, SC_MAX_RANKS, &row->most) &&
           row->fewest <= row->most;
}

static enum sc_status refuse(const struct line *line, size_t column, const char *expected)
{
    return SC_FAIL(SC_ERR_ARG, "%s is \"%s\"; expected %s", column_names[column],
                   line->words[column], expected);
}

static enum sc_status parse_keys(const struct line *line, struct sc_crossover_row *row)
{
    const char *const gpu = line->words[1], *const collective = line->words[3];
    row->class = (enum sc_fabric_class)find_word(line->words[0], class_words, SC_FABRIC_CLASSES);
    if (row->class == SC_FABRIC_CLASSES)
        return refuse(line, 0, "one-gpu, full-nvlink, partial-nvlink or pcie");
    if (strcasecmp(gpu, "any") != 0 &&
        (strncasecmp(gpu, "sm_", 3) != 0 || !parse_within(gpu + 3, 9999, &row->capability)))
        return refuse(line, 1, "any, or a name such as sm_90");
    if (!parse_ranks(line->words[2], row))
        return refuse(line, 2, "1 to 16, or a range such as 3-4");
    row->collectives = strcasecmp(collective, "all") == 0
                           ? SC_ALL_COLLECTIVES
                           : 1U << find_word(collective, sc_collective_names, SC_COLLECTIVES);
    if (row->collectives > SC_ALL_COLLECTIVES)
        return refuse(line, 3, "allreduce, reduce_scatter_block, allgather, gather or all");
    return SC_OK;
}

static enum sc_status parse_row(const struct line *line, struct sc_crossover_row *row)
{
    int64_t *const sizes[] = {&row->sizes.oneshot_up_to, &row->sizes.twohop_up_to,
                              &row->sizes.twoshot_above, &row->sizes.multimem_above};
    if (line->count != COLUMNS)
        return SC_FAIL(SC_ERR_ARG, "a row has %d columns, with blanks between them; found %zu",
                       COLUMNS, line->count);
    SC_TRY(parse_keys(line, row));
    for (size_t column = KEYS; column < COLUMNS; column++) {
        *sizes[column - KEYS] = SC_UNLIMITED;
        if (strcasecmp(line->words[column], "unlimited") != 0 &&
            !sc_parse_bytes(line->words[column], sizes[column - KEYS]))
            return refuse(line, column, "a size such as 4096 or 1.5M, or unlimited");
    }
    return SC_OK;
}

/* A row that a new one hides is dropped, so that a file can be tuned again and again. */
static enum sc_status add_row(struct sc_crossover_table *table, const struct sc_crossover_row *row)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct sc_crossover_row old = table->rows[i];
        if (old.class != row->class || old.capability < row->capability ||
            old.fewest < row->fewest || old.most > row->most || old.collectives & ~row->collectives)
            table->rows[kept++] = old;
    }
    if (kept == SC_MAX_ROWS)
        return SC_FAIL(SC_ERR_ARG, "a file can have %d different rows", SC_MAX_ROWS);
    table->rows[kept] = *row;
    table->count = kept + 1;
    return SC_OK;
}

/* The version may come again, as in files that have been joined. */
static enum sc_status parse_line(char *text, bool *versioned, struct sc_crossover_table *table)
{
    static const char mark[] = "\xef\xbb\xbf"; /* that some editors put before UTF-8 */
    struct line line;
    struct sc_crossover_row row = {0};
    int version = 0;
    SC_TRY(split(text + (strncmp(text, mark, 3) == 0 ? 3 : 0), &line));
    if (line.count == 0)
        return SC_OK;
    if (*versioned && strcasecmp(line.words[0], MAGIC) != 0) {
        SC_TRY(parse_row(&line, &row));
        return add_row(table, &row);
    }
    if (line.count != 2 || strcasecmp(line.words[0], MAGIC) != 0 ||
        !parse_within(line.words[1], INT32_MAX, &version))
        return SC_FAIL(SC_ERR_ARG, "expected \"" MAGIC " %d\"", VERSION);
    if (version > VERSION)
        return SC_FAIL(SC_ERR_ARG, "format %d needs a later symmcoll; this one reads format %d",
                       version, VERSION);
    *versioned = true;
    return SC_OK;
}

static enum sc_status parse(char *text, struct sc_crossover_table *table)
{
    bool versioned = false;
    table->count = 0;
    for (size_t number = 1; *text; number++) {
        char *const end = text + strcspn(text, "\r\n");
        char *const next = end + (*end != '\0') + (strncmp(end, "\r\n", 2) == 0);
        *end = '\0';
        if (parse_line(text, &versioned, table) != SC_OK)
            return SC_FAIL(SC_ERR_ARG, "line %zu: %s", number, sc_message());
        text = next;
    }
    return versioned ? SC_OK : SC_FAIL(SC_ERR_ARG, "no line says \"" MAGIC " %d\"", VERSION);
}

static enum sc_status read_text(const char *path, char text[FILE_BYTES + 1])
{
    FILE *const file = fopen(path, "re");
    const size_t bytes = file ? fread(text, 1, FILE_BYTES + 1, file) : 0;
    const int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (error)
        return SC_FAIL(SC_ERR_ARG, "%s", strerror(error));
    if (bytes > FILE_BYTES)
        return SC_FAIL(SC_ERR_ARG, "it is larger than %d KiB", FILE_BYTES / 1024);
    text[bytes] = '\0';
    return strlen(text) == bytes ? SC_OK : SC_FAIL(SC_ERR_ARG, "it is not ASCII or UTF-8 text");
}

enum sc_status sc_tuning_load(const char *path, struct sc_crossover_table *table)
{
    enum { SHOWN = 64 }; /* of the path, so that the cause fits in the message */
    const size_t cut = strlen(path) - sc_min(strlen(path), SHOWN);
    char *const text = malloc(FILE_BYTES + 1);
    if (!text)
        return SC_OUT_OF_MEMORY();
    enum sc_status status = read_text(path, text);
    if (status == SC_OK)
        status = parse(text, table);
    free(text);
    if (status != SC_OK)
        sc_set_message("tuning file %s%s: %s", cut ? "..." : "", path + cut, sc_message());
    return status;
}

void sc_tuning_print_header(FILE *file)
{
    const char *const *const names = column_names;
    fprintf(file, MAGIC " %d\n", VERSION);
    fprintf(
        file,
        "# oneshot and channels serve calls up to their size; twoshot and multimem, above it.\n");
    fprintf(file, ROW_FORMAT " source\n", "# topology", names[1], names[2], names[3], names[4],
            names[5], names[6], names[7]);
}

static const char *size_word(int64_t size, char word[WORD_BYTES])
{
    sc_format_bytes(size, word, WORD_BYTES);
    return size == SC_UNLIMITED ? "unlimited" : word;
}

void sc_tuning_print_row(FILE *file, const struct sc_crossover_row *row, const char *comment)
{
    char gpu[WORD_BYTES], ranks[WORD_BYTES], words[4][WORD_BYTES];
    snprintf(gpu, sizeof gpu, "sm_%d", row->capability);
    snprintf(ranks, sizeof ranks, "%d-%d", row->fewest, row->most);
    if (row->fewest == row->most)
        *strchr(ranks, '-') = '\0';
    fprintf(
        file, ROW_FORMAT " # %s\n", class_words[row->class], row->capability ? gpu : "any", ranks,
        row->collectives == SC_ALL_COLLECTIVES
            ? "all"
            : sc_collective_names[__builtin_ctz(row->collectives)],
        size_word(row->sizes.oneshot_up_to, words[0]), size_word(row->sizes.twohop_up_to, words[1]),
        size_word(row->sizes.twoshot_above, words[2]),
        size_word(row->sizes.multimem_above, words[3]), comment);
}
