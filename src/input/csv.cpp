#include "input/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "input/limits.hpp"
#include "input/text.hpp"

namespace lantern::input {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::string_view delimiters = ",;\t| ";  // a blank stands for any run of blanks and tabs
constexpr std::string_view comment_marks = "#%!";
constexpr std::size_t absent = std::string_view::npos;

/// A row that starts with a spreadsheet's #N/A or #DIV/0! must not pass for a comment, and be lost.
bool starts_with_error(std::string_view line) {
  const std::size_t end = line.find_first_not_of("#ABCDEFGHIJKLMNOPQRSTUVWXYZ/0!?\"");
  if (end == absent || delimiters.find(line[end]) == absent || line[0] != '#') return false;
  const std::size_t next = line.find_first_not_of(" \t\"", end + 1);
  const bool word = is_letter(line[1]) || (line.starts_with("###") && line[end] != ' ');
  return word && next != absent && std::string_view("0123456789+-.#").find(line[next]) != absent;
}

bool is_comment(std::string_view line) {
  const std::size_t start = line.find_first_not_of(" \t\"");
  return start != absent && comment_marks.find(line[start]) != absent &&
         !starts_with_error(line.substr(start));
}

/// After a number, or standing alone, a # starts a comment. In a label like "run #2" it does not.
bool starts_comment(std::string_view line, std::size_t at) {
  if (line[at] != '#' || at == 0 || !is_blank(line[at - 1])) return false;
  const std::size_t before = line.find_last_not_of(" \t", at - 1);
  return line.substr(at).starts_with("# ") || (before != absent && is_digit(line[before]));
}

/// Splits a line, dropping quotes, a trailing comment and trailing empty cells.
void split_cells(std::string_view line, char delimiter, Cells& cells) {
  const auto ends_cell = [&](char c) { return c == delimiter || (delimiter == ' ' && c == '\t'); };
  cells.clear();
  for (std::size_t at = 0; at < line.size();) {
    while (at < line.size() && is_blank(line[at]) && (delimiter == ' ' || line[at] != delimiter)) ++at;
    const std::size_t start = at;
    if (at < line.size() && line[at] == '"') {
      do {
        at = std::min(line.find('"', at + 1), line.size() - 1) + 1;
      } while (at < line.size() && line[at] == '"');
    }
    while (at < line.size() && !ends_cell(line[at]) && !starts_comment(line, at)) ++at;
    std::string_view cell = trim(line.substr(start, at - start));
    if (cell.size() >= 2 && cell.front() == cell.back() && (cell.front() == '"' || cell.front() == '\'')) {
      cell = trim(cell.substr(1, cell.size() - 2));
    }
    cells.push_back(cell);
    at = at < line.size() && line[at] == '#' ? line.size() : at + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

bool is_like_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number[0] != '0' &&
         std::ranges::all_of(number.substr(at + 1), is_digit);
}

/// 2 for the very name, 1 for another capitalisation, a unit after it or an exporter's name for it, else 0.
int likeness(std::string_view title, const Column& column) {
  if (column.name.empty()) return 0;
  if (title == column.name) return 2;
  const std::size_t bracket =
      title.ends_with(')') || title.ends_with(']') ? title.find_first_of("([", column.name.size()) : absent;
  const std::string stem = lower_case(trim(title.substr(0, bracket)));
  if (bracket != absent && column.scale == 1 && !column.unit.empty() &&
      column.role != Column::Role::opacity) {
    const std::string_view unit = title.substr(bracket);
    if (!parse_unit(unit) && unit.find_first_not_of("([- ])") != absent) return 0;
  }
  if (stem == lower_case(column.name)) return 1;
  const std::size_t index =
      column.name.size() == 1 && !column.axis.empty() ? std::string_view("xyz").find(column.name) : absent;
  return static_cast<int>(index != absent &&
                          (stem == column.name + "-coordinate" || stem == fmt::format("points:{}", index) ||
                           stem == fmt::format("points_{}", index)));
}

/// One way to read a line as the header.
struct Header {
  std::size_t line;
  bool commented;
  char delimiter;
  Cells titles;
  std::vector<std::size_t> places{};  // of the wanted columns
};

/// A line of words, which may state units.
struct Note {
  std::size_t line;
  std::string_view text;
  bool under_titles = false;
};

class Reader {
 public:
  Reader(Table& table, const std::vector<Column>& wanted)
      : table_(table), rest_(table.text), wanted_(wanted) {}

  void read() {
    const Header header = find_header();
    check_titles(header);
    table_.columns.resize(wanted_.size());
    table_.delimiter = header.delimiter;
    for (std::size_t place = 0; place < header.titles.size(); ++place) {
      if (std::ranges::count(header.places, place) == 0)
        table_.unused.emplace_back(place, header.titles[place]);
    }
    const bool unit_column = std::ranges::any_of(
        header.titles, [](auto title) { return lower_case(title).find("unit") != absent; });
    for (rest_ = table_.text, number_ = 0; next_line();) {
      if (number_ == header.line) continue;
      if (number_ < header.line || is_comment(line_)) {
        if (notes_.size() < limits::csv_title_lines) notes_.push_back({number_, line_});
        continue;
      }
      split_cells(line_, header.delimiter, cells_);
      if (cells_.empty()) continue;
      if (table_.starts.empty() && !has_number(cells_)) {
        notes_.push_back({.line = number_, .text = line_, .under_titles = true});
        continue;
      }
      if (table_.starts.empty() && unit_column) note_unit_cells(header);
      table_.starts.push_back(line_.data() - table_.text.data());
      read_row(header, table_.columns);
    }
    check_decimal_mark(header);
    for (std::size_t n = 0; n < wanted_.size(); ++n) {
      if (header.places[n] != absent) check_unit(header, header.places[n], wanted_[n]);
    }
  }

 private:
  Error mistake(const std::string& message) const {
    return input_error(fmt::format("{}:{}: {}", table_.name, number_, message));
  }

  bool next_line() {
    if (rest_.empty()) return false;
    line_ = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line_.size() + 1, rest_.size()));
    ++number_;
    if (line_.size() > limits::csv_line_length) {
      throw mistake(fmt::format("the line is longer than the limit of {} characters; write one point on each",
                                limits::csv_line_length));
    }
    return true;
  }

