package membership

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"nave.dev/nave/pkg/enrol"
)

func TestTheAddressThatAnAgentIsGiven(t *testing.T) {
	authority, key, err := cert.GenerateSelfSignedCertKey("hub", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "pem")
	if err := os.WriteFile(file, append(key, authority...), 0o600); err != nil {
		t.Fatal(err)
	}
	inline := rest.TLSClientConfig{CAData: []byte("inline"), ServerName: "api"}
	for name, c := range map[string]struct {
		flags   AddressOverride
		tls     rest.TLSClientConfig
		want    enrol.Hub
		refusal string
	}{
		"the kubeconfig's":            {tls: inline, want: enrol.Hub{URL: "https://hub", CA: "inline", ServerName: "api"}},
		"the system's roots":          {want: enrol.Hub{URL: "https://hub"}},
		"another URL has its own SNI": {flags: AddressOverride{URL: "https://outer"}, tls: inline, want: enrol.Hub{URL: "https://outer", CA: "inline"}},
		"a file, less its key":        {tls: rest.TLSClientConfig{CAFile: file}, want: enrol.Hub{URL: "https://hub", CA: string(authority)}},
		"the flag's authority":        {flags: AddressOverride{CAFile: file}, tls: rest.TLSClientConfig{Insecure: true}, want: enrol.Hub{URL: "https://hub", CA: string(authority)}},
		"no verification":             {tls: rest.TLSClientConfig{Insecure: true}, refusal: "--hub-ca"},
		"plain text":                  {flags: AddressOverride{URL: "http://hub"}, refusal: "https://HOST"},
		"a password":                  {flags: AddressOverride{URL: "https://me:secret@hub"}, refusal: "https://HOST"},
		"IPv4 loopback":               {flags: AddressOverride{URL: "https://127.0.0.2:6443"}, refusal: "loopback"},
		"IPv6 loopback":               {flags: AddressOverride{URL: "https://[::1]:6443"}, refusal: "loopback"},
		"the unspecified address":     {flags: AddressOverride{URL: "https://0.0.0.0:6443"}, refusal: "loopback"},
		"localhost":                   {flags: AddressOverride{URL: "https://LocalHost.:6443"}, refusal: "loopback"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.flags.resolve(&rest.Config{Host: "https://hub", TLSClientConfig: c.tls}, true)
			if c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("got %v, want a refusal with %q", err, c.refusal)
			}
			if c.refusal == "" && (err != nil || got != c.want) {
				t.Errorf("got %+v, %v; want %+v", got, err, c.want)
			}
		})
	}
}
