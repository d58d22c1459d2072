#include "imex/couple.hpp"

#include "backend/target.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(GreyCouple);
LANTERN_BOX_KERNEL(FittedCouple);
LANTERN_BOX_KERNEL(FenceCouple);
LANTERN_BOX_KERNEL(GroupCouple);

}  // namespace lantern
