// What a command's own file includes. A command is a type, and a line in table.cpp:
//
//   struct CountCommand {
//     bool json = false;
//
//     static CommandInfo info() { return {.words = "count", .summary = "Count the streams"}; }
//     Arguments arguments() { return {{"--json", &json, "Print an object"}}; }  // if it has any
//     std::string run(const StoreContext& context) const;  // context.h has the other kinds
//   };
//   template AdminCommand make_command<CountCommand>();
#pragma once

#include <memory>

#include "control/commands/table.h"

namespace snowgun {

inline constexpr const char* force_help = "Go on where a refusal says that this allows it";

template <class Type, class Context>
CommandRun<Context> bind_run(const std::shared_ptr<Type>& typed,
                             std::string (Type::*run)(const Context&) const) {
  return [typed, run](const Context& context) { return (*typed.*run)(context); };
}

template <class Type>
AdminCommand make_command() {
  // `run` keeps it, and with it the values that the arguments point to.
  const auto typed = std::make_shared<Type>();
  AdminCommand command{.info = Type::info(), .run = bind_run(typed, &Type::run)};
  if constexpr (requires { typed->arguments(); }) command.arguments = typed->arguments();
  if constexpr (requires { typed->follow(Path()); })
    command.follow = [typed](const Path& state_dir) { return typed->follow(state_dir); };
  return command;
}

}  // namespace snowgun
