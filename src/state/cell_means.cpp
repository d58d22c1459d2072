#include "state/cell_means.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backend/cell.hpp"

namespace lantern {
namespace {

/// A Gaussian that falls by e in fewer than six cells passes this. Others lose under 0.3% of their integral.
constexpr double tolerated_misfit = 0.01, tolerated_loss = 0.007;
/// Smooth ripples on a background are waves, whose order of convergence should not be disturbed.
constexpr double least_ripple = 1e-4;
constexpr int branching = 4, deepest_level = 6;
/// These bound the time of start-up: points in the search on a small grid, and cells or parts that are
/// divided.
constexpr double probe_budget = 1 << 16, division_budget = 5e4, quick_divisions = 24;

double cells_in(const std::array<std::vector<double>, 3>& faces) {
  return static_cast<double>((faces[0].size() - 1) * (faces[1].size() - 1) * (faces[2].size() - 1));
}

}  // namespace

std::vector<double> unchecked(const Field& field, const Lattice& points) {
  return field.sample(points, std::vector<char>(points.size()));
}

/// The boxes between some faces, in the order of a Lattice. Arrays hold one amount after another.
struct CellMeans::Parts {
  Lattice middles;
  std::vector<double> volume;           // an axis along which nothing varies counts as 1
  std::vector<double> centre, corners;  // the value at the centre, and the mean of those at the corners

