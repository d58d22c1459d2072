#include "state/cell_means.hpp"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "backend/cell.hpp"
#include "base/threads.hpp"

namespace lantern {
namespace {

/// A Gaussian that falls by e in fewer than six cells passes this. Others lose under 0.3% of their integral.
constexpr double tolerated_misfit = 0.01, tolerated_loss = 0.007;
/// Smooth ripples on a background are waves, whose order of convergence should not be disturbed.
constexpr double least_ripple = 1e-4, round_off = 1e-12;
constexpr int branching = 4, deepest_level = 6;
/// These bound the time of start-up: points in the search on a small grid, and cells or parts that are
/// divided.
constexpr double probe_budget = 1 << 16, division_budget = 5e4, quick_divisions = 24;

double cells_in(const std::array<std::vector<double>, 3>& faces) {
  return static_cast<double>((faces[0].size() - 1) * (faces[1].size() - 1) * (faces[2].size() - 1));
}

std::size_t place_in(const Box& box, const Triple& cell) {
  const auto offset = [&](int axis) { return static_cast<std::size_t>(cell[axis] - box.begin[axis]); };
  return (offset(axis_theta) * box.size(axis_r) + offset(axis_r)) * box.size(axis_z) + offset(axis_z);
}

}  // namespace

void make_cartesian(std::span<std::vector<double>> vector, const Lattice& points) {
  const std::size_t plane = points.r.size() * points.z.size();
  for (std::size_t k = 0; k < points.theta.size(); ++k) {
    const Rotation frame{std::cos(points.theta[k]), std::sin(points.theta[k])};
    for (std::size_t i = k * plane; i < (k + 1) * plane; ++i) {
      const auto turned = frame(State<double, 4>{{0, vector[axis_r][i], 0, vector[axis_theta][i]}});
      vector[axis_r][i] = turned[along_r];
      vector[axis_theta][i] = turned[along_theta];
    }
  }
}

State<double, 4> polar(std::span<const double> means, double angle) {
  return Rotation{std::cos(angle), -std::sin(angle)}(State<double, 4>{{0, means[0], means[1], means[2]}});
}

/// The boxes between some faces, in the order of a Lattice, with the amounts at their centres and corners.
class CellMeans::Parts {
 public:
  Parts(const CellMeans& means, Faces bounds, Centres known = {}, bool with_carried = false)
      : faces(std::move(bounds)), centre(std::move(known)) {
    Faces middles, nodes = faces;
    for (int axis = 0; axis < 3; ++axis) {
      for (std::size_t i = 1; i < faces[axis].size(); ++i) {
        middles[axis].push_back(0.5 * (faces[axis][i - 1] + faces[axis][i]));
        const double metric = axis == axis_r ? middles[axis].back() : 1;
        widths_[axis].push_back(means.varies_[axis] ? metric * (faces[axis][i] - faces[axis][i - 1]) : 1);
      }
      if (!means.varies_[axis]) nodes[axis].resize(1);
      box.end[axis] = static_cast<int>(middles[axis].size());
    }
    const auto sample = [&](const Faces& at, bool all) {
      return means.integrand_.values({at[axis_r], at[axis_z], at[axis_theta]}, all);
    };
    if (centre.empty()) centres_ = sample(middles, with_carried);
    centre.insert(centre.end(), centres_.begin(), centres_.end());
    nodes_ = sample(nodes, false);
    const std::array strides{nodes[axis_z].size(), std::size_t{1},
                             nodes[axis_z].size() * nodes[axis_r].size()};
    for (int axis = 0; axis < 3; ++axis) next_[axis] = means.varies_[axis] ? strides[axis] : 0;
  }

  std::size_t rows() const { return std::size_t{1} * box.size(axis_r) * box.size(axis_theta); }
  /// Calls `visit(n, at)` with each part's number and indices, on some rows along z.
  void each(const auto& visit, std::size_t first = 0, std::size_t end = -1) const {
    for (std::size_t row = first; row < std::min(end, rows()); ++row) {
      Triple at{static_cast<int>(row % box.size(axis_r)), 0, static_cast<int>(row / box.size(axis_r))};
      for (std::size_t n = row * box.size(axis_z); at[axis_z] < box.size(axis_z); ++at[axis_z])
        visit(n++, at);
    }
  }

  /// An axis along which nothing varies counts as 1.
  double volume(const Triple& at) const { return widths_[2][at[2]] * widths_[0][at[0]] * widths_[1][at[1]]; }
  double mean_of_corners(std::size_t amount, const Triple& at) const {
    const auto [out, up, round] = next_;
    const double* low = &nodes_[amount][at[axis_r] * out + at[axis_z] * up + at[axis_theta] * round];
    const auto edge = [&, out = out, round = round](std::size_t j) {
      return (low[j] + low[j + out]) + (low[j + round] + low[j + out + round]);
    };
    return 0.125 * (edge(0) + edge(up));
  }
  /// Simpson's rule.
  double mean(std::size_t amount, std::size_t n, const Triple& at) const {
    return centre[amount][n] + (1.0 / 3) * (mean_of_corners(amount, at) - centre[amount][n]);
  }

