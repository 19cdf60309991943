/* A driver with several workloads. Without an argument it lists their names; with a name it runs
   that one, and prints what a kernel of benches/loops prints. */
#include "../loops/harness.h"

typedef struct {
  const char *name;
  step *call;
} workload;

/* The last of `workloads` has no name. */
static int run_workload(int argc, char **argv, const workload *workloads, int size, step *create) {
  for (const workload *next = workloads; next->name; next++) {
    if (argc == 1) puts(next->name);
    else if (strcmp(argv[1], next->name) == 0) return measure(1, argv, size, create, next->call);
  }
  if (argc > 1) fprintf(stderr, "there is no workload called %s\n", argv[1]);
  return argc > 1;
}
