#include "backend/target.hpp"
#include "transport/rays/jobs.hpp"

namespace lantern {

LANTERN_INDEX_KERNEL(rays::FollowRays<rays::Gather>);
LANTERN_INDEX_KERNEL(rays::FollowRays<rays::Deposit>);
LANTERN_INDEX_KERNEL(rays::CollectTallies);
LANTERN_INDEX_KERNEL(rays::BinEmission);

}  // namespace lantern
