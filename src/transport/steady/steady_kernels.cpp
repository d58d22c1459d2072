#include "backend/target.hpp"
#include "transport/steady/marching.hpp"
#include "transport/steady/steady_gas.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(March);
LANTERN_INDEX_KERNEL(Budget);
LANTERN_INDEX_KERNEL(PoseCorrection);
LANTERN_INDEX_KERNEL(ApplyCorrection);
LANTERN_INDEX_KERNEL(Flatten);
LANTERN_INDEX_KERNEL(Rescale);
LANTERN_INDEX_KERNEL(Contents);
LANTERN_INDEX_KERNEL(Refresh);

}  // namespace lantern
