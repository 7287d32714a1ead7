// Sessions of many streams and tenants over one set of sockets, for one thread at a time. They
// share the key and the servers' health. Those of one stream also share the record of whose ids
// were used, which lasts as long as the pool.
#pragma once

#include <map>

#include "tools/client/cpp/net/server_sockets.h"
#include "tools/client/cpp/session/clocks.h"
#include "tools/client/cpp/session/settings.h"

namespace snowgun {

class SessionPool {
 public:
  // What a member holds between calls, if the pool's options allow prefetching.
  enum class Caching : std::uint8_t { none, leftovers, ahead };

  // It must end before its pool does.
  class Member : public Session {
   public:
    // Throws Error past the bound on streams.
    Member(SessionPool& pool, const std::string& stream, std::uint64_t tenant, Caching caching);
    ~Member();

    // Sends all that is due.
    void send(TimePoint now) noexcept;
    [[nodiscard]] const UsedClusters& used() const noexcept { return *used_; }

    using Session::advance;
    using Session::gather;
    using Session::holds_values;
    using Session::ids_taken;
    using Session::put_back_window;
    using Session::try_take_window;

    // Called when a reply or an error has come for this member, or its ids have been dropped.
    std::function<void()> on_news;

   private:
    friend class SessionPool;

    SessionPool& pool_;
    std::uint32_t stream_;
    const UsedClusters* used_;
    std::optional<std::uint64_t> latest_tag_;
    std::optional<std::size_t> awaited_server_;
  };

  // Every member gets these options, but for its own stream, tenant and prefetching.
  SessionPool(const ServerNames& servers, ClientOptions options);

  // Readable when receive() has something to read.
  int fd() noexcept { return sockets_.fd(); }
  // True if there was anything. It first checks for a jump.
  bool receive(TimePoint now) noexcept;
  // Drops every member's ids if the wall clock has jumped, and then returns true.
  bool check_for_jump() noexcept;
  // As of the last check for a jump.
  [[nodiscard]] WallOffset wall_offset() const noexcept { return wall_offset_; }

  // Any member's deadline may move.
  void set_servers(const ServerNames& servers);
  [[nodiscard]] SharedSettings& shared() const noexcept { return *shared_; }
  [[nodiscard]] const ClientOptions& options() const noexcept { return options_; }

  // The failovers and the servers.
  [[nodiscard]] ClientStatistics statistics() const;
  // For how many streams that server is set aside.
  [[nodiscard]] std::size_t times_set_aside(std::size_t server) const;

 private:
  struct Record {
    std::string stream;
    std::shared_ptr<UsedClusters> used;
    std::size_t members = 0;
  };

  SessionSettings settings_for(const std::string& stream, std::uint64_t tenant, Caching caching);
  void on_error(std::size_t server, int error, TimePoint now) noexcept;

  ClientOptions options_;
  std::shared_ptr<SharedSettings> shared_;
  ServerSockets sockets_;
  WallOffset wall_offset_ = WallOffset::now();
  std::map<std::uint32_t, Record> records_;  // by the name on the wire, as servers know them
  std::vector<Member*> members_;
  // A session's tags count up from a random number. So a reply is for the member whose latest tag
  // is the first at or above its own.
  std::map<std::uint64_t, Member*> by_latest_tag_;
};

}  // namespace snowgun
