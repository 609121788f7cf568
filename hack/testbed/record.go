package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"nave.dev/nave/hack/internal/kindcluster"
	"nave.dev/nave/hack/internal/kubebin"
)

// Names in a fleet's directory.
const (
	stateDir   = ".nave-fleet"
	logDir     = "logs"
	recordFile = "fleet.json"
)

// ErrNoFleet means that a directory holds no fleet.
var ErrNoFleet = errors.New("there is no fleet")

// record is all that a later process needs to work with a fleet. It is saved before anything else is made, so that
// whatever a crash leaves behind can be removed.
type record struct {
	Provider    Provider           `json:"provider"`
	Spokes      int                `json:"spokes"`
	Engine      kindcluster.Engine `json:"engine,omitempty"`
	NodeImage   string             `json:"nodeImage,omitempty"`
	Nave        string             `json:"nave,omitempty"`
	HubArgs     []string           `json:"hubArgs,omitempty"`
	SpokeArgs   []string           `json:"spokeArgs,omitempty"`
	HubRunsPods bool               `json:"hubRunsPods,omitempty"`
	IdleSpokes  bool               `json:"idleSpokes,omitempty"`
	Durable     bool               `json:"durable,omitempty"`
	Detach      bool               `json:"detach,omitempty"`
	Programs    kubebin.Paths      `json:"programs"`
	// SpokePrograms take the place of Programs on the spokes.
	SpokePrograms kubebin.Paths `json:"spokePrograms,omitempty"`
	// APIServerArgs are by the name of the cluster.
	APIServerArgs map[string][]string `json:"apiServerArgs,omitempty"`
	// ID is random, and sets the fleet's containers apart from all others.
	ID string `json:"id"`
	// MadeDirs counts the directories that did not exist before the fleet, from that of the logs upwards.
	MadeDirs int `json:"madeDirs"`
	// Created is set once every cluster has come up.
	Created bool `json:"created"`
}

// Open returns the fleet that Up made in dir, or an error that matches ErrNoFleet.
func Open(dir string) (*Fleet, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	fleet := &Fleet{dir: dir}
	data, err := os.ReadFile(fleet.statePath(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", ErrNoFleet, dir)
	}
	if err == nil {
		err = json.Unmarshal(data, &fleet.record)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", fleet.statePath(recordFile), err)
	}
	return fleet, nil
}

func (f *Fleet) save() error {
	data, err := json.MarshalIndent(f.record, "", "  ")
	if err != nil {
		return err
	}
	draft := f.statePath(recordFile + ".new")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, f.statePath(recordFile))
}
