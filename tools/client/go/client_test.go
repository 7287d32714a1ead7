package snowgun

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"
)

// openOnSilence gives a client whose one server never answers.
func openOnSilence(t *testing.T) *Client {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	client, err := Open([]string{server.LocalAddr().String()}, Options{Deadline: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		client.Close()
		server.Close()
	})
	return client
}

func TestAContextEndsAWait(t *testing.T) {
	client := openOnSilence(t)
	brief, stop := context.WithTimeout(context.Background(), 20*time.Millisecond)
	defer stop()
	cancelled, cancel := context.WithCancel(context.Background())
	time.AfterFunc(50*time.Millisecond, cancel)
	for _, ctx := range []context.Context{brief, cancelled} {
		if _, err := client.Next(ctx); !errors.Is(err, ErrUnavailable) || !errors.Is(err, ctx.Err()) {
			t.Error(err)
		}
	}
}

func TestCloseEndsAWaitAndEveryLaterCall(t *testing.T) {
	client := openOnSilence(t)
	time.AfterFunc(20*time.Millisecond, func() { client.Close() })
	for call := 0; call < 2; call++ {
		if _, err := client.Stream("orders").NextUUID(context.Background()); !errors.Is(err, ErrClosed) {
			t.Error(err)
		}
	}
}
