// The copy kernel as the STREAM benchmark defines it: the best of ten rounds over arrays of 1 GiB, with OpenMP.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const long count = 1L << 27;
  double* restrict from = malloc(count * sizeof(double));
  double* restrict to = malloc(count * sizeof(double));
  double best = 1e9;
#pragma omp parallel for
  for (long at = 0; at < count; ++at) from[at] = to[at] = (double)at;
  for (int round = 0; round < 10; ++round) {
    const double start = omp_get_wtime();
#pragma omp parallel for
    for (long at = 0; at < count; ++at) to[at] = from[at];
    const double seconds = omp_get_wtime() - start;
    if (seconds < best) best = seconds;
  }
  printf("%f\n", 2 * sizeof(double) * (double)count / best / 1e9);
  return to[count / 2] != from[count / 2];
}
