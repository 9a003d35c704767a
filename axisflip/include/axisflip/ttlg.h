/* TTLG's call, for programs that were written for it. */
#ifndef AXISFLIP_TTLG_H
#define AXISFLIP_TTLG_H

#include "../axisflip.h"

#ifdef __cplusplus
extern "C" {
#endif

/* output = alpha * permute(input) + beta * output, on dense arrays in device memory, queued on the default stream.
 * dims[0] is fastest, and output axis i is input axis perm[i]. It has no status to return, so an error goes to standard
 * error and to axisflip_last_error(), and leaves the output alone. */
AXISFLIP_API void ttlg_transpose(int ndim, int* dims, int* perm, double* input, double* output, double alpha,
                                 double beta);

#ifdef __cplusplus
}
#endif
#endif