  static bool has_number(const Cells& cells) {
    return std::ranges::any_of(cells,
                               [](auto cell) { return parse_number(cell) || parse_number(cell, ','); });
  }

  /// The header is the line naming the columns that best fits the first row of numbers below it.
  Header find_header() {
    std::vector<Header> candidates;
    while (number_ < limits::csv_title_lines && next_line()) {
      const Header* best = is_comment(line_) ? nullptr : best_fit(candidates);
      if (best != nullptr) return *best;
      add_candidates(candidates);
    }
    if (!candidates.empty()) {
      number_ = candidates.back().line;
      throw mistake("no rows of numbers follow this header; add them, with the same separator");
    }
    throw missing_column();
  }

  const Header* best_fit(const std::vector<Header>& candidates) {
    const Header* best = nullptr;
    int most = -1;
    for (const Header& header : candidates) {
      split_cells(line_, header.delimiter, cells_);
      const auto holds_number = [&](std::size_t place) {
        return place < cells_.size() && has_number({cells_[place]});
      };
      if (std::ranges::none_of(header.places, holds_number)) continue;
      const int fit =
          2 * static_cast<int>(cells_.size() == header.titles.size()) + static_cast<int>(!header.commented);
      if (fit > most || (fit == most && header.line > best->line)) {
        most = fit;
        best = &header;
      }
    }
    return best;
  }

  void add_candidates(std::vector<Header>& candidates) {
    const bool commented = is_comment(line_);
    const std::string_view line =
        commented ? line_.substr(std::min(line_.find_first_not_of(" \t#%!"), line_.size())) : line_;
    Cells widest;
    for (const char delimiter : delimiters) {
      Header header{number_, commented, delimiter, {}};
      split_cells(line, delimiter, header.titles);
      if (header.titles.size() < 2) continue;
      if (widest.empty()) widest = header.titles;
      header.places = places_in(header.titles);
      if (!lacking(header.places) && candidates.size() < most_candidates) candidates.push_back(header);
    }
    // Should no header be found, the last line of words above the numbers was meant as one.
    if (has_number(widest) && !commented && !likely_titles_.empty()) numbers_begun_ = true;
    if (!numbers_begun_ && !widest.empty() && !has_number(widest) && (!commented || likely_commented_)) {
      likely_titles_ = widest;
      likely_line_ = number_;
      likely_commented_ = commented;
    }
  }

