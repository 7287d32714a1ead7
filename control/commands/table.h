// The operator's commands, as the command line, the socket and the daemon all know them.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "control/commands/arguments.h"
#include "control/commands/context.h"

namespace snowgun {

// What must be in the state directory before a command may run, if the store is a file. With either
// of the last two it may make a store, so the host's state must be readable if there is any.
enum class Needs : std::uint8_t {
  store,
  stated_place,  // the operator has named the directory, or a daemon has used it
  nothing,
};

struct CommandInfo {
  std::string words;    // as they are typed: "store recover"
  std::string summary;  // without one, the command line does not have it
  std::vector<std::string> examples;
  Effect effect = Effect::reads;
  Needs needs = Needs::store;
  bool changes_copies = false;  // of a file store, which others may only read
  std::string sent_as;          // its name on the socket, if that is not its words

  [[nodiscard]] const std::string& name() const { return sent_as.empty() ? words : sent_as; }
};

// Returns the text to show, or throws Error.
template <class Context>
using CommandRun = std::function<std::string(const Context&)>;

// A command, with the values of its arguments.
struct AdminCommand {
  CommandInfo info;
  Arguments arguments;
  std::variant<CommandRun<DaemonContext>, CommandRun<StoreContext>, CommandRun<HostContext>,
               CommandRun<LocalContext>>
      run;
  // If set, the CLI calls it with the state directory once it has shown the text, and shows more.
  std::function<std::string(const Path&)> follow;
  bool dry_run = false;

  // Adds the line that ends a dry run's text.
  [[nodiscard]] std::string with_note(const std::string& text) const {
    return dry_run ? text + "Dry run: nothing was changed.\n" : text;
  }
};

// Each command's own file instantiates it: see command.h.
template <class Type>
AdminCommand make_command();

// In the order of --help. No argument is set.
std::vector<AdminCommand> all_commands();

// Of a first word that commands share, and that is no command itself.
std::string group_summary(const std::string& word);

}  // namespace snowgun
