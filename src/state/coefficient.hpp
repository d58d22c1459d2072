// A field as kernels read it.
#pragma once

#include "backend/cell.hpp"

namespace lantern {

/// A field that has an array only if it varies.
struct Coefficient {
  const double* values = nullptr;
  double uniform = 0;

  template <class Site>
  LANTERN_INLINE typename Site::Real operator()(const Site& cell) const {
    if (values != nullptr) return cell.load(values);
    return uniform;
  }
};

}  // namespace lantern
