// Runs in the kernel, on each frame that a NIC receives. It gives a request to the socket of its
// queue, and passes all else on. So whatever `dataplane/frames` could not answer, such as a
// fragment, still reaches the fallback socket.
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
// These need the kernel's types.
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "dataplane/xdp/filter_key.h"

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, most_filter_keys);
  __uint(key_size, sizeof(struct FilterKey));
  __uint(value_size, 1);
} destinations SEC(".maps");

// By queue. The daemon sets its size.
struct {
  __uint(type, BPF_MAP_TYPE_XSKMAP);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
} sockets SEC(".maps");

enum { tag_size = 4, more_fragments_or_offset = 0x3FFF };

static __always_inline int is_tag(__be16 type) {
  return type == bpf_htons(ETH_P_8021Q) || type == bpf_htons(ETH_P_8021AD);
}

// Gives the UDP header and notes its address, or gives null.
static __always_inline const struct udphdr* find_udp(const void* packet, const void* end,
                                                     __be16 type, struct FilterKey* key) {
  if (type == bpf_htons(ETH_P_IP)) {
    const struct iphdr* ip = packet;
    if ((const void*)(ip + 1) > end || ip->ihl != sizeof *ip / 4 || ip->protocol != IPPROTO_UDP ||
        (ip->frag_off & bpf_htons(more_fragments_or_offset)) != 0)
      return 0;
    key->address[10] = key->address[11] = 0xFF;
    __builtin_memcpy(&key->address[12], &ip->daddr, sizeof ip->daddr);
    return (const void*)(ip + 1);
  }
  const struct ipv6hdr* ip = packet;
  if (type != bpf_htons(ETH_P_IPV6) || (const void*)(ip + 1) > end || ip->nexthdr != IPPROTO_UDP)
    return 0;
  __builtin_memcpy(key->address, &ip->daddr, sizeof ip->daddr);
  return (const void*)(ip + 1);
}

SEC("xdp")
int snowgun(struct xdp_md* frame) {
  const void* const end = (const void*)(long)frame->data_end;
  const struct ethhdr* const ethernet = (const void*)(long)frame->data;
  const void* packet = ethernet + 1;
  if (packet + 2 * tag_size > end) return XDP_PASS;
  __be16 type = ethernet->h_proto;
#pragma unroll
  for (int tags = 0; tags < 2 && is_tag(type); ++tags) {
    type = ((const __be16*)packet)[1];
    packet += tag_size;
  }

  struct FilterKey key = {};
  const struct udphdr* const udp = find_udp(packet, end, type, &key);
  if (udp == 0 || (const void*)(udp + 1) > end ||
      bpf_ntohs(udp->len) > sizeof *udp + longest_filtered_payload)
    return XDP_PASS;
  __builtin_memcpy(key.mac, ethernet->h_dest, sizeof key.mac);
  key.port = udp->dest;
  if (bpf_map_lookup_elem(&destinations, &key) == 0) return XDP_PASS;
  return bpf_redirect_map(&sockets, frame->rx_queue_index, XDP_PASS);
}
