package process

import (
	"errors"
	"os"
	"strings"
)

// bypassProxyForOwnCluster keeps a pod's requests to its own API server away from HTTPS_PROXY. That proxy is for
// reaching the hub, and cannot reach into the cluster. Call this before the first request, since Go reads the variables once.
func bypassProxyForOwnCluster() error {
	own := os.Getenv("KUBERNETES_SERVICE_HOST")
	if own == "" {
		return nil
	}
	direct := []string{own, "kubernetes.default.svc"}
	for _, variable := range []string{"NO_PROXY", "no_proxy"} {
		if given := os.Getenv(variable); given != "" {
			direct = append(direct, given)
		}
	}
	// Libraries differ in which of the two they prefer.
	return errors.Join(os.Setenv("NO_PROXY", strings.Join(direct, ",")), os.Setenv("no_proxy", strings.Join(direct, ",")))
}
