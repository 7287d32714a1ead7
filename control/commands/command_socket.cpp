#include "control/commands/command_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <future>
#include <list>
#include <nlohmann/json.hpp>

#include "control/os/ticker.h"

namespace snowgun {
namespace {

using Json = nlohmann::json;

constexpr const char* socket_name = "admin.sock";
constexpr std::size_t max_command_size = 4096;
constexpr std::size_t max_commands_at_once = 16;
constexpr std::size_t max_answer_size = 64 << 20;
constexpr Nanos transfer_patience = 2s;

// A socket's path may have only 107 bytes, so it is reached through the directory's descriptor.
template <class Call>
int at_socket(const Path& state_dir, const File& socket, Call call) {
  const File directory(open(state_dir.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return -1;
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::string path = fmt::format("/proc/self/fd/{}/{}", directory.get(), socket_name);
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

void set_timeout(const File& socket, Nanos patience) {
  const timeval limit{patience / 1s, 0};
  setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

// If it fails, the other end finds no whole object, and says so.
void send_object(const File& socket, const Json& object) {
  const std::string text = object.dump(-1, ' ', false, Json::error_handler_t::replace);
  send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
  shutdown(socket.get(), SHUT_WR);
}

}  // namespace

CommandSocket::CommandSocket(const Path& state_dir, Handler handler)
    : path_(state_dir / socket_name),
      handler_(std::move(handler)),
      listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  unlink(path_.c_str());
  // Nobody can connect before listen(), and by then the mode is set.
  if (!listener_ || at_socket(state_dir, listener_, bind) != 0 || chmod(path_.c_str(), 0600) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    throw FileError("make the socket", path_);
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void CommandSocket::run(const std::stop_token& stop) const {
  const std::stop_callback wake(stop, [this] { shutdown(listener_.get(), SHUT_RDWR); });
  std::list<std::future<void>> running;
  while (!stop.stop_requested()) {
    const auto connection =
        std::make_shared<File>(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!*connection) {
      pause_for(100ms, stop);
      continue;
    }
    running.remove_if(
        [](const auto& each) { return each.wait_for(0s) == std::future_status::ready; });
    const auto answer = [this, connection, stop] { serve(File(connection->release()), stop); };
    try {
      if (running.size() < max_commands_at_once)
        running.push_back(std::async(std::launch::async, answer));
      else
        answer();
    } catch (const std::system_error&) {
      answer();  // there is no room for another thread
    }
  }
}

CommandSocket::~CommandSocket() { unlink(path_.c_str()); }

void CommandSocket::serve(const File& connection, const std::stop_token& stop) const {
  set_timeout(connection, transfer_patience);
  // What has been sent can still be read, and answered.
  const std::stop_callback wake(stop, [&] { shutdown(connection.get(), SHUT_RD); });
  try {
    const Json request = Json::parse(read_all(connection, "the command", max_command_size));
    const CommandRequest command{request.at("name"), request.at("dry_run"),
                                 request.at("arguments")};
    send_object(connection, {{"text", handler_(command)}});
  } catch (const ConfigError& error) {
    send_object(connection, {{"error", error.what()}, {"usage", true}});
  } catch (const std::exception& error) {
    send_object(connection, {{"error", error.what()}, {"usage", false}});
  }
}

DaemonPresence daemon_in(const Path& state_dir) {
  const File probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (at_socket(state_dir, probe, connect) == 0 || errno == EAGAIN) return DaemonPresence::running;
  return errno == EACCES ? DaemonPresence::closed_to_us : DaemonPresence::absent;
}

std::string send_command(const Path& state_dir, const CommandRequest& request, Nanos patience) {
  const File connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  set_timeout(connection, patience);
  if (at_socket(state_dir, connection, connect) != 0) {
    const int error = errno;
    throw Error("cannot reach a daemon in {}: {}; {}", state_dir.string(), error_text(error),
                error == EACCES ? "run this as the daemon's user, or as root"
                                : "start it, or name its directory with --state-dir");
  }
  send_object(
      connection,
      {{"name", request.name}, {"dry_run", request.dry_run}, {"arguments", request.arguments}});
  Json answer;
  try {
    answer =
        Json::parse(read_all(connection, "the daemon's answer", max_answer_size), nullptr, false);
  } catch (const FileError& error) {
    throw Error("{}; the command may yet be carried out", error.what());
  }
  if (!answer.is_object()) throw Error("the daemon stopped before it answered");
  if (answer.contains("text")) return answer["text"];
  if (answer.value("usage", false)) throw ConfigError("{}", answer.value("error", ""));
  throw Error("{}", answer.value("error", ""));
}

}  // namespace snowgun
