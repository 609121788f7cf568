package changes

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
)

// ReplaceSpec returns a patch that holds only if the Assignment's spec is still the stored one. Unlike a resource
// version, that never conflicts with a write of the status.
func ReplaceSpec(stored *v1alpha1.Assignment, spec v1alpha1.AssignmentSpec) client.Patch {
	// A spec is plain data, which always encodes.
	encoded, _ := json.Marshal(spec)
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil,
		`[{"op":"test","path":"/metadata/uid","value":%q},{"op":"test","path":"/metadata/generation","value":%d},{"op":"replace","path":"/spec","value":%s}]`,
		stored.UID, stored.Generation, encoded))
}

// ReplaceStatus returns a patch that sets an Assignment's whole status.
func ReplaceStatus(status v1alpha1.AssignmentStatus) client.Patch {
	// A status is plain data, which always encodes.
	encoded, _ := json.Marshal(status)
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"add","path":"/status","value":%s}]`, encoded))
}
