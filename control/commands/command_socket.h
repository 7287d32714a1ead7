// The Unix socket in the state directory, through which `snowgun` steers a daemon. Its file mode is
// its only guard. A connection carries one command and its answer, each a JSON object.
#pragma once

#include <functional>
#include <string>
#include <thread>

#include "control/commands/arguments.h"

namespace snowgun {

struct CommandRequest {
  // Among the arguments: the store that the sender's file names.
  static constexpr const char* store_key = "store";

  std::string name;
  bool dry_run = false;
  ArgumentTexts arguments;
};

class CommandSocket {
 public:
  // Returns the text to show, or throws Error. Several may run at once, so that a command which
  // waits holds up no other.
  using Handler = std::function<std::string(const CommandRequest&)>;

  // The caller must hold the directory's lock.
  CommandSocket(const Path& state_dir, Handler handler);
  CommandSocket(const CommandSocket&) = delete;
  CommandSocket& operator=(const CommandSocket&) = delete;
  ~CommandSocket();

 private:
  void run(const std::stop_token& stop) const;
  void serve(const File& connection, const std::stop_token& stop) const;

  Path path_;
  Handler handler_;
  File listener_;
  std::jthread thread_;
};

enum class DaemonPresence : std::uint8_t { absent, running, closed_to_us };
DaemonPresence daemon_in(const Path& state_dir);

// Returns what the daemon's handler returned, or throws what it threw.
std::string send_command(const Path& state_dir, const CommandRequest& request, Nanos patience);

}  // namespace snowgun
