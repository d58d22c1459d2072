#include "backend/target.hpp"
#include "transport/unsteady_loops.hpp"

namespace lantern {

LANTERN_INDEX_KERNEL(ordinates::StartStep);
LANTERN_INDEX_KERNEL(ordinates::MeasureStep);
LANTERN_INDEX_KERNEL(ordinates::AcceptStep);
LANTERN_INDEX_KERNEL(ordinates::FindSignalRate);

}  // namespace lantern
