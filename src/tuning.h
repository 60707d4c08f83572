/* Tuning files: tables of crossovers as text. docs/tuning.md has the format. */
#ifndef SC_TUNING_H
#define SC_TUNING_H

#include "crossovers.h"

#include <stdio.h>

/* A failure names the file, and the line. */
enum sc_status sc_tuning_load(const char *path, struct sc_crossover_table *table);

/* The line with the format version, and the names of the columns. */
void sc_tuning_print_header(FILE *file);

/* The row is for one collective, or for all. */
void sc_tuning_print_row(FILE *file, const struct sc_crossover_row *row, const char *comment);

#endif