  /// A column that the case names is not also taken for a coordinate that it leaves out.
  std::vector<std::size_t> places_in(const Cells& titles) const {
    std::vector<std::size_t> places;
    for (const Column& column : wanted_) {
      const auto best =
          std::ranges::max_element(titles, {}, [&](auto title) { return likeness(title, column); });
      places.push_back(best == titles.end() || likeness(*best, column) == 0 ? absent : best - titles.begin());
    }
    bool cartesian = places[0] == absent;
    for (std::size_t n = 0; n < places.size(); ++n) {
      if (wanted_[n].optional && std::ranges::count(places, places[n]) > 1) places[n] = absent;
      if (wanted_[n].role == Column::Role::cartesian && places[n] == absent) cartesian = false;
    }
    for (std::size_t n = 0; n < places.size(); ++n) {
      if (wanted_[n].role == Column::Role::cartesian && wanted_[n].optional && !cartesian) places[n] = absent;
    }
    return places;
  }

  /// The names of what a header with these places lacks.
  std::optional<std::string> lacking(const std::vector<std::size_t>& places) const {
    std::string any_of;
    for (std::size_t n = 0; n < wanted_.size(); ++n) {
      if (!wanted_[n].optional && places[n] == absent) return shown(wanted_[n].name);
      if (wanted_[n].optional && wanted_[n].role != Column::Role::cartesian)
        any_of += (any_of.empty() ? "" : " or ") + shown(wanted_[n].name);
    }
    return std::ssize(places) - std::ranges::count(places, absent) >= 2 ? std::nullopt
                                                                        : std::optional(any_of);
  }

  Error missing_column() {
    number_ = likely_line_;
    const std::string names = lacking(places_in(likely_titles_)).value_or("");
    if (likely_titles_.empty())
      return mistake(fmt::format("no header names the column {}; add a line of names", names));
    return mistake(fmt::format("no column is named {}; pick from these with `name` or `columns`: {}", names,
                               listed({likely_titles_.begin(), likely_titles_.end()})));
  }

  /// Refuses a header that leaves a doubt about which column is meant.
  void check_titles(const Header& header) {
    number_ = header.line;
    for (std::size_t n = 0; n < wanted_.size(); ++n) {
      const Column& column = wanted_[n];
      const std::size_t place = header.places[n];
      for (std::size_t other = 0; other < header.titles.size(); ++other) {
        const std::string_view title = header.titles[other];
        if (place != absent && other > place &&
            likeness(title, column) == likeness(header.titles[place], column)) {
          throw mistake(fmt::format("two columns are named {}; rename one", shown(title)));
        }
        // Passing over "r (mm)" or "r_m" would silently make the field uniform in r.
        const std::string start = lower_case(title.substr(0, column.name.size() + 1));
        const bool decorated = column.role != Column::Role::cartesian && !cartesian_covers(header, column) &&
                               start.size() > column.name.size() && start.starts_with(column.name) &&
                               std::string_view(" _([/").find(start.back()) != absent;
        if (place == absent && decorated && std::ranges::count(header.places, other) == 0) {
          throw mistake(fmt::format(
              "the column {0} looks like {1}; if it is, add columns: {{{1}: {0}}}, and otherwise rename it",
              shown(title), column.name));
        }
      }
    }
  }

  bool cartesian_covers(const Header& header, const Column& column) const {
    const auto x = std::ranges::find(wanted_, Column::Role::cartesian, &Column::role);
    return x != wanted_.end() && header.places[x - wanted_.begin()] != absent && column.axis != "z";
  }

  void note_unit_cells(const Header& header) {
    for (std::size_t place = 0; place < std::min(cells_.size(), header.titles.size()); ++place) {
      if (lower_case(header.titles[place]).find("unit") != absent) notes_.push_back({number_, cells_[place]});
    }
  }

