#include "tools/client/cpp/net/names.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/protocol/wire.h"
#include "tools/client/cpp/net/resolve.h"
#include "tools/client/cpp/process/threads.h"

namespace snowgun {

ServerNames::ServerNames(const std::vector<std::string>& names) {
  if (names.empty()) throw Error("no server is named");
  for (const std::string& name : names) {
    Entry& entry = entries_.emplace_back(Entry{HostAndPort::parse(name, default_port)});
    if (const auto address = IpAddress::parse(entry.name.host))
      entry.endpoints = {{*address, entry.name.port}};
  }
}

ServerNames ServerNames::resolved() const {
  ServerNames names = *this;
  for (Entry& entry : names.entries_) {
    try {
      std::vector<Endpoint> found = resolve(entry.name.text());
      // A name server may rotate its answers, which is no reason to move.
      if (!std::ranges::is_permutation(found, entry.endpoints)) entry.endpoints = std::move(found);
    } catch (const Error& error) {
      names.failure_ = error.what();
    }
  }
  return names;
}

std::future<ServerNames> ServerNames::resolve_in_a_thread() const {
  std::packaged_task<ServerNames()> task([names = *this] { return names.resolved(); });
  auto result = task.get_future();
  start_thread("snowgun-names", std::move(task)).detach();
  return result;
}

void ServerNames::learn_from(const ServerNames& known) {
  for (Entry& entry : entries_) {
    for (const Entry& other : known.entries_) {
      if (other.name.text() == entry.name.text()) entry.endpoints = other.endpoints;
    }
  }
}

bool ServerNames::has_an_address() const noexcept {
  return std::ranges::any_of(entries_, [](const Entry& each) { return !each.endpoints.empty(); });
}

const ServerNames& ServerNames::with_an_address() const {
  if (!has_an_address()) throw Error("{}", failure_);
  return *this;
}

bool ServerNames::can_change() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& each) { return !IpAddress::parse(each.name.host); });
}

bool ServerNames::all_resolve() const noexcept {
  return std::ranges::none_of(entries_, [](const Entry& each) { return each.endpoints.empty(); });
}

std::vector<ServerAddress> ServerNames::addresses() const {
  std::vector<ServerAddress> all;
  const auto add = [&](ServerAddress address) {
    if (std::ranges::count(all, address.name, &ServerAddress::name) == 0)
      all.push_back(std::move(address));
  };
  for (const Entry& entry : entries_) {
    if (entry.endpoints.empty()) add({entry.name.text()});
    for (const Endpoint& endpoint : entry.endpoints) add({endpoint.text(), endpoint});
  }
  return all;
}

std::vector<std::string> ServerNames::texts() const {
  std::vector<std::string> names;
  for (ServerAddress& address : addresses()) names.push_back(std::move(address.name));
  return names;
}

}  // namespace snowgun
