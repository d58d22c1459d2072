#include "backend/target.hpp"
#include "imex/boundary.hpp"
#include "imex/ring_filter.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(Update<GasSystem>);
LANTERN_BOX_KERNEL(BalancedUpdate);
LANTERN_BOX_KERNEL(Predictor<GasSystem>);
LANTERN_BOX_KERNEL(Combine<GasSystem>);
LANTERN_BOX_KERNEL(RingFilter<GasSystem>);
LANTERN_INDEX_KERNEL(Boundary<GasSystem>);

}  // namespace lantern
