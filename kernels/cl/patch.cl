// A product and the depthwise convolution or pool behind it, in one kernel. A work-group takes a patch of the window's
// outputs, for a block of channels. The cells that the patch reads are one block of the product, which goes to local
// memory, padding and all. The window then slides over that. Neighbouring patches compute their shared cells twice, and
// the wide tensor between the two layers is never stored.
//
//     p p p p p p
//     p o o o o c      o   a cell under an output of the patch
//     p o o o o c      c   a cell of the neighbouring patch
//     p c c c c c      p   padding
//
// IN_*, OUT_*, SIZE_*, STRIDE_*, DILATION_*, PAD_*   the window along Y and X
// PATCH_Y, PATCH_X, STRIPS                           the outputs in a patch, and the visits that cover them
// CHANNELS, BLOCK_CHANNELS
// Cell, CELL_PITCH, PADDING                          four channels of a cell, and the distance to the next cell's
// ZERO_POINT                                         is subtracted once as a cell is stored, not in each window
// o.cells, o.item, o.y, o.x, o.first_channel         set here: the patch in hand, by its first output

#define PATCHES(AXIS) CEIL_DIV(OUT_##AXIS, PATCH_##AXIS)
#define CELLS_X ((PATCH_X - 1) * STRIDE_X + (SIZE_X - 1) * DILATION_X + 1)
#define CHANNEL_BLOCKS CEIL_DIV(CHANNELS, BLOCK_CHANNELS)
#define BLOCK_VECTORS (BLOCK_CHANNELS / 4)

/// The x and y of a cell in the picture.
INLINE int2 place_of_cell(Operands o, Index cell) {
  return (int2)(o.x * STRIDE_X - PAD_X + MOD(cell, CELLS_X), o.y * STRIDE_Y - PAD_Y + DIV(cell, CELLS_X));
}

INLINE bool is_pixel(Operands o, Index cell) {
  const int2 place = place_of_cell(o, cell);
  return (uint)place.x < IN_X && (uint)place.y < IN_Y;
}

/// Padding is computed from the nearest pixel, and then dropped.
INLINE Index pixel_of_cell(Operands o, Index cell) {
  const int2 place = place_of_cell(o, cell);
  return (o.item * IN_Y + min(max(place.y, 0), IN_Y - 1)) * IN_X + min(max(place.x, 0), IN_X - 1);
}

INLINE __local Cell* cell_at(Operands o, Index cell, Index channel) {
  return (__local Cell*)((__local int*)o.cells + cell * (CELL_PITCH * 4) + channel - o.first_channel);
}

INLINE void store_cell(Operands o, Index cell, Index channel, Cell value) {
  *cell_at(o, cell, channel) = (is_pixel(o, cell) ? value : (Cell)(PADDING)) - ZERO_POINT;
}

INLINE Index pixel_of_output(Operands o, Index y, Index x) {
  return (o.item * OUT_Y + o.y + y) * OUT_X + o.x + x;
}

INLINE bool is_output(Operands o, Index y, Index x) {
  return (OUT_Y % PATCH_Y == 0 || o.y + y < OUT_Y) && (OUT_X % PATCH_X == 0 || o.x + x < OUT_X);
}

INLINE void run_tile_of_product(Operands o, int block, __local uint4* scratch);
INLINE void visit_of_window(Operands o, Index strip, Index channel);

INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  const Index block = MOD(tile, CHANNEL_BLOCKS);
  const Index patch = DIV(tile, CHANNEL_BLOCKS);
  o.cells = scratch;
  o.first_channel = block * BLOCK_CHANNELS;
  o.x = MOD(patch, PATCHES(X)) * PATCH_X;
  o.y = MOD(DIV(patch, PATCHES(X)), PATCHES(Y)) * PATCH_Y;
  o.item = DIV(patch, PATCHES(X) * PATCHES(Y));

  run_tile_of_product(o, block, scratch);
  barrier(CLK_LOCAL_MEM_FENCE);
  NO_UNROLL for (int slot = LOCAL_ID; slot < STRIPS * BLOCK_VECTORS; slot += GROUP_SIZE) {
    const Index channel = o.first_channel + MOD(slot, BLOCK_VECTORS) * 4;
    if (CHANNELS % BLOCK_CHANNELS == 0 || channel < CHANNELS) visit_of_window(o, DIV(slot, BLOCK_VECTORS), channel);
  }
}
