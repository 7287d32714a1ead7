// What every program's command line shares: --help with examples, --version, and the exit statuses.
// It wraps CLI11, whose header is then compiled once.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/times.h"

namespace CLI {
class App;
}

namespace snowgun {

// Returns the exit status. A thrown ConfigError gives 2, and any other exception 1.
using Action = std::function<int()>;

class Command {
 public:
  Command(CLI::App& app, Action& chosen) : app_(&app), chosen_(&chosen) {}

  Command subcommand(const std::string& name, const std::string& summary,
                     const std::vector<std::string>& examples = {});

  // `spec` is a name and what to call its value, "--stream NAME"; or for arguments, just "ID".
  // The targets must outlive the parsing: see keep().
  Command& option(const std::string& spec, std::string& target, const std::string& help);
  Command& option(const std::string& spec, std::optional<std::string>& target,
                  const std::string& help);
  Command& option(const std::string& spec, std::vector<std::string>& target,
                  const std::string& help);
  Command& option(const std::string& spec, Nanos& target, const std::string& help);
  Command& required(const std::string& spec, std::string& target, const std::string& help);
  Command& number(const std::string& spec, std::uint64_t& target, const std::string& help,
                  std::uint64_t least = 0, std::uint64_t most = UINT64_MAX);
  Command& flag(const std::string& name, bool& target, const std::string& help);

  void action(Action action);

  // Makes a command's options, which live as long as its action, and runs `run` on them.
  template <class Options>
  Options& keep(int (*run)(const Options&)) {
    auto options = std::make_shared<Options>();
    action([options, run] { return run(*options); });
    return *options;
  }

 private:
  CLI::App* app_;
  Action* chosen_;
};

struct Program {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
};

int run_program(const Program& program, int argc, char** argv,
                const std::function<void(Command&)>& define) noexcept;

int exit_status_for(const std::exception& error) noexcept;

// Reads "1000000", "1_000_000", "1e6" or "1M". Throws ConfigError.
std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);

}  // namespace snowgun
