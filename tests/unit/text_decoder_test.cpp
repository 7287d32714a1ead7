#include "control/os/text_decoder.h"

#include <gtest/gtest.h>

namespace snowgun {

using namespace std::string_view_literals;

// "a", "é", and an emoji that takes a surrogate pair.
constexpr std::string_view as_utf8 = "a\xC3\xA9\xF0\x9F\x98\x80";
constexpr std::string_view as_utf16_low_first = "a\0\xE9\0\x3D\xD8\x00\xDE"sv;
constexpr std::string_view as_utf16_high_first = "\0a\0\xE9\xD8\x3D\xDE\x00"sv;

TEST(TextDecoder, GivesTheSameTextWhereverThePiecesEnd) {
  for (const std::string_view saved : {as_utf8, as_utf16_low_first, as_utf16_high_first}) {
    for (std::size_t split = 2; split <= saved.size(); ++split) {
      TextDecoder decoder;
      std::string text(decoder.decode(saved.substr(0, split)));
      text += decoder.decode(saved.substr(split));
      EXPECT_EQ(text, as_utf8) << split;
      EXPECT_FALSE(decoder.is_cut_short() || decoder.saw_damage());
    }
  }
}

TEST(TextDecoder, AByteOrderMarkSettlesTheOrder) {
  EXPECT_EQ(TextDecoder().decode("\xFF\xFE\xAC\x20"), "\xEF\xBB\xBF€");
  EXPECT_EQ(TextDecoder().decode("\xFE\xFF\x20\xAC"), "\xEF\xBB\xBF€");
}

TEST(TextDecoder, HalfAMarkIsALetterOfSomeCodePage) {
  EXPECT_EQ(TextDecoder().decode("\xFEid\xFE"), "\xFEid\xFE");
  EXPECT_EQ(TextDecoder().decode("\xFFpassword"), "\xFFpassword");
}

TEST(TextDecoder, WaitsForTheSecondHalfOfAMark) {
  TextDecoder marked;
  EXPECT_EQ(marked.decode("\xFF"), "");
  EXPECT_EQ(marked.decode("\xFE\xAC\x20"), "\xEF\xBB\xBF€");
  TextDecoder plain;
  EXPECT_EQ(plain.decode("\xFF"), "");
  EXPECT_EQ(plain.decode("x"), "\xFFx");
  EXPECT_FALSE(plain.is_cut_short());
}

TEST(TextDecoder, OwnsUpToDamageAndReadsOn) {
  TextDecoder decoder;
  EXPECT_EQ(decoder.decode("x\0\x00\xDEy\0z"sv), "x?y");
  EXPECT_TRUE(decoder.saw_damage() && decoder.is_cut_short());
}

}  // namespace snowgun
