package gateway

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/tunnel"
)

// generatedSecrets returns the names of an App's generated Secrets.
func generatedSecrets(app *unstructured.Unstructured) (names []string) {
	field, _, _ := unstructured.NestedFieldNoCopy(app.Object, "spec", "generatedSecrets")
	entries, _ := field.([]any)
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		name, _ := fields["name"].(string)
		names = append(names, name)
	}
	return names
}

// secrets forwards one cluster's values of an App's generated Secrets. The App need not have an Assignment for that cluster,
// since this is how a new hub gets the values back. It needs the right to exec, which could read them in the pods anyway.
func (c *call) secrets(ctx context.Context) (outcome tunnel.Outcome, err error) {
	if c.request.Resource.Kind != assignment.KindApp {
		return outcome, errors.New("only an App has generated Secrets")
	}
	app, err := c.subject(ctx, c.request.Resource)
	if err != nil {
		return outcome, err
	}
	c.request.Secrets = generatedSecrets(app)
	kube.SendEvent(context.WithoutCancel(ctx), c.hub, app, kube.Event{Source: tunnel.Gateway, Reason: "Recover", Message: fmt.Sprintf(
		"Asked %s for the generated Secrets %s (%s)", c.request.Cluster, strings.Join(c.request.Secrets, ", "), c.bearer)})
	return c.forward(ctx)
}
