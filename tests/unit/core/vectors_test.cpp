// Each piece of vector code, at every width that this processor has, against a plain one.
#include "core/base/random.h"
#include "core/ids/permutation.h"
#include "core/protocol/burst_access.h"
#include "core/protocol/trailer.h"
#include "core/serve/counter_lane.h"
#include "tests/support/frames.h"
#include "tests/support/property.h"

namespace snowgun {

class AtEachWidth : public testing::TestWithParam<Vectors> {
 protected:
  Buffer random_bytes(std::size_t size) {
    Buffer bytes(size);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.next());
    return bytes;
  }
  Key random_key() { return {1, load<decltype(Key::secret)>(random_bytes(16).data())}; }

  Random random{12};
};

INSTANTIATE_TEST_SUITE_P(Vectors, AtEachWidth, testing::ValuesIn(supported_vectors()),
                         [](const auto& each) { return std::string(name_of(each.param)); });

TEST_P(AtEachWidth, SignaturesAreLibsodiumsForAnyMixOfLengthsAndKeys) {
  AccessRules rules{.takes_unsigned = true};
  std::vector<Key> keys;
  for (KeySlot slot = 0; slot < 40; ++slot) {
    keys.push_back({slot, random_key().secret});
    rules.keys.put(slot, keys.back());
  }
  BurstSignatures signatures(GetParam());
  for (std::size_t round = 0; round < 20 * (max_burst + 1); ++round) {
    const std::uint64_t shortest = random.below(max_messages);
    const std::uint64_t lengths = 1 + random.below(random.one_in(4) ? max_messages : 3);
    const std::uint64_t keys_in_use = random.one_in(2) ? 1 : keys.size();
    // Each is exactly as long as its text, for the sanitizer.
    std::vector<Buffer> texts(round % (max_burst + 1));
    Burst burst;
    std::vector<KeySlot> slots;
    Members forged;
    for (Buffer& text : texts) {
      slots.push_back(random.one_in(20) ? no_key : static_cast<KeySlot>(random.below(keys_in_use)));
      text = random_bytes((1 + (shortest + random.below(lengths)) % max_messages) * message_size +
                          (slots.back() != no_key ? trailer_size : 0));
      if (slots.back() != no_key) sign(text, keys[slots.back()]);
      if (slots.back() != no_key && random.one_in(10)) {
        text[random.below(text.size())] ^= 1U << random.below(8);
        forged = forged | Members::only(burst.size);
      }
      burst.add(text);
    }
    signatures.check(burst, rules);
    ASSERT_EQ(burst.live, Members::first(texts.size()) - forged) << round;

    for (Buffer& text : texts) text[0] ^= 0xFF;
    std::vector<Buffer> expected = texts;
    for (const std::size_t i : burst.live) {
      ASSERT_EQ(burst.key_slots[i], slots[i]) << round;
      if (slots[i] != no_key) sign(expected[i], keys[slots[i]]);
    }
    signatures.sign(burst);
    ASSERT_EQ(texts, expected) << round;
  }
}

TEST_P(AtEachWidth, AChecksumIsTheSameAtEverySizeAndAlignment) {
  for (std::size_t size = 0; size <= 1100; ++size) {
    for (const std::size_t offset : {size % 64, random.below(64), std::size_t{42}}) {
      const Buffer bytes = random.one_in(8) ? Buffer(size, 0xFF) : random_bytes(size);
      const Buffer placed = Buffer(offset) + bytes;
      Buffer checksum(2);
      store(checksum.data(),
            checksum_from(add_payload(0, ConstBytes(placed).subspan(offset), GetParam())));
      ASSERT_EQ(checksum, internet_checksum(bytes)) << size << " at " << offset;
    }
  }
}

