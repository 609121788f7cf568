package assignment

import (
	"nave.dev/nave/api/v1alpha1"
)

// App is the payload of an App. The objects that no component lists are its manifests and copies of the
// ConfigMaps and Secrets that its pods name.
type App struct {
	// Components are sorted so that each comes after what it depends on.
	Components []Component `json:"components"`
}

// Component says how to run one component.
type Component struct {
	Name      string   `json:"name"`
	DependsOn []string `json:"dependsOn,omitempty"`
	// Once marks a Job that runs on one cluster of the fleet.
	Once bool `json:"once,omitempty"`
	// Content is the hash of the component's objects.
	Content string `json:"content"`
	// Objects are applied from first to last.
	Objects []Ref `json:"objects"`
	// Expects lists ConfigMaps and Secrets that the pods need and the hub has never had.
	Expects []Ref `json:"expects,omitempty"`
	// Replicas and MaxReplicas stand in for the share's, where an override sets them.
	Replicas    *int32 `json:"replicas,omitempty"`
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
}

// AppDetail is what a spoke reports of an App beyond its units.
type AppDetail struct {
	Components []ComponentDetail `json:"components"`
}

// ComponentDetail is the state of one component.
type ComponentDetail struct {
	Name string `json:"name"`
	// Content and Share say what the verdict is about, so that it still counts after other components have changed.
	Content  string             `json:"content"`
	Share    v1alpha1.UnitShare `json:"share"`
	Message  string             `json:"message,omitempty"`
	Endpoint *v1alpha1.Endpoint `json:"endpoint,omitempty"`
}
