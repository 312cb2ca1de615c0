// Whether the intersection over union of two boxes (top, left, bottom, right) is above MAX_OVERLAP.

INLINE bool overlap_too_much(float4 a, float4 b) {
  const float area_a = (a.z - a.x) * (a.w - a.y);
  const float area_b = (b.z - b.x) * (b.w - b.y);
  const float2 sides = fmax(fmin(a.zw, b.zw) - fmax(a.xy, b.xy), 0.0f);
  const float shared = sides.x * sides.y;
  return area_a > 0 && area_b > 0 && shared > MAX_OVERLAP * (area_a + area_b - shared);
}
