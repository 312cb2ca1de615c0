// Walks the lines of a tensor [OUTER, LENGTH, INNER] that is reduced along LENGTH: softmax, normalisations and plain
// reductions. The generated `run_line` makes one pass for each reduction and one for the result.
//
// With INNER = 1 a vector holds neighbours along one line; otherwise it holds one element each of WIDTH lines.
// SPLIT work-items share a line, each taking every SPLIT-th step. IN_WARP of them can exchange values in registers.

#if INNER == 1
#define LINE_STEPS CEIL_DIV(LENGTH, WIDTH)
#define LINES_ACROSS 1
#else
#define LINE_STEPS LENGTH
#define LINES_ACROSS CEIL_DIV(INNER, WIDTH)
#endif
#define STEPS CEIL_DIV(LINE_STEPS, SPLIT)
#define LINES_IN_GROUP (GROUP_SIZE / SPLIT)
// Neighbouring work-items read neighbouring memory, so they share a line only where it runs along the memory.
#define PART_STRIDE (INNER == 1 ? 1 : LINES_IN_GROUP)

typedef struct {
  Index outer;
  Index inner;
  int part;     // which of the SPLIT work-items this is
  bool exists;  // a work-item past the last line still takes part in barriers
} Line;

INLINE Line line_of(Index turn) {
  const int slot = INNER == 1 ? LOCAL_ID / SPLIT : LOCAL_ID % LINES_IN_GROUP;
  const Index index = turn * LINES_IN_GROUP + slot;
  const bool exists = OUTER * LINES_ACROSS % (LINES_PER_ITEM * LINES_IN_GROUP) == 0 || index < OUTER * LINES_ACROSS;
  const Line line = {exists ? DIV(index, LINES_ACROSS) : 0, MOD(index, LINES_ACROSS) * WIDTH,
                     LOCAL_ID / PART_STRIDE % SPLIT, exists};
  return line;
}

/// A vector of a line, at its coordinates in [OUTER, LENGTH] or in [OUTER * LENGTH, INNER].
typedef struct {
  Index row;
  Index column;
  bool exists;
} Place;

INLINE Place place_of(Line line, int step) {
  const Index along = (Index)step * SPLIT + line.part;
  const Place place = {INNER == 1 ? line.outer : line.outer * LENGTH + along, INNER == 1 ? along * WIDTH : line.inner,
                       line.exists && (LINE_STEPS % SPLIT == 0 || along < LINE_STEPS)};
  return place;
}

INLINE void run_line(Operands o, Line line, __local uint4* scratch);

BODY void run_turns(Operands o, Index first, Index turns, __local uint4* scratch) {
  for (Index turn = 0; turn < turns; ++turn) run_line(o, line_of(first + turn), scratch);
}

INLINE void run_tile(Operands o, int tile, __local uint4* scratch) {
  run_turns(o, (Index)tile * LINES_PER_ITEM, LINES_PER_ITEM, scratch);
}

INLINE void run_rows(Operands o, Index first, Index end) {
  run_turns(o, first * LINES_ACROSS, (end - first) * LINES_ACROSS, 0);
}
