#include "control/pages/home_page.h"

#include <fmt/core.h>
#include <sodium.h>

#include <array>
#include <string_view>

#include "core/base/check.h"

namespace snowgun {
namespace {

#include <home_texts.inc>

void fill_element(std::string& page, std::string_view end_tag, std::string_view content) {
  const std::size_t at = page.find(end_tag);
  SNOWGUN_CHECK(at != std::string::npos);
  page.insert(at, content);
}

std::string hash_source(std::string_view content) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(content.data()),
                     content.size());
  std::array<char, 2 * hash.size()> text{};
  return fmt::format("'sha256-{}'", sodium_bin2base64(text.data(), text.size(), hash.data(),
                                                      hash.size(), sodium_base64_VARIANT_ORIGINAL));
}

}  // namespace

HttpPage home_page() {
  static const std::string policy = fmt::format(
      "default-src 'none'; script-src {}; style-src {}; connect-src 'self'; img-src data:; "
      "base-uri 'none'; form-action 'none'",
      hash_source(home_js), hash_source(home_css));
  std::string page(home_html);
  fill_element(page, "</script>", home_js);
  fill_element(page, "</style>", home_css);
  return {MHD_HTTP_OK,
          std::move(page),
          "text/html; charset=utf-8",
          {{"Content-Security-Policy", policy.c_str()}}};
}

}  // namespace snowgun
