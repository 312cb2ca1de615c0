// Turns the 3 x 3 weights of each input channel and output into the 4 x 4 of gemm_winograd.cl.
//
// Weights                                           a vector of them, for neighbouring outputs
// read_weights(o, tap, channel, output)
// store_weights(o, run, channel, output, weights)

/// Three values in the first places give four.
INLINE void mix_weights(Weights* weights, int stride) {
  const Weights ends = weights[0] + weights[2 * stride], middle = weights[stride];
  weights[3 * stride] = weights[2 * stride];
  weights[stride] = 0.5f * (ends + middle);
  weights[2 * stride] = 0.5f * (ends - middle);
}

INLINE void visit(Operands o, Index channel, Index output) {
  Weights weights[16];
  NO_UNROLL for (int tap = 0; tap < 9; ++tap) weights[tap / 3 * 4 + tap % 3] = read_weights(o, tap, channel, output);
  UNROLL for (int x = 0; x < 3; ++x) mix_weights(weights + x, 4);
  UNROLL for (int y = 0; y < 4; ++y) mix_weights(weights + 4 * y, 1);
  NO_UNROLL for (int run = 0; run < 16; ++run) store_weights(o, run, channel, output, weights[run]);
}
