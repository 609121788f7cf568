// Package enrol gives a spoke its access to the hub, and takes that away again. On the hub, a spoke has a mailbox: a
// namespace, an identity and that identity's rights. On the spoke are two Secrets: the enrolment, which `nave join`
// issues, and the credential, which the agent trades it for and renews.
//
// The hub and the command line share this package, so that joining and leaving work while no hub process runs.
package enrol

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/pkg/names"
)

// The names of the Secrets, in a spoke's nave-system namespace.
const (
	EnrolmentSecret  = "nave-enrolment"
	CredentialSecret = "nave-credential"
)

// KeySpare is the credential's key for its spare token.
const KeySpare = "spare-token"

// Hub says where the hub's API server is, and how to recognise it.
type Hub struct {
	URL string

	// CA holds PEM certificates. Empty, the system's roots apply.
	CA string

	// ServerName is the name to expect in the certificate, if it is not the URL's.
	ServerName string
}

// Enrolment lets one cluster join under one name.
type Enrolment struct {
	// ID is the UID of the Secret, in the mailbox, that the first token is bound to.
	ID      string
	Cluster string
	Hub     Hub
	Token   Token
}

// Credential is an enrolment that an agent has accepted, with a token of the agent's own.
type Credential struct {
	Enrolment

	// ClusterID prevents a copy of the Secret, such as one restored from a backup, from working on another cluster.
	ClusterID string

	// Published holds the certificate authorities that the hub last published. It lets the agent tell an authority that the
	// hub has withdrawn from an authority that the hub never published.
	Published string

	RenewAfter time.Time
	Expires    time.Time

	// Capped says that the hub granted the token for less time than the agent had asked for.
	Capped bool

	// Spare is a token that does not expire. An agent has one while Capped, and uses it only to replace a token that the hub
	// no longer accepts.
	Spare Token
}

// Secret returns the enrolment as it is stored on the spoke.
func (e Enrolment) Secret() *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: EnrolmentSecret},
		Data: map[string][]byte{
			"enrolment":   []byte(e.ID),
			"name":        []byte(e.Cluster),
			"hub-url":     []byte(e.Hub.URL),
			"ca.crt":      []byte(e.Hub.CA),
			"server-name": []byte(e.Hub.ServerName),
			"token":       []byte(e.Token),
		},
	}
}

// Secret returns the credential as it is stored on the spoke.
func (c Credential) Secret() *corev1.Secret {
	secret := c.Enrolment.Secret()
	secret.Name = CredentialSecret
	maps.Copy(secret.Data, c.Trust())
	secret.Data["cluster-id"] = []byte(c.ClusterID)
	secret.Data["renew-after"] = []byte(c.RenewAfter.UTC().Format(time.RFC3339))
	secret.Data["expires"] = []byte(c.Expires.UTC().Format(time.RFC3339))
	secret.Data["capped"], secret.Data[KeySpare] = []byte(strconv.FormatBool(c.Capped)), []byte(c.Spare)
	return secret
}

// Trust returns those keys of the Secret that change with the hub's authorities.
func (c Credential) Trust() map[string][]byte {
	return map[string][]byte{"ca.crt": []byte(c.Hub.CA), "published.crt": []byte(c.Published)}
}

// ParseEnrolment reads what the two Secrets have in common.
func ParseEnrolment(secret *corev1.Secret) (Enrolment, error) {
	var missing []string
	required := func(key string) string {
		value := strings.TrimSpace(string(secret.Data[key]))
		if value == "" {
			missing = append(missing, key)
		}
		return value
	}
	enrolment := Enrolment{
		ID:      required("enrolment"),
		Cluster: required("name"),
		Hub:     Hub{URL: required("hub-url"), CA: string(secret.Data["ca.crt"]), ServerName: string(secret.Data["server-name"])},
		Token:   Token(required("token")),
	}
	if len(missing) > 0 {
		return Enrolment{}, fmt.Errorf("the Secret %s/%s lacks %s", secret.Namespace, secret.Name, strings.Join(missing, ", "))
	}
	return enrolment, nil
}

// ParseCredential reads a credential. A time that is missing or unreadable is the zero time, which makes a renewal due.
func ParseCredential(secret *corev1.Secret) (Credential, error) {
	enrolment, err := ParseEnrolment(secret)
	if err != nil {
		return Credential{}, err
	}
	renewAfter, _ := time.Parse(time.RFC3339, string(secret.Data["renew-after"]))
	expires, _ := time.Parse(time.RFC3339, string(secret.Data["expires"]))
	return Credential{
		Enrolment: enrolment, ClusterID: string(secret.Data["cluster-id"]), Published: string(secret.Data["published.crt"]),
		RenewAfter: renewAfter, Expires: expires, Capped: string(secret.Data["capped"]) == "true", Spare: Token(secret.Data[KeySpare]),
	}, nil
}
