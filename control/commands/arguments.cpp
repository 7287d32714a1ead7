#include "control/commands/arguments.h"

#include <algorithm>

#include "core/base/match.h"
#include "core/base/text.h"

namespace snowgun {
namespace {

using ArgumentText = std::optional<std::string>;

std::string socket_key(const Argument& argument) {
  if (!argument.sent_as.empty()) return argument.sent_as;
  std::string key = lower(argument.spec.substr(0, argument.spec.find(' ')));
  key.erase(0, key.find_first_not_of('-'));
  std::ranges::replace(key, '-', '_');
  return key;
}

ArgumentText write_argument(const Argument& argument) {
  return match(
      argument.value, [](bool* flag) { return *flag ? ArgumentText("") : std::nullopt; },
      [](std::string* text) { return ArgumentText(*text); },
      [](std::optional<std::string>* text) { return *text; },
      [&](std::vector<std::string>* texts) {
        for (const std::string& text : *texts) {
          if (text.empty() || text.find('\n') != std::string::npos)
            throw ConfigError("{}: {} is not one line", argument.spec, quote(text));
        }
        return texts->empty() ? std::nullopt : ArgumentText(join(*texts, "\n"));
      },
      [](std::optional<std::uint64_t>* number) {
        return *number ? ArgumentText(std::to_string(**number)) : std::nullopt;
      },
      [](std::optional<Path>* path) {
        return *path ? ArgumentText((*path)->string()) : std::nullopt;
      },
      [](Nanos* span) { return ArgumentText(std::to_string(span->count())); });
}

void read_argument(const std::string& text, const Argument& argument) {
  const auto require = [&](bool is_sound) {
    if (!is_sound) throw ConfigError("{} cannot be {}", argument.spec, quote(text));
  };
  const auto as_number = [&] {
    const std::uint64_t number = to_unsigned(text).value_or(UINT64_MAX);
    require(number <= INT64_MAX);
    return number;
  };
  match(
      argument.value,
      [&](bool* flag) {
        require(text.empty());
        *flag = true;
      },
      [&](std::vector<std::string>* texts) {
        for (const std::string_view line : split(text, "\n")) texts->emplace_back(line);
      },
      [&](std::optional<std::uint64_t>* number) { *number = as_number(); },
      [&](Nanos* span) { *span = Nanos(as_number()); }, [&](auto* other) { *other = text; });
}

}  // namespace

ArgumentTexts write_arguments(const Arguments& arguments) {
  ArgumentTexts texts;
  for (const Argument& argument : arguments) {
    if (ArgumentText text = write_argument(argument))
      texts[socket_key(argument)] = std::move(*text);
  }
  return texts;
}

void read_arguments(ArgumentTexts texts, const Arguments& arguments) {
  for (const Argument& argument : arguments) {
    if (const auto given = texts.extract(socket_key(argument))) {
      read_argument(given.mapped(), argument);
    } else if (std::holds_alternative<std::string*>(argument.value)) {
      throw ConfigError("{} is required", argument.spec);
    }
  }
  if (!texts.empty()) {
    throw ConfigError("this daemon does not know the argument {}; restart it, to upgrade it",
                      quote(texts.begin()->first));
  }
}

}  // namespace snowgun
