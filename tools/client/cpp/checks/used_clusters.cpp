#include "tools/client/cpp/checks/used_clusters.h"

#include <algorithm>

namespace snowgun {

LinkQuestions UsedClusters::links_to_ask(const Inquiry& server) const noexcept {
  LinkQuestions links;
  const Identity* identity = server.identity();
  for (const Identity& used : clusters_) {
    const auto mismatch = identity != nullptr ? find_mismatch(*identity, used) : std::nullopt;
    if (identity == nullptr || (mismatch && mismatch->is_overlap())) links.add(used.traits.cluster);
  }
  return links;
}

Verdict UsedClusters::judge(const Inquiry& server, const LinkQuestions& asked) const noexcept {
  if (server.cannot_identify()) return Mismatch{Mismatch::Reason::unidentified};
  const Identity* identity = server.identity();
  if (identity == nullptr) return Undecided{};
  bool undecided = false;
  for (const Identity& used : clusters_) {
    const auto mismatch = find_mismatch(*identity, used);
    if (mismatch && (!mismatch->is_overlap() || asked.contains(used.traits.cluster)))
      return *mismatch;
    undecided =
        undecided || mismatch || (!server.is_complete() && must_stay_apart(*identity, used));
  }
  if (undecided) return Undecided{};
  if (place_of(*identity) == max_used_clusters)
    return Mismatch{Mismatch::Reason::too_many_clusters, identity->traits};
  return Belongs{};
}

// Servers that belong have one description already, except in a counter's start and step.
std::size_t UsedClusters::place_of(const Identity& server) const noexcept {
  const Traits& own = server.traits;
  const auto found = std::ranges::find_if(clusters_, [&](const Identity& used) {
    return used.traits.cluster == own.cluster && used.traits.values.start == own.values.start &&
           used.traits.values.step == own.values.step;
  });
  return found - clusters_.begin();
}

void UsedClusters::add(const Identity& server) noexcept {
  if (place_of(server) < clusters_.size()) return extend(server);
  if (clusters_.size() < max_used_clusters) clusters_.push_back(server);
}

void UsedClusters::extend(const Identity& server) noexcept {
  const std::size_t place = place_of(server);
  if (place == clusters_.size()) return;
  Identity& used = clusters_[place];
  used.traits.values.max = std::max(used.traits.values.max, server.traits.values.max);
  for (const WorkerRange interval : server.workers.intervals()) used.workers.add(interval);
  for (const ClusterId link : server.links.ids()) used.links.add(link);
}

void UsedClusters::add_workers_of(const Run& run, const Identity& server) noexcept {
  const std::size_t place = place_of(server);
  const auto* layout = std::get_if<Layout>(&server.traits.description);
  if (place == clusters_.size() || layout == nullptr) return;
  std::optional<std::uint32_t> last;
  for (std::uint32_t i = 0; i < run.count; ++i) {
    const std::uint32_t worker = layout->decompose(run[i]).worker;
    if (worker != last) clusters_[place].workers.add({worker, 1});
    last = worker;
  }
}

}  // namespace snowgun
