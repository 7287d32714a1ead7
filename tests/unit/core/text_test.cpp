#include "core/base/text.h"

#include "core/base/crc32c.h"
#include "core/base/times.h"
#include "core/protocol/address.h"
#include "tests/support/property.h"

namespace snowgun {

TEST(Times, EverySpellingOfAnInstantIsTheSameInstant) {
  for (const char* text :
       {"2025-01-01", "2025-01-01T00:00:00Z", "2025-01-01 00:00", "1735689600000",
        "2025-01-01T02:00:00+02:00", " 2024-12-31t19:00:00-0500 "}) {
    EXPECT_EQ(unix_ms(parse_time(text)), 1735689600000) << text;
  }
}

TEST(Times, PackedDatesAreReadFieldByField) {
  EXPECT_EQ(unix_ms(parse_time("20260301")), 1772323200000);
  EXPECT_EQ(unix_ms(parse_time("202603011200")), 1772366400000);
  EXPECT_EQ(unix_ms(parse_time("20260301120059")), 1772366459000);
  EXPECT_EQ(as_packed_date("19700101"), UnixTime{});
  EXPECT_EQ(as_packed_date("20991231235959"), parse_time("2099-12-31T23:59:59Z"));
  EXPECT_EQ(as_packed_date("20240229"), parse_time("2024-02-29"));
  for (const char* text : {"19691231", "21000101", "20250229", "20251301", "20250100", "2025011",
                           "202501012400", "202501011260", "20250101120060", "2025010112"}) {
    EXPECT_FALSE(as_packed_date(text)) << text;
  }
}

TEST(Times, TheDigitsOfAnEpochAreMillisecondsEvenIfTheyMakeADate) {
  EXPECT_EQ(unix_ms(parse_unpacked_time("202503011200")), 202503011200);
}

TEST(Times, RefusesWhatCouldBeMisread) {
  for (const char* text : {"2025", "1735689600", "01/02/2025", "2025-02-30", "9999-01-01", ""}) {
    EXPECT_NE(error_of([&] { parse_time(text); }), "") << text;
  }
  for (const char* text : {"30", "-1s", "1e400s", "nan s", "s"}) {
    EXPECT_NE(error_of([&] { parse_duration(text); }), "") << text;
  }
}

TEST(Times, DurationsSurviveARoundTrip) {
  check_property([](std::uint32_t count) {
    for (const Nanos span : {Nanos(count), Nanos(count * 1ms)}) {
      RC_ASSERT(parse_duration(format_duration(span)).count() == span.count());
    }
  });
}

TEST(Text, QuotedTextCannotSteerATerminal) { EXPECT_EQ(quote("a\x1b[2J\n"), R"("a\x1b[2J\x0a")"); }

TEST(Address, ReadsBothFamiliesWithAndWithoutAPort) {
  EXPECT_EQ(Endpoint::parse("10.0.0.1", 7460).text(), "10.0.0.1:7460");
  EXPECT_EQ(Endpoint::parse("::1", 7460).text(), "[::1]:7460");
  EXPECT_EQ(Endpoint::parse("[::1]:65535", 7460).text(), "[::1]:65535");
  for (const char* text : {"10.0.0.1:65536", "10.0.0.1:0", "10.0.0.256", ":1", "[:"}) {
    EXPECT_NE(error_of([&] { Endpoint::parse(text, 7460); }), "") << text;
  }
}

TEST(Crc32c, HardwareAndTableAgree) {
  EXPECT_EQ(crc32c("123456789"), 0xE3069283);  // the catalogue's check value
  check_property([](const std::string& text, std::uint64_t a, std::uint64_t b, std::uint32_t d) {
    const ConstBytes bytes(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
    RC_ASSERT(crc32c(text) == crc32c_portable(bytes));
    RC_ASSERT(crc32c_step(d, a) == crc32c_step_portable(d, a, 8));
    const auto half = static_cast<std::uint32_t>(b);
    RC_ASSERT(crc32c_step(d, half) == crc32c_step_portable(d, half, 4));
  });
}

}  // namespace snowgun
