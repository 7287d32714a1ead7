// The vectors of docs/protocol.md.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "core/base/text.h"
#include "core/ids/mint.h"
#include "core/ids/spelling.h"
#include "core/protocol/description.h"
#include "core/protocol/trailer.h"

namespace snowgun::protocol_vectors {

using Vector = std::map<std::string, std::string>;
using Datagram = std::vector<std::uint8_t>;

std::vector<Vector> vectors(const std::string& kind) {
  std::ifstream page(SNOWGUN_PROTOCOL_PAGE);
  std::string joined;
  for (std::string line; std::getline(page, line);)
    joined += line.starts_with("  ") ? line.substr(2) : '\n' + line;
  std::vector<Vector> all;
  for (const auto line : split(joined, "\n")) {
    if (!line.starts_with(kind + ' ') || line.find('=') == std::string_view::npos) continue;
    Vector& fields = all.emplace_back();
    for (const auto word : split(line, " "))
      fields[std::string(word.substr(0, word.find('=')))] = word.substr(word.find('=') + 1);
  }
  EXPECT_GE(all.size(), 2U);
  return all;
}

std::vector<std::uint64_t> numbers(std::string_view text) {
  std::vector<std::uint64_t> all;
  for (const auto word : split(text, ":")) all.push_back(to_unsigned(word).value_or(0));
  return all;
}

Datagram bytes_in(Vector& vector) {
  Datagram bytes;
  for (std::size_t at = 0; at < vector["bytes"].size(); at += 2)
    bytes.push_back(
        static_cast<std::uint8_t>(std::stoi(vector["bytes"].substr(at, 2), nullptr, 16)));
  return bytes;
}

Key key_in(Vector& vector) { return Key::parse(vector["key"].replace(1, 1, " ")); }

std::string read(const Datagram& bytes, Vector& vector) {
  if (vector.contains("key") && !is_signed(bytes, key_in(vector))) return "";
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < bytes.size() / message_size; ++i) {
    const auto reply = read_reply(&bytes[i * message_size]);
    if (!reply || reply->tag != numbers(vector["tag"])[0] + i) return "";
    const Grant& got = reply->grant;
    texts.push_back(
        fmt::format("{}:{}:{}:{}", name_of(got.status), got.count, got.value, got.step));
  }
  return join(texts, ",");
}

TEST(ProtocolVectors, Names) {
  for (Vector& each : vectors("crc")) EXPECT_EQ(crc32c(each["name"]), numbers(each["value"])[0]);
  for (Vector& each : vectors("tenant"))
    EXPECT_EQ(tenant_number(each["name"]), numbers(each["number"])[0]);
}

TEST(ProtocolVectors, Requests) {
  for (Vector& each : vectors("request")) {
    Datagram bytes;
    std::uint64_t tag = numbers(each["tag"])[0];
    for (const auto message : split(each["messages"], ",")) {
      const auto fields = numbers(message);
      bytes.resize(bytes.size() + message_size);
      write_request(&bytes[bytes.size() - message_size],
                    {static_cast<Operation>(fields[0]), static_cast<std::uint32_t>(fields[1]),
                     tag++, fields[2], crc32c(each["stream"])});
    }
    if (each.contains("key")) {
      bytes.resize(bytes.size() + trailer_size);
      sign(bytes, key_in(each));
    }
    EXPECT_EQ(bytes, bytes_in(each));
  }
}

TEST(ProtocolVectors, RepliesAndEveryDamagedBit) {
  for (Vector& each : vectors("reply")) {
    const Datagram bytes = bytes_in(each);
    EXPECT_EQ(read(bytes, each), each["messages"]);
    for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
      Datagram damaged = bytes;
      damaged[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
      EXPECT_EQ(read(damaged, each), "") << bit;
    }
  }
}

TEST(ProtocolVectors, Spellings) {
  for (Vector& each : vectors("id")) {
    const auto fields = numbers(each["describe"]);
    const auto shape = read_description({Status::ok, static_cast<std::uint32_t>(fields[0]),
                                         fields[1], static_cast<std::uint32_t>(fields[2])});
    const Id id = numbers(each["id"])[0];
    if (const auto* code = described_as<CodeShape>(shape)) {
      EXPECT_EQ(code->spell(id), each["text"]);
      continue;
    }
    const Format format = format_named(each["format"]);
    const IdValue value =
        is_wide(format) ? mint(format, id, *described_as<Layout>(shape), ~Uint128{0}) : IdValue(id);
    EXPECT_EQ(to_string(value, format), each["text"]);
  }
}

}  // namespace snowgun::protocol_vectors
