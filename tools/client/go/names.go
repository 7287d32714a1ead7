// Servers as the user names them.

package snowgun

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sort"
	"strconv"
	"strings"
)

// A name is a server as the user gave it, and the addresses that it had when last asked.
type name struct {
	host      string
	port      uint16
	addresses []netip.AddrPort
}

func parseNames(servers []string) (names []name, err error) {
	for _, text := range strings.Fields(strings.ReplaceAll(strings.Join(servers, " "), ",", " ")) {
		host, port, err := net.SplitHostPort(text)
		if err != nil { // it has no port
			host, port = strings.Trim(text, "[]"), "7460"
		}
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 || host == "" {
			return nil, fmt.Errorf(
				"snowgun: %q is not an address and a port, such as 127.0.0.1:7460", text)
		}
		names = append(names, name{host: host, port: uint16(number)})
	}
	if len(names) == 0 {
		return nil, errors.New("snowgun: no server is named")
	}
	return names, nil
}

// resolve may block. A name that does not resolve now keeps the addresses that it had.
func resolve(names []name) (resolved []name) {
	// A name server may rotate its answers, which is no reason to move.
	asSet := func(addresses []netip.AddrPort) string {
		texts := strings.Fields(strings.Trim(fmt.Sprint(addresses), "[]"))
		sort.Strings(texts)
		return fmt.Sprint(texts)
	}
	for _, each := range names {
		found, _ := net.DefaultResolver.LookupNetIP(context.Background(), "ip", each.host)
		var addresses []netip.AddrPort
		for _, address := range found {
			addresses = append(addresses, netip.AddrPortFrom(address.Unmap(), each.port))
		}
		if len(addresses) > 0 && asSet(addresses) != asSet(each.addresses) {
			each.addresses = addresses
		}
		resolved = append(resolved, each)
	}
	return resolved
}
