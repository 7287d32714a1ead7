// The Unix socket in the state directory, through which `snowgun` steers a daemon. Its file mode is
// its only guard. A connection carries one command and its answer, each a JSON object.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>

#include "control/os/files.h"

namespace snowgun {

struct AdminCommand {
  std::string name;
  bool dry_run = false;
  std::map<std::string, std::string> arguments;

  [[nodiscard]] bool only_reads() const {
    return name == "leases" || name == "streams" || name == "whose";
  }
};

class CommandSocket {
 public:
  // Returns the text to show, or throws Error. Several may run at once, so that a command which
  // waits holds up no other.
  using Handler = std::function<std::string(const AdminCommand&)>;

  // The caller must hold the directory's lock.
  CommandSocket(const Path& state_dir, Handler handler);
  CommandSocket(const CommandSocket&) = delete;
  CommandSocket& operator=(const CommandSocket&) = delete;
  ~CommandSocket();

 private:
  void run(const std::stop_token& stop) const;
  void serve(const File& connection) const;

  Path path_;
  Handler handler_;
  File listener_;
  std::jthread thread_;
};

// Whether one is listening there, that this user may steer.
bool has_daemon(const Path& state_dir);

// Returns what the daemon's handler returned, or throws what it threw.
std::string send_command(const Path& state_dir, const AdminCommand& command);

}  // namespace snowgun
