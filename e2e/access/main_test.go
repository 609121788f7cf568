// Package access_test has a hub as the managed clouds run it: tokens last a day at most, the gateway is on a network, and
// proxies stand in the way. Each test has the fleet to itself.
package access_test

import (
	"context"
	"log"
	"net"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/e2e/internal/flow"
	"nave.dev/nave/e2e/internal/rig"
	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/names"
)

const spoke = "spoke-1"

var (
	fleet       rig.Fleet
	gatewayPort string
)

func TestMain(m *testing.M) {
	address, err := testbed.FreeAddress(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	_, gatewayPort, _ = net.SplitHostPort(address)
	options := rig.Brisk(1, "--gateway-bind-address=:"+gatewayPort, "--gateway-url=https://"+address)
	options.APIServerArgs = map[string][]string{testbed.Hub: {"--service-account-max-token-expiration=24h"}}
	rig.Main(m, options, &fleet)
}

// withWork returns a scene whose App is Ready, and whose pods can be listed through the gateway.
func withWork(t *testing.T) rig.Scene {
	t.Helper()
	s := fleet.Scene(t)
	s.Apply(flow.App("shop", flow.On(spoke), flow.Components(flow.Component("web", flow.Pods("web:1")))))
	s.AwaitReady("app/shop")
	awaitPods(s)
	return s
}

func awaitPods(s rig.Scene, flags ...string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		listed, err := s.TryNave("", append([]string{"pods"}, flags...)...)
		if err != nil {
			return err
		}
		return rig.Mentions(listed, "shop-web-")
	})
}

func awaitDoctor(s rig.Scene, words ...string) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		page, _ := s.TryNave("", "doctor")
		return rig.Mentions(page, words...)
	})
}

// stored returns the agent's credential.
func stored(s rig.Scene) enrol.Credential {
	s.T.Helper()
	held, err := enrol.ParseCredential(rig.Get[corev1.Secret](s.On(spoke).In(names.SystemNamespace), enrol.CredentialSecret))
	rig.Must(s.T, err)
	return held
}

// awaitSpare returns the agent's credential once that has a spare token.
func awaitSpare(s rig.Scene) (held enrol.Credential) {
	s.T.Helper()
	rig.Eventually(s.T, func() error {
		held = stored(s)
		return rig.Expect(held.Spare != "", "the agent has no spare token")
	})
	return held
}

func hubConfig(s rig.Scene) *rest.Config {
	s.T.Helper()
	config, err := fleet.RESTConfig(testbed.Hub)
	rig.Must(s.T, err)
	return config
}

func hubAs(s rig.Scene, token enrol.Token) client.Client {
	s.T.Helper()
	config := rest.AnonymousClientConfig(hubConfig(s))
	config.BearerToken, config.QPS = string(token), -1
	hub, err := client.New(config, client.Options{Scheme: s.Client().Scheme(), Mapper: s.Client().RESTMapper()})
	rig.Must(s.T, err)
	return hub
}
