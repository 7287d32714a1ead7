// Ids of every width, and their spellings.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace snowgun {

// New formats go at the end, since the numbers are part of the library's interface.
enum class Format : std::uint8_t {
  decimal,
  hex,
  base62,
  binary,
  uuid1,
  uuid4,
  uuid6,
  uuid7,
  uuid8,
  uuid,
  base64,
  ulid,
  ksuid,
  typeid_,
};

// The text is not an id of the kind expected, or the id cannot be written as was asked.
class InvalidId : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// An id of 8 bytes, of 16 (UUID, ULID, TypeID) or of 20 (KSUID), most significant first.
class IdValue {
 public:
  explicit IdValue(std::uint64_t number = 0) noexcept;
  // Throws InvalidId for any other size.
  explicit IdValue(std::span<const std::uint8_t> bytes);

  [[nodiscard]] std::span<const std::uint8_t> bytes() const noexcept {
    return {bytes_.data(), size_};
  }
  // Throws InvalidId unless it has 8 bytes: part of a wider id is not unique.
  [[nodiscard]] std::uint64_t number() const;

  auto operator<=>(const IdValue&) const = default;

 private:
  std::uint8_t size_ = 8;
  std::array<std::uint8_t, 20> bytes_{};
};

// In any letter case. Throws InvalidId, listing the names.
Format format_named(std::string_view name);
std::string_view name_of(Format format) noexcept;

// TypeID's rule: up to 63 of a-z and "_", with a letter at each end.
constexpr bool is_prefix(std::string_view text) noexcept {
  return !text.empty() && text.size() <= 63 && text.front() != '_' && text.back() != '_' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string_view::npos;
}

// With a prefix, "ord_…". Throws InvalidId if the format is of another width or version.
std::string to_string(const IdValue& id, Format format, std::string_view prefix = {});

// The text must have exactly this prefix, or none if it is empty. Throws InvalidId with the reason.
IdValue parse_id(std::string_view text, Format format, std::string_view prefix = {});

// The number by which servers know a tenant, the same in every client. Decimal digits are that
// number, and any other name is hashed. Throws InvalidId for an empty name.
std::uint64_t tenant_number(std::string_view name);

template <std::size_t Size>
struct Prefix {
  constexpr Prefix(const char (&literal)[Size]) { std::copy_n(literal, Size, letters.begin()); }
  std::array<char, Size> letters{};
};

// An id whose prefix is part of its type: `using OrderId = TypedId<"ord">;`
template <Prefix Name, Format Spelling = Format::ksuid>
class TypedId {
 public:
  static constexpr std::string_view prefix{Name.letters.data(), Name.letters.size() - 1};
  static constexpr Format format = Spelling;
  static_assert(is_prefix(prefix), "a prefix has 1 to 63 of a-z and _, with a letter at each end");

  explicit TypedId(const IdValue& value) noexcept : value_(value) {}
  static TypedId parse(std::string_view text) { return TypedId(parse_id(text, format, prefix)); }

  [[nodiscard]] const IdValue& value() const noexcept { return value_; }
  [[nodiscard]] std::string to_string() const { return snowgun::to_string(value_, format, prefix); }

  auto operator<=>(const TypedId&) const = default;

 private:
  IdValue value_;
};

}  // namespace snowgun
#pragma GCC visibility pop

template <>
struct std::hash<snowgun::IdValue> {
  std::size_t operator()(const snowgun::IdValue& id) const noexcept {
    return hash<string_view>()(
        {reinterpret_cast<const char*>(id.bytes().data()), id.bytes().size()});
  }
};

template <snowgun::Prefix Name, snowgun::Format Spelling>
struct std::hash<snowgun::TypedId<Name, Spelling>> {
  std::size_t operator()(const snowgun::TypedId<Name, Spelling>& id) const noexcept {
    return hash<snowgun::IdValue>()(id.value());
  }
};
