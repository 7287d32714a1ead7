// The servers that all of a client's streams share, and the datagrams that await their replies.
// Invariant: a reply is passed on once, and only if it is from the server that was asked.

package snowgun

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// A late reply is still worth its ids.
const awaitedFor = 5 * time.Second

type flight struct {
	server         *server
	questions      []question
	sentAt, lateAt instant
	awaitedBy      *task // woken if no reply can come
	onReply        func(*flight, []answer, instant)
	key            *key
	after          uint64 // of the call that it was sent for
}

// asked is how many ids it asks for.
func (f *flight) asked() (count uint64) {
	for _, each := range f.questions {
		count += each.wanted
	}
	return count
}

// firstTake is past the end if there is none. Takes come last.
func (f *flight) firstTake() (at int) {
	for at < len(f.questions) && f.questions[at].operation != opTake {
		at++
	}
	return at
}

type socket struct {
	*net.UDPConn
	openedAt instant
	flights  map[uint64]*flight
	tags     []uint64 // of those and of some that have been answered, oldest first
}

type link struct {
	options *Options
	keys    *keys
	names   []name
	servers []*server
	inUse   *server
	nextTag uint64
	listen  func(*server, *socket) // run in a goroutine for each socket

	agenda agenda
	totals Statistics
	events chan Event
}

// roundTrip is that of the server in use.
func (l *link) roundTrip() time.Duration {
	if l.inUse == nil {
		return 0
	}
	return l.inUse.roundTrip
}

func (l *link) setKeys(k *keys) {
	l.keys = k
	for _, each := range l.servers {
		each.oldKeyUntil = longAgo
	}
}

// report drops an event that finds no room, since a slow log must not stop the ids.
func (l *link) report(kind EventKind, about *server, text string) {
	select {
	case l.events <- Event{kind, about.name, text}:
	default:
	}
}

func (l *link) placeOf(wanted *server) int {
	for at, each := range l.servers {
		if each == wanted {
			return at
		}
	}
	return -1
}

// setNames says whether any server has left the list.
func (l *link) setNames(names []name) (departed bool) {
	before, known := l.servers, map[string]*server{}
	for _, each := range before {
		known[each.name] = each
	}
	l.names, l.servers = names, nil
	add := func(text string, address netip.AddrPort) {
		if known[text] == nil {
			known[text] = &server{name: text, address: address, link: l,
				deviation: 2 * time.Millisecond, silentSince: never, askedAt: never}
		}
		if l.placeOf(known[text]) < 0 {
			l.servers = append(l.servers, known[text])
		}
	}
	for _, each := range names {
		if len(each.addresses) == 0 {
			add(net.JoinHostPort(each.host, fmt.Sprint(each.port)), netip.AddrPort{})
		}
		for _, address := range each.addresses {
			add(address.String(), address)
		}
	}
	for _, each := range before {
		if l.placeOf(each) < 0 {
			departed = true
			l.closeSocket(each)
		}
	}
	return departed
}

func (l *link) send(stream uint32, f *flight) {
	to, now, tag := f.server, f.sentAt, l.nextTag
	l.nextTag += uint64(len(f.questions))
	// Its address may be gone, or a NAT may hold a stale entry for its port. Neither gives an error.
	longestSilence := least(most(l.options.MaxAge, time.Second)+500*time.Millisecond, awaitedFor)
	if to.socket != nil && now-most(to.silentSince, to.socket.openedAt) >= longestSilence {
		l.closeSocket(to)
	}
	f.key = to.onRequest(now)
	err := l.openSocket(to, now)
	if err == nil {
		to.socket.await(tag, f)
		err = to.socket.write(writeRequest(f.questions, stream, tag, f.key))
	}
	if err != nil {
		f.lateAt = longAgo
		l.onError(to, err, now)
	}
}

// openSocket waits for a request, so that a route which appears later is found.
func (l *link) openSocket(to *server, now instant) error {
	if to.socket != nil {
		return nil
	}
	if !to.address.IsValid() {
		return errors.New("its name does not resolve")
	}
	// Being connected, it hears only that server.
	opened, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to.address))
	if err == nil {
		to.socket = &socket{UDPConn: opened, openedAt: now, flights: map[uint64]*flight{}}
		go l.listen(to, to.socket)
	}
	return err
}

func (l *link) closeSocket(of *server) {
	if of.socket == nil {
		return
	}
	for _, each := range of.socket.flights {
		if each.lateAt = longAgo; each.awaitedBy != nil {
			l.agenda.wake(each.awaitedBy)
		}
	}
	of.socket.Close()
	of.socket = nil
}

func (s *socket) await(tag uint64, f *flight) {
	for ; len(s.tags) > 0; s.tags = s.tags[1:] {
		if oldest := s.flights[s.tags[0]]; oldest != nil && f.sentAt < oldest.sentAt+awaitedFor {
			break
		}
		delete(s.flights, s.tags[0])
	}
	s.flights[tag], s.tags = f, append(s.tags, tag)
}

func (s *socket) write(datagram []byte) error {
	// The lock is held, so a full buffer loses the datagram, as the network might have.
	s.SetWriteDeadline(time.Now().Add(2 * time.Millisecond))
	_, err := s.Write(datagram)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, syscall.ENOBUFS) {
		return nil
	}
	return err
}

func (s *socket) onDatagram(datagram []byte, now instant) {
	if len(datagram) < messageSize {
		return
	}
	tag := le.Uint64(datagram[8:])
	f := s.flights[tag]
	if f == nil {
		return
	}
	if answers := readReply(datagram, len(f.questions), tag, f.key); answers != nil {
		delete(s.flights, tag)
		f.server.onReply(f, now)
		f.onReply(f, answers, now)
	}
}

func (l *link) onError(from *server, err error, now instant) {
	from.onError(err, now)
	l.closeSocket(from)
}

// onIDs leaves a server that was merely overtaken as the one in use.
func (l *link) onIDs(from *server, now instant) {
	from.onIDs(now)
	switch before := l.inUse; {
	case l.placeOf(before) < 0:
		l.inUse = from
	case from.trouble != "":
	case before.trouble != "":
		l.inUse = from
		l.totals.Failovers++
		l.report(Failover, from, fmt.Sprintf("ids now come from %s, in place of %s: %s",
			from.name, before.name, before.trouble))
	case l.placeOf(from) < l.placeOf(before):
		l.inUse = from
	}
}
