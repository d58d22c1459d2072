#include "backend/box_copy.hpp"
#include "backend/target.hpp"

namespace lantern {

LANTERN_INDEX_KERNEL(BoxCopy);

}  // namespace lantern
