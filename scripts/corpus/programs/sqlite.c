// Runs a file of SQL on a database in memory, and prints every row and every error.
#include <stdio.h>
#include <string.h>

#include "sqlite3.h"

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++)
    printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(int argc, char **argv) {
  FILE *script = argc == 2 ? fopen(argv[1], "r") : NULL;
  sqlite3 *database;
  if (!script || sqlite3_open(":memory:", &database) != SQLITE_OK)
    return 1;

  static char statement[1 << 16];
  size_t length = 0;
  while (fgets(statement + length, sizeof statement - length, script)) {
    length = strlen(statement);
    if (!sqlite3_complete(statement))
      continue;
    int must_fail = strstr(statement, "-- fails") != NULL;
    int failed = sqlite3_exec(database, statement, print_row, NULL, NULL) != SQLITE_OK;
    if (failed != must_fail) {
      fprintf(stderr, "%s%s\n", statement, sqlite3_errmsg(database));
      return 1;
    }
    if (failed)
      printf("error: %s\n", sqlite3_errmsg(database));
    length = 0;
  }
  return sqlite3_close(database);
}
