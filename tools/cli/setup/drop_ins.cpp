#include "tools/cli/setup/drop_ins.h"

#include <map>

namespace snowgun {

std::string_view text_of_drop_in(std::string_view name) {
  static const std::map<std::string_view, std::string_view> texts{
#include <tools/drop_in_texts.inc>
  };
  return texts.at(name);
}

}  // namespace snowgun
