// The clusters whose ids of one stream have been used, and whether a server belongs with them.
// Invariant: nothing is forgotten, even in a fork. Once it is full, any further cluster is refused.
#pragma once

#include <snowgun/session.h>

#include <variant>
#include <vector>

#include "tools/client/cpp/checks/belonging.h"
#include "tools/client/cpp/checks/inquiry.h"

namespace snowgun {

struct Belongs {};
struct Undecided {};  // the server must be asked more
using Verdict = std::variant<Belongs, Undecided, Mismatch>;

class UsedClusters {
 public:
  // From then on it does not allocate.
  void reserve() { clusters_.reserve(max_used_clusters); }

  // The clusters to ask the server about: those that it overlaps, or any if it is not known yet.
  [[nodiscard]] LinkQuestions links_to_ask(const Inquiry& server) const noexcept;
  // `asked` are the links that it has just answered for.
  [[nodiscard]] Verdict judge(const Inquiry& server, const LinkQuestions& asked) const noexcept;

  // These three are for a server that has just been found to belong.
  // Its ids are about to be used.
  void add(const Identity& server) noexcept;
  // If its cluster has been used, that cluster's pool and links grow to take in the server's.
  void extend(const Identity& server) noexcept;
  // The workers of these ids stand in for the part of its pool that has not arrived yet.
  void add_workers_of(const Run& run, const Identity& server) noexcept;

  [[nodiscard]] bool empty() const noexcept { return clusters_.empty(); }
  [[nodiscard]] std::span<const Identity> clusters() const noexcept { return clusters_; }

 private:
  // Where its cluster is; past the end if that has not been used.
  [[nodiscard]] std::size_t place_of(const Identity& server) const noexcept;

  std::vector<Identity> clusters_;
};

}  // namespace snowgun
