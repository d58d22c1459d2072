#include "input/section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>

#include "input/limits.hpp"
#include "input/text.hpp"

namespace lantern::input {

using YAML::Node;

std::string Reading::origin(int line) const { return line > 0 ? fmt::format("{}:{}", file, line) : "--set"; }

void Reading::fail(int line, const std::string& key, const std::string& message) {
  if (!faulty.insert(key).second) return;
  const std::string label = origin(line) + ": " + key + ": ";
  mistakes.emplace_back(line, message.starts_with(label) ? message : label + message);
}

std::optional<Formula> Reading::formula(const std::string& text, Variation allowed) {
  Formula formula = parse_formula(text, constants, allowed);
  for (const auto& [name, value] : formula.constants) {
    if (std::isnan(value)) return std::nullopt;
    used_constants.insert(name);
  }
  return formula;
}

std::optional<double> Reading::number(const std::string& text) {
  // In a case file 1.0-103 is a subtraction, not a number as Fortran prints it.
  const bool sum = text.find_first_of("+-", 1) < text.find_first_of("eEdD");
  if (const auto plain = parse_number(text); plain && !sum) return plain;
  const auto parsed = formula(text, {});
  if (!parsed) return std::nullopt;
  const Lattice anywhere{{0}, {0}, {0}};
  const double value = parsed->source->values(anywhere)[0];
  if (!std::isfinite(value)) throw input_error(parsed->source->explain_gap(anywhere));
  return value;
}

Section::Section(Reading& reading, const Node& node, std::string path, const Block& block)
    : reading_(&reading), node_(node), path_(std::move(path)) {
  for (const Key& key : block.keys) keys_.push_back(&key);
  if (!block.has_variants) check_keys();
}

std::optional<int> Section::variant() {
  const std::string_view selector = keys_[0]->name;
  const auto chosen = choice(selector);
  if (!chosen) return std::nullopt;
  for (const Key* key : std::vector(keys_)) {
    if (key->type != Type::variant ||
        std::ranges::count(split(key->choices, ' '), lower_case(given(selector).Scalar())) == 0)
      continue;
    for (const Key& added : key->block->keys) keys_.push_back(&added);
  }
  check_keys();
  return chosen;
}

void Section::check_keys() {
  std::vector<std::string> known;
  for (const Key* key : keys_) {
    if (key->type != Type::variant) known.emplace_back(key->name);
  }
  for (const std::string& name : known) {
    if (has(name) && given(name).IsNull() && line_of(given(name)) == 0) Node(node_).remove(name);  // by --set
  }
  std::map<std::string, int> seen;
  for (const auto& entry : node_) {
    if (reading_->mistakes.size() > limits::mistakes) return;
    const std::string &name = entry.first.Scalar(), where = path(name);
    const int line = line_of(entry.second);
    if (const auto [first, fresh] = seen.emplace(name, line); !fresh) {
      reading_->fail(line, where, fmt::format("repeated key, first on line {}; keep one", first->second));
    } else if (std::ranges::count(known, name) > 0) {
      reading_->result.origins[where] = reading_->origin(line);
    } else if (const auto meant = nearest(name, known); meant || !entry.second.IsNull() || line == 0) {
      reading_->fail(line, where, "unknown key; " + suggest(name, known));
      if (meant && !has(*meant))
        reading_->faulty.insert(path(*meant));  // spares a message that it is missing
    } else {
      reading_->fail(line, where,
                     "unknown key without a value; quote formulas that have commas, and write numbers with a "
                     "decimal point");
    }
  }
}

bool Section::is(std::string_view name, std::string_view word) const {
  if (!has(name) || lower_case(given(name).Scalar()) != word) return false;
  record(name, std::string(word));
  return true;
}

const Key& Section::key(std::string_view name) const {
  if (const auto found = std::ranges::find(keys_, name, &Key::name); found != keys_.end()) return **found;
  throw std::logic_error("the schema lacks " + path(name));
}

std::string Section::path(std::string_view name) const {
  return fmt::format("{}{}{}", path_, path_.empty() || name.empty() ? "" : ".", name);
}

void Section::record(std::string_view name, const std::string& setting) const {
  reading_->result.settings[path(name)] = setting;
}

void Section::fail(std::string_view name, const std::string& message) const {
  reading_->fail(line_of(has(name) ? given(name) : node_), path(name), message);
}

void Section::fail_for_lack_of(const std::vector<std::string>& names, const std::string& message) const {
  for (const auto& entry : node_) {
    const std::string& name = entry.first.Scalar();
    if (nearest(name, names)) return fail(name, "unknown key; " + suggest(name, names));
  }
  fail(names[0], message);
}

void Section::keep_one_of(std::string_view first, std::string_view second) {
  if (!has(first) || !has(second)) return;
  const bool first_set = line_of(given(first)) == 0, second_set = line_of(given(second)) == 0;
  if (first_set == second_set) fail(second, fmt::format("{} is given too; keep one of them", first));
  Node(node_).remove(std::string(second_set ? first : second));
}

Node Section::value(std::string_view name) {
  const Key& entry = key(name);
  if (has(name) || entry.fallback.empty()) return given(name);
  if (entry.fallback != required) {
    const Node fallback =
        entry.type == Type::section ? Node(YAML::NodeType::Map) : Node(std::string(entry.fallback));
    Node(node_).force_insert(std::string(name), at_line(fallback, line_of(node_)));
  } else if (entry.type == Type::choice) {
    fail_for_lack_of({std::string(name)}, "missing; add it, as one of: " + listed(split(entry.choices, ' ')));
  } else {
    fail(name, fmt::format("missing; add it ({})", entry.meaning));
  }
  return given(name);
}

void Section::fall_back_on(std::string_view name, std::string_view word) {
  if (!has(name))
    Node(node_).force_insert(std::string(name), at_line(Node(std::string(word)), line_of(node_)));
}

std::optional<std::string> Section::scalar(std::string_view name) {
  const Node node = value(name);
  if (!node) return std::nullopt;
  if (!node.Scalar().empty()) return node.Scalar();
  fail(name, node.size() == 0 ? "has no value; give one, or remove the key"
                              : "takes a single value, not a list or map; put formulas in quotes");
  return std::nullopt;
}

std::optional<double> Section::number(std::string_view name) {
  const auto text = scalar(name);
  if (!text) return std::nullopt;
  return attempt(name, [&]() -> std::optional<double> {
    auto value = reading_->number(*text);
    if (!value) return std::nullopt;
    if (key(name).type == Type::count) {
      // A formula such as 0.3/0.1 may miss a whole number by round-off.
      if (std::abs(*value - std::rint(*value)) > 1e-6) {
        throw input_error(fmt::format("{} is not a whole number; round it", *value));
      }
      value = std::rint(*value);
    }
    if (!key(name).range.holds(*value)) throw input_error(key(name).range.complaint(*value));
    record(name, fmt::format("{}", *value));
    return value;
  });
}

std::optional<std::vector<double>> Section::numbers(std::string_view name) {
  const Node node = value(name);
  if (!node) return std::nullopt;
  return attempt(name, [&]() -> std::optional<std::vector<double>> {
    if (!node.IsSequence() || !std::all_of(node.begin(), node.end(), std::mem_fn(&Node::IsScalar)))
      throw input_error("takes a list of numbers; write it like [0, 0.5, 1]");
    std::vector<double> values;
    std::string setting;
    for (const Node& entry : node) {
      const auto value = reading_->number(entry.Scalar());
      if (!value) return std::nullopt;
      setting += fmt::format("{}{}", values.empty() ? "" : ", ", *value);
      values.push_back(*value);
    }
    record(name, setting);
    return values;
  });
}

std::optional<std::string> Section::text(std::string_view name) {
  auto text = scalar(name);
  if (text && text->find('\0') != std::string::npos) fail(name, "holds a null character; remove it");
  if (text) record(name, *text);
  return text;
}

std::optional<std::filesystem::path> Section::input_file(std::string_view name) {
  const auto written = text(name);
  if (!written) return std::nullopt;
  return attempt(name, [&]() -> std::optional<std::filesystem::path> {
    const std::filesystem::path file = reading_->folder / *written;
    require_file(file);
    auto& inputs = reading_->result.inputs;
    const auto place = std::ranges::find(inputs, file) - inputs.begin();
    if (place == std::ssize(inputs)) inputs.push_back(file);
    record(name, fmt::format("input file {}", place));  // a case may move; a checksum stands for each input
    return file;
  });
}

std::string Section::own_name(std::set<std::string>& taken) {
  std::string name = text("name").value_or("");
  if (!is_utf8(name)) fail("name", "has letters in another encoding; save the case as UTF-8");
  if (!taken.insert(name).second) fail("name", shown(name) + " is used twice; give each its own name");
  return name;
}

std::optional<bool> Section::flag_or_auto(std::string_view name) {
  const int chosen = choice(name).value_or(0);
  return chosen > 0 ? std::optional(chosen == 1) : std::nullopt;
}

bool Section::flag(std::string_view name) {
  const std::string word = lower_case(scalar(name).value_or("false"));
  const bool on = word == "true" || word == "yes" || word == "on";
  if (!on && word != "false" && word != "no" && word != "off") {
    fail(name, shown(word) + " is not allowed; write true or false");
  }
  record(name, on ? "true" : "false");
  return on;
}

std::optional<int> Section::choice(std::string_view name) {
  const auto word = scalar(name);
  if (!word) return std::nullopt;
  const std::vector<std::string> choices = split(key(name).choices, ' ');
  const auto found = std::ranges::find(choices, lower_case(*word));
  if (found == choices.end()) {
    fail(name, shown(*word) + " is not allowed; " + suggest(*word, choices));
    return std::nullopt;
  }
  record(name, *found);
  return static_cast<int>(found - choices.begin());
}

std::optional<Section> Section::enter(Node node, const std::string& path, const Block& block) const {
  const int line = line_of(node);
  if (node.IsNull()) node = at_line(Node(YAML::NodeType::Map), line);
  if (!node.IsMap()) {
    reading_->fail(
        line, path,
        fmt::format("takes keys, not a value or list; write it like {{{}: {:.20}}}", block.keys.front().name,
                    node.IsScalar() && block.has_variants ? node.Scalar() : "..."));
    return std::nullopt;
  }
  reading_->result.origins[path] = reading_->origin(line);
  return Section(*reading_, node, path, block);
}

std::optional<Section> Section::section(std::string_view name, const Block* block) {
  const Node node = value(name);
  return node ? enter(node, path(name), block != nullptr ? *block : *key(name).block) : std::nullopt;
}

std::vector<Section> Section::entries(std::string_view name) {
  std::vector<Section> sections;
  const Node node = value(name);
  if (!node || !node.IsSequence()) {
    if (auto lone = section(name)) sections.push_back(*lone);
  } else if (node.size() > limits::list_entries) {
    fail(name, fmt::format("has more than the limit of {} entries; use fewer", limits::list_entries));
  } else {
    for (std::size_t n = 0; n < node.size(); ++n) {
      if (auto entry = enter(node[n], fmt::format("{}.{}", path(name), n), *key(name).block))
        sections.push_back(*entry);
    }
  }
  return sections;
}

}  // namespace lantern::input
