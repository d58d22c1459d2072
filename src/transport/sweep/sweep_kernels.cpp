#include "backend/target.hpp"
#include "backend/wavefront_target.hpp"
#include "transport/sweep/crossing.hpp"
#include "transport/sweep/mirrors.hpp"

namespace lantern {

LANTERN_WAVEFRONT_KERNEL(ordinates::Crossing<ordinates::Extra::none, false>);
LANTERN_WAVEFRONT_KERNEL(ordinates::Crossing<ordinates::Extra::none, true>);
LANTERN_WAVEFRONT_KERNEL(ordinates::Crossing<ordinates::Extra::flux, false>);
LANTERN_WAVEFRONT_KERNEL(ordinates::Crossing<ordinates::Extra::flux, true>);
LANTERN_WAVEFRONT_KERNEL(ordinates::Crossing<ordinates::Extra::linear_source, true>);
LANTERN_INDEX_KERNEL(ordinates::MeasureLag);
LANTERN_INDEX_KERNEL(ordinates::ShiftMirror);
LANTERN_INDEX_KERNEL(ordinates::MixMirror);

}  // namespace lantern
