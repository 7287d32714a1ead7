#include "core/protocol/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/errors.h"
#include "core/base/text.h"

namespace snowgun {

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  const std::string terminated(text);
  IpAddress address;
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  if (inet_pton(AF_INET6, terminated.c_str(), address.bytes.data()) == 1) return address;
  if (inet_pton(AF_INET, terminated.c_str(), address.bytes.data()) != 1) return std::nullopt;
  return from_v4(address.bytes.data());
}

bool IpAddress::is_wildcard() const noexcept {
  return std::all_of(is_v4() ? v4() : bytes.data(), bytes.data() + bytes.size(),
                     [](std::uint8_t byte) { return byte == 0; });
}

bool IpAddress::is_group() const noexcept {
  if (!is_v4()) return bytes[0] == 0xFF;
  return v4()[0] >> 4 == 0xE || load<std::uint32_t>(v4()) == INADDR_BROADCAST;
}

std::string IpAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  inet_ntop(is_v4() ? AF_INET : AF_INET6, is_v4() ? v4() : bytes.data(), buffer.data(),
            buffer.size());
  return buffer.data();
}

SocketAddress SocketAddress::copy_of(const sockaddr& address) noexcept {
  SocketAddress copy{};
  std::memcpy(&copy, &address, address.sa_family == AF_INET ? sizeof copy.v4 : sizeof copy.v6);
  return copy;
}

IpAddress SocketAddress::address() const noexcept {
  return any.sa_family == AF_INET
             ? IpAddress::from_v4(reinterpret_cast<const std::uint8_t*>(&v4.sin_addr))
             : std::bit_cast<IpAddress>(v6.sin6_addr);
}

Endpoint Endpoint::parse(std::string_view text, std::uint16_t default_port) {
  const auto [host, port] = HostAndPort::parse(text, default_port);
  const auto address = IpAddress::parse(lower(host) == "localhost" ? "127.0.0.1" : host);
  if (!address) {
    throw ConfigError("{} is not an IP address; write it like 127.0.0.1:{} or [::1]:{}",
                      quote(host), default_port, default_port);
  }
  return {*address, port};
}

SocketAddress Endpoint::socket_address() const noexcept {
  SocketAddress result{};
  if (address.is_v4()) {
    result.v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&result.v4.sin_addr, address.v4(), 4);
  } else {
    result.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&result.v6.sin6_addr, address.bytes.data(), 16);
  }
  return result;
}

std::string Endpoint::text() const { return HostAndPort{address.text(), port}.text(); }

HostAndPort HostAndPort::parse(std::string_view text, std::uint16_t default_port) {
  std::string_view host = trim(text);
  std::optional<std::uint64_t> port = default_port;
  const std::size_t colon = host.rfind(':');
  const bool bracketed = host.starts_with('[');
  // Several colons without brackets are an IPv6 address with no port.
  if (colon != std::string_view::npos &&
      (bracketed ? host[colon - 1] == ']' : colon == host.find(':'))) {
    port = to_unsigned(trim(host.substr(colon + 1)));
    host = trim(host.substr(0, colon));
  }
  if (bracketed && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || !port || *port == 0 || *port > UINT16_MAX) {
    throw ConfigError("{} is not an address and a port from 1 to 65535, such as 127.0.0.1:{}",
                      quote(text), default_port);
  }
  return {std::string(host), static_cast<std::uint16_t>(*port)};
}

std::string HostAndPort::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace snowgun
