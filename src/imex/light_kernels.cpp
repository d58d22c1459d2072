#include "backend/target.hpp"
#include "imex/boundary.hpp"
#include "imex/ring_filter.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(Update<LightSystem>);
LANTERN_BOX_KERNEL(Predictor<LightSystem>);
LANTERN_BOX_KERNEL(Combine<LightSystem>);
LANTERN_BOX_KERNEL(RingFilter<LightSystem>);
LANTERN_INDEX_KERNEL(Boundary<LightSystem>);

}  // namespace lantern
