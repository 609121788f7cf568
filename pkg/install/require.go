package install

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/config"
	"nave.dev/nave/pkg/kube"
)

// RequireCRDs fails unless the cluster is a hub that serves every kind of this version.
func RequireCRDs(ctx context.Context, hub *rest.Config) error {
	served, err := kube.Probe(ctx, hub)
	if err != nil {
		return err
	}
	var missing []string
	for _, path := range must(fs.Glob(config.CRDs, "crd/*.yaml")) {
		// controller-gen names each file GROUP_PLURAL.yaml.
		_, plural, _ := strings.Cut(strings.TrimSuffix(path, ".yaml"), "_")
		if !slices.Contains(served, plural) {
			missing = append(missing, plural+"."+v1alpha1.GroupVersion.Group)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if err := kube.RequireHub(ctx, hub); err != nil {
		return err
	}
	return fmt.Errorf("the hub lacks CRDs that this version needs (%s); run this version's `nave init`, or upgrade the Helm chart", strings.Join(missing, ", "))
}
