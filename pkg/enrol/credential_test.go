package enrol

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var sample = Credential{
	Enrolment:  Enrolment{ID: "1", Cluster: "eu", Hub: Hub{URL: "https://hub", CA: "pem", ServerName: "api"}, Token: "hunter2"},
	ClusterID:  "uid",
	RenewAfter: time.Unix(100, 0).UTC(),
	Expires:    time.Unix(1000, 0).UTC(),
}

func TestACredentialSurvivesItsSecret(t *testing.T) {
	if got, err := ParseCredential(sample.Secret()); err != nil || got != sample {
		t.Errorf("got %+v, %v", got, err)
	}
}

// An agent that cannot read the Secret of its predecessor has to be joined again.
func TestTheKeysOfAStoredCredentialStayTheSame(t *testing.T) {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	for key, value := range map[string]string{
		"enrolment": "1", "name": "eu", "hub-url": "https://hub", "ca.crt": "pem", "server-name": "api", "token": "hunter2",
		"cluster-id": "uid", "renew-after": "1970-01-01T00:01:40Z", "expires": "1970-01-01T00:16:40Z",
	} {
		secret.Data[key] = []byte(value)
	}
	if got, err := ParseCredential(secret); err != nil || got != sample {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnIncompleteSecretNamesAllThatItLacks(t *testing.T) {
	secret := sample.Enrolment.Secret()
	delete(secret.Data, "name")
	secret.Data["token"] = []byte("\n")
	if _, err := ParseEnrolment(secret); err == nil || !strings.HasSuffix(err.Error(), "nave-enrolment lacks name, token") {
		t.Errorf("got %v", err)
	}
}

func TestATokenDoesNotPrint(t *testing.T) {
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s %q", sample, sample, sample, sample.Token, sample.Token)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("test", "credential", sample, "token", sample.Token)
	if strings.Contains(out.String(), "hunter2") {
		t.Error(out.String())
	}
}
