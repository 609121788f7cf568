package install

import (
	"context"
	"fmt"

	"github.com/hashicorp/go-multierror"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// EnrolledAs returns the name under which a spoke's agent works, or is about to, or "" if it has none.
func EnrolledAs(ctx context.Context, spoke client.Reader) (string, error) {
	for _, name := range []string{enrol.CredentialSecret, enrol.EnrolmentSecret} {
		var secret corev1.Secret
		err := spoke.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: name}, &secret)
		if client.IgnoreNotFound(err) != nil {
			return "", fmt.Errorf("read the spoke's enrolment: %w", err)
		}
		if enrolment, err := enrol.ParseEnrolment(&secret); err == nil {
			return enrolment.Cluster, nil
		}
	}
	return "", nil
}

// RemoveAgent deletes a spoke's agent, with its rights and credentials. The namespace, the CRD and the tenants' role
// stay: a hub on the same cluster shares the first two, and a later agent finds its ledgers there.
func RemoveAgent(ctx context.Context, spoke client.Writer) error {
	var failures *multierror.Error
	for _, object := range load("spoke/deployment.yaml", "spoke/rbac.yaml").with(enrol.Enrolment{}.Secret()).with(enrol.Credential{}.Secret()) {
		failures = multierror.Append(failures, kube.Delete(ctx, spoke, object))
	}
	return failures.ErrorOrNil()
}
