#include <snowgun/client.h>

#include <set>

#include "core/base/random.h"
#include "core/base/text.h"
#include "core/ids/mint.h"
#include "core/ids/recognise.h"
#include "core/ids/spelling.h"
#include "tests/support/fixtures.h"
#include "tests/support/property.h"

namespace snowgun {

constexpr std::array sortable_formats{Format::uuid6, Format::uuid7, Format::uuid8,
                                      Format::ulid,  Format::ksuid, Format::typeid_};

Uint128 wide_random(Random& random) { return Uint128{random.next()} << 64 | random.next(); }

TEST(Ids, EverySpellingSurvivesARoundTripAndIsRecognised) {
  check_property([](std::uint64_t seed) {
    using enum Format;
    Random random(seed);
    const std::vector<std::pair<std::size_t, std::vector<Format>>> widths{
        {8, {decimal, hex, base62}},
        {16, {hex, base62, uuid, base64, ulid, typeid_}},
        {20, {hex, ksuid}}};
    for (const auto& [size, formats] : widths) {
      Buffer bytes(size);
      for (auto& byte : bytes)
        byte = static_cast<std::uint8_t>(seed % 8 == 0 ? 0xFF : random.next());
      const IdValue id(bytes);
      RC_ASSERT(parse_id(to_string(id, binary), binary) == id);
      for (const Format format : formats) {
        for (const std::string prefix : {"", "a", "line_item"}) {
          const std::string text = to_string(id, format, prefix);
          RC_ASSERT(parse_id(text, format, prefix) == id);
          const auto readings = recognise(text);
          RC_ASSERT(std::ranges::any_of(
              readings, [&](auto& each) { return each.value == id && each.prefix == prefix; }));
        }
      }
    }
  });
}

TEST(Ids, AUuidWithAnyOneByteChangedIsRefusedOrReadAsThatText) {
  const std::string good = "017f22e2-79b0-7cc3-98c4-dc0c0c07398f";
  for (std::size_t at = 0; at < good.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string text = good;
      text[at] = static_cast<char>(byte);
      std::string why;
      const auto id = parse_body(text, Format::uuid, why);
      ASSERT_EQ(id.has_value(), good[at] == '-' ? byte == '-' : std::isxdigit(byte) != 0) << text;
      ASSERT_TRUE(!id || to_string(*id, Format::uuid) == lower(text)) << text;
      ASSERT_EQ(why.empty(), id.has_value());
    }
  }
}

TEST(Ids, TheLargestOfEachWidthIsReadAndTheNextIsRefused) {
  for (const auto& [format, largest, next] :
       {std::tuple{Format::base62, "LygHa16AHYF", "LygHa16AHYG"},
        {Format::base62, "7n42DGM5Tflk9n8mt7Fhc7", "7n42DGM5Tflk9n8mt7Fhc8"},
        {Format::ksuid, "aWgEPTl1tmebfsQzFP4bxwgy80V", "aWgEPTl1tmebfsQzFP4bxwgy80W"},
        {Format::ulid, "7ZZZZZZZZZZZZZZZZZZZZZZZZZ", "80000000000000000000000000"}}) {
    const IdValue id = parse_id(largest, format);
    EXPECT_THAT(Buffer(id.bytes().begin(), id.bytes().end()), testing::Each(0xFF)) << largest;
    std::string why;
    EXPECT_FALSE(parse_body(next, format, why));
    EXPECT_THAT(why, testing::HasSubstr("needs more than"));
  }
}

TEST(Ids, MintedIdsSortAsTheirSnowflakeIdsDoWhateverTheRandomBits) {
  check_property([](std::uint64_t seed) {
    Random random(seed);
    Layout layout = named_layouts()[random.below(named_layouts().size())].layout;
    if (random.one_in(3)) layout.tick = Nanos(10 + random.below(2'000'000));
    layout.epoch = test_time;
    // In `compact`, one worker's ids are in the order of time.
    const Id low = random.below(Id{1} << 50);
    const Id high = low + 1 + random.below(Id{1} << random.below(36));
    RC_PRE(layout.holds(high));
    RC_PRE(layout.start_of(layout.decompose(high).tick) < test_time + 100 * 365 * 24h);
    for (const Format format : sortable_formats) {
      const IdValue first = mint(format, low, layout, ~Uint128{0});
      const IdValue second = mint(format, high, layout, 0);
      RC_ASSERT(first < second && to_string(first, format) < to_string(second, format));
    }
    RC_ASSERT(mint(Format::uuid1, low, layout, 0) != mint(Format::uuid1, high, layout, 0));
  });
}

TEST(Ids, EveryWorkerAndSequenceBitReachesEveryFormat) {
  const Layout widest{FieldOrder::time_worker_sequence, 16, 24, 24, 10ns, test_time};
  for (const Format format :
       {Format::uuid1, Format::uuid6, Format::uuid7, Format::ulid, Format::ksuid}) {
    std::set<IdValue> minted{mint(format, 0, widest, 0)};
    for (int bit = 0; bit < 63; ++bit) minted.insert(mint(format, Id{1} << bit, widest, 0));
    EXPECT_EQ(minted.size(), 64U) << name_of(format);
  }
}

TEST(Ids, TenThousandOnAFrozenOrFallingClockStillRise) {
  Random random(22);
  for (const Format format : sortable_formats) {
    LocalMinter minter(format);
    IdValue last = minter.next(test_time, ~Uint128{0});  // with no room left in its tail
    for (int i = 0; i < 20'000; ++i) {
      const IdValue next = minter.next(test_time - (i < 10'000 ? 0s : 5s), wide_random(random));
      ASSERT_LT(std::exchange(last, next), next) << name_of(format);
    }
  }
}

TEST(Ids, NothingChangesAnIdsWidthOrVersion) {
  const IdValue id = new_id(Format::uuid7);
  for (const Format format : {Format::decimal, Format::ksuid, Format::uuid4})
    EXPECT_THROW(to_string(id, format), InvalidId);
  EXPECT_THROW(to_string(IdValue(5), Format::uuid), InvalidId);
  EXPECT_THROW(std::ignore = id.number(), InvalidId);
}

TEST(Ids, APrefixIsPartOfTheType) {
  using OrderId = TypedId<"ord">;
  using UserId = TypedId<"user">;
  static_assert(!std::is_constructible_v<UserId, OrderId> &&
                !std::is_convertible_v<IdValue, UserId>);
  const OrderId order(new_id(Format::ksuid));
  EXPECT_EQ(OrderId::parse(order.to_string()), order);
  EXPECT_THAT(error_of([&] { UserId::parse(order.to_string()); }), testing::HasSubstr("\"user_\""));
}

TEST(Ids, ATypeIdHasOneSpelling) {
  const std::string good = "ord_01h455vb4pex5vsknk084sn02q";
  EXPECT_EQ(error_of([&] { parse_id(good, Format::typeid_, "ord"); }), "");
  for (const std::string& bad :
       {" " + good, good + " ", "ord_01H" + good.substr(7), "ord_8" + good.substr(5)}) {
    EXPECT_THROW(parse_id(bad, Format::typeid_, "ord"), InvalidId) << bad;
  }
}

}  // namespace snowgun
