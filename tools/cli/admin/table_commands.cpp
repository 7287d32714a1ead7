// Puts the commands of control/commands/table.cpp on the command line.
#include <list>
#include <map>

#include "control/commands/route.h"
#include "core/base/match.h"
#include "tools/cli/admin/commands.h"
#include "tools/common/output.h"

namespace snowgun {
namespace {

struct CommandOnLine {
  AdminCommand command;
  // All share it, so that its flags may also come before a second word.
  std::shared_ptr<ConfigSource> source;
  // Arguments that are taken as text, and the steps that then convert them.
  std::list<std::optional<std::string>> texts;
  std::vector<std::function<void()>> conversions;
};

int run_from_line(const CommandOnLine& given) {
  for (const auto& convert : given.conversions) convert();
  const StatePlace place = find_state_dir(*given.source);
  write_output(route_command(given.command, *given.source, place,
                             [](const std::string& text) { complain("warning: " + text); }));
  flush_output();
  if (given.command.follow) write_output(given.command.follow(place.path));
  return 0;
}

void add_argument(Command& line, CommandOnLine& given, const Argument& argument) {
  const auto add_converted = [&](auto* value, auto convert) {
    std::optional<std::string>& text = given.texts.emplace_back();
    line.option(argument.spec, text, argument.help);
    given.conversions.emplace_back([&text, value, convert] {
      if (text) *value = convert(*text);
    });
  };
  match(
      argument.value, [&](bool* flag) { line.flag(argument.spec, *flag, argument.help); },
      [&](std::string* text) { line.required(argument.spec, *text, argument.help); },
      [&](std::optional<std::uint64_t>* number) {
        add_converted(number,
                      [](const std::string& text) { return parse_count(text, 0, INT64_MAX); });
      },
      [&](std::optional<Path>* path) {
        add_converted(path, [](const std::string& text) { return absolute(Path(text)); });
      },
      [&](auto* other) { line.option(argument.spec, *other, argument.help); });
}

void add_arguments(Command& line, CommandOnLine& given) {
  ConfigSource& source = *given.source;
  if (std::holds_alternative<CommandRun<DaemonContext>>(given.command.run)) {
    line.option("--state-dir DIR", source.state_dir,
                "The daemon's (default: ~/.local/state/snowgun, or /var/lib/snowgun)")
        .option("--config FILE", source.file, "Take the directory from this configuration");
  } else {
    line.option("--config FILE", source.file, "A daemon's configuration, which names the store")
        .option("--state-dir DIR", source.state_dir, "The daemon's state directory");
  }
  if (given.command.info.effect == Effect::changes)
    line.flag("--dry-run", given.command.dry_run, "Only say what would happen");
  for (const Argument& argument : given.command.arguments) add_argument(line, given, argument);
}

// Its examples are those of its commands.
Command add_group(Command& program, const std::string& word,
                  const std::vector<AdminCommand>& commands) {
  std::vector<std::string> examples;
  for (const AdminCommand& each : commands) {
    if (each.info.words.starts_with(word + ' '))
      examples.insert(examples.end(), each.info.examples.begin(), each.info.examples.end());
  }
  return program.subcommand(word, group_summary(word), examples);
}

}  // namespace

void add_table_commands(Command& program) {
  const std::vector<AdminCommand> commands = all_commands();
  const auto source = std::make_shared<ConfigSource>();
  std::map<std::string, Command> added;  // by their words
  for (const AdminCommand& command : commands) {
    const CommandInfo& info = command.info;
    if (info.summary.empty()) continue;
    const std::size_t space = info.words.find(' ');
    const bool is_alone = space == std::string::npos;
    const std::string first = info.words.substr(0, space);
    if (!is_alone && !added.contains(first))
      added.emplace(first, add_group(program, first, commands));
    Command line = is_alone ? program.subcommand(first, info.summary, info.examples)
                            : added.at(first).subcommand(info.words.substr(space + 1), info.summary,
                                                         info.examples);
    added.emplace(info.words, line);
    CommandOnLine& given = line.keep(run_from_line);
    given = {command, source};
    add_arguments(line, given);
  }
}

}  // namespace snowgun
