// What a client knows of one stream: whose ids it has used, and whether they are still good.
// Invariant: ids are used only from a reply that shows its server to belong with all of `used`.
#pragma once

#include "tools/client/cpp/cache/origins.h"
#include "tools/client/cpp/checks/used_clusters.h"
#include "tools/client/cpp/supply/shape.h"

namespace snowgun {

class Record {
 public:
  struct Reading {
    Status status = Status::ok;  // or the refusal that kept the server from saying who it is
    Verdict verdict = Undecided{};
    const Identity* identity = nullptr;
  };

  Record(Link& link, const std::string& name)
      : shape(name), origins(link), link_(link), stream_(crc32c(name)) {}

  // From then on it does not allocate, until the servers change.
  void reserve();
  void forget(const Server& server) noexcept;

  // It has the questions that the server must answer, alone or before takes.
  Flight flight_to(Server& server, bool before_takes, TimePoint now) noexcept;
  Reading read(const Flight& flight, std::span<const Grant> answers, TimePoint now) noexcept;
  // For the ids of a reply that was just found to belong. Nothing if they are already obsolete.
  std::optional<OriginId> use(const Flight& flight, std::span<const Grant> answers) noexcept;

  // The server that is next to be asked questions alone, and when.
  [[nodiscard]] std::pair<Server*, TimePoint> next_probe(bool call_waits) const noexcept;
  [[nodiscard]] const Mismatch* why_set_aside(const Server& server) const noexcept;
  [[nodiscard]] std::vector<SetAsideServer> set_aside() const;
  [[nodiscard]] const UsedClusters& used() const noexcept { return used_; }

  Shape shape;
  Origins origins;

 private:
  // Of a server that has been asked.
  struct Standing {
    const Server* server;
    std::optional<Mismatch> set_aside;
    bool has_more_to_say = false;  // its pool or its links are still to be asked for
    TimePoint probed_at = long_ago;
    Inquiry inquiry;
  };

  [[nodiscard]] const Standing* find(const Server& server) const noexcept;
  Standing& standing_of(const Server& server) noexcept;
  Verdict judge(Standing& standing, const Flight& flight) noexcept;
  void take_back(Standing& standing) noexcept;

  Link& link_;
  std::uint32_t stream_;  // by which servers know it
  UsedClusters used_;
  std::vector<Standing> standings_;
};

}  // namespace snowgun
