package process

import (
	"net/url"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

func TestAPodReachesItsOwnAPIServerPastTheProxy(t *testing.T) {
	for own, host := range map[string]string{"10.96.0.1": "10.96.0.1:443", "fd00::1": "[fd00::1]:443", "api.cloud.test": "api.cloud.test:443"} {
		t.Setenv("KUBERNETES_SERVICE_HOST", own)
		t.Setenv("HTTPS_PROXY", "http://proxy.test:3128")
		t.Setenv("NO_PROXY", "")
		t.Setenv("no_proxy", ".corp.test")
		if err := bypassProxyForOwnCluster(); err != nil {
			t.Fatal(err)
		}
		for address, proxied := range map[string]bool{host: false, "kubernetes.default.svc": false, "git.corp.test": false, "hub.test:6443": true} {
			if proxy, err := httpproxy.FromEnvironment().ProxyFunc()(&url.URL{Scheme: "https", Host: address}); err != nil || (proxy != nil) != proxied {
				t.Errorf("in a cluster at %s, %s goes through %v (%v)", own, address, proxy, err)
			}
		}
	}
}
