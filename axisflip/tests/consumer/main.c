#include <axisflip.h>
#include <axisflip/ttlg.h>
#include <string.h>

int main(void) {
  const int64_t shape[] = {2, 3};
  const int axes[] = {1, 0};
  char output[7] = "";
  if (axisflip_permute_host(2, shape, axes, 1, "abcdef", output, 0) != 0 || strcmp(output, "adbecf") != 0) return 1;
  int dims[] = {2, 3};
  int repeated[] = {1, 1};
  ttlg_transpose(2, dims, repeated, NULL, NULL, 1, 0);
  return strstr(axisflip_last_error(), "repeated") == NULL;
}
