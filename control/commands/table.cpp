#include "control/commands/table.h"

#include <map>

namespace snowgun {

// Outside any function or unnamed namespace, so that each line also declares its type.
// clang-format off
constexpr AdminCommand (*command_table[])() = {
    make_command<struct DrainCommand>,
    make_command<struct CountRequestsCommand>,
    make_command<struct ReloadCommand>,
    make_command<struct ResumeCommand>,
    make_command<struct ClockAcceptCommand>,
    make_command<struct LeasesCommand>,
    make_command<struct WhoseCommand>,
    make_command<struct AdvanceCommand>,
    make_command<struct ForgetCommand>,
    make_command<struct StoreInitCommand>,
    make_command<struct StoreAdoptCommand>,
    make_command<struct StoreMovedCommand>,
    make_command<struct StoreRecoverCommand>,
    make_command<struct StoreAccountedCommand>,
    make_command<struct StreamsCommand>,
    make_command<struct StreamsCreateCommand>,
    make_command<struct StreamsRetireCommand>,
};
// clang-format on

std::vector<AdminCommand> all_commands() {
  std::vector<AdminCommand> commands;
  for (const auto make : command_table) commands.push_back(make());
  return commands;
}

std::string group_summary(const std::string& word) {
  std::map<std::string, std::string> summaries{
      {"clock", "Settle a clock fault"}, {"store", "Set up the store, move to it, or repair it"}};
  return summaries[word];
}

}  // namespace snowgun
