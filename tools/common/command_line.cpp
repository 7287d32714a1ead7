#include "tools/common/command_line.h"

#include <CLI/CLI.hpp>
#include <span>

#include "core/base/errors.h"
#include "core/base/text.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;
constexpr char literal_mark = '\x01';

// In reverse, as CLI11 wants them. It takes "--" for the end of a subcommand,
// so that word is left out and those after it are marked.
std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments;
  bool literal = false;
  for (const std::string_view word : std::span(argv, argc).subspan(1)) {
    if (word == "--" && !std::exchange(literal, true)) continue;
    arguments.insert(arguments.begin(), std::string(literal ? 1 : 0, literal_mark).append(word));
  }
  return arguments;
}

std::string footer_for(const std::vector<std::string>& examples) {
  return examples.empty() ? "" : "Examples:\n  " + join(examples, "\n  ");
}

template <class Set>
CLI::Option* add(CLI::App& app, const std::string& spec, const std::string& help, Set set) {
  const std::size_t space = spec.find(' ');
  const std::string name = spec.substr(0, space);
  const auto each = [name, set](const CLI::results_t& values) {
    try {
      for (const std::string& value : values)
        set(value.substr(value.starts_with(literal_mark) ? 1 : 0));
    } catch (const ConfigError& error) {
      throw ConfigError("{}: {}", name, error.what());
    }
    return true;
  };
  return app.add_option(name, CLI::callback_t(each), help)
      ->type_name(space == std::string::npos ? "" : spec.substr(space + 1));
}

int parse_and_run(const Program& program, int argc, char** argv,
                  const std::function<void(Command&)>& define) {
  CLI::App app(program.summary, program.name);
  app.footer(footer_for(program.examples));
  app.set_version_flag("--version", program.name + " " SNOWGUN_VERSION);
  app.get_formatter()->column_width(28);
  Action chosen;
  Command root(app, chosen);
  define(root);
  try {
    app.parse(arguments_of(argc, argv));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw ConfigError("{}; see --help", error.what());
  }
  if (!chosen) {
    std::fputs(app.help().c_str(), stderr);
    return exit_usage;
  }
  const int status = chosen();
  flush_output();
  return status;
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::vector<std::string>& examples) {
  app_->require_subcommand(0, 1);
  return {*app_->add_subcommand(name, summary)->footer(footer_for(examples)), *chosen_};
}

Command& Command::option(const std::string& spec, std::string& target, const std::string& help) {
  add(*app_, spec, help, [&](const std::string& value) { target = value; })->default_str(target);
  return *this;
}

Command& Command::option(const std::string& spec, std::optional<std::string>& target,
                         const std::string& help) {
  add(*app_, spec, help, [&](const std::string& value) { target = value; });
  return *this;
}

Command& Command::option(const std::string& spec, std::vector<std::string>& target,
                         const std::string& help) {
  CLI::Option* option =
      add(*app_, spec, help, [&](const std::string& value) { target.push_back(value); });
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (!spec.starts_with('-')) option->expected(0, -1)->allow_extra_args();
  return *this;
}

Command& Command::option(const std::string& spec, Nanos& target, const std::string& help) {
  add(*app_, spec, help, [&](const std::string& value) {
    target = parse_duration(value);
  })->default_str(format_duration(target));
  return *this;
}

Command& Command::required(const std::string& spec, std::string& target, const std::string& help) {
  add(*app_, spec, help, [&](const std::string& value) { target = value; })->required();
  return *this;
}

Command& Command::number(const std::string& spec, std::uint64_t& target, const std::string& help,
                         std::uint64_t least, std::uint64_t most) {
  const auto set = [&target, least, most](const std::string& value) {
    target = parse_count(value, least, most);
  };
  add(*app_, spec, help, set)
      ->default_str(target == 0 || target > most ? "" : std::to_string(target));
  return *this;
}

Command& Command::flag(const std::string& name, bool& target, const std::string& help) {
  app_->add_flag_callback(
      name, [&] { target = true; }, help);
  return *this;
}

void Command::action(Action action) {
  // A subcommand's callback comes before its parent's, and wins.
  app_->callback([chosen = chosen_, action = std::move(action)] {
    if (!*chosen) *chosen = action;
  });
}

int run_program(const Program& program, int argc, char** argv,
                const std::function<void(Command&)>& define) noexcept {
  try {
    return parse_and_run(program, argc, argv, define);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", program.name.c_str(),
                 without_controls(without_secrets(error.what())).c_str());
    return exit_status_for(error);
  }
}

int exit_status_for(const std::exception& error) noexcept {
  return dynamic_cast<const ConfigError*>(&error) != nullptr ? exit_usage : exit_failed;
}

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::string digits(trim(text));
  std::erase(digits, '_');
  std::optional<std::uint64_t> zeroes = 0;
  if (const std::size_t at = digits.find_first_of("eEkKMG"); at != std::string::npos && at > 0) {
    const std::string unit = lower(digits.substr(at));
    zeroes = unit == "k"             ? 3
             : unit == "m"           ? 6
             : unit == "g"           ? 9
             : unit.starts_with('e') ? to_unsigned(unit.substr(1))
                                     : std::nullopt;
    digits.resize(at);
  }
  const auto value =
      zeroes && *zeroes < 20 ? to_unsigned(digits + std::string(*zeroes, '0')) : std::nullopt;
  if (!value || *value < least || *value > most) {
    throw ConfigError("{} is not a whole number from {} to {}", quote(text), least, most);
  }
  return *value;
}

}  // namespace snowgun
