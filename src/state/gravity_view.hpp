// Gravity as kernels read it.
#pragma once

#include "backend/cell.hpp"

namespace lantern {

struct GravityView {
  /// By axis, the work on a unit mass from the centre of the cell below; null where there is none.
  const double* work[3] = {};
  const double* potential = nullptr;
  /// The layout's theta stride where the work's arrays hold one plane for all, else 0; and the potential's.
  std::int64_t shared_plane = 0, shared_potential = 0;
  /// Whether the work is the fall in `potential`. If not, it is booked as energy from outside.
  bool is_conservative = true;

  template <class Site>
  LANTERN_INLINE typename Site::Real work_into(const Layout& layout, const Site& cell, int axis) const {
    return load(work[axis], shared_plane, layout, cell);
  }
  template <class Site>
  LANTERN_INLINE Faces<typename Site::Real> work_across(const Layout& layout, const Site& cell,
                                                        int axis) const {
    if (work[axis] == nullptr) return {0.0, 0.0};
    const auto own = cell.located(layout);
    return {work_into(layout, own, axis), work_into(layout, own.moved(layout, axis, 1), axis)};
  }
  template <class Site>
  LANTERN_INLINE typename Site::Real potential_at(const Layout& layout, const Site& cell) const {
    return load(potential, shared_potential, layout, cell);
  }

 private:
  template <class Site>
  LANTERN_INLINE static typename Site::Real load(const double* values, std::int64_t plane,
                                                 const Layout& layout, const Site& cell) {
    if (values == nullptr) return 0.0;
    return cell.located(layout).load(values - cell.theta * plane);
  }
};

}  // namespace lantern