  Faces faces;
  Box box;
  Centres centre;

 private:
  Faces widths_;
  Rows centres_, nodes_;
  std::array<std::size_t, 3> next_{};  // from a node to its neighbour
};

CellMeans::CellMeans(Grid grid, Integrand integrand, bool quick)
    : grid_(std::move(grid)), integrand_(std::move(integrand)), tolerance_(tolerated_misfit) {
  scales_.resize(integrand_.amounts);
  double table_points = 0;
  for (const Field& field : integrand_.inputs) {
    double own_cells = 1;
    for (int axis = 0; axis < 3; ++axis) {
      // One cell in theta is axisymmetric, and takes the field at its one angle.
      if (!field.varies_along(axis) || grid_.extent(axis) == 0 ||
          (axis == axis_theta && grid_.cells(axis) == 1))
        continue;
      varies_[axis] = true;
      own_cells *= grid_.cells(axis);
    }
    // A table with a value for each cell, such as a snapshot, holds nothing that the centres miss.
    is_resolved_ = is_resolved_ || static_cast<double>(field.table_points()) == own_cells;
    table_points = std::max(table_points, static_cast<double>(field.table_points()));
  }
  const auto dimensions = static_cast<int>(std::ranges::count(varies_, true));
  const double cells = cells_in(faces_of(grid_.box()));
  const double budget = quick ? 2 * cells : std::max(probe_budget, std::min(4 * table_points, 64 * cells));
  while (probes_ < 32 && cells * std::pow(2 * probes_, dimensions) <= budget) probes_ *= 2;
  has_table_ = table_points > 0;
  is_resolved_ = is_resolved_ || dimensions == 0 || (has_table_ && probes_ == 1);
  accuracy_ = quick ? 1e-4 : dimensions == 3 ? 2e-5 : 1e-6;
  if (is_resolved_ || has_table_) return;  // a table is not read beyond a rank's own cells
  survey(quick ? quick_divisions : 0.5 * division_budget);
  is_resolved_ = tolerance_ >= 1 || (probes_ > 1 && !quick && centres_keep_integrals());
}

/// Learns the field's scales and how many cells are suspect, from a few cells that every rank picks alike,
/// and a mirror image too.
void CellMeans::survey(double divisions) {
  const auto dimensions = static_cast<double>(std::ranges::count(varies_, true));
  const auto picks = static_cast<int>(std::pow(2048, 1 / dimensions)) / 2 * 2;
  Faces faces = faces_of(grid_.box());
  const double cells = cells_in(faces);
  Triple stride{1, 1, 1};  // 2 where the gaps between the picked cells are parts too
  for (int axis = 0; axis < 3; ++axis) {
    if (std::ssize(faces[axis]) <= 2 * picks) continue;
    stride[axis] = 2;
    faces[axis].clear();
    for (int pick = 0; pick < picks; ++pick) {
      const int from_end = part_begin(grid_.cells(axis), 2 * picks, 2 * std::min(pick, picks - 1 - pick) + 1);
      const int cell = 2 * pick < picks ? from_end : grid_.cells(axis) - 1 - from_end;
      faces[axis].insert(faces[axis].end(), {grid_.faces[axis][cell], grid_.faces[axis][cell + 1]});
    }
  }
  const Parts parts(*this, faces);
  parts.each([&](std::size_t /*n*/, const Triple& at) { volume_ += parts.volume(at); });
  for (std::size_t amount = 0; amount < scales_.size(); ++amount) {
    const auto finite = [](double value) { return std::isfinite(value) ? value : 0; };
    std::vector<double> sorted;
    std::ranges::transform(parts.centre[amount], std::back_inserter(sorted), finite);
    std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
    Scale& scale = scales_[amount];
    scale.background = sorted[sorted.size() / 2];
    parts.each([&](std::size_t n, const Triple& at) {
      scale.excess +=
          std::abs(finite(parts.centre[amount][n]) - scale.background) * parts.volume(at) / volume_;
    });
  }
  std::vector<double> misfits;  // of the picked cells
  parts.each([&](std::size_t n, const Triple& at) {
    if (at[0] % stride[0] + at[1] % stride[1] + at[2] % stride[2] > 0) return;
    double& worst = misfits.emplace_back(0);
    for (std::size_t amount = 0; amount < scales_.size(); ++amount)
      worst = std::max(worst, misfit(amount, parts.centre[amount][n], parts.mean(amount, n, at)));
  });
  const auto suspects = [&] {
    const auto rough = std::ranges::count_if(misfits, [&](double own) { return own > tolerance_; });
    return cells * static_cast<double>(rough) / static_cast<double>(misfits.size());
  };
  // What is rough in very many cells is noise, or so large that the errors of its centres cancel.
  while (suspects() > std::min(division_budget, std::max(0.5 * cells, 500.0))) tolerance_ *= 10;
  effort_ = static_cast<std::size_t>(std::min(divisions / (suspects() + 1), 1000.0));
}

/// Along an axis on which nothing varies, one face of no width stands for all.
CellMeans::Faces CellMeans::faces_of(const Box& box) const {
  Faces faces;
  for (int axis = 0; axis < 3; ++axis) {
    const auto first = grid_.faces[axis].begin() + box.begin[axis];
    faces[axis] = varies_[axis] ? std::vector(first, first + box.size(axis) + 1)
                                : std::vector(2, grid_.centre(axis, box.begin[axis]));
  }
  return faces;
}

CellMeans::Faces CellMeans::divided(const Faces& faces, int parts) const {
  Faces finer = faces;
  for (int axis = 0; axis < 3; ++axis) {
    if (!varies_[axis]) continue;
    finer[axis].resize(1);
    for (std::size_t i = 1; i < faces[axis].size(); ++i) {
      for (int part = 1; part <= parts; ++part)
        finer[axis].push_back(std::lerp(faces[axis][i - 1], faces[axis][i], 1.0 * part / parts));
    }
  }
  return finer;
}

/// How far two estimates differ: against what stands out of the background, or the value itself if that is
/// less. Tails that fall a millionfold below the mean do not count.
double CellMeans::misfit(std::size_t amount, double centre, double mean) const {
  const Scale& scale = scales_[amount];
  const double gap = std::abs(mean - centre), value = std::max(std::abs(centre), std::abs(mean));
  if (!(gap > round_off * value)) return 0;
  const double excess =
      std::max({std::abs(centre - scale.background), std::abs(mean - scale.background), scale.excess});
  if (gap < least_ripple * value && gap < 0.25 * excess) return 0;
  return gap / std::min(excess, std::max(value, 1e-6 * scale.excess));
}

/// From the centres and corners of the cells' parts.
Rows CellMeans::probed_means(const Parts& cells) const {
  Rows means(scales_.size(), std::vector<double>(cells.box.cells()));
  const Parts fine(*this, divided(cells.faces, probes_));
  fine.each([&](std::size_t n, const Triple& at) {
    const Triple cell{at[0] / probes_, at[1] / probes_, at[2] / probes_};
    const double share = fine.volume(at) / cells.volume(cell);
    for (std::size_t amount = 0; amount < means.size(); ++amount)
      means[amount][place_in(cells.box, cell)] += share * fine.mean(amount, n, at);
  });
  return means;
}

/// The errors of a hump that spans a few cells cancel, unless the axis or a side cuts it.
bool CellMeans::centres_keep_integrals() const {
  const Parts cells(*this, faces_of(grid_.box()));
  const Rows means = probed_means(cells);
  for (std::size_t amount = 0; amount < scales_.size(); ++amount) {
    double lost = 0, worst = 0, peak = 0;
    bool is_smooth = true;
    cells.each([&](std::size_t n, const Triple& at) {
      const double centre = cells.centre[amount][n], gap = means[amount][n] - centre;
      peak = std::max(peak, std::abs(centre - scales_[amount].background));
      if (std::abs(gap) <= round_off * std::abs(centre)) return;
      is_smooth = is_smooth && std::abs(gap) <= 0.25 * std::abs(centre);
      lost += gap * cells.volume(at);
      worst = std::max(worst, std::abs(gap));
    });
    if (!is_smooth || worst > 0.25 * peak ||
        std::abs(lost) > tolerated_loss * scales_[amount].excess * volume_)
      return false;
  }
  return true;
}

std::vector<double> CellMeans::integrate(Faces cell) const {
  // A jump on a face belongs to neither cell.
  for (std::vector<double>& ends : cell)
    ends = {std::lerp(ends[0], ends[1], 1e-9), std::lerp(ends[0], ends[1], 1 - 1e-9)};
  std::vector<double> sums;
  double volume = 0;
  const auto add = [&](const Parts& parts, std::size_t n, double weight) {
    sums.resize(parts.centre.size());
    for (std::size_t row = 0; row < sums.size(); ++row) sums[row] += weight * parts.centre[row][n];
    volume += weight;
  };
  std::vector<Faces> open{cell};
  for (int level = 0; !open.empty(); ++level) {
    std::deque<Parts> all;
    for (const Faces& box : std::exchange(open, {})) {
      const Parts& parts = all.emplace_back(
          *this, divided(box, level == 0 ? std::max(probes_, branching) : branching), Centres{}, true);
      parts.each([&](std::size_t n, const Triple& at) { add(parts, n, parts.volume(at)); });
    }
    const auto is_rough = [&](const Parts& parts, std::size_t n, const Triple& at, std::size_t amount) {
      const Scale& scale = scales_[amount];
      const double centre = parts.centre[amount][n], corners = parts.mean_of_corners(amount, at);
      const double whole =
          std::max(scale.excess * volume_, std::abs(sums[amount] - scale.background * volume));
      return std::abs(corners - centre) * parts.volume(at) > accuracy_ * whole &&
             misfit(amount, centre, corners) > tolerated_misfit;
    };
    std::vector<std::tuple<const Parts*, std::size_t, Triple>> rough;
    for (const Parts& parts : all) {
      parts.each([&](std::size_t n, const Triple& at) {
        for (std::size_t amount = 0; amount < scales_.size(); ++amount) {
          if (is_rough(parts, n, at, amount)) return static_cast<void>(rough.emplace_back(&parts, n, at));
        }
      });
    }
    if (rough.size() > effort_ || level == deepest_level) break;
    for (const auto& [parts, n, at] : rough) {
      add(*parts, n, -parts->volume(at));
      Faces& part = open.emplace_back();
      for (int axis = 0; axis < 3; ++axis)
        part[axis] = {parts->faces[axis][at[axis]], parts->faces[axis][at[axis] + 1]};
    }
  }
  for (double& sum : sums) sum /= volume;
  return sums;
}

void CellMeans::find(const Box& box, const Centres& centres, const Take& take, const Slack& slack) const {
  if (is_resolved_ || box.empty()) return;
  const Faces faces = faces_of(box);
  const Parts cells(*this, faces, cells_in(faces) == static_cast<double>(box.cells()) ? centres : Centres{});

  // By what share of its value a cell is off, or 0 if that is tolerated or unknown.
  const auto error = [&](std::size_t n, const auto& mean_of) {
    double largest = 0;
    for (std::size_t amount = 0; amount < scales_.size(); ++amount) {
      const double centre = cells.centre[amount][n], mean = mean_of(amount);
      if (!std::isfinite(centre + mean)) return 0.0;
      if (misfit(amount, centre, mean) > tolerance_) largest = std::max(largest, std::abs(mean / centre - 1));
    }
    return largest;
  };
  const Rows probed = probes_ > 1 ? probed_means(cells) : Rows{};
  std::vector<float> suspicion(cells.box.cells());
  const auto suspect = [&](std::size_t n, const Triple& at) {
    const auto mean = [&](std::size_t amount) {
      return probes_ > 1 ? probed[amount][n] : cells.mean(amount, n, at);
    };
    suspicion[n] = static_cast<float>(std::min(error(n, mean), 1e30));
  };
  each_run(cells.rows(), box.size(axis_z),
           [&](std::size_t first, std::size_t end) { cells.each(suspect, first, end); });

  // A suspect stands for all the box's cells along the axes on which nothing varies.
  struct Suspect {
    std::size_t number;
    Triple cell;
    double slack;
    std::vector<double> means{};
  };
  std::vector<Suspect> suspects;
  cells.each([&](std::size_t n, const Triple& at) {
    if (suspicion[n] == 0) return;
    Box alike = box;
    for (int axis = 0; axis < 3; ++axis) {
      if (varies_[axis]) alike = alike.with(axis, box.begin[axis] + at[axis], box.begin[axis] + at[axis] + 1);
    }
    for (std::int64_t i = 0; i < alike.cells(); ++i) {
      const Cell cell = cell_of({}, alike, i);
      const double allowed = slack ? slack(place_in(box, {cell.r, cell.z, cell.theta})) : 0;
      if (suspicion[n] > allowed) suspects.push_back({n, {cell.r, cell.z, cell.theta}, allowed});
    }
  });
  // What is carried may vary along those axes too.
  each_item(suspects.size(), 256, [&](std::size_t n) {
    if (!integrand_.carries && n > 0 && suspects[n].number == suspects[n - 1].number) return;
    const Triple& cell = suspects[n].cell;
    suspects[n].means = integrate(faces_of({cell, {cell[0] + 1, cell[1] + 1, cell[2] + 1}}));
  });
  std::span<const double> means;
  for (const Suspect& own : suspects) {
    if (!own.means.empty()) means = own.means;
    if (error(own.number, [&](std::size_t amount) { return means[amount]; }) > own.slack)
      take(place_in(box, own.cell), means);
  }
}

}  // namespace lantern
