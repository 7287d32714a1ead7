#include "tools/client/cpp/net/server_names.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/protocol/wire.h"
#include "tools/client/cpp/net/resolve.h"

namespace snowgun {

ServerNames::ServerNames(const std::vector<std::string>& names) {
  if (names.empty()) throw Error("no server is named");
  for (const std::string& name : names)
    entries_.push_back({HostAndPort::parse(name, default_port)});
  resolve_again();
}

bool ServerNames::resolve_again() {
  bool changed = false;
  for (Entry& entry : entries_) {
    try {
      std::vector<Endpoint> found = resolve(entry.name.text());
      // A name server may rotate its answers, which is no reason to move.
      if (std::ranges::is_permutation(found, entry.endpoints)) continue;
      entry.endpoints = std::move(found);
      changed = true;
    } catch (const Error& error) {
      failure_ = error.what();
    }
  }
  return changed;
}

const ServerNames& ServerNames::with_an_address() const {
  if (std::ranges::all_of(entries_, [](const Entry& each) { return each.endpoints.empty(); }))
    throw Error("{}", failure_);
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
