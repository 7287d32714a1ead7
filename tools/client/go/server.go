// A server's address and its health.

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
	"time"
)

const (
	downAfter = 200 * time.Millisecond
	// So that a server which fails one stream and serves another is not reported at every reply.
	upAfter = time.Second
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

// A backoff is a random pause that doubles with each failure in a row, up to a second.
type backoff struct {
	failures int
	until    instant
}

func jitter(shortest time.Duration) time.Duration {
	return shortest + shortest/256*time.Duration(randomBytes()[0])
}

func (b *backoff) fail(now instant) {
	*b = backoff{b.failures + 1, now + jitter(time.Second/2048<<least(b.failures, 10))}
}

// A server is one address; or a name that has none, which fails like a server that is down.
type server struct {
	name              string
	address           netip.AddrPort
	socket            *net.UDPConn
	report            func(EventKind, *server, string)
	backoff           backoff
	err               string // what the system said of the latest request
	trouble           string // empty while it is healthy
	requests, replies uint64

	roundTrip, deviation  time.Duration
	silentSince, failedAt instant
}

// patience is how long to wait for its answer before also asking elsewhere.
func (s *server) patience() time.Duration {
	return least(most(s.roundTrip+4*s.deviation, 5*time.Millisecond), 500*time.Millisecond)
}

func (s *server) silence() string {
	if s.err != "" {
		return s.err
	}
	return "no answer (down, or wanting another key or source address)"
}

func (s *server) onReply(roundTrip time.Duration) {
	// TCP's estimator (RFC 6298), kept from counting a pause of this process in full.
	sample := least(roundTrip, 4*s.patience())
	if s.roundTrip == 0 {
		s.roundTrip = sample
	}
	s.deviation += ((sample - s.roundTrip).Abs() - s.deviation) / 4
	s.roundTrip += (sample - s.roundTrip) / 8
	s.replies++
	s.silentSince, s.backoff = never, backoff{}
}

func (s *server) onSilence(sentAt, now instant) {
	s.backoff.fail(now)
	if s.err != "" || sentAt-downAfter >= s.silentSince {
		s.onFailure(s.silence(), now)
	}
	s.silentSince = least(s.silentSince, sentAt)
}

func (s *server) onFailure(trouble string, now instant) {
	if s.trouble == "" {
		s.report(ServerDown, s, s.name+" is down: "+trouble)
	}
	s.trouble, s.failedAt = trouble, now
}

func (s *server) onIDs(now instant) {
	if s.trouble != "" && now >= s.failedAt+upAfter {
		s.trouble = ""
		s.report(ServerUp, s, s.name+" is up again")
	}
}
