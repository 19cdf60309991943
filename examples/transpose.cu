// A tile is written by rows and read by columns, so the 32 lanes of a warp read one bank.
extern "C" __attribute__((global)) void transpose(const float *in, float *out, int n) {
  __attribute__((shared)) float tile[32][32];
  int x = __nvvm_read_ptx_sreg_tid_x(), y = __nvvm_read_ptx_sreg_tid_y();
  int left = 32 * __nvvm_read_ptx_sreg_ctaid_x(), top = 32 * __nvvm_read_ptx_sreg_ctaid_y();
  for (int row = 0; row < 32; row += 8)
    tile[y + row][x] = in[(top + y + row) * n + left + x];
  __syncthreads();
  for (int row = 0; row < 32; row += 8)
    out[(left + y + row) * n + top + x] = tile[x][y + row];
}
