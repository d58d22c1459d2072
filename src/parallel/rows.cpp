#include "parallel/rows.hpp"

#include "parallel/mpi.hpp"

namespace lantern {
namespace {

constexpr int rows_tag = 30000;  // clear of the halos'

/// `count` runs of `length` doubles, `stride` apart. As one item, it may hold more than 2^31 values.
MPI_Datatype rows_type(std::int64_t count, int length, int stride) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(static_cast<int>(count), length, stride, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  return type;
}

}  // namespace

WholeRows join_rows(const World& world, const Decomposition& split, std::span<const double> values) {
  const int parts = split.ranks()[axis_z];
  const Triple position = split.position(world.rank());
  const auto rank_of = [&](int part) {
    return split.rank_at({position[axis_r], part, position[axis_theta]});
  };
  const int mine = position[axis_z];
  const int length = split.box(world.rank()).size(axis_z);
  const int full_length = split.box(rank_of(parts - 1)).end[axis_z];
  const auto first_row = [&](int part) { return std::ssize(values) / length * part / parts; };
  const auto row_count = [&](int part) { return first_row(part + 1) - first_row(part); };

  WholeRows rows{first_row(mine), std::vector<double>(row_count(mine) * full_length)};
  for (int shift = 0; shift < parts; ++shift) {
    const int to = (mine + shift) % parts, from = (mine + parts - shift) % parts;
    const Box source = split.box(rank_of(from));
    MPI_Datatype sent = rows_type(row_count(to), length, length);
    MPI_Datatype received = rows_type(row_count(mine), source.size(axis_z), full_length);
    double* place = rows.values.empty() ? nullptr : &rows.values[source.begin[axis_z]];
    MPI_Sendrecv(values.data() + first_row(to) * length, 1, sent, rank_of(to), rows_tag, place,
                 place != nullptr ? 1 : 0, received, rank_of(from), rows_tag, comm(world), MPI_STATUS_IGNORE);
    MPI_Type_free(&sent);
    MPI_Type_free(&received);
  }
  return rows;
}

}  // namespace lantern
