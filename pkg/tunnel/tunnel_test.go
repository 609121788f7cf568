package tunnel_test

import (
	"bytes"
	"net"
	"testing"

	"nave.dev/nave/pkg/tunnel"
)

func TestAFrameOverTheLimitIsRefusedUnread(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	go func() { _, _ = far.Write(append([]byte{byte(tunnel.Stdin)}, bytes.Repeat([]byte{0xff}, 4)...)) }()
	if _, err := tunnel.NewConn(near).Receive(0); err == nil {
		t.Error("it was taken")
	}
}

func TestATokenIsSentInTheClearOnLoopbackOnly(t *testing.T) {
	for address, safe := range map[string]bool{
		"https://nave.example.com/prefix": true, "http://127.0.0.1:8082": true, "http://[::1]": true, "http://localhost": true,
		"http://nave.example.com": false, "http://127.0.0.1.example.com": false, "nave.example.com": false, "https://a:b@nave.example.com": false, "": false,
	} {
		if err := tunnel.CheckURL(address); (err == nil) != safe {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
