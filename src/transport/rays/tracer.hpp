// Sends rays out in batches, and relays them from rank to rank until all have ended.
#pragma once

#include "backend/launch.hpp"
#include "transport/rays/direct_light.hpp"
#include "transport/rays/jobs.hpp"

namespace lantern::rays {

/// One of this rank's faces that is not a mirror.
struct Surface {
  Side side;
  Triple cell;  // beside it
  int local;    // in a SideLight's or SideValues' arrays
  int number;   // among all faces
  double area;
};

/// Mirrors may keep a ray going this far. Between two parallel walls, longer ones carry 1/64^2 of the flux.
inline double longest_ray(const Grid& grid) {
  return 64 * std::hypot(2 * grid.faces[axis_r].back(), grid.extent(axis_z));
}

class Tracer {
 public:
  /// Collective, as is `follow`.
  Tracer(Domain& domain, const double* extinction, const SideLight& sides);

  /// Each rank passes rays that start in its own box.
  template <class Job>
  void follow(const Job& job, std::span<const Launch> launches) {
    const auto longest = static_cast<std::size_t>(domain.world.max(static_cast<double>(launches.size())));
    for (std::size_t done = 0; done < longest; done += batch_) {
      const std::size_t first = std::min(done, launches.size());
      std::size_t count = start(launches.subspan(first, std::min(batch_, launches.size() - first)));
      const Launch* fresh = launches_.data();
      do {
        each_index(domain.device, FollowRays<Job>{space, job, std::exchange(fresh, nullptr), rays_.data()},
                   static_cast<std::int64_t>(count));
      } while (relay(count));
    }
  }

  /// The rows along z of the rank's box.
  std::int64_t rows() const { return std::int64_t{domain.box.size(axis_r)} * domain.box.size(axis_theta); }
  int face_count() const { return FaceNumbering{space.grid.cells}.count(); }
  /// Whether a side has a face of this kind.
  bool has(Side side, FaceKind kind) const { return has_[side][static_cast<int>(kind)]; }

  Domain& domain;
  Space space{};
  std::vector<Surface> surfaces;

 private:
  std::size_t start(std::span<const Launch> launches);
  bool relay(std::size_t& count);

  std::size_t batch_;
  std::array<std::array<bool, 3>, 4> has_{};
  Buffer<double> r_faces_, z_faces_;
  Buffer<FaceKind> kinds_;
  Buffer<Launch> launches_;
  Buffer<Ray> rays_;
};

}  // namespace lantern::rays
