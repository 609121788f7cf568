package origin

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os/exec"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSH is the way into the repository over SSH.
type SSH struct {
	URL             string
	Key, KnownHosts []byte
}

// ServeSSH serves the repository on loopback until ctx ends, to the holder of a new key.
func (s *Server) ServeSSH(ctx context.Context) (SSH, error) {
	_, hostKey, errHost := ed25519.GenerateKey(nil)
	_, userKey, errUser := ed25519.GenerateKey(nil)
	host, errSigner := ssh.NewSignerFromKey(hostKey)
	user, errPublic := ssh.NewPublicKey(userKey.Public())
	private, errPrivate := ssh.MarshalPrivateKey(userKey, "")
	listener, errListen := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err := errors.Join(errHost, errUser, errSigner, errPublic, errPrivate, errListen); err != nil {
		return SSH{}, err
	}
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(host)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serveConnection(ctx, conn, config)
		}
	}()
	address := listener.Addr().String()
	return SSH{URL: "ssh://git@" + address + "/repo", Key: pem.EncodeToMemory(private), KnownHosts: []byte(knownhosts.Line([]string{address}, host.PublicKey()))}, nil
}

// serveConnection takes any command for git-upload-pack.
func (s *Server) serveConnection(ctx context.Context, conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, others, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(others)
	for opened := range channels {
		channel, requests, err := opened.Accept()
		if err != nil {
			return
		}
		if request := <-requests; request != nil {
			_ = request.Reply(true, nil)
		}
		command := exec.CommandContext(ctx, "git", "upload-pack", s.Worktree())
		command.Stdout = channel
		if in, err := command.StdinPipe(); err == nil {
			go func() {
				_, _ = io.Copy(in, channel)
				_ = in.Close()
			}()
		}
		_ = command.Run() // The client notices.
		_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
		_ = channel.Close()
	}
}
