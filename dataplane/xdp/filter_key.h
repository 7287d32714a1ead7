// What the filter's program and the daemon share. It is C as well as C++.
#pragma once

#include <linux/types.h>

// A request's destination, as it lies in the frame. IPv4 is in its IPv6-mapped form.
struct FilterKey {
  __u8 address[16];
  __u8 mac[6];
  __be16 port;
};

enum {
  most_filter_keys = 32,  // twice the listen addresses, for a change of MAC
  longest_filtered_payload = 1040,
};
