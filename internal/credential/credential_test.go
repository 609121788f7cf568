package credential

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"
)

var sample = Credential{
	Enrolment:  Enrolment{ID: "1", Cluster: "eu", Hub: Hub{URL: "https://hub", CA: "pem", ServerName: "api"}, Token: "hunter2"},
	ClusterID:  "uid",
	RenewAfter: time.Unix(100, 0).UTC(),
	Expires:    time.Unix(1000, 0).UTC(),
}

func TestACredentialSurvivesItsSecret(t *testing.T) {
	if got, err := Parse(sample.Secret()); err != nil || got != sample {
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
