#include "core/base/random.h"
#include "tests/support/plain_parser.h"
#include "tests/support/property.h"

namespace snowgun {

class FrameTest : public testing::Test {
 protected:
  // With a tick in use, so that requests are granted together.
  FrameTest() { core.ask(take_request()); }

  // Leaves the reply in `bytes`.
  DropReason offer(const Buffer& request, Offload offload = Offload::none) {
    const Answer answer = answer_frames({request}, core, test_port(), offload).front();
    bytes = answer.reply;
    return answer.dropped;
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

TEST_F(FrameTest, WithOffloadTheNicIsLeftWhatItNeedsToFinishBothChecksums) {
  for (const auto& [client, server] : {std::pair{client_v4, server_v4}, {client_v6, server_v6}}) {
    ASSERT_EQ(offer(udp_frame(client, server, take), Offload::all), DropReason::none);
    EXPECT_EQ(bytes, udp_frame(server, client, payload()));
  }
}

TEST_F(FrameTest, OnlyIpv4MayGoWithoutAUdpChecksumWhateverTheNicSays) {
  for (const auto& [client, server] : {std::pair{client_v4, server_v4}, {client_v6, server_v6}}) {
    Buffer frame = udp_frame(client, server, take);
    std::fill_n(frame.end() - message_size - 2, 2, 0);
    for (const bool called_good : {false, true}) {
      EXPECT_EQ(answer_frames({frame}, core, test_port(), Offload::all, called_good)[0].dropped,
                client.ip.size() == 4 ? DropReason::none : DropReason::checksum);
    }
  }
}

TEST_F(FrameTest, AnswersOnEachOfItsPortsAndFromThatPort) {
  for (auto [client, server] : {std::pair{client_v4, server_v4}, {client_v6, server_v6}}) {
    server.port = 7461;
    ASSERT_EQ(offer(udp_frame(client, server, take)), DropReason::none);
    EXPECT_EQ(bytes, udp_frame(server, client, payload()));
  }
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

TEST_F(FrameTest, AgreesWithThePlainParserOnEveryValueOfEveryByteOfTheHeaders) {
  const PortAddresses port = test_port();
  int answered = 0;
  for (const Buffer& whole : {udp_frame(client_v4, server_v4, take),
                              udp_frame(client_v6, server_v6, take, {0x81, 0, 0, 7})}) {
    for (std::size_t i = 0; i < (whole.size() - message_size) * 256; ++i) {
      Buffer frame = whole;
      frame[i / 256] = static_cast<std::uint8_t>(i);
      plain::Parsed parsed = plain::parse(frame, true, port);
      if (parsed.as_a_neighbour != nullptr) continue;
      const Answer answer = answer_frames({frame}, core, port, Offload::all, true).front();
      ASSERT_EQ(answer.dropped, parsed.dropped) << i;
      if (answer.dropped != DropReason::none) continue;
      parsed.payload = plain::slice(answer.reply, whole.size() - message_size, message_size);
      ASSERT_EQ(answer.reply, plain::reply_to(frame, parsed)) << i;
      ++answered;
    }
  }
  EXPECT_GT(answered, 10000);
}

// Unlike the fuzzer, this also runs where the tests are built for another processor.
TEST_F(FrameTest, EveryWidthMakesOfABurstWhatItMakesOfEachFrameAlone) {
  const std::array<Buffer, 3> tags{Buffer{}, Buffer{0x81, 0, 0, 7},
                                   Buffer{0x88, 0xA8, 0, 3, 0x81, 0, 0, 7}};
  for (const Vectors vectors : supported_vectors()) {
    TestCore together(snowflake_stream(), vectors);
    TestCore apart;
    Random random(7);
    for (std::size_t round = 0; round < 3 * max_burst; ++round) {
      for (TestCore* each : {&together, &apart}) each->set_time(test_time + round * 300us);
      const auto offload = static_cast<Offload>(random.below(3));
      const std::size_t messages = 1 + random.below(10);
      std::vector<Buffer> frames(1 + round % max_burst);
      std::vector<Answer> expected;
      for (Buffer& frame : frames) {
        const bool v4 = round % 3 == 0 || random.one_in(2);
        const std::vector<Request> requests(messages + (random.one_in(10) ? 1 : 0), take_request());
        frame = udp_frame(v4 ? client_v4 : client_v6, v4 ? server_v4 : server_v6,
                          datagram_of(requests), tags[random.below(3)]) +
                Buffer(random.one_in(10) ? 4 : 0);
        if (random.one_in(5)) frame[random.below(80) % frame.size()] ^= 1U << random.below(8);
        expected.push_back(answer_frames({frame}, apart, test_port(), offload).front());
      }
      ASSERT_EQ(answer_frames(frames, together, test_port(), offload), expected) << round;
    }
  }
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
