// Takes ids over UDP with the standard library alone. Usage: go run take.go HOST:PORT
// Go does not fork without exec, so rule 3 needs nothing.
package main

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"net"
	"os"
	"time"
)

var le = binary.LittleEndian

func crc(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// Client is for one goroutine.
type Client struct {
	conn net.Conn
	tag  uint64
}

func Dial(server string) (*Client, error) {
	conn, err := net.Dial("udp", server) // rule 2: hear only this server
	if err != nil {
		return nil, err
	}
	client := &Client{conn: conn}
	return client, binary.Read(rand.Reader, le, &client.tag) // rule 1: tags start at random
}

// Take returns the ids first + i*step, for i below granted, which is 1 to count.
func (c *Client) Take(stream string, count uint32) (first uint64, granted, step uint32, err error) {
	for attempt := 0; attempt < 50; attempt++ {
		c.tag++ // rule 1: a retry has a new tag too
		request := append([]byte{'S', 'G', 1, 1}, make([]byte, 28)...)
		le.PutUint32(request[4:], count)
		le.PutUint64(request[8:], c.tag)
		le.PutUint32(request[24:], crc([]byte(stream)))
		le.PutUint32(request[28:], crc(request[:28]))
		reply, err := c.exchange(request)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		} else if err != nil {
			return 0, 0, 0, err
		}
		switch status := reply[3] - 0x80; status {
		case 0:
			return le.Uint64(reply[16:]), le.Uint32(reply[4:]), le.Uint32(reply[24:]), nil
		case 1:
			time.Sleep(time.Duration(le.Uint64(reply[16:])) * time.Microsecond)
		case 2, 3, 4:
			time.Sleep(100 * time.Millisecond)
		default:
			return 0, 0, 0, fmt.Errorf("the server refuses with status %d", status)
		}
	}
	return 0, 0, 0, errors.New("no ids after 50 attempts")
}

// Rule 2: only an undamaged reply to the latest tag counts.
func (c *Client) exchange(request []byte) ([]byte, error) {
	c.conn.SetDeadline(time.Now().Add(100 * time.Millisecond))
	size, err := c.conn.Write(request)
	for reply := make([]byte, 64); err == nil; {
		size, err = c.conn.Read(reply)
		if size == 32 && le.Uint32(reply[28:]) == crc(reply[:28]) && le.Uint64(reply[8:]) == c.tag && reply[3] >= 0x80 {
			return reply, nil
		}
	}
	return nil, err
}

func main() {
	client, err := Dial(os.Args[1])
	for i := 0; i < 10 && err == nil; i++ {
		var id uint64
		if id, _, _, err = client.Take("default", 1); err == nil {
			fmt.Println(id)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}