  std::size_t size() const { return volume.size(); }
  Triple place(std::size_t n) const {
    const std::size_t row = n / middles.z.size();
    return {static_cast<int>(row % middles.r.size()), static_cast<int>(n % middles.z.size()),
            static_cast<int>(row / middles.r.size())};
  }
};

CellMeans::CellMeans(Grid grid, Integrand integrand, bool quick)
    : grid_(std::move(grid)), integrand_(std::move(integrand)), tolerance_(tolerated_misfit) {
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

/// Learns the field's scales and how many cells are suspect, from a few cells that every rank picks alike.
void CellMeans::survey(double divisions) {
  const auto dimensions = static_cast<double>(std::ranges::count(varies_, true));
  const auto picks = static_cast<int>(std::pow(2048, 1 / dimensions));
  Faces faces = faces_of(grid_.box());
  const double cells = cells_in(faces);
  Triple stride{1, 1, 1};  // 2 where the gaps between the picked cells are parts too
  for (int axis = 0; axis < 3; ++axis) {
    if (std::ssize(faces[axis]) <= 2 * picks) continue;
    stride[axis] = 2;
    faces[axis].clear();
    for (int pick = 0; pick < picks; ++pick) {
      const int cell = part_begin(grid_.cells(axis), 2 * picks, 2 * pick + 1);
      faces[axis].insert(faces[axis].end(), {grid_.faces[axis][cell], grid_.faces[axis][cell + 1]});
    }
  }
  const Parts parts = sample(faces);
  volume_ = std::accumulate(parts.volume.begin(), parts.volume.end(), 0.0);
  std::vector<double> misfits(parts.size());
  for (std::size_t first = 0; first < parts.centre.size(); first += parts.size()) {
    std::vector<double> values(&parts.centre[first], &parts.centre[first] + parts.size());
    for (double& value : values) value = std::isfinite(value) ? value : 0;
    std::vector<double> sorted = values;
    std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
    Scale& scale = scales_.emplace_back(Scale{.background = sorted[sorted.size() / 2]});
    for (std::size_t n = 0; n < parts.size(); ++n)
      scale.excess += std::abs(values[n] - scale.background) * parts.volume[n] / volume_;
    for (std::size_t n = 0; n < parts.size(); ++n) {
      const auto amount = static_cast<int>(scales_.size()) - 1;
      misfits[n] = std::max(misfits[n], misfit(amount, values[n], parts.corners[first + n]));
    }
  }
  const auto suspects = [&] {
    double picked = 0, rough = 0;
    for (std::size_t n = 0; n < parts.size(); ++n) {
      const Triple at = parts.place(n);
      if (at[0] % stride[0] + at[1] % stride[1] + at[2] % stride[2] > 0) continue;
      ++picked;
      rough += misfits[n] > tolerance_ ? 1 : 0;
    }
    return cells * rough / picked;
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

CellMeans::Parts CellMeans::sample(const Faces& faces, std::span<const double> centres) const {
  Faces middles, widths, nodes = faces;
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 1; i < faces[axis].size(); ++i) {
      middles[axis].push_back(0.5 * (faces[axis][i - 1] + faces[axis][i]));
      const double metric = axis == axis_r ? middles[axis].back() : 1;
      widths[axis].push_back(varies_[axis] ? metric * (faces[axis][i] - faces[axis][i - 1]) : 1);
    }
    if (!varies_[axis]) nodes[axis].resize(1);
  }
  Parts parts{
      .middles = {middles[axis_r], middles[axis_z], middles[axis_theta]}, .volume{}, .centre{}, .corners{}};
  parts.centre =
      centres.empty() ? integrand_.amounts(parts.middles) : std::vector(centres.begin(), centres.end());
  const std::vector<double> at_nodes = integrand_.amounts({nodes[axis_r], nodes[axis_z], nodes[axis_theta]});
  const std::size_t size = parts.middles.size(), length = middles[axis_z].size(),
                    rings = middles[axis_r].size();
  const std::size_t row = nodes[axis_z].size(), plane = row * nodes[axis_r].size();
  const std::size_t up = varies_[axis_z] ? 1 : 0, out = varies_[axis_r] ? row : 0,
                    round = varies_[axis_theta] ? plane : 0;
  parts.volume.resize(size);
  parts.corners.resize(parts.centre.size());
#pragma omp parallel for if (size >= Field::Source::threaded_points)
  for (std::size_t first = 0; first < parts.centre.size(); first += length) {
    const std::size_t ring = first / length % rings, angle = first % size / length / rings;
    const double* low = &at_nodes[(first / size * nodes[axis_theta].size() + angle) * plane + ring * row];
    const auto edge = [&](std::size_t j) {
      return (low[j] + low[j + out]) + (low[j + round] + low[j + out + round]);
    };
    for (std::size_t j = 0; j < length; ++j) {
      parts.corners[first + j] = 0.125 * (edge(j) + edge(j + up));
      if (first < size)
        parts.volume[first + j] = widths[axis_theta][angle] * widths[axis_r][ring] * widths[axis_z][j];
    }
  }
  return parts;
}

/// How far two estimates differ: against what stands out of the background, or the value itself if that is
/// less. Tails that fall a millionfold below the mean do not count.
double CellMeans::misfit(int amount, double centre, double mean) const {
  const Scale scale = has_table_ ? Scale{} : scales_[amount];
  const double gap = std::abs(mean - centre), value = std::max(std::abs(centre), std::abs(mean));
  if (!(gap > 1e-12 * value)) return 0;  // round-off
  const double excess =
      std::max({std::abs(centre - scale.background), std::abs(mean - scale.background), scale.excess});
  if (gap < least_ripple * value && gap < 0.25 * excess) return 0;
  return gap / std::min(excess, std::max(value, 1e-6 * scale.excess));
}

/// From the values at the corners, and on a small grid at those and the centres of its cells' parts.
std::vector<double> CellMeans::rough_means(const Faces& faces, const Parts& cells) const {
  if (probes_ == 1) return cells.corners;
  const auto amounts = static_cast<int>(cells.centre.size() / cells.size());
  std::vector<double> rough(cells.centre.size());
  const Parts fine = sample(divided(faces, probes_));
  for (std::size_t n = 0; n < fine.size(); ++n) {
    const Triple at = fine.place(n);
    const std::size_t cell =
        (at[2] / probes_ * cells.middles.r.size() + at[0] / probes_) * cells.middles.z.size() +
        at[1] / probes_;
    for (int amount = 0; amount < amounts; ++amount) {
      const std::size_t from = amount * fine.size() + n;
      rough[amount * cells.size() + cell] +=
          0.5 * (fine.corners[from] + fine.centre[from]) * fine.volume[n] / cells.volume[cell];
    }
  }
  return rough;
}

/// The errors of a hump that spans a few cells cancel, unless the axis or a side cuts it.
bool CellMeans::centres_keep_integrals() const {
  const Faces faces = faces_of(grid_.box());
  const Parts cells = sample(faces);
  const std::vector<double> rough = rough_means(faces, cells);
  for (std::size_t amount = 0; amount < scales_.size(); ++amount) {
    double lost = 0, worst = 0, peak = 0;
    for (std::size_t n = 0, at = amount * cells.size(); n < cells.size(); ++n, ++at) {
      const double gap = rough[at] - cells.centre[at];
      if (!(std::abs(gap) <= 0.25 * std::abs(cells.centre[at]))) return false;
      lost += gap * cells.volume[n];
      worst = std::max(worst, std::abs(gap));
      peak = std::max(peak, std::abs(cells.centre[at] - scales_[amount].background));
    }
    if (worst > 0.25 * peak || std::abs(lost) > tolerated_loss * scales_[amount].excess * volume_)
      return false;
  }
  return true;
}

std::vector<double> CellMeans::integrate(Faces cell) const {
  // A jump on a face belongs to neither cell.
  for (std::vector<double>& ends : cell)
    ends = {std::lerp(ends[0], ends[1], 1e-9), std::lerp(ends[0], ends[1], 1 - 1e-9)};
  std::vector<double> sums;  // over the parts that are finished
  double volume = 0;
  std::vector<Faces> open{cell};
  for (int level = 0; !open.empty(); ++level) {
    std::vector<Faces> faces;
    std::vector<Parts> all;
    std::vector<std::vector<double>> values;
    std::vector<double> estimate = sums;
    for (const Faces& box : std::exchange(open, {})) {
      faces.push_back(divided(box, level == 0 ? std::max(probes_, branching) : branching));
      const Parts& parts = all.emplace_back(sample(faces.back()));
      std::vector<double>& own = values.emplace_back(parts.centre);
      if (integrand_.carried) std::ranges::copy(integrand_.carried(parts.middles), std::back_inserter(own));
      estimate.resize(own.size() / parts.size());
      for (std::size_t n = 0; n < own.size(); ++n)
        estimate[n / parts.size()] += own[n] * parts.volume[n % parts.size()];
      if (level == 0) volume = std::accumulate(parts.volume.begin(), parts.volume.end(), 0.0);
    }
    // The parts that are divided further are taken out again.
    sums = estimate;
    for (std::size_t box = 0; box < all.size() && level < deepest_level; ++box) {
      const Parts& parts = all[box];
      for (std::size_t n = 0; n < parts.size(); ++n) {
        bool is_rough = false;
        for (std::size_t amount = 0, at = n; amount < scales_.size(); ++amount, at += parts.size()) {
          const Scale& scale = scales_[amount];
          const double whole =
              std::max(scale.excess * volume_, std::abs(estimate[amount] - scale.background * volume));
          is_rough =
              is_rough ||
              (std::abs(parts.corners[at] - parts.centre[at]) * parts.volume[n] > accuracy_ * whole &&
               misfit(static_cast<int>(amount), parts.centre[at], parts.corners[at]) > tolerated_misfit);
        }
        if (!is_rough) continue;
        Faces& part = open.emplace_back();
        for (int axis = 0; axis < 3; ++axis)
          part[axis] = {faces[box][axis][parts.place(n)[axis]], faces[box][axis][parts.place(n)[axis] + 1]};
        for (std::size_t k = 0; k < sums.size(); ++k)
          sums[k] -= values[box][k * parts.size() + n] * parts.volume[n];
      }
    }
    if (open.size() <= effort_) continue;
    sums = estimate;
    break;
  }
  for (double& sum : sums) sum /= volume;
  return sums;
}

void CellMeans::find(const Box& box, std::span<const double> centres, const Take& take,
                     const Slack& slack) const {
  if (is_resolved_ || box.empty()) return;
  const Faces faces = faces_of(box);
  const Parts cells =
      sample(faces, cells_in(faces) == static_cast<double>(box.cells()) ? centres : centres.first(0));
  const auto amounts = static_cast<int>(cells.centre.size() / cells.size());

  // By what share of its value a cell is off, or 0 if that is tolerated or unknown.
  const auto error = [&](std::size_t n, const double* means, std::size_t stride) {
    double largest = 0;
    for (int amount = 0; amount < amounts; ++amount) {
      const double centre = cells.centre[amount * cells.size() + n], mean = means[amount * stride];
      if (!std::isfinite(centre + mean)) return 0.0;
      if (misfit(amount, centre, mean) > tolerance_) largest = std::max(largest, std::abs(mean / centre - 1));
    }
    return largest;
  };
  std::vector<double> suspicion = rough_means(faces, cells);
#pragma omp parallel for if (cells.size() >= Field::Source::threaded_points)
  for (std::size_t n = 0; n < cells.size(); ++n) suspicion[n] = error(n, &suspicion[n], cells.size());

  for (std::size_t n = 0; n < cells.size(); ++n) {
    if (suspicion[n] == 0) continue;
    // The cells of the box that this one stands for.
    Box alike = box.relative_to(box);
    const Triple at = cells.place(n);
    for (int axis = 0; axis < 3; ++axis)
      alike = varies_[axis] ? alike.with(axis, at[axis], at[axis] + 1) : alike;
    std::vector<double> means;
    for (std::int64_t i = 0; i < alike.cells(); ++i) {
      const auto place = static_cast<std::size_t>(cell_of(Layout::dense(box.sizes()), alike, i).at);
      const double allowed = slack ? slack(place) : 0;
      if (suspicion[n] <= allowed) continue;
      const Cell cell = cell_of({}, alike, i);
      const Triple from{box.begin[0] + cell.r, box.begin[1] + cell.z, box.begin[2] + cell.theta};
      // What is carried may vary along other axes.
      if (means.empty() || integrand_.carried)
        means = integrate(faces_of({from, {from[0] + 1, from[1] + 1, from[2] + 1}}));
      if (error(n, means.data(), 1) > allowed) take(place, means);
    }
  }
}

}  // namespace lantern
