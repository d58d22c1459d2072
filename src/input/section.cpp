#include "input/section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "input/limits.hpp"
#include "input/text.hpp"

namespace lantern::input {

using Kind = Node::Kind;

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

Section::Section(Reading& reading, Node* node, std::string path, const Block& block)
    : reading_(&reading), node_(node), path_(std::move(path)), blocks_{&block} {
  if (!block.has_variants) {
    check_keys();
  } else if (const std::string selector(block.keys.front().name); !has(selector)) {
    // The key that picks the variant is read first, so a slip in it must be found first.
    const auto slip = std::ranges::find_if(
        node_->children, [&](const Node& child) { return nearest(child.key, {selector}).has_value(); });
    if (slip == node_->children.end()) return;
    fail(slip->key, "unknown key; " + suggest(slip->key, {selector}));
    slip->key = selector;
  }
}

void Section::extend(const std::vector<const Block*>& blocks) {
  blocks_.insert(blocks_.end(), blocks.begin(), blocks.end());
  check_keys();
}

void Section::check_keys() {
  std::vector<std::string> known;
  for (const Block* block : blocks_) {
    for (const Key& key : block->keys) known.emplace_back(key.name);
  }
  std::erase_if(node_->children, [&](const Node& child) {
    return child.kind == Kind::removed && std::ranges::count(known, child.key) > 0;
  });
  std::set<std::string> present;
  for (const Node& child : node_->children) present.insert(child.key);
  std::map<std::string, int> seen;
  for (Node& child : node_->children) {
    if (reading_->mistakes.size() > limits::mistakes) return;
    const std::string where = path(child.key);
    if (const auto [first, fresh] = seen.emplace(child.key, child.line); !fresh) {
      reading_->fail(child.line, where,
                     fmt::format("repeated key, first on line {}; keep one", first->second));
    } else if (std::ranges::count(known, child.key) > 0) {
      reading_->result.origins[where] = reading_->origin(child.line);
    } else if (child.kind == Kind::empty && !nearest(child.key, known)) {
      reading_->fail(child.line, where,
                     "unknown key without a value; put a blank after each colon, quote formulas that have "
                     "commas, and write numbers with a decimal point");
    } else {
      reading_->fail(child.line, where, "unknown key; " + suggest(child.key, known));
      // Reading on as if it were spelt right spares the user a second message, that the key is missing.
      const auto meant = nearest(child.key, known);
      if (meant && child.kind != Kind::removed && present.insert(*meant).second) child.key = *meant;
    }
  }
}

bool Section::is(std::string_view name, std::string_view word) const {
  const Node* node = given(name);
  if (node == nullptr || lower_case(node->text) != word) return false;
  record(name, std::string(word));
  return true;
}

const Key& Section::key(std::string_view name) const {
  for (const Block* block : blocks_) {
    const auto found = std::ranges::find(block->keys, name, &Key::name);
    if (found != block->keys.end()) return *found;
  }
  throw std::logic_error("the schema lacks " + path(name));
}

std::string Section::path(std::string_view name) const {
  return fmt::format("{}{}{}", path_, path_.empty() || name.empty() ? "" : ".", name);
}

void Section::record(std::string_view name, const std::string& setting) const {
  reading_->result.settings[path(name)] = setting;
}

void Section::fail(std::string_view name, const std::string& message) const {
  const Node* node = name.empty() ? nullptr : given(name);
  reading_->fail((node != nullptr ? node : node_)->line, path(name), message);
}

void Section::keep_one_of(std::string_view first, std::string_view second) {
  if (!has(first) || !has(second)) return;
  const bool first_set = given(first)->line == 0;
  if (first_set == (given(second)->line == 0))
    fail(second, fmt::format("{} is given too; keep one of them", first));
  node_->erase(given(second)->line == 0 ? first : second);
}

Node* Section::value(std::string_view name) {
  const Key& entry = key(name);
  if (Node* node = given(name)) return node;
  if (entry.fallback == required) {
    fail(name, entry.type == Type::choice ? "missing; add it, as one of: " + listed(split(entry.choices, ' '))
                                          : fmt::format("missing; add it ({})", entry.meaning));
  }
  if (entry.fallback == required || entry.fallback.empty()) return nullptr;
  Node& node = node_->children.emplace_back(Node{.line = node_->line, .key = std::string(name)});
  if (entry.type != Type::section) {
    node.kind = Kind::scalar;
    node.text = entry.fallback;
  }
  return &node;
}

std::optional<std::string> Section::scalar(std::string_view name) {
  const Node* node = value(name);
  if (node == nullptr) return std::nullopt;
  if (node->kind == Kind::scalar && !node->text.empty()) return node->text;
  fail(name, node->children.empty() ? "has no value; give one, or remove the key"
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

std::optional<int> Section::integer(std::string_view name) {
  const auto value = number(name);
  return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

std::optional<std::vector<double>> Section::numbers(std::string_view name) {
  const Node* node = value(name);
  if (node == nullptr) return std::nullopt;
  return attempt(name, [&]() -> std::optional<std::vector<double>> {
    const auto is_scalar = [](const Node& child) { return child.kind == Kind::scalar; };
    if (node->kind != Kind::list || !std::ranges::all_of(node->children, is_scalar)) {
      throw input_error("takes a list of numbers; write it like [0, 0.5, 1]");
    }
    std::vector<double> values;
    std::string setting;
    for (const Node& child : node->children) {
      const auto value = reading_->number(child.text);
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
  reading_->result.settings.erase(path(name));  // a case may move between machines; its data stand for it
  return attempt(name, [&]() -> std::optional<std::filesystem::path> {
    const std::filesystem::path file = reading_->folder / *written;
    require_file(file);
    auto& inputs = reading_->result.inputs;
    if (std::ranges::count(inputs, file) == 0) inputs.push_back(file);
    return file;
  });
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

std::optional<Section> Section::enter(Node& node, const std::string& path, const Block& block) const {
  if (node.kind == Kind::empty) node.kind = Kind::map;
  if (node.kind != Kind::map) {
    const std::string_view example =
        node.kind == Kind::scalar && block.has_variants ? std::string_view(node.text) : "...";
    reading_->fail(node.line, path,
                   fmt::format("takes keys, not a value or list; write it like {{{}: {:.20}}}",
                               block.keys.front().name, example));
    return std::nullopt;
  }
  reading_->result.origins[path] = reading_->origin(node.line);
  return Section(*reading_, &node, path, block);
}

std::optional<Section> Section::section(std::string_view name, const Block* block) {
  Node* node = value(name);
  if (node == nullptr) return std::nullopt;
  return enter(*node, path(name), block != nullptr ? *block : *key(name).block);
}

std::vector<Section> Section::entries(std::string_view name) {
  std::vector<Section> sections;
  Node* node = value(name);
  if (node == nullptr) return sections;
  if (node->kind != Kind::list) {
    if (auto lone = section(name)) sections.push_back(std::move(*lone));
  } else if (node->children.size() > limits::list_entries) {
    fail(name, fmt::format("has more than the limit of {} entries; use fewer", limits::list_entries));
  } else {
    int index = 0;
    for (Node& child : node->children) {
      auto entry = enter(child, fmt::format("{}.{}", path(name), index++), *key(name).block);
      if (entry) sections.push_back(std::move(*entry));
    }
  }
  return sections;
}

}  // namespace lantern::input
