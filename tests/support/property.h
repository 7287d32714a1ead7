// Runs a RapidCheck property inside a GoogleTest test. The seed is fixed, unless RC_PARAMS sets it.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace snowgun {

template <class Property>
void check_property(Property&& property) {
  setenv("RC_PARAMS", "seed=20250101 max_success=200", 0);
  EXPECT_TRUE(rc::check(std::forward<Property>(property)));
}

// The message of what `call` throws; empty if it throws nothing.
template <class Call>
std::string error_of(Call&& call) {
  try {
    call();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

}  // namespace snowgun
