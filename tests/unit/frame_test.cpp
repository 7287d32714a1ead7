#include "tests/support/frames.h"
#include "tests/support/property.h"

namespace snowgun {

class FrameTest : public testing::Test {
 protected:
  // With a tick in use, so that the short cut for the usual frame gets its chance first.
  FrameTest() { core.ask(take_request()); }

  // Leaves the reply in `bytes`.
  DropReason offer(Buffer request, bool offloads = false) {
    bytes = std::move(request);
    const std::size_t size = bytes.size();
    bytes.resize(std::max(size, min_frame_room), 0xEE);
    Frame frame{bytes.data(), size, false};
    const DropReason reason = answer_frame(frame, test_port(offloads), core.responder);
    bytes.resize(frame.size);
    return reason;
  }

  [[nodiscard]] Buffer payload() const { return {bytes.end() - message_size, bytes.end()}; }

  TestCore core;
  Buffer bytes;
  const Buffer take = datagram_of({take_request()});
};

TEST_F(FrameTest, AReplyGoesBackTheWayItCameWithItsTagsAndWithoutPadding) {
  for (const Buffer& tags :
       {Buffer{}, Buffer{0x81, 0, 0, 7}, Buffer{0x88, 0xA8, 0, 3, 0x81, 0, 0, 7}}) {
    for (const auto& [client, server] : {std::pair{client_v4, server_v4}, {client_v6, server_v6}}) {
      ASSERT_EQ(offer(udp_frame(client, server, take, tags) + Buffer(6)), DropReason::none);
      EXPECT_EQ(bytes, udp_frame(server, client, payload(), tags));
      EXPECT_EQ(read_reply(payload().data())->grant.count, 1U);
    }
  }
}

TEST_F(FrameTest, WithOffloadTheNicIsLeftThePseudoHeadersSum) {
  ASSERT_EQ(offer(udp_frame(client_v4, server_v4, take), true), DropReason::none);
  const Buffer finished = internet_checksum({bytes.begin() + 34, bytes.end()});
  const Buffer expected = udp_frame(server_v4, client_v4, payload());
  EXPECT_EQ(finished, Buffer(&expected[40], &expected[42]));
  EXPECT_EQ(load_be16(&bytes[24]), 0);
}

TEST_F(FrameTest, EveryTruncationIsDropped) {
  for (const Buffer& whole :
       {udp_frame(client_v4, server_v4, take), udp_frame(client_v6, server_v6, take)}) {
    for (auto end = whole.begin(); end != whole.end(); ++end) {
      EXPECT_EQ(offer({whole.begin(), end}), DropReason::truncated);
    }
  }
  EXPECT_EQ(core.lane.ids.get(), 1U);  // the fixture's own
}

TEST_F(FrameTest, EveryFlippedBitPastTheMacsIsDropped) {
  const Buffer whole = udp_frame(client_v4, server_v4, take);
  for (std::size_t bit = 12 * 8; bit < whole.size() * 8; ++bit) {
    Buffer damaged = whole;
    damaged[bit / 8] ^= 1U << bit % 8;
    EXPECT_NE(offer(damaged), DropReason::none) << bit;
  }
  EXPECT_EQ(core.lane.ids.get(), 1U);  // the fixture's own
}

TEST_F(FrameTest, TheShortCutAgreesWithTheParserOnEveryValueOfEveryByte) {
  const Buffer whole = udp_frame(client_v4, server_v4, take);
  const PortAddresses port = test_port();
  TestCore twin;
  twin.ask(take_request());
  int taken = 0;
  for (std::size_t i = 0; i < whole.size() * 256; ++i) {
    Buffer quick = whole + Buffer(min_frame_room);
    quick[i / 256] = static_cast<std::uint8_t>(i);
    Buffer slow = quick;
    Frame one{quick.data(), whole.size(), true};
    Frame other{slow.data(), whole.size(), true};
    if (!answer_usual_frame(one, port, core.responder)) {
      ASSERT_EQ(quick, slow) << i;
      continue;
    }
    ASSERT_EQ(answer_any_frame(other, port, twin.responder), DropReason::none) << i;
    ASSERT_EQ(quick, slow) << i;
    ++taken;
  }
  EXPECT_GT(taken, 5000);
}

TEST_F(FrameTest, DropsFragmentsAndStrangers) {
  EXPECT_EQ(offer(udp_frame(client_v4, server_v4, take, {}, 0x2000)), DropReason::fragment);
  EXPECT_EQ(offer(udp_frame(client_v4, server_v4, take, {}, 1)), DropReason::fragment);
  EXPECT_EQ(offer(udp_frame(client_v4, {server_v4.mac, server_v4.ip, 53}, take)),
            DropReason::not_for_us);
  for (const Station& source : {Station{Buffer(6, 0xFF), client_v4.ip, 1},
                                {client_v4.mac, Buffer(4, 0xFF), 1},
                                {client_v4.mac, {224, 0, 0, 1}, 1},
                                {client_v4.mac, client_v4.ip, 0},
                                server_v4}) {
    EXPECT_EQ(offer(udp_frame(source, server_v4, take)), DropReason::bad_source);
  }
}

TEST_F(FrameTest, AnswersArpOnlyForItsOwnAddressAndPadsWithZeroes) {
  const Buffer arp{8, 6, 0, 1, 8, 0, 6, 4, 0};
  const Buffer asking =
      Buffer(6, 0xFF) + client_v4.mac + arp + Buffer{1} + client_v4.mac + client_v4.ip + Buffer(6);
  EXPECT_EQ(offer(asking + Buffer{198, 18, 0, 9}), DropReason::not_for_us);
  ASSERT_EQ(offer(asking + server_v4.ip), DropReason::none);
  EXPECT_EQ(bytes, client_v4.mac + server_v4.mac + arp + Buffer{2} + server_v4.mac + server_v4.ip +
                       client_v4.mac + client_v4.ip + Buffer(18));
}

}  // namespace snowgun
