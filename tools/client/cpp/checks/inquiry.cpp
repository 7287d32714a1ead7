#include "tools/client/cpp/checks/inquiry.h"

#include <algorithm>

namespace snowgun {
namespace {

// Most pools have one part or two, so the first datagram keeps its room for takes.
constexpr std::uint32_t parts_at_first = 8;
constexpr std::uint32_t parts_in_a_page = 20;
// A server with more is taken to use every worker.
constexpr std::uint32_t most_parts = 4096;

// `bad_request` is how a server says that it has no such part.
bool withholds(const Grant& answer) noexcept {
  return answer.status != Status::ok && answer.status != Status::bad_request;
}

}  // namespace

void Questions::write(std::uint8_t* to, std::uint32_t stream,
                      std::uint64_t first_tag) const noexcept {
  std::size_t written = 0;
  const auto ask = [&](Operation operation, std::uint64_t argument) {
    write_request(to + written * message_size,
                  {operation, 0, first_tag + written, argument, stream});
    ++written;
  };
  ask(Operation::identify, identify_part::cluster);
  if (summary) ask(Operation::identify, identify_part::pool_summary);
  if (describe) ask(Operation::describe, 0);
  for (std::uint32_t i = 0; i < parts; ++i) ask(Operation::identify, first_part + i);
  for (const ClusterId other : links.ids()) ask(Operation::identify, identify_part::link_to(other));
}

Questions Inquiry::questions(const LinkQuestions& links) const noexcept {
  if (!known_) return {.describe = true, .parts = parts_at_first, .links = links};
  return {.describe = digest_.summary.count == 0,
          .first_part = next_part_.value_or(1),
          .parts = next_part_ ? parts_in_a_page : 0,
          .links = links};
}

Questions Inquiry::questions_before_takes(const LinkQuestions& links) const noexcept {
  const bool brief = is_complete() && has_granted_ && !pool_changes_ && links.ids().empty() &&
                     !std::holds_alternative<CodeShape>(identity_.traits.description);
  return brief ? Questions{.summary = false} : questions(links);
}

Status Inquiry::read(const Questions& asked, std::span<const Grant> reply) noexcept {
  const auto answers = reply.first(asked.size());
  cannot_identify_ = answers.front().status == Status::bad_request;
  if (cannot_identify_) {
    known_ = false;
    return Status::ok;
  }
  if (const auto refusal = std::ranges::find_if(answers, withholds); refusal != answers.end())
    return refusal->status;
  std::size_t at = 0;
  const Grant head = answers[at++];
  if (head.value < least_cluster_id) return Status::no_lease;
  if (!asked.summary) {
    known_ = is_complete() && still_holds(head, reply.subspan(at));
    return Status::ok;
  }
  const Grant summary = answers[at++];
  const Grant described = asked.describe ? answers[at++] : described_;
  const auto parts = answers.subspan(at, asked.parts);
  const auto links = answers.subspan(at + asked.parts);

  const Digest digest{ClusterId{head.value}, head.step, summary.count > 0 ? summary : Grant{}};
  if (!known_ || digest != digest_ || described != described_) {
    known_ = false;
    const bool from_the_start = asked.first_part == 1 && asked.parts > 0;
    if (!asked.describe || !from_the_start) return Status::ok;
    if (!begin(digest, described)) return Status::bad_request;
  }
  has_granted_ = has_granted_ ||
                 std::ranges::count(reply.subspan(asked.size()), Status::ok, &Grant::status) > 0;
  if (!parts.empty() && asked.first_part == next_part_) {
    if (std::holds_alternative<Layout>(identity_.traits.description)) {
      read_workers(parts);
    } else {
      read_values(parts);
    }
  }
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (links[i].status == Status::ok && links[i].count > 0)
      identity_.links.add(asked.links.ids()[i]);
  }
  return Status::ok;
}

bool Inquiry::still_holds(const Grant& head, std::span<const Grant> takes) noexcept {
  if (ClusterId{head.value} != digest_.cluster || head.step != digest_.fingerprint) return false;
  const bool covered = std::ranges::all_of(takes, [&](const Grant& each) {
    return each.status != Status::ok || identity_.covers(each);
  });
  pool_changes_ = pool_changes_ || !covered;
  return covered;
}

bool Inquiry::begin(const Digest& digest, const Grant& described) noexcept {
  const auto description =
      described.status == Status::ok ? read_description(described) : std::nullopt;
  if (!description) return false;
  identity_ = {.traits = {*description, digest.cluster, digest.fingerprint}};
  digest_ = digest;
  described_ = described;
  next_part_ = 1;
  known_ = true;
  has_granted_ = false;
  return true;
}

// A part that is missing leaves the widest guess in place.
void Inquiry::read_values(std::span<const Grant> parts) noexcept {
  Progression& values = identity_.traits.values;
  const Grant& first = parts[identify_part::counter_start_and_step - 1];
  const Grant& last = parts[identify_part::counter_max - 1];
  if (first.status == Status::ok) values = {first.value, first.step};
  if (last.status == Status::ok) values.max = last.value;
  next_part_.reset();
}

void Inquiry::read_workers(std::span<const Grant> parts) noexcept {
  std::uint32_t part = next_part_.value_or(1);
  next_part_.reset();
  for (const Grant& interval : parts) {
    if (interval.status != Status::ok || interval.value > UINT32_MAX || part > most_parts)
      return identity_.workers.add({0, UINT32_MAX});
    identity_.workers.add({static_cast<std::uint32_t>(interval.value), interval.count});
    if (interval.count == 0 || part++ == digest_.summary.count) return;
  }
  next_part_ = part;
}

}  // namespace snowgun