TEST(Checksum, FoldsToTheRemainderOnBothSidesOfEachBoundary) {
  for (const std::uint64_t multiple :
       {1UL, 2UL, 0x1'0001UL, 0x1'0001'0000UL, 0x1'0001'0001UL, each_16_bits - 1, each_16_bits}) {
    for (const std::uint64_t below : {0, 1, 2, 0xFFFD, 0xFFFE}) {
      const std::uint64_t sum = multiple * 0xFFFF - below;
      EXPECT_EQ(fold(sum), 0xFFFF - below) << sum;
      EXPECT_EQ(is_valid_sum(sum), below == 0) << sum;
    }
  }
}

TEST_P(AtEachWidth, EachSourceIsJudgedAloneWhereverItIsInTheBurst) {
  AccessRules rules;
  while (rules.network_count < max_networks - 2)
    rules.networks[rules.network_count++] = Network::parse("192.0.2.0/24");
  rules.networks[rules.network_count++] = Network::parse("10.0.2.0/23");
  rules.networks[rules.network_count++] = Network::parse("fd00::/127");
  const std::vector<std::pair<const char*, bool>> sources{
      {"10.0.2.0", true}, {"10.0.3.255", true}, {"10.0.4.0", false}, {"10.0.1.255", false},
      {"fd00::1", true},  {"fd00::2", false},   {"fd01::1", false},  {"::10.0.2.0", false}};
  for (std::size_t count = 0; count <= max_burst; ++count) {
    Burst burst;
    std::vector<bool> allowed;
    while (burst.size < count) {
      const auto [text, is_allowed] = sources[random.below(sources.size())];
      burst.add({}, *IpAddress::parse(text));
      allowed.push_back(is_allowed);
    }
    check_sources(burst, rules, GetParam());
    for (std::size_t i = 0; i < count; ++i)
      EXPECT_EQ(burst.dropped(i), allowed[i] ? DropReason::none : DropReason::not_allowed);
  }
}

TEST_P(AtEachWidth, ABurstOfRequestsIsSignedAsOneAloneIs) {
  const Key key = random_key();
  std::vector<Buffer> texts(max_burst);
  Burst burst;
  for (Buffer& text : texts) {
    text = random_bytes((1 + random.below(3)) * message_size + trailer_size);
    burst.add(text);
  }
  std::vector<Buffer> expected = texts;
  for (Buffer& text : expected) sign(text, key);
  BurstSignatures(GetParam()).sign_with(key, burst);
  EXPECT_EQ(texts, expected);
}

// Unscrambling always goes through OpenSSL.
TEST_P(AtEachWidth, CodesUnscrambleWhateverTheSizeOfTheirBatch) {
  for (const std::uint64_t space :
       {33UL, 62UL * 62 * 62, CodeShape{}.space(), CodeShape{12, 32}.space()}) {
    Permutation permutation(random_key(), space, GetParam());
    for (const std::size_t count :
         {1UL, 31UL, 32UL, 33UL, 63UL, 64UL, 65UL, Permutation::largest_batch}) {
      std::vector<std::uint64_t> values(count);
      for (std::uint64_t& value : values) value = random.below(space);
      std::vector<std::uint64_t> codes = values;
      codes.push_back(7);
      permutation.scramble(std::span(codes).first(count));
      ASSERT_EQ(codes.back(), 7U) << "a number past the batch was changed";
      for (std::size_t i = 0; i < count; ++i) {
        ASSERT_LT(codes[i], space);
        ASSERT_EQ(permutation.unscramble(codes[i]), values[i]);
      }
    }
  }
}

TEST(Codes, ARequestWaitsForOnly64WithoutVectorAes) {
  Ring<RefillRequest> requests(RefillLine::ring_size);
  CounterLane lane({}, {requests}, 1, Permutation({}, CodeShape{}.space(), Vectors::portable));
  lane.refills.push({.block = {0, 10'000}});
  ASSERT_EQ(lane.take(1, 0).status, Status::ok);
  EXPECT_EQ(lane.cut_codes(10'000).size(), 63U);
}

}  // namespace snowgun
