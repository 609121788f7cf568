package resource

import (
	"strconv"
	"testing"

	"nave.dev/nave/api/v1alpha1"
)

func TestScaleChoosesAComponentThatHasReplicas(t *testing.T) {
	for _, c := range []struct{ reason, app, component, want string }{
		{"by name", `{}`, "web", "0"},
		{"the only one", `spec: {components: [{name: web}]}`, "", "0"},
		{"one of several", `{}`, "", "error: pass --component with one of web, migrate, api"},
		{"unknown", `{}`, "db", `error: no component "db"`},
		{"a Job", `{}`, "migrate", "error: migrate is a Job"},
		{"autoscaled", `{}`, "api", "error: api has an autoscaler"},
	} {
		got, err := scalableComponent(appFrom(t, c.app).Object().(*v1alpha1.App), c.component)
		expectChoice(t, c.reason, strconv.Itoa(got), err, c.want)
	}
}
