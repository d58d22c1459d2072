#include "backend/target.hpp"
#include "transport/sweep/mirrors.hpp"

namespace lantern {

LANTERN_WAVEFRONT_KERNEL(ordinates::Crossing<false, false>);
LANTERN_WAVEFRONT_KERNEL(ordinates::Crossing<true, false>);
LANTERN_WAVEFRONT_KERNEL(ordinates::Crossing<true, true>);
LANTERN_INDEX_KERNEL(ordinates::MeasureLag);
LANTERN_INDEX_KERNEL(ordinates::ShiftMirror);

}  // namespace lantern
