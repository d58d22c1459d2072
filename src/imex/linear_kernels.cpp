#include "imex/linear_update.hpp"

#include "backend/target.hpp"

namespace lantern {

LANTERN_BOX_KERNEL(LinearUpdate);

}  // namespace lantern
