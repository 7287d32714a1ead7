#include "tools/client/cpp/net/session_pool.h"

#include "core/base/crc32c.h"
#include "core/ids/stream.h"

namespace snowgun {
namespace {

// Only a stream that has given ids keeps its record, so made-up names cannot fill them.
constexpr std::size_t most_records = 2 * max_streams;
// Many members may have asked at once, and a socket's buffer holds only so many replies.
constexpr int most_reads = 64;

std::uint64_t first_tag_of(ConstBytes datagram) noexcept {
  return load<std::uint64_t>(&datagram[8]);
}

}  // namespace

SessionPool::Member::Member(SessionPool& pool, const std::string& stream, std::uint64_t tenant,
                            Caching caching)
    : Session(pool.settings_for(stream, tenant, caching), std::nullopt),
      pool_(pool),
      stream_(crc32c(stream)),
      used_(pool.records_.at(stream_).used.get()) {
  pool_.members_.push_back(this);
  ++pool_.records_.at(stream_).members;
}

SessionPool::Member::~Member() {
  std::erase(pool_.members_, this);
  if (latest_tag_) pool_.by_latest_tag_.erase(*latest_tag_);
  const auto record = pool_.records_.find(stream_);
  if (--record->second.members == 0 && used_->empty()) pool_.records_.erase(record);
}

void SessionPool::Member::send(TimePoint now) noexcept {
  // Each failure makes its server avoided, so this ends.
  while (const auto datagram = next_datagram(now)) {
    if (latest_tag_) pool_.by_latest_tag_.erase(*latest_tag_);
    latest_tag_ = first_tag_of(datagram->bytes);
    pool_.by_latest_tag_[*latest_tag_] = this;
    awaited_server_ = datagram->server;
    // The error may be one that an earlier datagram met, of any member.
    if (const int error = pool_.sockets_.send(*datagram); error != 0)
      pool_.on_error(datagram->server, error, now);
  }
}

SessionPool::SessionPool(const ServerNames& servers, ClientOptions options)
    : options_(std::move(options)),
      shared_(std::make_shared<SharedSettings>(servers.texts(), options_)),
      sockets_(servers.addresses(), options_.flows) {}

SessionSettings SessionPool::settings_for(const std::string& stream, std::uint64_t tenant,
                                          Caching caching) {
  const std::uint32_t name = crc32c(stream);
  if (!records_.contains(name)) {
    if (records_.size() == most_records)
      throw Error("{} streams have been served; restart the program to serve more", most_records);
    records_[name] = {stream, std::make_shared<UsedClusters>(shared_->watch.names().size())};
  }
  SessionSettings settings{options_, shared_, records_.at(name).used};
  settings.options.stream = stream;
  settings.options.tenant = tenant;
  settings.options.prefetch &= caching != Caching::none;
  settings.asks_ahead &= caching == Caching::ahead;
  return settings;
}

bool SessionPool::check_for_jump() noexcept {
  if (!wall_offset_.update()) return false;
  for (Member* member : members_) {
    member->drop_ids();
    if (member->on_news) member->on_news();
  }
  return true;
}

bool SessionPool::receive(TimePoint now) noexcept {
  const bool jumped = check_for_jump();
  const auto on_datagram = [&](std::size_t server, ConstBytes bytes) {
    if (bytes.size() < message_size || by_latest_tag_.empty()) return;
    auto found = by_latest_tag_.lower_bound(first_tag_of(bytes));
    if (found == by_latest_tag_.end()) found = by_latest_tag_.begin();  // its tags have wrapped
    Member& member = *found->second;
    if (found->first == first_tag_of(bytes)) member.awaited_server_.reset();
    member.on_datagram(server, bytes, now);
    if (member.on_news) member.on_news();
  };
  const auto on_socket_error = [&](std::size_t server, int error) { on_error(server, error, now); };
  const int rounds = members_.size() > 1 ? most_reads : 1;
  int round = 0;
  while (round < rounds && sockets_.receive(on_datagram, on_socket_error)) ++round;
  return jumped || round > 0;
}

void SessionPool::on_error(std::size_t server, int error, TimePoint now) noexcept {
  shared_->watch.on_silence(server, error, now);
  for (Member* member : members_) {
    if (member->awaited_server_ != server) continue;
    member->awaited_server_.reset();
    member->on_unreachable(server, error, now);
    if (member->on_news) member->on_news();
  }
}

void SessionPool::set_servers(const ServerNames& servers) {
  const Renumbering renumbering = shared_->watch.set_servers(servers.texts());
  sockets_.set_servers(servers.addresses(), renumbering);
  for (auto& [name, record] : records_) record.used->renumber(renumbering);
  for (Member* member : members_) {
    member->renumber(renumbering);
    if (member->awaited_server_)
      member->awaited_server_ = renumbering.place_of(*member->awaited_server_);
    if (member->on_news) member->on_news();
  }
}

ClientStatistics SessionPool::statistics() const {
  ClientStatistics statistics = shared_->watch.statistics();
  for (const auto& [name, record] : records_)
    note_set_aside(statistics, record.stream, *record.used);
  return statistics;
}

std::size_t SessionPool::times_set_aside(std::size_t server) const {
  return std::ranges::count_if(records_, [&](const auto& entry) {
    return entry.second.used->why_set_aside(server).has_value();
  });
}

}  // namespace snowgun