  /// The unit in a column's title, or in its place in a row of units, holds before any in a line of prose.
  void check_unit(const Header& header, std::size_t place, const Column& column) {
    const std::string_view title = header.titles[place];
    bool stated = false;
    const auto check = [&](std::string_view unit, std::size_t line, std::string_view more = "") {
      if (unit.find_first_not_of("-=1()[] ") == absent) return;
      stated = true;
      number_ = line;
      if (const auto wrong = unit_mistake(title, unit, column)) throw mistake(*wrong + std::string(more));
    };
    check(unit_in_title(title, column), header.line);
    std::vector<Note> prose;
    for (const Note& note : notes_) {
      std::string_view text = note.text.substr(
          is_comment(note.text) ? std::min(note.text.find_first_not_of(" \t#%!"), note.text.size()) : 0);
      if (lower_case(text).starts_with("units:")) text.remove_prefix(text.find(':') + 1);
      split_cells(text, header.delimiter, cells_);
      const auto units = std::ranges::count_if(
          cells_, [](auto cell) { return parse_unit(cell) || cell.find_first_not_of("-1()[] ") == absent; });
      const bool aligned =
          cells_.size() == header.titles.size() ||
          (header.delimiter != ' ' && cells_.size() > 1 && cells_.size() < header.titles.size());
      if (note.under_titles || (aligned && 2 * units > std::ssize(cells_))) {
        if (place < cells_.size() && (note.under_titles || parse_unit(cells_[place])))
          check(cells_[place], note.line);
      } else {
        prose.push_back(note);
      }
    }
    if (stated) return;
    for (const Note& note : prose)
      check(unit_in_prose(note.text, title, header.titles, column), note.line,
            ", or put its own unit in its title");
  }

  void read_row(const Header& header, Columns& columns) {
    const bool surplus = cells_.size() > header.titles.size();
    if (surplus || (header.delimiter == ' ' && cells_.size() < header.titles.size())) {
      throw mistake(
          fmt::format("the row has {} cells but the header has {}; {}", cells_.size(), header.titles.size(),
                      header.delimiter == ',' ? "with decimal commas, separate columns by semicolons"
                                              : "give each column one name and one value"));
    }
    for (std::size_t n = 0; n < wanted_.size(); ++n) {
      const std::size_t place = header.places[n];
      if (place != absent)
        columns[n].push_back(number(place < cells_.size() ? cells_[place] : "", wanted_[n]));
    }
  }

  double number(std::string_view cell, const Column& column) {
    const char mark = cell.find(',') != absent ? ',' : '.';
    const auto value = parse_number(cell, mark);
    if (!value) {
      throw mistake(
          fmt::format("{} in the column {} is not a finite number; write one with no unit or thousands "
                      "separator, or remove the row",
                      cell.empty() ? "an empty cell" : shown(cell), shown(column.name)));
    }
    if (cell.find(mark) == absent) return *value;
    if (mark_ != 0 && mark != mark_) {
      throw mistake(
          fmt::format("{} has a '{}' where earlier numbers have a '{}'; use one decimal mark and no "
                      "thousands separators",
                      shown(cell), mark, mark_));
    }
    if (mark_ == 0) first_marked_ = {number_, cell};
    mark_ = mark;
    all_like_thousands_ = all_like_thousands_ && is_like_thousands(cell, mark);
    return *value;
  }

  /// 1,234 is a decimal only if another number shows it. Beside semicolons the same goes for 1.234.
  void check_decimal_mark(const Header& header) {
    if (mark_ == 0 || !all_like_thousands_ || (mark_ == '.' && header.delimiter != ';')) return;
    number_ = first_marked_.first;
    throw mistake(
        fmt::format("the '{}' in {} may mark decimals or thousands; remove it if thousands, and "
                    "otherwise add a 0 to the end of this number",
                    mark_, shown(first_marked_.second)));
  }

  static constexpr std::size_t most_candidates = 32;

  Table& table_;
  std::string_view rest_, line_;
  std::size_t number_ = 0;
  const std::vector<Column>& wanted_;
  Cells cells_, likely_titles_;
  std::vector<Note> notes_;
  std::size_t likely_line_ = 1;
  bool likely_commented_ = true, numbers_begun_ = false;
  char mark_ = 0;  // the decimal mark met so far
  std::pair<std::size_t, std::string_view> first_marked_;
  bool all_like_thousands_ = true;
};

}  // namespace

std::string_view Table::cell(std::size_t row, std::size_t place) const {
  const std::string_view rest = std::string_view(text).substr(starts[row]);
  Cells cells;
  split_cells(rest.substr(0, rest.find('\n')), delimiter, cells);
  return place < cells.size() ? cells[place] : "";
}

std::size_t Table::line(std::size_t row) const {
  return 1 + std::count(text.begin(), text.begin() + starts[row], '\n');
}

Table parse_csv(std::string text, const std::string& name, const std::vector<Column>& wanted) {
  Table table{.name = name, .text = std::move(text)};
  Reader(table, wanted).read();
  return table;
}

Table read_csv(const std::filesystem::path& file, const std::vector<Column>& wanted) {
  return parse_csv(read_text(file, limits::csv_mebibytes), file.string(), wanted);
}

}  // namespace lantern::input
