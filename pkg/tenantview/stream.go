package tenantview

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"nave.dev/nave/api/v1alpha1"
)

// entry is one line of a view as it is sent. It has one of its fields.
type entry struct {
	Facts      *Facts               `json:"facts,omitempty"`
	Cluster    *Cluster             `json:"cluster,omitempty"`
	Assignment *v1alpha1.Assignment `json:"assignment,omitempty"`
}

// Write sends the view as lines of JSON, so that the sender holds one object's text at a time, however large the view is.
func (v View) Write(w io.Writer) error {
	entries := []entry{{Facts: &v.Facts}}
	for i := range v.Clusters {
		entries = append(entries, entry{Cluster: &v.Clusters[i]})
	}
	for i := range v.Assignments {
		entries = append(entries, entry{Assignment: &v.Assignments[i]})
	}
	encoder := json.NewEncoder(w)
	for _, e := range entries {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	return nil
}

// Read decodes what Write has sent. It skips what a later version adds.
func Read(r io.Reader) (view View, _ error) {
	for decoder := json.NewDecoder(r); ; {
		var e entry
		switch err := decoder.Decode(&e); {
		case errors.Is(err, io.EOF):
			return view, nil
		case err != nil:
			return View{}, fmt.Errorf("decode the namespace's view of the fleet: %w", err)
		case e.Facts != nil:
			view.Facts = *e.Facts
		case e.Cluster != nil:
			view.Clusters = append(view.Clusters, *e.Cluster)
		case e.Assignment != nil:
			view.Assignments = append(view.Assignments, *e.Assignment)
		}
	}
}
