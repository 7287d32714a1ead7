// A request reads the same whatever follows it, and is incomplete until its last byte.
#include "tools/gateway/protocols/resp.h"

#include <cstdint>

#include "core/base/check.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace snowgun;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  std::vector<std::string_view> words;
  std::vector<std::string_view> again;
  const RespParse parse = parse_resp(input, words);
  if (parse.size == 0) return 0;
  SNOWGUN_CHECK(parse.error == nullptr && parse.size <= size);
  SNOWGUN_CHECK(parse_resp(input.substr(0, parse.size), again).size == parse.size &&
                again == words);
  const RespParse cut = parse_resp(input.substr(0, parse.size - 1), again);
  SNOWGUN_CHECK(cut.size == 0 && cut.error == nullptr);
  return 0;
}
