#include "backend/target.hpp"
#include "transport/rays/kernels.hpp"

namespace lantern {

LANTERN_INDEX_KERNEL(FollowRays);
LANTERN_INDEX_KERNEL(SumRays);
LANTERN_INDEX_KERNEL(Pick<Ray>);
LANTERN_INDEX_KERNEL(Pick<RayCell>);

}  // namespace lantern
