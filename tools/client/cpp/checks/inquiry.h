// Learns one server's identity from questions that ride at the head of each datagram.
// Invariant: identity() is that of whatever gave the last answers, or null. The server behind an
// address can be replaced between any two datagrams.
#pragma once

#include <optional>
#include <span>

#include "core/protocol/wire.h"
#include "tools/client/cpp/checks/belonging.h"

namespace snowgun {

using LinkQuestions = ClusterSet<6>;

// They are sent in this order, after the question of its cluster that every datagram begins with.
struct Questions {
  bool summary = true;  // of its pool. Without it, no other is asked
  bool describe = false;
  std::uint32_t first_part = 1;  // of the pool
  std::uint32_t parts = 0;
  LinkQuestions links;

  [[nodiscard]] std::size_t size() const noexcept {
    return 1 + (summary ? 1 : 0) + (describe ? 1 : 0) + parts + links.ids().size();
  }
  // Writes size() messages, whose tags count up from `first_tag`.
  void write(std::uint8_t* to, std::uint32_t stream, std::uint64_t first_tag) const noexcept;
};

class Inquiry {
 public:
  // What is not known yet, and enough to notice a change. They leave room for three takes.
  [[nodiscard]] Questions questions(const LinkQuestions& links) const noexcept;
  // The same to go before takes. Once a pool has given ids, those that show their place in it need
  // no question.
  [[nodiscard]] Questions questions_before_takes(const LinkQuestions& links) const noexcept;
  // `ok`, or the refusal that kept the server from saying who it is. `reply` is the whole of one.
  Status read(const Questions& asked, std::span<const Grant> reply) noexcept;

  [[nodiscard]] const Identity* identity() const noexcept { return known_ ? &identity_ : nullptr; }
  // Whether its last answer showed that it lacks `identify`.
  [[nodiscard]] bool cannot_identify() const noexcept { return cannot_identify_; }
  // Whether its whole pool has arrived.
  [[nodiscard]] bool is_complete() const noexcept { return known_ && !next_part_; }

 private:
  // While this stays the same, so does the identity.
  struct Digest {
    ClusterId cluster = ClusterId::none;
    std::uint32_t fingerprint = 0;
    Grant summary;  // with a count of 0 if it gives none
    bool operator==(const Digest&) const = default;
  };

  bool still_holds(const Grant& head, std::span<const Grant> takes) noexcept;
  bool begin(const Digest& digest, const Grant& described) noexcept;
  void read_values(std::span<const Grant> parts) noexcept;
  void read_workers(std::span<const Grant> parts) noexcept;

  bool known_ = false;
  bool cannot_identify_ = false;
  bool has_granted_ = false;   // ids have come in one reply with this digest
  bool pool_changes_ = false;  // ids have come from outside the pool that it had stated
  Identity identity_;
  Digest digest_;
  Grant described_;
  std::optional<std::uint32_t> next_part_;
};

}  // namespace snowgun
