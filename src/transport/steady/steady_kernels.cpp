#include "backend/target.hpp"
#include "transport/steady/marching.hpp"
#include "transport/steady/steady_gas.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(m1::March);
LANTERN_INDEX_KERNEL(m1::Budget);
LANTERN_INDEX_KERNEL(m1::PoseCorrection);
LANTERN_INDEX_KERNEL(m1::ApplyCorrection);
LANTERN_INDEX_KERNEL(m1::Flatten);
LANTERN_INDEX_KERNEL(m1::Rescale);
LANTERN_INDEX_KERNEL(m1::Contents);
LANTERN_INDEX_KERNEL(m1::Refresh);

}  // namespace lantern
