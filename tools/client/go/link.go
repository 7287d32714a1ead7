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
	server    *server
	questions []question
	sentAt    instant
	onReply   func(*flight, []answer, instant)
	key       *key
	failed    bool // the system has said that no reply will come
}

func (f *flight) hasTakes() bool { return f.firstTake() < len(f.questions) }

// firstTake is past the end if there is none. Takes come last.
func (f *flight) firstTake() (at int) {
	for at < len(f.questions) && f.questions[at].operation != opTake {
		at++
	}
	return at
}

type link struct {
	key     *key
	names   []name
	servers []*server
	totals  Statistics
	events  chan Event
	listen  func(*server, *net.UDPConn) // run in a goroutine for each socket

	wallOffset wallOffset // as last read

	inUse   *server
	flights map[uint64]*flight
	sweptAt instant
	nextTag uint64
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

func (l *link) setNames(names []name) {
	before, known := l.servers, map[string]*server{}
	for _, each := range before {
		known[each.name] = each
	}
	l.names, l.servers = names, nil
	add := func(text string, address netip.AddrPort) {
		if known[text] == nil {
			known[text] = &server{name: text, address: address, report: l.report,
				deviation: 2 * time.Millisecond, silentSince: never}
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
		if l.placeOf(each) < 0 && each.socket != nil {
			each.socket.Close()
		}
	}
}

func (l *link) send(stream uint32, f *flight) {
	if f.sentAt > l.sweptAt+awaitedFor {
		l.sweptAt = f.sentAt
		for tag, each := range l.flights {
			if each.sentAt < f.sentAt-awaitedFor {
				delete(l.flights, tag)
			}
		}
	}
	tag := l.nextTag
	l.nextTag += uint64(len(f.questions))
	f.key, l.flights[tag] = l.key, f
	f.server.requests++
	f.server.err = ""
	if err := l.write(f.server, writeRequest(f.questions, stream, tag, l.key)); err != nil {
		l.onError(f.server, err)
	}
}

// write opens a socket at first use, so that a route which appears later is found.
func (l *link) write(to *server, datagram []byte) (err error) {
	if !to.address.IsValid() {
		return errors.New("its name does not resolve")
	}
	if to.socket == nil {
		// Being connected, it hears only that server.
		if to.socket, err = net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to.address)); err != nil {
			return err
		}
		go l.listen(to, to.socket)
	}
	// The lock is held, so a full buffer loses the datagram, as the network might have.
	to.socket.SetWriteDeadline(time.Now().Add(2 * time.Millisecond))
	if _, err = to.socket.Write(datagram); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return err
}

func (l *link) onDatagram(from *server, datagram []byte, now instant) {
	if len(datagram) < messageSize {
		return
	}
	tag := le.Uint64(datagram[8:])
	f := l.flights[tag]
	if f == nil || f.server != from {
		return
	}
	if answers := readReply(datagram, len(f.questions), tag, f.key); answers != nil {
		delete(l.flights, tag)
		from.onReply(now - f.sentAt)
		f.onReply(f, answers, now)
	}
}

func (l *link) onError(from *server, err error) {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	from.err = err.Error()
	for _, each := range l.flights {
		each.failed = each.failed || each.server == from
	}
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
